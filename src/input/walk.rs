//! Every file under a folder, once: hidden ones and those behind links too.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use super::sniff::holds_only_a_key;
use crate::output::UNFINISHED;

#[derive(Clone)]
pub(super) struct Entry {
    /// As the user would write it.
    pub(super) path: PathBuf,
    /// Free of links, so that it tells one file from another.
    pub(super) real: OsString,
}

#[derive(Default)]
pub(super) struct Tree {
    pub(super) files: Vec<Entry>,
    pub(super) failures: Vec<(PathBuf, io::Error)>,
    folders: Vec<Entry>,
    /// `real` is where each points, which may be another link.
    links: Vec<Entry>,
}

impl Tree {
    fn join(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.failures.extend(other.failures);
        self.folders.extend(other.folders);
        self.links.extend(other.links);
        self
    }
}

/// Links are followed last, so a file that is in the tree goes by its own name.
pub(super) fn walk(root: &Path) -> Tree {
    let mut tree = Tree { links: vec![Entry { path: root.to_owned(), real: OsString::new() }], ..Tree::default() };
    let mut visited: HashSet<OsString> = HashSet::default();
    let mut files: HashSet<OsString> = HashSet::default();
    while !tree.links.is_empty() {
        files.extend(tree.files[files.len()..].iter().map(|file| file.real.clone()));
        let mut links = std::mem::take(&mut tree.links);
        links.retain(|link| !files.contains(&link.real));
        let mut targets = links.into_par_iter().map(follow).reduce(Tree::default, Tree::join);
        targets.files.retain(|file| files.insert(file.real.clone()));
        tree = tree.join(targets);
        while !tree.folders.is_empty() {
            let mut folders = std::mem::take(&mut tree.folders);
            folders.retain(|folder| visited.insert(folder.real.clone()));
            let mut level = folders.par_iter().fold(Tree::default, list).reduce(Tree::default, Tree::join);
            level.files.retain(|file| !files.contains(&file.real));
            tree = tree.join(level);
        }
    }
    tree.files.par_sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    tree
}

fn list(mut tree: Tree, folder: &Entry) -> Tree {
    let entries = fs::read_dir(&folder.real).and_then(|entries| {
        entries
            .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))))
            .collect::<io::Result<Vec<_>>>()
    });
    let mut entries = entries.map_err(|error| tree.failures.push((folder.path.clone(), error))).unwrap_or_default();
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    for (name, kind) in entries {
        let spelled = name.as_encoded_bytes();
        if !kind.is_dir() && (holds_only_a_key(spelled) || spelled.ends_with(UNFINISHED.as_bytes())) {
            continue;
        }
        let (path, real) = (child(&folder.path, &name), child(folder.real.as_ref(), &name));
        // Pipes, sockets and devices hold no file, and reading one may never end.
        if kind.is_file() {
            tree.files.push(Entry { path, real: real.into() });
        } else if kind.is_dir() {
            tree.folders.push(Entry { path, real: real.into() });
        } else if kind.is_symlink() {
            let target = fs::read_link(&real).map_or(real, |target| step(folder.real.as_ref(), &target));
            tree.links.push(Entry { path, real: target.into() });
        }
    }
    tree
}

fn child(folder: &Path, name: &OsString) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
    path.extend([folder, name.as_ref()]);
    path
}

/// Where a link in a link-free folder points. That settles most links without asking the system.
fn step(folder: &Path, target: &Path) -> PathBuf {
    let (mut base, mut rest) = (folder, target.components());
    while rest.clone().next() == Some(Component::ParentDir) {
        base = base.parent().unwrap_or(base);
        rest.next();
    }
    base.join(rest)
}

fn follow(link: Entry) -> Tree {
    let (mut tree, path) = (Tree::default(), link.path);
    let start = if link.real.is_empty() { path.as_os_str() } else { &link.real };
    match fs::canonicalize(start).and_then(|real| Ok((fs::metadata(&real)?, real.into_os_string()))) {
        Ok((metadata, real)) if metadata.is_dir() => tree.folders.push(Entry { path, real }),
        Ok((metadata, real)) if metadata.is_file() => tree.files.push(Entry { path, real }),
        Ok(_) => {}
        // Links that only lead to one another hide nothing.
        Err(_) if fs::read_link(crate::output::resolve(&path)).is_ok() => {}
        Err(error) => tree.failures.push((path, error)),
    }
    tree
}
