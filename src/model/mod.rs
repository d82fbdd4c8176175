//! What the readers yield and the engine takes: orders, certificates and logged refusals.

mod certificate;
mod finding;
mod history;
mod plan;
mod source;

pub use certificate::{Certificate, Issuer, KeyType, Serial};
pub use finding::{Code, Finding, Severity, Verdict, WayOut};
pub(crate) use history::distinct;
pub use history::{History, LoggedError};
pub(crate) use plan::MAX_ORDERS;
pub use plan::{LeftOut, Order, Plan, Terms, When};
pub use source::Source;
