//! From paths to what their files hold, on all cores.

use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use rayon::prelude::*;

use super::document::{Document, io_failure};
use super::found::Found;
use super::history::Decoder;
use super::sniff::{Given, extension, is_named_as_key};
use super::walk::{Entry, walk};
use crate::model::{Code, Finding, Source};
use crate::policy::Settings;

/// Files that one thread reads in a row. The number is fixed, so that the result is the same on any number of cores.
const RUN: usize = 128;

/// Reads plans, history and logs. A path is a file, a folder, or `-` for standard input.
pub struct Reader<'a> {
    pub(super) settings: &'a Settings,
    files_found: AtomicUsize,
    files_read: AtomicUsize,
    pub(super) bytes_read: AtomicU64,
}

/// How far a [`Reader`] has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Files found so far.
    pub files_found: usize,
    /// Those of them that are read.
    pub files_read: usize,
    /// Bytes read.
    pub bytes_read: u64,
}

/// An opened file, and what its format's reader needs to know of it.
pub(super) struct Input<'a> {
    pub(super) document: Document<'a>,
    pub(super) path: &'a Path,
    pub(super) given: Given,
    pub(super) decoder: &'a mut Decoder,
}

pub(super) fn source_of(path: &Path) -> Source {
    if path.as_os_str() == "-" { Source::new("<stdin>") } else { Source::new(path.to_string_lossy()) }
}

impl<'a> Reader<'a> {
    /// The settings tell which issuers are the CA's, and which certificates are valid now.
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            files_found: AtomicUsize::new(0),
            files_read: AtomicUsize::new(0),
            bytes_read: AtomicU64::new(0),
        }
    }

    /// For another thread to show.
    pub fn progress(&self) -> Progress {
        Progress {
            files_found: self.files_found.load(Ordering::Relaxed),
            files_read: self.files_read.load(Ordering::Relaxed),
            bytes_read: self.bytes_read.load(Ordering::Relaxed),
        }
    }

    /// The files at a path, and the findings for the parts of it that can't be listed.
    pub(super) fn files(&self, root: &Path) -> (Vec<Entry>, Given, Vec<Finding>) {
        if root.as_os_str() == "-" || !root.is_dir() {
            let real = std::fs::canonicalize(root).unwrap_or_else(|_| root.to_owned());
            return (vec![Entry { path: root.to_owned(), real: real.into() }], Given::Directly, Vec::new());
        }
        let tree = walk(root);
        let failures = tree.failures.iter().filter_map(|(path, error)| match path.is_dir() {
            true => Some(io_failure(source_of(path), error)),
            false => excuse(io_failure(source_of(path), error), path, Given::InFolder),
        });
        (tree.files, Given::InFolder, failures.collect())
    }

    pub(super) fn read(
        &self,
        files: &[Entry],
        given: Given,
        read: impl Fn(Input<'_>) -> Result<Found, Finding> + Sync,
    ) -> Found {
        self.files_found.fetch_add(files.len(), Ordering::Relaxed);
        let read_run = |run: &[Entry]| {
            let (mut decoder, mut all) = (Decoder::default(), Found::default());
            for Entry { path, .. } in run {
                match Document::open(path, source_of(path), &self.bytes_read) {
                    Ok(document) => {
                        let mut found =
                            read(Input { document, path, given, decoder: &mut decoder }).unwrap_or_else(Found::from);
                        found.abridge();
                        all.add(found);
                    }
                    Err(failure) => {
                        let kept = excuse(failure, path, given);
                        all.has_accessory |= kept.is_none();
                        all.findings.extend(kept);
                    }
                }
            }
            self.files_read.fetch_add(run.len(), Ordering::Relaxed);
            all
        };
        files.par_chunks(RUN).map(read_run).collect::<Vec<_>>().into_iter().collect()
    }
}

/// A file that can't be opened makes the answer unknown, unless its name says that it is no input.
fn excuse(failure: Finding, path: &Path, given: Given) -> Option<Finding> {
    let is_unrelated =
        matches!(&*extension(path), "log" | "conf" | "ini" | "md" | "sock" | "lock" | "pid" | "sh" | "env");
    match given {
        Given::InFolder if is_named_as_key(path) => None,
        Given::InFolder if is_unrelated => {
            Some(Finding::new(Code::PassedOver, failure.message, "by its name it is no input").at(failure.sources))
        }
        Given::Directly if is_named_as_key(path) && path.exists() => None,
        _ => Some(failure),
    }
}
