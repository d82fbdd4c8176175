//! The jobs that users call. Each puts a plan to the engine in its own way and returns a report.

mod assemble;
mod audit;
mod check;
mod due;
mod explain;
mod forecast;
mod pack;
mod schedule;

pub use audit::{AuditOptions, audit};
pub use check::check;
pub use due::due;
pub use explain::{Explanation, explain};
pub use forecast::{ForecastOptions, forecast, reissue_all};
pub use pack::pack;
pub use schedule::schedule;
