//! What never changes a result.

use certbudget::{AuditOptions, Format, History, Report, Style, audit, check, render};
use proptest::prelude::*;

use crate::support::scenario::{scenario, seeded};

fn json(report: &Report) -> String {
    let mut out = Vec::new();
    render(report, Format::Json, &Style::default(), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn the_order_and_repeats_of_history_change_nothing(scenario in scenario(), places in Just((0..50).collect::<Vec<usize>>()).prop_shuffle()) {
        let (history, settings) = (scenario.history(), scenario.settings());
        let issued = history.issued.as_ref().unwrap();
        let shuffled = History { issued: Some(places.iter().filter_map(|place| issued.get(place % 25)).cloned().collect()), ..History::default() };
        let checked = |history| json(&check(scenario.plan(), history, &settings).unwrap());
        let audited = |history| json(&audit(history, &settings, &AuditOptions::default()).unwrap());
        prop_assert_eq!(checked(&history), checked(&shuffled));
        prop_assert_eq!(audited(&history), audited(&shuffled));
    }

    #[test]
    fn the_order_case_and_repeats_of_names_change_nothing(scenario in scenario()) {
        let mut retyped = scenario.clone();
        for (names, ..) in &mut retyped.orders {
            *names = format!("{} {names}", names.to_uppercase().rsplit(' ').collect::<Vec<_>>().join(" "));
        }
        let checked = |plan| json(&check(plan, &scenario.history(), &scenario.settings()).unwrap());
        prop_assert_eq!(checked(scenario.plan()), checked(retyped.plan()));
    }

    #[test]
    fn no_budget_is_below_empty_or_above_full(scenario in scenario()) {
        let report = check(scenario.plan(), &scenario.history(), &scenario.settings()).unwrap();
        for budget in report.budgets() {
            prop_assert!(budget.lowest <= budget.available && budget.available <= budget.capacity);
            prop_assert!((0..=168 * 3600).contains(&(budget.full_at.unix() - report.now.unix())));
            prop_assert_eq!(budget.available == budget.capacity, budget.full_at == report.now);
        }
    }

    #[test]
    fn keeping_fewer_domains_keeps_the_worst_and_the_verdict(scenario in scenario()) {
        let mut settings = scenario.settings();
        let whole = check(scenario.plan(), &scenario.history(), &settings).unwrap();
        settings.most_domains = Some(1);
        let cut = check(scenario.plan(), &scenario.history(), &settings).unwrap();
        prop_assert_eq!(format!("{:?}", whole.domains.first().as_slice()), format!("{:?}", cut.domains.iter().collect::<Vec<_>>()));
        prop_assert_eq!((whole.verdict, whole.budget_count, whole.findings.len()), (cut.verdict, cut.budget_count, cut.findings.len()));
    }
}
