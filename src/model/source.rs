//! Where an input came from.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;

use serde::Serialize;

/// A file and, in text, a line. It prints as `path:line`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Source {
    /// A thin pointer: every order and certificate holds one.
    path: Arc<String>,
    /// Counted from 1.
    pub line: Option<NonZeroU32>,
}

impl Source {
    /// A whole file, or anything else that has a name.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: Arc::new(path.into()), line: None }
    }

    /// The path as it was given. Standard input is `<stdin>`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// A line of the same file.
    pub fn at(&self, line: usize) -> Self {
        Self { path: self.path.clone(), line: u32::try_from(line).ok().and_then(NonZeroU32::new) }
    }

    /// Whether an editor or a code review could open it.
    pub(crate) fn is_file(&self) -> bool {
        !self.path.starts_with('<')
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}
