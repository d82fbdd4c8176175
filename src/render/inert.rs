//! Keeping users' text from acting on a terminal, a CI runner or a spreadsheet.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a character, given the text after it, must not be written as it is.
pub(super) fn is_active(character: char, after: &str) -> bool {
    match character {
        // CI runners obey `##[command]` and `##vso[command]` anywhere in a line.
        '#' => after.starts_with("#[") || after.starts_with("#vso["),
        // Line separators, and marks that reorder what is shown.
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// Replaces each active character by what `escape` writes for it.
pub(super) fn escaped(text: &str, escape: fn(char, &mut String) -> std::fmt::Result) -> Cow<'_, str> {
    if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte) & (byte != b'#')) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for (place, character) in text.char_indices() {
        if is_active(character, &text[place + character.len_utf8()..]) {
            let _ = escape(character, &mut safe); // Writing to a String can't fail.
        } else {
            safe.push(character);
        }
    }
    Cow::Owned(safe)
}

/// `\u001b`, which JSON and TOML both read back.
pub(super) fn as_code_point(character: char, out: &mut String) -> std::fmt::Result {
    write!(out, "\\u{:04x}", u32::from(character))
}

/// Text for the middle of a line.
pub(super) fn visible(text: &str) -> Cow<'_, str> {
    escaped(text, |character, out| match character {
        '#' => out.write_str("# "),
        _ => write!(out, "{}", character.escape_default()),
    })
}

/// A runner also obeys a line that starts with `::`, after any spaces.
pub(super) fn guarded(line: Cow<'_, str>) -> Cow<'_, str> {
    match line.trim_start().starts_with("::") {
        true => Cow::Owned(line.replacen("::", "'::", 1)),
        false => line,
    }
}

/// Makes any text one harmless line of a terminal or a CI log.
pub fn inert(text: &str) -> Cow<'_, str> {
    guarded(visible(text))
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
pub(super) fn cell(text: &str) -> Cow<'_, str> {
    match inert(text) {
        safe if safe.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) => Cow::Owned(format!("'{safe}")),
        safe => safe,
    }
}
