//! Standard output, standard error and output files.

use std::io::{self, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use certbudget::Style;
use certbudget::frontend::{inert, replace_file};

use crate::Failure;

/// A closed pipe ends the output and leaves the verdict as it is.
pub(crate) fn quietly(written: io::Result<()>) -> Result<(), Failure> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("the output is not whole: {error}")))
        }
        _ => Ok(()),
    }
}

fn style(color: ColorChoice, terminal: Option<(terminal_size::Width, terminal_size::Height)>, all: bool) -> Style {
    let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let width = terminal.map(|(width, _)| usize::from(width.0)).or(columns).unwrap_or(Style::default().width);
    Style { width: width.max(40), color: color != ColorChoice::Never, all, root: std::env::current_dir().ok() }
}

/// Writes to a file, or without one to standard output.
pub(crate) fn emit(
    file: Option<&Path>,
    all: bool,
    write: impl FnOnce(&Style, &mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    if let Some(path) = file.filter(|path| path.as_os_str() != "-") {
        let style = Style { all, root: std::env::current_dir().ok(), ..Style::default() };
        let written = replace_file(path, |out| write(&style, out));
        return quietly(
            written
                .map_err(|error| io::Error::new(error.kind(), format!("{} can't be written: {error}", path.display()))),
        );
    }
    let style = style(AutoStream::choice(&io::stdout()), terminal_size::terminal_size_of(io::stdout()), all);
    let mut out = io::BufWriter::new(io::stdout().lock());
    quietly(write(&style, &mut out).and_then(|()| out.flush()))
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub(crate) fn remark(all: bool, write: impl FnOnce(&Style, &mut dyn Write) -> io::Result<()>) {
    let style = style(AutoStream::choice(&io::stderr()), terminal_size::terminal_size_of(io::stderr()), all);
    let _ = write(&style, &mut io::BufWriter::new(io::stderr().lock()));
}

pub(crate) fn complain(Failure(lines): &Failure) {
    remark(false, |_, out| {
        write!(out, "error: ")?;
        lines.iter().try_for_each(|line| writeln!(out, "{}", inert(line)))
    });
}
