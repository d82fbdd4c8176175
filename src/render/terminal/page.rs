//! Laying text out for a terminal. Every line passes through here, and is made inert on the way.
//! This is the only module that uses comfy-table.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style as Look};
use comfy_table::{CellAlignment, Table, presets};
use textwrap::core::display_width;

use crate::render::Style;
use crate::render::inert::{guarded, visible};
use crate::words::count;

pub(in crate::render) const BOLD: Look = Look::new().bold();
pub(super) const DIM: Look = Look::new().dimmed();
pub(super) const RED: Look = AnsiColor::Red.on_default();
pub(super) const YELLOW: Look = AnsiColor::Yellow.on_default();
pub(super) const GREEN: Look = AnsiColor::Green.on_default();
pub(super) const BLUE: Look = AnsiColor::Cyan.on_default();

const GUTTER: usize = 2;

pub(in crate::render) struct Page<'a> {
    pub(in crate::render) style: &'a Style,
    pub(in crate::render) out: &'a mut dyn Write,
}

/// A row of a table. Its look applies from the usage bar on.
#[derive(Default)]
pub(in crate::render) struct Row {
    pub(super) cells: Vec<String>,
    pub(super) look: Look,
}

impl<const N: usize> From<[String; N]> for Row {
    fn from(cells: [String; N]) -> Self {
        Self { cells: cells.into(), look: Look::new() }
    }
}

impl Page<'_> {
    fn paint(&self, text: &str, look: Look) -> String {
        if self.style.color && !text.is_empty() { format!("{look}{text}{look:#}") } else { text.to_owned() }
    }

    pub(in crate::render) fn gap(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    pub(in crate::render) fn text(&mut self, text: &str) -> io::Result<()> {
        self.paragraph("", Look::new(), text, Look::new())
    }

    /// A label of ours, then text that wraps at spaces, so that names and times stay whole.
    pub(in crate::render) fn paragraph(
        &mut self,
        label: &str,
        label_look: Look,
        text: &str,
        look: Look,
    ) -> io::Result<()> {
        let indent = " ".repeat(if label.starts_with(' ') { label.len() } else { GUTTER });
        let options = textwrap::Options::new(self.style.width).initial_indent(label).subsequent_indent(&indent);
        let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&tied(&visible(text)), options) {
            let line = guarded(line).replace(TIE, " ");
            let (label, rest) = line.strip_prefix(label).map_or(("", &*line), |rest| (label, rest));
            writeln!(self.out, "{}{}", self.paint(label, label_look), self.paint(rest, look))?;
        }
        Ok(())
    }

    /// A path must stay on one line for an editor to follow it.
    pub(super) fn unbroken(&mut self, label: &str, look: Look, text: &str) -> io::Result<()> {
        writeln!(self.out, "{}{}", self.paint(label, look), visible(text))
    }

    /// Says what a list of which `most` are shown leaves out.
    pub(super) fn rest(&mut self, total: usize, most: usize, what: &str) -> io::Result<()> {
        match total.saturating_sub(most) {
            0 => Ok(()),
            rest => self.paragraph(
                "",
                DIM,
                &format!("... and {}; --all shows all", count(rest, &format!("more {what}"))),
                DIM,
            ),
        }
    }

    /// The columns that the first one may take.
    pub(super) fn room_for_first(&self, header: &[&str], rows: &[Row]) -> usize {
        let widest = |column: usize| {
            rows.iter().map(|row| display_width(&row.cells[column])).fold(header[column].len(), usize::max)
        };
        self.style
            .width
            .saturating_sub((1..header.len()).map(|column| widest(column) + GUTTER).sum())
            .max(header[0].len())
    }

    /// A header that starts with `>` is of numbers. A first cell that doesn't fit gets a line of its own.
    pub(in crate::render) fn table(&mut self, header: &[&str], rows: Vec<Row>) -> io::Result<()> {
        let titles: Vec<&str> = header.iter().map(|title| title.trim_start_matches('>')).collect();
        let (room, mut table) = (self.room_for_first(&titles, &rows), Table::new());
        table.load_style(presets::NOTHING).set_header(titles);
        let mut extras = vec![(None, BOLD)];
        for Row { cells, look } in rows {
            let mut cells: Vec<String> = cells.iter().map(|cell| visible(cell).into_owned()).collect();
            cells[0] = guarded(std::mem::take(&mut cells[0]).into()).into_owned();
            extras.push(((display_width(&cells[0]) > room).then(|| std::mem::take(&mut cells[0])), look));
            table.add_row(cells);
        }
        for (column, title) in table.column_iter_mut().zip(header) {
            column.set_padding((0, GUTTER as u16));
            column.set_cell_alignment(if title.starts_with('>') { CellAlignment::Right } else { CellAlignment::Left });
        }
        for (line, (long_name, look)) in table.lines().zip(extras) {
            long_name.map(|name| self.paragraph("", Look::new(), &name, Look::new())).transpose()?;
            let line = guarded(line.trim_end().into());
            let (plain, painted) = line.split_at(line.find(['█', '░']).unwrap_or(0));
            writeln!(self.out, "{plain}{}", self.paint(painted, look))?;
        }
        Ok(())
    }
}

/// Stands for a space that must not break. It is as wide as one.
const TIE: char = '\u{a0}';

/// Keeps `2027-01-05 03:50:12 UTC` on one line.
fn tied(text: &str) -> String {
    let mut text = text.to_owned();
    for (end, _) in text.clone().rmatch_indices(" UTC") {
        if let Some(start) =
            end.checked_sub(9).filter(|&start| text.as_bytes()[start] == b' ' && text.as_bytes()[start + 3] == b':')
        {
            text.replace_range(end..=end, "\u{a0}");
            text.replace_range(start..=start, "\u{a0}");
        }
    }
    text
}
