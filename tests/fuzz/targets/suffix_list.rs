//! Any rules are refused or give well-formed answers. `|` parts the ICANN rules from the PRIVATE ones.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (icann, private) = text.split_once('|').unwrap_or((text, ""));
    let section =
        |name: &str, rules: &str| format!("// ===BEGIN {name} DOMAINS===\n{rules}\n// ===END {name} DOMAINS===\n");
    let Ok(list) = certbudget::SuffixList::parse(&(section("ICANN", icann) + &section("PRIVATE", private))) else {
        return;
    };
    let rules = text
        .split(['\n', '|'])
        .map(|rule| rule.trim_start_matches(['!', '*', '.']))
        .filter(|rule| !rule.contains('\0'));
    for name in rules.flat_map(|rule| ["", "a.", "some.thing."].map(|front| format!("{front}{rule}"))) {
        let found = list.find(&name);
        for view in [found.icann, found.full] {
            assert_eq!(view.domain().map_or(&*name, |domain| domain.split_once('.').unwrap().1), view.suffix());
        }
    }
});
