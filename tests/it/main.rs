//! Tests of the library and the command as users call them.

mod advice;
mod audit;
mod check;
mod command_line;
mod conformance;
#[cfg(feature = "network")]
mod ct_fetch;
mod ct_replies;
mod documentation;
mod explain;
mod forecast;
mod formats;
mod gate;
mod hardening;
mod kubernetes;
mod ledger;
mod lookup;
mod pack;
mod plans;
mod properties;
mod schedule;
mod stores;
mod support;
