//! The exact set of a certificate or an order.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::words::some_of;

/// Invalid names are kept as typed, so the separator can't be a character that people type.
const SEPARATOR: &str = "\0";

/// Identifiers, sorted and without repeats. It prints as its names joined by commas.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameSet(Arc<str>);

impl NameSet {
    /// Takes the names as they are, and leaves the buffer sorted.
    pub(crate) fn new<S: AsRef<str>>(names: &mut [S]) -> Self {
        names.sort_unstable_by(|a, b| a.as_ref().cmp(b.as_ref()));
        match names {
            [name] if !name.as_ref().contains('\0') => Self(name.as_ref().into()),
            _ => Self::from_sorted(names.iter().map(AsRef::as_ref)),
        }
    }

    pub(crate) fn from_sorted<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut joined = String::with_capacity(names.clone().map(|name| name.len() + 1).sum());
        let mut last = None;
        for name in names.filter(|name| last.replace(*name) != Some(name)) {
            if name.contains('\0') {
                joined.push_str(&name.replace('\0', "\u{2400}"));
            } else {
                joined.push_str(name);
            }
            joined.push_str(SEPARATOR);
        }
        Self(joined.strip_suffix(SEPARATOR).unwrap_or_default().into())
    }

    /// The names, in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        let mut rest = Some(&*self.0).filter(|names| !names.is_empty());
        std::iter::from_fn(move || {
            let names = rest?;
            let end = memchr::memchr(0, names.as_bytes());
            rest = end.map(|end| &names[end + 1..]);
            Some(&names[..end.unwrap_or(names.len())])
        })
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        usize::from(!self.is_empty()) + self.0.bytes().filter(|&byte| byte == 0).count()
    }

    /// Whether it has no name.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn join(&self, separator: &str) -> String {
        self.0.replace('\0', separator)
    }

    /// The first few names, for a message.
    pub(crate) fn brief(&self) -> String {
        some_of(self.iter())
    }

    /// The names that `other` lacks.
    pub(crate) fn without<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let mut others = other.iter().peekable();
        self.iter().filter(move |name| {
            while others.next_if(|other| other < name).is_some() {}
            others.peek() != Some(name)
        })
    }
}

impl fmt::Display for NameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.join(","))
    }
}

impl fmt::Debug for NameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for NameSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
