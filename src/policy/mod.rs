//! A CA's rules, read from a policy file, and the settings that a run applies them with.

mod acceptable;
mod limit;
mod rules;
mod settings;

pub(crate) use acceptable::{Reason, Rejection, is_internal, rejection};
pub(crate) use limit::Quota;
pub use limit::{Limit, Override};
pub use rules::Policy;
pub(crate) use rules::{Environment, Profile};
pub use settings::{KnownIssuer, Settings};
