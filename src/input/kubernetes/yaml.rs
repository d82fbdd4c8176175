//! YAML and JSON documents as trees that know their lines. This is the only module that uses serde-saphyr.

use std::fmt;

use memchr::memmem;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_saphyr::budget::{BudgetBreach, EnforcingPolicy};
use serde_saphyr::{DuplicateKeyPolicy, Spanned};

use crate::model::{Finding, Source};

/// Room for custom resource definitions, whose schemas nest far deeper than other objects.
const MAX_DEPTH: usize = 128;
/// Values that aliases may repeat in one document.
const MAX_REPEATED: usize = 1_000_000;

pub(super) struct Node {
    /// Known for documents and the items of lists, and else 0.
    pub(super) line: usize,
    value: Value,
}

enum Value {
    Null,
    Text(Box<str>),
    List(Vec<Node>),
    Map(Vec<(Box<str>, Node)>),
}

static NULL: Node = Node { line: 0, value: Value::Null };

impl Node {
    /// Null for a missing key. Of repeated keys the last counts, as it does for kubectl.
    pub(super) fn get(&self, key: &str) -> &Self {
        let Value::Map(entries) = &self.value else { return &NULL };
        entries.iter().rev().find(|(name, _)| **name == *key).map_or(&NULL, |(_, node)| node)
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub(super) fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    fn move_down(&mut self, lines: usize) {
        self.line += if self.line > 0 { lines } else { 0 };
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.move_down(lines)),
            Value::Map(entries) => entries.iter_mut().for_each(|(_, node)| node.move_down(lines)),
            Value::Null | Value::Text(_) => {}
        }
    }
}

impl From<Spanned<Value>> for Node {
    fn from(spanned: Spanned<Value>) -> Self {
        Self { line: spanned.referenced.line() as usize, value: spanned.value }
    }
}

/// Before the last `---` line.
pub(super) fn at_document(bytes: &[u8]) -> Option<usize> {
    memmem::rfind_iter(bytes, b"\n---")
        .find(|&end| bytes.get(end + 4).is_some_and(u8::is_ascii_whitespace))
        .map(|end| end + 1)
}

/// Stops after the first document that doesn't parse.
pub(super) fn documents<'a>(
    text: &'a str,
    file: &'a Source,
    first_line: usize,
) -> impl Iterator<Item = Result<Node, Finding>> + 'a {
    let mut options = serde_saphyr::Options::default();
    // The size of the text bounds everything but depth and aliases.
    let mut budget = serde_saphyr::Budget::default();
    (budget.max_documents, budget.max_events, budget.max_nodes) = (usize::MAX, usize::MAX, usize::MAX);
    (budget.max_aliases, budget.max_anchors, budget.max_merge_keys) = (MAX_REPEATED, MAX_REPEATED, MAX_REPEATED);
    (budget.max_depth, budget.enforce_alias_anchor_ratio) = (MAX_DEPTH, false);
    budget.max_total_scalar_bytes = text.len() + (64 << 20);
    options.budget = Some(budget);
    options.budget_scope = EnforcingPolicy::PerDocumentCounting;
    options.alias_limits.max_total_replayed_events = MAX_REPEATED;
    (options.with_snippet, options.duplicate_keys) = (false, DuplicateKeyPolicy::LastWins);
    // A host named `no` or `1e3` is text.
    (options.strict_booleans, options.non_finite_float_policy) = (true, serde_saphyr::NonFiniteFloatPolicy::AsString);

    let mut has_failed = false;
    let parsed = serde_saphyr::iter_from_str_with_options::<Spanned<Value>>(text, options);
    parsed.take_while(move |document| !std::mem::replace(&mut has_failed, document.is_err())).map(move |document| {
        let mut node = Node::from(document.map_err(|error| fault(&error, text, file, first_line))?);
        node.move_down(first_line - 1);
        Ok(node)
    })
}

/// The parser's own message may quote a Secret, so it is only classified.
fn fault(error: &serde_saphyr::Error, text: &str, file: &Source, first_line: usize) -> Finding {
    let line = error.location().map_or(1, |location| location.line() as usize).max(1);
    let said = error.to_string().to_lowercase();
    let (message, help) = match error.budget_breach() {
        breach
            if matches!(breach, Some(BudgetBreach::Depth { .. }))
                || said.contains("recursion")
                || said.contains("nesting") =>
        {
            (format!("this YAML is nested deeper than the limit of {MAX_DEPTH} levels"), "flatten it")
        }
        breach if breach.is_some() || said.contains("alias") && said.contains("limit") => (
            format!("the aliases of this YAML repeat more than the limit of {MAX_REPEATED} values or 64 MiB"),
            "write the values out",
        ),
        _ if text.contains("{{") || text.contains("{%") => {
            ("this is a template, and no YAML yet".to_owned(), "render it first: pipe in the output of `helm template`")
        }
        _ => (
            "this is not valid YAML or JSON".to_owned(),
            "look at the indentation, quotes and brackets up to this line",
        ),
    };
    Finding::unreadable(file.at(first_line + line - 1), message, help)
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

macro_rules! as_text {
    ($($method:ident $scalar:ty),*) => {
        $(fn $method<E: de::Error>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(Value::Text(scalar.to_string().into()))
        })*
    };
}

impl<'de> de::Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    as_text!(visit_str &str, visit_bool bool, visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128, visit_f64 f64);

    fn visit_bytes<E: de::Error>(self, _: &[u8]) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element::<Spanned<Value>>().transpose());
        items.map(|item| item.map(Node::from)).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Value, Value>()? {
            // An unquoted `{{ template }}` parses as a map whose key is a map.
            entries.push((if let Value::Text(key) = key { key } else { Box::default() }, Node { line: 0, value }));
        }
        Ok(Value::Map(entries))
    }
}
