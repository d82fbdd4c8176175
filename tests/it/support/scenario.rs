//! Random plans and histories for property tests, small enough that their buckets run dry.

use std::sync::{Arc, LazyLock};

use certbudget::{
    Certificate, Code, History, Issuer, Limit, Order, Override, Plan, Serial, Settings, Source, Terms, Time, When,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{DAY, NOW, der::BACKDATE};

const DOMAINS: [&str; 4] = ["example.com", "example.co.uk", "alice.github.io", "bob.github.io"];

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    // PROPTEST_CASES asks for a longer run.
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { ProptestConfig::default().cases } else { cases };
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..ProptestConfig::default() }
}

pub(crate) fn settings() -> Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings::new(Time::from_unix(NOW)));
    SETTINGS.clone()
}

pub(crate) fn order(names: &str) -> Order {
    Order::new(names.split(' '), Source::new("plan"))
}

pub(crate) fn plan(orders: impl IntoIterator<Item = Order>) -> Plan {
    Plan { orders: orders.into_iter().collect(), ..Plan::default() }
}

pub(crate) fn certificate(names: &str, issued_at: i64, serial: u64) -> Certificate {
    Certificate {
        names: order(names).names,
        partial: false,
        issuer: Arc::new(Issuer { organization: "Let's Encrypt".into(), common_name: "R13".into() }),
        serial: Serial::from_bytes(&serial.to_be_bytes()),
        not_before: Time::from_unix(issued_at - BACKDATE),
        not_after: Time::from_unix(issued_at - BACKDATE + 90 * DAY - 1),
        key_type: None,
        subject_key_id: None,
        superseded: false,
        source: Source::new("history"),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Scenario {
    /// Names, seconds from now, account, and whether it sends `replaces`.
    pub(crate) orders: Vec<(String, i64, &'static str, bool)>,
    /// Names, and seconds ago.
    pub(crate) issued: Vec<(String, i64)>,
    pub(crate) overrides: Vec<Override>,
    pub(crate) reserve: u32,
}

impl Scenario {
    pub(crate) fn plan(&self) -> Plan {
        plan(self.orders.iter().map(|(names, delay, account, ari)| {
            let terms = Terms { account: Some((*account).into()), ari: *ari, ..Terms::default() };
            Order { when: When::At(Time::from_unix(NOW + delay)), ..order(names) }.with(terms)
        }))
    }

    pub(crate) fn history(&self) -> History {
        let issued = self.issued.iter().zip(1..).map(|((names, ago), serial)| certificate(names, NOW - ago, serial));
        History { issued: Some(issued.collect()), ..History::default() }
    }

    pub(crate) fn settings(&self) -> Settings {
        let mut settings = settings();
        (settings.overrides, settings.reserve) = (self.overrides.clone(), self.reserve);
        settings.allow = vec![Code::HistoryExceedsLimit];
        settings
    }
}

fn names() -> impl Strategy<Value = String> {
    let host = (0..12, prop::sample::select(&["", "", "eu."][..]), prop::sample::select(&DOMAINS[..]));
    let host = host.prop_map(|(n, zone, domain)| format!("h{n}.{zone}{domain}"));
    prop_oneof![
        12 => host.clone(),
        3 => (host.clone(), host).prop_map(|(one, another)| format!("{one} {another}")),
        1 => Just("*.example.com example.com".to_owned()),
        1 => Just("h0.example.com".to_owned()),
    ]
}

fn overrides() -> impl Strategy<Value = Vec<Override>> {
    let granted = |limit, domain: Option<&str>, account: Option<&str>, count| Override {
        limit,
        domain: domain.map(Into::into),
        account: account.map(Into::into),
        count,
    };
    (prop::array::uniform4(3..12u32), prop::option::of(2..20u32), prop::option::weighted(0.2, 4..15u32)).prop_map(
        move |(sizes, orders, own)| {
            let domains = DOMAINS
                .iter()
                .zip(sizes)
                .map(|(domain, size)| granted(Limit::CertificatesPerDomain, Some(domain), None, size));
            let orders = orders.map(|count| granted(Limit::OrdersPerAccount, None, Some("one"), count));
            domains
                .chain(orders)
                .chain(own.map(|count| granted(Limit::CertificatesPerDomain, None, Some("two"), count)))
                .collect()
        },
    )
}

pub(crate) fn scenario() -> impl Strategy<Value = Scenario> {
    let delay = prop_oneof![6 => Just(0), 3 => 0..3 * DAY, 1 => 0..130 * DAY];
    let orders = (names(), delay, prop::sample::select(&["one", "one", "two"][..]), prop::bool::weighted(0.2));
    let issued = (names(), prop_oneof![0..7 * DAY, 0..130 * DAY, Just(60 * DAY), Just(DAY)]);
    (
        prop::collection::vec(orders, 1..70),
        prop::collection::vec(issued, 0..25),
        overrides(),
        prop_oneof![Just(0), 0..3u32],
    )
        .prop_map(|(orders, issued, overrides, reserve)| Scenario { orders, issued, overrides, reserve })
}
