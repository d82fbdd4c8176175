//! Cleaning is stable, and a registered domain is its suffix and one label.
#![no_main]

use certbudget::{Host, Lookup, SuffixList, Time};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let list = SuffixList::embedded();
    assert!(text.ends_with(list.find(text).full.suffix()));
    let _ = (text.parse::<Time>(), certbudget::frontend::parse_duration(text));
    let Ok(lookup) = Lookup::new(text, &list) else { return };
    assert_eq!(Lookup::new(lookup.name(), &list).unwrap().name(), lookup.name());
    if let Host::Dns(found) = lookup.host() {
        for view in [found.icann, found.full] {
            let under = view.domain().map_or(lookup.name(), |domain| domain.split_once('.').unwrap().1);
            assert_eq!(under, view.suffix());
        }
    }
});
