//! Format detection and every reader behind it: any file gives a report that is safe to print.
//! The corpus decides which formats get the attention.
#![no_main]

use std::sync::LazyLock;

use certbudget::{Format, Reader, Settings, Style, Time, check, render};

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings::new(Time::from_unix(1_799_053_200)));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let paths = [std::env::temp_dir().join(format!("certbudget-fuzz-{}", std::process::id()))];
    std::fs::write(&paths[0], bytes).unwrap();
    let reader = Reader::new(&SETTINGS);
    let mut plan = reader.plan(&paths, &[]);
    plan.orders.truncate(200);
    let Ok(report) = check(plan, &reader.history(&paths), &SETTINGS) else { return };
    for format in [Format::Table, Format::Github] {
        let mut out = Vec::new();
        render(&report, format, &Style::default(), &mut out).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert!(!out.contains(|c: char| c.is_control() && c != '\n') && !out.contains("##["));
        assert!(format == Format::Github || !out.lines().any(|line| line.trim_start().starts_with("::")));
    }
});
