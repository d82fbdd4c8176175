//! CSV and TSV as spreadsheets save them: the column of names is found by its header.

use csv::{ReaderBuilder, StringRecord};

use super::typed::{self, Allowance};
use super::{stray, text};
use crate::input::document::{self, Document};
use crate::input::found::Found;
use crate::input::sniff::Given;
use crate::model::{Finding, Order, Source, Terms, When};
use crate::name::{SuffixList, clean, looks_like_host, split_names};
use crate::words::{excerpt, lines};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Filled rows that may stand above the header.
const TITLE_ROWS: usize = 20;

const NO_HEADER: &str = "no column is headed as names";
const HEAD_IT: &str = "head it `names`, `domain`, `host`, `fqdn`, `subdomain` or `san`";

/// What a header says that its column holds, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    FullNames,
    /// Full names, or labels under the `Domain` column.
    Host,
    Domain,
    /// Names only if no other column is.
    Vague,
    /// More names of the same certificate.
    AltNames,
    Account,
    Profile,
    At,
    Ari,
}

fn role(header: &str) -> Option<Role> {
    let word: String = header
        .chars()
        .filter(|c| !c.is_ascii_digit() && !" _-()*#\"'\u{a0}".contains(*c))
        .flat_map(char::to_lowercase)
        .collect();
    Some(match word.strip_suffix('s').unwrap_or(&word) {
        "name" if word == "names" => Role::FullNames,
        "fqdn" | "dnsname" | "commonname" | "cn" | "identifier" => Role::FullNames,
        "host" | "hostname" | "subdomain" => Role::Host,
        "domain" | "domainname" | "customdomain" => Role::Domain,
        "name" | "url" | "site" | "website" | "dn" => Role::Vague,
        "san" | "altname" | "subjectaltname" | "subjectalternativename" | "alternativename" => Role::AltNames,
        "account" => Role::Account,
        "profile" => Role::Profile,
        "at" => Role::At,
        "ari" => Role::Ari,
        _ => return None,
    })
}

struct Header {
    delimiter: u8,
    cells: StringRecord,
    roles: Vec<(Role, usize)>,
    /// Rows up to and including it.
    rows: usize,
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn filled(row: &StringRecord) -> impl Iterator<Item = &str> + Clone {
    row.iter().map(str::trim).filter(|cell| !cell.is_empty())
}

fn is_skipped(row: &StringRecord) -> bool {
    filled(row).next().is_none_or(|first| first.starts_with("# "))
}

fn holds_names(cell: &str) -> bool {
    split_names(cell).next().is_some() && split_names(cell).all(looks_like_host)
}

/// The row above the data that names the most columns: a title can look like a header of one.
fn find_header(text: &str) -> Option<Header> {
    let candidates = DELIMITERS.into_iter().rev().flat_map(|delimiter| {
        let rows = reader(text, delimiter).into_records().map_while(Result::ok).zip(1..);
        let above_data = rows.filter(|(row, _)| filled(row).next().is_some()).take(TITLE_ROWS);
        let above_data = above_data.take_while(|(row, _)| filled(row).count() < 2 || !filled(row).any(holds_names));
        above_data.map(move |(cells, rows)| {
            let mut roles: Vec<(Role, usize)> =
                cells.iter().zip(0..).filter_map(|(cell, column)| Some((role(cell)?, column))).collect();
            roles.sort_unstable();
            Header { delimiter, cells, roles, rows }
        })
    });
    let named = candidates.filter(|header| header.roles.first().is_some_and(|(role, _)| *role <= Role::AltNames));
    named.max_by_key(|header| (header.roles.len(), header.cells.len(), std::cmp::Reverse(header.rows)))
}

/// Whether text that has no extension to tell is a table: a header stands above every name.
pub(in crate::input) fn has_header(text: &str) -> bool {
    let is_data = |line: &&str| text::names(line).next().is_some() && text::names(line).all(looks_like_host);
    let above: Vec<&str> = lines(text).take(4 * TITLE_ROWS).take_while(|line| !is_data(line)).collect();
    let uncommented: Vec<&str> = above.into_iter().filter(|line| !line.trim_start().starts_with('#')).collect();
    !uncommented.is_empty() && find_header(&uncommented.join("\n")).is_some()
}

pub(super) fn read(
    document: Document<'_>,
    given: Given,
    allowance: &Allowance,
    suffixes: &SuffixList,
) -> Result<Found, Finding> {
    let file = document.source.clone();
    let bytes = document.whole()?;
    let text = document::text(&bytes);
    let stray = || stray::read(&text, file.clone(), NO_HEADER, HEAD_IT, suffixes);
    let Some(header) = find_header(&text) else {
        return match given {
            _ if lines(&text).flat_map(text::names).take(1000).all(looks_like_host) => {
                text::parse(&text, &file, 1, allowance)
            }
            Given::Directly => Err(Finding::unreadable(file.at(1), NO_HEADER, HEAD_IT)),
            Given::InFolder => Ok(stray()),
        };
    };
    let columns = Columns::new(&header)
        .map_err(|fault| Finding::unreadable(file.at(header.rows), fault, "head the one to order `names`"))?;
    let (mut found, mut rows, mut row) = (Found::default(), reader(&text, header.delimiter), StringRecord::new());
    let (mut seen, mut line, mut counted) = (0, 1, 0);
    while rows.read_record(&mut row).unwrap_or(false) {
        seen += 1;
        // The csv crate's own line numbers are off after blank lines and CRLF.
        let start = row.position().map_or(0, |position| position.byte() as usize);
        let start = start + text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        line += document::newlines(&text.as_bytes()[std::mem::replace(&mut counted, start)..start]);
        if seen <= header.rows || is_skipped(&row) || filled(&row).eq(filled(&header.cells)) {
            continue;
        }
        allowance.take(1, 0, &file)?;
        match columns.order(&row, file.at(line)) {
            Ok(order) if order.names.is_empty() => {
                found.pass_over(order.source, "this row has no name", "fill it in, or delete it")
            }
            Ok(order) => found.orders.push(order),
            Err(finding) => found.findings.push(finding),
        }
    }
    // In a folder, `name` heads the column of many a table that has nothing to do with hosts.
    let is_unrelated =
        given == Given::InFolder && !found.orders.iter().any(|order| order.names.iter().all(looks_like_host));
    Ok(if is_unrelated && header.roles[0].0 == Role::Vague { stray() } else { found })
}

struct Columns<'a> {
    header: &'a Header,
    names: Vec<usize>,
    /// The domain that the hosts are under.
    zone: Option<usize>,
}

impl<'a> Columns<'a> {
    fn new(header: &'a Header) -> Result<Self, String> {
        let of = |wanted: Role| header.roles.iter().filter(move |(role, _)| *role == wanted).map(|(_, column)| *column);
        let main = match header.roles[0].0 {
            Role::Vague if of(Role::AltNames).next().is_some() => Role::AltNames,
            role => role,
        };
        let mut names: Vec<usize> = of(main).collect();
        let is_numbered = |&column: &usize| header.cells[column].contains(|c: char| c.is_ascii_digit());
        let is_common_name =
            |&column: &usize| header.cells[column].trim().starts_with(['c', 'C']) && main == Role::FullNames;
        if let [one, another, ..] = names[..]
            && main != Role::AltNames
            && !names.iter().any(|column| is_numbered(column) || is_common_name(column))
        {
            return Err(format!(
                "both `{}` and `{}` could be the column of names",
                excerpt(&header.cells[one]),
                excerpt(&header.cells[another])
            ));
        }
        names.extend(of(Role::AltNames));
        Ok(Self { header, names, zone: of(Role::Domain).next().filter(|_| main == Role::Host) })
    }

    fn order(&self, row: &StringRecord, source: Source) -> Result<Order, Finding> {
        let refuse = |fault: String, help: &str| Finding::unreadable(source.clone(), fault, help);
        let cell = |column: usize| row.get(column).map(str::trim).filter(|cell| !cell.is_empty());
        // Our own CSV puts an apostrophe before what a spreadsheet would take for a formula.
        let value = |wanted: Role| {
            let column = self.header.roles.iter().find(|(role, _)| *role == wanted)?.1;
            cell(column).map(|text| text.strip_prefix('\'').unwrap_or(text))
        };
        let width = self.header.cells.len();
        if width > 1 && (width..row.len()).filter_map(cell).any(holds_names) {
            return Err(refuse(
                "this row has more cells than the header".into(),
                "put several names in one cell between double quotes",
            ));
        } else if row.iter().any(|cell| cell.contains('\n') && cell.lines().skip(1).any(|line| self.is_row(line))) {
            return Err(refuse(
                "a quote in this row is never closed, and swallows the rows below".into(),
                "close or remove it",
            ));
        }
        let spilled = (width..row.len()).filter(|_| width == 1);
        let words = self.names.iter().copied().chain(spilled).filter_map(cell).flat_map(split_names);
        let order = match self.zone.and_then(cell).map(clean) {
            Some(zone) => {
                let is_relative = self.header.cells[self.names[0]].trim().starts_with(['s', 'S']);
                let doubt = |host: &str| {
                    refuse(
                        format!("`{}` may be a full name, or labels under `{}`", excerpt(host), excerpt(&zone)),
                        "head the column `names` for full names, or `subdomain` for labels",
                    )
                };
                let hosts = words
                    .map(|host| under(host, &zone, is_relative).ok_or_else(|| doubt(host)))
                    .collect::<Result<Vec<_>, _>>()?;
                let names = hosts.iter().map(String::as_str).chain(hosts.is_empty().then_some(&*zone));
                typed::order(names, source.clone(), &mut Vec::new())?
            }
            None => typed::order(words, source.clone(), &mut Vec::new())?,
        };
        let at = value(Role::At)
            .map(str::parse)
            .transpose()
            .map_err(|error: crate::Error| refuse(error.to_string(), "correct the `at` cell"))?;
        let terms = Terms {
            account: value(Role::Account).map(str::to_owned),
            profile: value(Role::Profile).map(str::to_lowercase),
            ari: value(Role::Ari)
                .is_some_and(|flag| ["true", "yes", "1"].iter().any(|yes| flag.eq_ignore_ascii_case(yes))),
            ..Terms::default()
        };
        Ok(Order { when: at.map_or(When::Now, When::At), ..order }.with(terms))
    }

    /// Whether a line inside a cell has the shape of a whole row.
    fn is_row(&self, line: &str) -> bool {
        let cells: Vec<&str> = line.split(char::from(self.header.delimiter)).collect();
        cells.len() == self.header.cells.len()
            && (cells.len() > 1 || self.names.len() > 1)
            && holds_names(cells[self.names[0]])
            && !holds_names(line)
    }
}

/// A zone export gives `www` or `@` beside the domain, and an inventory the full name.
/// A dotted name outside the domain could be either, unless the header says `subdomain`.
fn under(host: &str, zone: &str, is_relative: bool) -> Option<String> {
    let name = clean(host);
    let is_inside = name.strip_suffix(zone).is_some_and(|front| front.is_empty() || front.ends_with('.'));
    match host {
        "@" => Some(zone.to_owned()),
        _ if is_inside || !looks_like_host(zone) => Some(name.into_owned()),
        _ => (is_relative || !name.contains('.')).then(|| format!("{name}.{zone}")),
    }
}
