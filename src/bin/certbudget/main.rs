//! The `certbudget` command: parses arguments, reads the clock, and maps the verdict to a status.

mod args;
mod commands;
mod config;
mod console;
mod inputs;
mod progress;

use std::process::ExitCode;

use certbudget::Verdict;

/// Parsing certificates is mostly small allocations, and large runs mostly fresh pages. This speeds up both.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The lines that say why the command did nothing. They are printed, and the status is 2.
struct Failure(Vec<String>);

impl Failure {
    fn new(message: impl Into<String>) -> Self {
        Self(vec![message.into()])
    }
}

impl From<certbudget::Error> for Failure {
    fn from(error: certbudget::Error) -> Self {
        Self::new(error.to_string())
    }
}

fn main() -> ExitCode {
    let verdict = config::parse().and_then(|invocation| invocation.map_or(Ok(Verdict::Fits), commands::run));
    let verdict = verdict.unwrap_or_else(|failure| {
        console::complain(&failure);
        Verdict::Unknown
    });
    ExitCode::from(match verdict {
        Verdict::Fits => 0,
        Verdict::Blocked => 1,
        Verdict::Unknown => 2,
    })
}
