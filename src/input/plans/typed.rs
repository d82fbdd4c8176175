//! What the formats that people type have in common.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::model::{Finding, MAX_ORDERS, Order, Source};
use crate::name::{NameSet, clean, is_template};
use crate::words::excerpt;

/// The most bytes of names that `count` may make up.
const MAX_MADE_UP: usize = 1 << 30;

/// What all files of one plan may still take of the limits.
#[derive(Default)]
pub(super) struct Allowance {
    orders: AtomicUsize,
    bytes: AtomicUsize,
}

impl Allowance {
    pub(super) fn take(&self, orders: usize, bytes: usize, source: &Source) -> Result<(), Finding> {
        let exceeds = |used: &AtomicUsize, more: usize, limit: usize| {
            more > limit || used.fetch_add(more, Ordering::Relaxed) + more > limit
        };
        if exceeds(&self.orders, orders, MAX_ORDERS) || exceeds(&self.bytes, bytes, MAX_MADE_UP) {
            let message =
                format!("the plan is over the limit of {MAX_ORDERS} orders, or of 1 GiB of names made by `count`");
            return Err(Finding::unreadable(source.clone(), message, "lower `count`, or split the plan by domain"));
        }
        Ok(())
    }
}

pub(in crate::input) fn unrendered(name: &str, source: Source) -> Finding {
    let message = format!("`{}` has a variable or template that is not filled in", excerpt(name));
    Finding::unreadable(
        source,
        message,
        "render it first: pipe in the output of `helm template`, `kustomize build` or `envsubst`",
    )
}

/// An order for names as typed. `names` is only a buffer, to save an allocation a line.
pub(super) fn order<'a>(
    words: impl Iterator<Item = &'a str>,
    source: Source,
    names: &mut Vec<Cow<'a, str>>,
) -> Result<Order, Finding> {
    names.clear();
    for word in words {
        if is_template(word) {
            return Err(unrendered(word, source));
        } else if word.starts_with("-----") {
            // Invalid names are quoted in the report, and this may be a key.
            return Err(Finding::unreadable(source, "PEM text stands where a name should", "remove it"));
        }
        names.push(clean(word));
    }
    Ok(Order::of(NameSet::new(names), source))
}
