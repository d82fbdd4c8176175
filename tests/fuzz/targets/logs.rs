//! Any log can be explained and applied.
#![no_main]

use std::sync::LazyLock;

use certbudget::{Order, Plan, Reader, Settings, Source, Time, check, explain};

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings::new(Time::from_unix(1_799_053_200)));

libfuzzer_sys::fuzz_target!(|text: &str| {
    let history = Reader::new(&SETTINGS).pasted(text);
    assert!(explain(&history.errors, &SETTINGS.policy, SETTINGS.now).len() <= history.errors.len());
    let plan = Plan { orders: vec![Order::new(["example.org"], Source::new("plan")); 2], ..Plan::default() };
    assert!(check(plan, &history, &SETTINGS).is_ok());
});
