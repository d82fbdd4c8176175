//! A file in a plan's folder that no reader takes: is it unrelated, or a plan in a shape we don't know?

use super::text;
use crate::input::found::Found;
use crate::model::{Code, Finding, Source};
use crate::name::{SuffixList, clean, looks_like_host};

/// Lines that are enough to tell.
const SAMPLE: usize = 1000;

/// Leaving out a list of hosts could turn "blocked" into "fits", so it allows no answer.
/// Text that only mentions a host gets a warning.
pub(super) fn read(text: &str, file: Source, fault: &str, help: &str, suffixes: &SuffixList) -> Found {
    // Links and file names look like hosts too.
    let is_host = |word: &str| {
        !word.contains('/') && looks_like_host(word) && suffixes.find(&clean(word)).icann.section().is_some()
    };
    let filled = || text::filled_lines(text).take(SAMPLE);
    let with_host = filled().filter(|words| words.clone().any(is_host)).count();
    if with_host > 1 && 2 * with_host > filled().count() {
        let (message, help) = (
            format!("most lines of this file hold a host name, but {fault}"),
            format!("{help}; if it is no plan, move it or --allow {}", Code::UnreadPlan),
        );
        return Finding::new(Code::UnreadPlan, message, help).at([file]).into();
    }
    let mut found = Found::default();
    if filled().flatten().any(looks_like_host) {
        found.pass_over(file, fault, help);
    }
    found
}
