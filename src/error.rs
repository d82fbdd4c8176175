//! The one error type. Trouble with an input file is not an error but a finding in the report.

use thiserror::Error;

/// Why no report could be made. Each message names the value at fault and the remedy.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A time, duration, code or other value that doesn't parse.
    #[error("{0}")]
    Value(String),
    /// A setting that can do nothing, or that contradicts another.
    #[error("{0}")]
    Setting(String),
    /// A policy file or suffix list that can't be used.
    #[error("{0}")]
    Rules(String),
    /// A job that outgrows a stated limit.
    #[error("{0}")]
    TooLarge(String),
    /// A ledger that can't be read or written. It is left as it was.
    #[error("{0}")]
    Ledger(String),
}
