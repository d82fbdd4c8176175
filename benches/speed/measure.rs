//! Timing whole processes.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub(crate) const NOW: &str = "2027-01-04T09:00:00Z";

#[derive(Clone)]
pub(crate) struct Job {
    program: PathBuf,
    arguments: Vec<String>,
    input: Option<PathBuf>,
}

impl Job {
    pub(crate) fn new(program: impl Into<PathBuf>, words: &str, path: &Path) -> Self {
        let arguments =
            words.split(' ').filter(|word| *word != "<").map(|word| word.replace("PATH", &path.to_string_lossy()));
        Self {
            program: program.into(),
            arguments: arguments.collect(),
            input: words.ends_with('<').then(|| path.into()),
        }
    }

    /// In `words`, PATH stands for the path, and a last `<` reads it from standard input.
    pub(crate) fn ours(words: &str, path: &Path) -> Self {
        Self::new(env!("CARGO_BIN_EXE_certbudget"), words, path).with(&["--now", NOW])
    }

    pub(crate) fn with(mut self, more: &[&str]) -> Self {
        self.arguments.extend(more.iter().map(|word| (*word).to_owned()));
        self
    }

    fn run(&self, command: &mut Command) -> Option<(f64, String)> {
        let input = self.input.as_ref().map_or_else(Stdio::null, |path| File::open(path).unwrap().into());
        let start = Instant::now();
        let output = command.args(&self.arguments).stdin(input).stdout(Stdio::null()).output().ok()?;
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        // Status 1 is a verdict. Anything else would be the time that it takes to fail.
        let is_answer = matches!(output.status.code(), Some(0 | 1)) && !said.contains("Traceback");
        is_answer.then_some((start.elapsed().as_secs_f64(), said))
    }

    /// `None` if the program is missing or fails.
    pub(crate) fn seconds(&self) -> Option<f64> {
        Some(self.run(&mut Command::new(&self.program))?.0)
    }

    /// Seconds, and the peak of resident memory in MB by GNU time.
    pub(crate) fn cost(&self) -> Option<(f64, f64)> {
        let (seconds, said) = self.run(Command::new("time").args(["-f", "%M"]).arg(&self.program))?;
        Some((seconds, said.lines().last()?.parse::<f64>().ok()? * 1024.0 / 1e6))
    }
}

/// The median of each, with their runs taken in turn so that both meet the same noise.
pub(crate) fn side_by_side(
    runs: usize,
    ours: impl Fn() -> Option<f64>,
    peer: impl Fn() -> Option<f64>,
) -> [Option<f64>; 2] {
    let times: Vec<[Option<f64>; 2]> = (0..=runs).map(|_| [ours(), peer()]).skip(1).collect();
    [0, 1].map(|side| {
        let mut seconds: Vec<f64> = times.iter().map(|pair| pair[side]).collect::<Option<_>>()?;
        seconds.sort_by(f64::total_cmp);
        Some(seconds[runs / 2])
    })
}
