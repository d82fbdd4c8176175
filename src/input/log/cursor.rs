//! Reading lower-cased log text word by word, across line breaks, quotes and their escapes.

use crate::name::{NameSet, verbatim};
use crate::time::{Seconds, Time, parse_duration, seconds};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

impl<'a> Cursor<'a> {
    fn skip_gaps(&mut self) {
        loop {
            self.0 = match self.0 {
                [b'\\', b'n' | b'r' | b't', rest @ ..]
                | [b'\\', b'u', b'0', b'0', b'2', b'2', rest @ ..]
                | [0xc2, 0xa0, rest @ ..] => rest,
                [0xe2, 0x80, 0x9c | 0x9d, rest @ ..]
                | [b' ' | b'\t' | b'\n' | b'\r' | b'\\' | b'"' | b'\'', rest @ ..] => rest,
                _ => return,
            };
        }
    }

    /// Moves past these words if they come next.
    pub(super) fn take(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let follows = phrase.split(' ').all(|word| {
            ahead.skip_gaps();
            ahead.0.strip_prefix(word.as_bytes()).map(|rest| ahead.0 = rest).is_some()
        });
        if follows {
            *self = ahead;
        }
        follows
    }

    pub(super) fn take_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.take(phrase))
    }

    fn word(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        self.skip_gaps();
        let (word, rest) = self.0.split_at(self.0.iter().take(300).take_while(|&&byte| belongs(byte)).count());
        self.0 = rest;
        str::from_utf8(word).unwrap_or_default()
    }

    pub(super) fn number(&mut self) -> Option<u32> {
        self.word(|byte| byte.is_ascii_digit() || byte == b',').replace(',', "").parse().ok()
    }

    /// `(50)`
    pub(super) fn size(&mut self) -> Option<u32> {
        let size = self.take("(").then(|| self.number())?;
        self.take(")");
        size.filter(|&size| size > 0)
    }

    fn name(&mut self) -> Option<&'a str> {
        let mut ahead = *self;
        let name = ahead.word(|byte| byte.is_ascii_alphanumeric() || b".-*_:".contains(&byte));
        let name = if name.ends_with("::") { name } else { name.trim_end_matches(['.', ':']) };
        let is_name = crate::name::looks_like_host(name) && !ahead.0.starts_with(b"//");
        is_name.then(|| *self = ahead).map(|()| name)
    }

    /// Names with `separator` between them, which may be empty.
    pub(super) fn names(&mut self, separator: &str) -> NameSet {
        let mut names: Vec<_> = self.name().map(verbatim).into_iter().collect();
        let mut ahead = *self;
        while let Some(name) =
            (!names.is_empty() && names.len() < 1000 && ahead.take(separator)).then(|| ahead.name()).flatten()
        {
            names.push(verbatim(name));
            *self = ahead;
        }
        NameSet::new(&mut names)
    }

    /// `in the last 168h0m0s`, or `168 hours`.
    pub(super) fn period(&mut self) -> Option<Seconds> {
        let amount = self.take("in the last").then(|| self.word(|byte| byte.is_ascii_alphanumeric()))?;
        let unit = if self.take("hours") { "h" } else { "" };
        parse_duration(&format!("{amount}{unit}")).ok().map(seconds)
    }

    /// `, retry after 2026-10-05 18:31:05 UTC`, or the same in RFC 3339.
    pub(super) fn retry_at(&mut self) -> Option<Time> {
        self.take_any(&[",", ".", ":"]);
        self.take("retry after").then_some(())?;
        let mut part =
            || self.word(|byte| byte.is_ascii_digit() || b"-:.+tz".contains(&byte)).trim_end_matches(['.', ':']);
        let start = part();
        // A bare date would be read as midnight, which is too early.
        let clock = if start.contains('t') { "" } else { Some(part()).filter(|clock| clock.contains(':'))? };
        format!("{start} {clock}").parse().ok()
    }
}
