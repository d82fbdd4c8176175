//! One input, read in pieces so that its size doesn't matter and all cores can parse it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::found::Found;
use crate::error::Error;
use crate::model::{Finding, Source};

/// Bytes read at a time. The first piece tells the format.
pub(super) const PIECE: usize = 256 << 10;

/// The most that is held at once: a line, a YAML document, or a JSON or CSV file.
/// A Traefik store of 20,000 certificates has about 200 MB.
pub(super) const MAX_WHOLE: usize = 256 << 20;

/// Where a piece may end, if anywhere yet.
pub(super) type Cut = fn(&[u8]) -> Option<usize>;

pub(super) fn at_line(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr(b'\n', bytes).map(|end| end + 1)
}

/// Takes off a byte-order mark and converts UTF-16. Anything else passes as it is.
fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

pub(super) fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

pub(super) fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

fn too_large() -> io::Error {
    io::Error::other(format!("it has a line or document of over {} MiB, which is the limit; split it", MAX_WHOLE >> 20))
}

pub(super) fn io_failure(source: Source, error: &io::Error) -> Finding {
    let help = match error.kind() {
        io::ErrorKind::PermissionDenied => "run as a user who may read it, or use a ledger that such a user recorded",
        io::ErrorKind::NotFound => "correct the path, or restore what the link points to",
        _ => "repair it, or move it out of the way",
    };
    Finding::unreadable(source, format!("can't be read: {error}"), help)
}

pub(super) struct Document<'a> {
    pub(super) source: Source,
    /// The first piece, and later what has been read and not yet handed on.
    pub(super) head: Vec<u8>,
    rest: Option<Box<dyn Read + Send>>,
    bytes_read: &'a AtomicU64,
}

impl<'a> Document<'a> {
    /// `-` is standard input.
    pub(super) fn open(path: &Path, source: Source, bytes_read: &'a AtomicU64) -> Result<Self, Finding> {
        match path.as_os_str() == "-" {
            true => Self::new(io::stdin(), source, bytes_read),
            false => {
                Self::new(File::open(path).map_err(|error| io_failure(source.clone(), &error))?, source, bytes_read)
            }
        }
    }

    pub(super) fn new(
        reader: impl Read + Send + 'static,
        source: Source,
        bytes_read: &'a AtomicU64,
    ) -> Result<Self, Finding> {
        let mut document =
            Self { source, head: Vec::with_capacity(8 << 10), rest: Some(Box::new(decoded(reader))), bytes_read };
        document.read_on(PIECE).map(|()| document)
    }

    pub(super) fn has_more(&self) -> bool {
        self.rest.is_some()
    }

    /// Appends up to `wanted` bytes to the head.
    pub(super) fn read_on(&mut self, wanted: usize) -> Result<(), Finding> {
        let Some(rest) = &mut self.rest else { return Ok(()) };
        let read = rest.take(wanted as u64).read_to_end(&mut self.head);
        let read = read.and_then(|read| if self.head.len() > MAX_WHOLE { Err(too_large()) } else { Ok(read) });
        if !read.as_ref().is_ok_and(|&read| read == wanted) {
            self.rest = None;
        }
        self.bytes_read
            .fetch_add(read.map_err(|error| io_failure(self.source.clone(), &error))? as u64, Ordering::Relaxed);
        Ok(())
    }

    pub(super) fn whole(mut self) -> Result<Vec<u8>, Finding> {
        self.read_on(MAX_WHOLE).map(|()| self.head)
    }

    /// What all pieces hold together.
    pub(super) fn found(
        self,
        cut: Cut,
        parse: impl Fn(&[u8], &Source, usize) -> Result<Found, Finding> + Sync,
    ) -> Result<Found, Finding> {
        let mut all = Found::default();
        self.pieces(cut, parse, |part| all.add(part)).map(|()| all)
    }

    /// Parses each piece, given its bytes and its first line, and hands the results to `take` in the order of the file.
    pub(super) fn pieces<T: Send>(
        mut self,
        cut: Cut,
        parse: impl Fn(&[u8], &Source, usize) -> Result<T, Finding> + Sync,
        take: impl FnMut(T) + Send,
    ) -> Result<(), Finding> {
        if !self.has_more() {
            return parse(&self.head, &self.source, 1).map(take);
        }
        let (path, mut next_line) = (self.source.path().to_owned(), 1);
        let pieces = std::iter::from_fn(|| self.next_piece(cut).transpose()).map(|piece| {
            let line = next_line;
            next_line += piece.as_deref().map_or(0, newlines);
            Ok((piece?, line))
        });
        let queue = Mutex::new((0, BTreeMap::new(), take));
        pieces.enumerate().par_bridge().try_for_each(|(nth, piece): (usize, Result<_, Finding>)| {
            let (bytes, line) = piece?;
            // A path of its own, or the threads would contend for one reference count.
            let part = parse(&bytes, &Source::new(&*path), line)?;
            let (taken, early, take) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
            early.insert(nth, part);
            while let Some(part) = early.remove(taken) {
                take(part);
                *taken += 1;
            }
            Ok(())
        })
    }

    fn next_piece(&mut self, cut: Cut) -> Result<Option<Vec<u8>>, Finding> {
        while self.has_more() {
            if let Some(end) = cut(&self.head).filter(|&end| end > 0 && self.head.len() >= PIECE) {
                let mut tail = Vec::with_capacity(self.head.len() - end + PIECE);
                tail.extend(self.head.drain(end..));
                return Ok(Some(std::mem::replace(&mut self.head, tail)));
            }
            // Doubling keeps the search for a cut linear.
            self.read_on(self.head.len().max(PIECE)).inspect_err(|_| self.head.clear())?;
        }
        Ok(Some(std::mem::take(&mut self.head)).filter(|last| !last.is_empty()))
    }
}

/// Reads a whole text file, in UTF-8 or with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let read = Document::open(path, Source::new(""), &AtomicU64::new(0)).and_then(Document::whole);
    let bytes = read.map_err(|failure| Error::Value(format!("{} {}", path.display(), failure.message)))?;
    Ok(text(&bytes).into_owned())
}

/// Reads a TOML file. A fault is told by its line, and the file is never quoted.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let text = read_text(path)?;
    toml::from_str(&text).map_err(|error| {
        let (line, message) = toml_fault(&text, &error);
        Error::Value(format!("{}:{}: {message}", path.display(), line + 1))
    })
}

/// The lines before a fault, and what it is.
pub(super) fn toml_fault(text: &str, error: &toml::de::Error) -> (usize, String) {
    let before = text.as_bytes().get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
    let message = error.message().split("-----").next().unwrap_or_default();
    (newlines(before), message.lines().collect::<Vec<_>>().join(", ").chars().take(400).collect())
}

/// Calls `each` with whole lines, as many at a time as have arrived, so that it serves a pipe at once.
pub fn read_lines(reader: impl Read, mut each: impl FnMut(&str) -> io::Result<()>) -> io::Result<()> {
    let (mut reader, mut buffer, mut filled) = (decoded(reader), vec![0; 4 * PIECE], 0);
    loop {
        let read = match reader.read(&mut buffer[filled..]) {
            Ok(0) if filled == buffer.len() => {
                return Err(io::Error::other("a line is longer than 1 MiB: give one host a line"));
            }
            Ok(0) => return each(&text(&buffer[..filled])),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => read?,
        };
        let end = memchr::memrchr2(b'\n', b'\r', &buffer[filled..filled + read]).map_or(0, |last| filled + last + 1);
        filled += read;
        each(&text(&buffer[..end]))?;
        buffer.copy_within(end..filled, 0);
        filled -= end;
    }
}
