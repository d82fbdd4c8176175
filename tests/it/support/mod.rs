//! A fresh folder to run the command in, and shorthand for what goes in and comes out.

pub(crate) mod der;
pub(crate) mod scenario;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use certbudget::Time;
pub(crate) use der::{Cert, DAY, HOUR};
use serde_json::Value;

/// 2027-01-04T09:00:00Z
pub(crate) const NOW: i64 = 1_799_053_200;
/// A domain gets a token back after this long.
pub(crate) const STEP: i64 = 12_096;
pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_certbudget");

/// The time so many seconds from now, as reports write it.
pub(crate) fn at(offset: i64) -> String {
    Time::from_unix(NOW + offset).to_string()
}

/// One line for each number from 1, with `{n}` filled in.
pub(crate) fn numbered(pattern: &str, count: usize) -> String {
    (1..=count).map(|n| pattern.replace("{n}", &n.to_string()) + "\n").collect()
}

/// A certificate issued so many seconds ago, with a serial that no other has.
pub(crate) fn issued(names: &str, ago: i64) -> Cert {
    thread_local!(static SERIAL: std::cell::Cell<u64> = const { std::cell::Cell::new(100) });
    Cert::new(names, NOW - ago, SERIAL.replace(SERIAL.get() + 1))
}

/// A bundle of one certificate for each line.
pub(crate) fn bundle(lines: &str, ago: i64) -> String {
    lines.lines().map(|names| issued(names, ago).pem()).collect()
}

pub(crate) struct Sandbox(tempfile::TempDir);

pub(crate) fn sandbox() -> Sandbox {
    Sandbox(tempfile::tempdir().unwrap())
}

impl Sandbox {
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn mkdir(&self, name: &str) -> &Self {
        std::fs::create_dir_all(self.path(name)).unwrap();
        self
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, name: &str, target: &str) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for variable in ["COLUMNS", "NO_COLOR", "CLICOLOR_FORCE", "CERTBUDGET_CT_TOKEN", "CERTBUDGET_CT_URL"] {
            command.env_remove(variable);
        }
        command
    }

    /// The words are split at spaces. The present is `NOW` unless they say otherwise.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(words.split_whitespace());
        if !words.contains("--now") {
            command.args(["--now", &at(0)]);
        }
        command
    }

    pub(crate) fn run(&self, words: &str) -> Run {
        self.pipe(words, "")
    }

    pub(crate) fn pipe(&self, words: &str, input: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.command(words), input)
    }

    pub(crate) fn json(&self, words: &str) -> Run {
        self.run(&format!("{words} --format json"))
    }
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
    /// Null unless the output is JSON.
    pub(crate) json: Value,
}

impl Run {
    pub(crate) fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Self { status: output.status.code().unwrap(), json: serde_json::from_str(&out).unwrap_or_default(), out, err }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{:.3000}\n{}", self.out, self.err);
        self
    }

    /// Both streams, as one line, so that wrapping doesn't matter.
    pub(crate) fn text(&self) -> String {
        self.out.split_whitespace().chain(self.err.split_whitespace()).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no `{words}` in {:.3000}", self.text());
        self
    }

    pub(crate) fn list(&self, field: &str) -> &[Value] {
        self.json[field].as_array().unwrap_or_else(|| panic!("no {field} in {self:?}"))
    }

    pub(crate) fn outcomes(&self) -> Vec<&str> {
        self.list("orders").iter().map(|order| order["outcome"].as_str().unwrap()).collect()
    }

    pub(crate) fn count(&self, outcome: &str) -> usize {
        self.outcomes().iter().filter(|other| **other == outcome).count()
    }

    /// The place of the first refused order, from 1.
    pub(crate) fn first_refused(&self) -> Option<usize> {
        self.outcomes().iter().position(|outcome| *outcome == "refused").map(|place| place + 1)
    }

    /// The names of each order, with spaces between them.
    pub(crate) fn sets(&self) -> Vec<String> {
        let names = |order: &Value| {
            order["names"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        self.list("orders").iter().map(names).collect()
    }

    pub(crate) fn codes(&self) -> Vec<&str> {
        self.list("findings").iter().map(|finding| finding["code"].as_str().unwrap()).collect()
    }

    pub(crate) fn has(&self, code: &str) -> bool {
        self.codes().contains(&code)
    }

    #[track_caller]
    pub(crate) fn finding(&self, code: &str) -> &Value {
        self.list("findings")
            .iter()
            .find(|finding| finding["code"] == code)
            .unwrap_or_else(|| panic!("no {code} in {:?}", self.codes()))
    }

    #[track_caller]
    pub(crate) fn budget(&self, key: &str) -> &Value {
        let mut budgets = self.list("domains").iter().flat_map(|domain| domain["budgets"].as_array().unwrap());
        budgets.find(|budget| budget["key"] == key).unwrap_or_else(|| panic!("no budget {key}"))
    }

    pub(crate) fn certificates(&self) -> u64 {
        self.json["history"]["certificates"].as_u64().unwrap()
    }
}
