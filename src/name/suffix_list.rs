//! The Public Suffix List: reading it, and the two answers it gives for a name.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use serde::Serialize;

use super::suffix_trie::{Cut, Kind, MAX_RULE_LABELS, Trie, TrieBuilder};
use super::{clean, parent};
use crate::error::Error;
use crate::time::Time;
use crate::words::excerpt;

/// RFC 1035, section 2.3.4.
pub(crate) const MAX_NAME_BYTES: usize = 253;
pub(crate) const MAX_LABEL_BYTES: usize = 63;

const EMBEDDED: &str = include_str!("../../data/public_suffix_list.dat");

/// Each section marker in the order of the file, with the section that follows it.
const MARKERS: [(&str, Option<Section>); 4] = [
    ("===BEGIN ICANN DOMAINS===", Some(Section::Icann)),
    ("===END ICANN DOMAINS===", None),
    ("===BEGIN PRIVATE DOMAINS===", Some(Section::Private)),
    ("===END PRIVATE DOMAINS===", None),
];

/// The part of the list that a rule stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    /// Suffixes that registries run, such as `co.uk`.
    Icann,
    /// Suffixes that their owners submitted, such as `github.io`.
    Private,
}

/// A Public Suffix List, ready to match names. Clones share their data.
#[derive(Clone)]
pub struct SuffixList {
    trie: Arc<Trie>,
    date: Option<Time>,
}

/// Both answers for one name.
#[derive(Clone, Copy, Debug)]
pub struct Suffixes<'a> {
    /// By the ICANN section alone, which groups the report.
    pub icann: Suffix<'a>,
    /// By the whole list, which Let's Encrypt charges by.
    pub full: Suffix<'a>,
}

/// Where the prevailing rule cuts a name.
#[derive(Clone, Copy, Debug)]
pub struct Suffix<'a> {
    name: &'a str,
    cut: Cut,
}

impl SuffixList {
    /// The copy built into this crate.
    pub fn embedded() -> Self {
        static LIST: LazyLock<SuffixList> =
            LazyLock::new(|| SuffixList::parse(EMBEDDED).expect("the tests parse the embedded list"));
        LIST.clone()
    }

    /// The date of the built-in copy, without the cost of reading its rules.
    pub fn embedded_date() -> Option<String> {
        version(EMBEDDED).map(Time::date)
    }

    /// Reads a list in the format of publicsuffix.org. It must have all four section markers.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut markers = MARKERS.iter().peekable();
        let (mut section, mut trie) = (None, TrieBuilder::new());
        for (line, number) in text.lines().map(str::trim_ascii).zip(1..) {
            if let Some(comment) = line.strip_prefix("//") {
                if let Some((_, next)) = markers.next_if(|(marker, _)| comment.trim_ascii() == *marker) {
                    section = *next;
                }
            } else if let (Some(rule), Some(section)) = (line.split_ascii_whitespace().next(), section) {
                let (kind, name) = parse_rule(rule).ok_or_else(|| {
                    Error::Rules(format!(
                        "line {number}: `{}` is not a suffix rule; fetch the list again",
                        excerpt(rule)
                    ))
                })?;
                trie.add(&name, kind, section);
            } else if !line.is_empty() {
                // Skipping a rule that belongs to no section would silently change budgets.
                let stray = format!("line {number} is outside the section markers of a Public Suffix List");
                return Err(Error::Rules(format!("{stray}; use the unmodified file from publicsuffix.org")));
            }
        }
        match markers.next() {
            Some((marker, _)) => Err(Error::Rules(format!(
                "the section marker `{marker}` is missing; use the whole, unmodified file from publicsuffix.org"
            ))),
            None => Ok(Self { trie: Arc::new(trie.build()), date: version(text) }),
        }
    }

    /// The day of the list's `VERSION` line, if it has one.
    pub fn date(&self) -> Option<Time> {
        self.date
    }

    /// Matches a name that is already in lower case and punycode, without a trailing dot.
    #[inline(always)]
    pub fn find<'a>(&self, name: &'a str) -> Suffixes<'a> {
        let [icann, full] = self.trie.find(name.as_bytes());
        Suffixes { icann: Suffix { name, cut: icann }, full: Suffix { name, cut: full } }
    }
}

fn version(text: &str) -> Option<Time> {
    text.lines().take(50).find_map(|line| line.trim().strip_prefix("// VERSION: "))?.get(..10)?.parse().ok()
}

fn parse_rule(rule: &str) -> Option<(Kind, Cow<'_, str>)> {
    let (kind, name) = match (rule.strip_prefix('!'), rule.strip_prefix("*.")) {
        (Some(name), _) => (Kind::Exception, name),
        (_, Some(name)) => (Kind::Wildcard, name),
        _ => (Kind::Plain, rule),
    };
    let name = clean(name);
    let is_label = |label: &[u8]| {
        (1..=MAX_LABEL_BYTES).contains(&label.len())
            && label.iter().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(b))
    };
    let labels =
        name.as_bytes().split(|&byte| byte == b'.').try_fold(0, |n, label| is_label(label).then_some(n + 1))?;
    (labels <= MAX_RULE_LABELS && (labels > 1 || kind != Kind::Exception)).then_some((kind, name))
}

impl<'a> Suffix<'a> {
    /// The public suffix.
    #[inline]
    pub fn suffix(&self) -> &'a str {
        self.name.get(self.cut.suffix..).unwrap_or_default()
    }

    /// The registered domain, unless the name is itself a suffix.
    #[inline]
    pub fn domain(&self) -> Option<&'a str> {
        if self.cut.suffix > 0 { self.name.get(self.cut.domain..) } else { None }
    }

    /// The section of the rule, or `None` for the default rule.
    pub fn section(&self) -> Option<Section> {
        self.cut.rule.section
    }

    /// The rule as the list spells it, in punycode.
    pub fn rule(&self) -> Cow<'a, str> {
        match (self.cut.rule.kind, parent(self.suffix())) {
            (Kind::Plain, _) => self.suffix().into(),
            (Kind::Wildcard, Some(under)) => format!("*.{under}").into(),
            (Kind::Wildcard, None) => "*".into(),
            (Kind::Exception, _) => format!("!{}", self.domain().unwrap_or_default()).into(),
        }
    }
}
