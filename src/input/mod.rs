//! The way in: paths become plans and history.
//!
//! `walk` finds the files, `document` reads one, `sniff` tells its format, and one small reader
//! per format yields what it [`Found`](found::Found). Nothing here fails: trouble is a finding.

mod document;
mod found;
mod history;
mod kubernetes;
mod log;
mod plans;
mod reader;
mod sniff;
mod walk;

pub use document::{read_lines, read_text, read_toml};
#[cfg(feature = "network")]
pub use history::{CtClient, CtService};
pub use history::{Recorded, record};
pub use reader::{Progress, Reader};
