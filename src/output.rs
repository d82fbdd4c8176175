//! Replacing a file so that a reader sees the old content or the new, never a part.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// Marks a file that a killed run may have left, so that no walk takes it for an input.
pub(crate) const UNFINISHED: &str = ".certbudget-tmp";

/// Writes beside `path`, then renames. A link is followed, and the file keeps its permissions.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let write_to = |file: &File| {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        write(&mut buffered).and_then(|()| buffered.flush())
    };
    let existing = fs::metadata(path).ok();
    // A device or a pipe can't be replaced, and the file behind `/dev/stdout` may be someone's log.
    let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|stream| path.starts_with(stream));
    if is_stream || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write_to(&File::options().append(true).open(path)?);
    }
    let target = resolve(path);
    let mut builder = tempfile::Builder::new();
    // The umask decides, as for any new file: a collector that runs as another user must read it.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let temporary = builder.prefix(".").suffix(UNFINISHED).tempfile_in(folder_of(&target))?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    write_to(temporary.as_file())?;
    temporary.as_file().sync_all()?;
    temporary.persist(&target).map(drop).map_err(|failure| failure.error)
}

/// The file behind any links, whether or not it exists yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let links =
        std::iter::successors(Some(path.to_owned()), |link| Some(folder_of(link).join(fs::read_link(link).ok()?)));
    links.take(40).last().unwrap_or_default()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
