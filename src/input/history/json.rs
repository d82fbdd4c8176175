//! JSON faults, told without quoting the file: it may hold keys.

use serde::de::IgnoredAny;
use serde_json::error::Category;

use crate::model::{Finding, Source};

pub(super) fn fault(error: &serde_json::Error, file: &Source, what: &str, help: &str) -> Finding {
    let state = match error.classify() {
        Category::Eof => "is cut off",
        Category::Data => "lacks a field, or has one of the wrong kind",
        Category::Syntax | Category::Io if error.to_string().starts_with("recursion") => {
            "is nested deeper than 128 levels"
        }
        Category::Syntax | Category::Io => "is not valid JSON",
    };
    Finding::unreadable(file.at(error.line()), format!("this {what} {state} (column {})", error.column()), help)
}

pub(super) fn is_broken(bytes: &[u8]) -> bool {
    serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>().any(|value| value.is_err())
}
