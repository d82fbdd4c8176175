//! The smallest override under which a bucket lets the whole plan through.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::engine::{Bucket, Case, Demand, Gate, Limiter, Rate};
use crate::policy::{Override, Quota};
use crate::time::Time;

pub(super) struct Need {
    pub(super) smallest: Override,
    /// The count that refills as fast as the plan spends, if that is higher.
    pub(super) sustains: Option<u32>,
}

/// Tokens that are taken at one instant.
#[derive(Clone, Copy)]
struct Burst {
    at: Time,
    tokens: u32,
    /// Whether the orders fail without them.
    must_pass: bool,
}

/// For each gate that can be overridden and needs it.
pub(super) fn needs(case: &Case<'_>, demand: &Demand, blocked: impl Iterator<Item = Gate>) -> HashMap<Gate, Need> {
    let overdrawn = case.gates.overridable().filter(|&gate| demand.overdraws(case, gate));
    let short: IndexSet<Gate, RandomState> =
        overdrawn.chain(blocked.filter(|gate| !matches!(gate, Gate::Set(_) | Gate::Bar(_)))).collect();

    let mut spends: Vec<Vec<Burst>> = vec![Vec::new(); short.len()];
    for (request, &grant) in case.requests.iter().zip(&demand.grants) {
        Limiter::charged(case, request, grant, |gate| {
            let Some(bursts) = short.get_index_of(&gate).map(|nth| &mut spends[nth]) else { return };
            let mut must_pass = false;
            Limiter::checked(case, request, grant, |checked| must_pass |= checked == gate && request.order().is_some());
            match bursts.last_mut() {
                Some(last) if (last.at, last.must_pass) == (request.at, must_pass) => last.tokens += 1,
                _ => bursts.push(Burst { at: request.at, tokens: 1, must_pass }),
            }
        });
    }
    let mut account_levels: HashMap<Rate, Bucket> = HashMap::default();
    let need = |(&gate, spends): (&Gate, &Vec<Burst>)| {
        let usual = case.gates.quota(gate, case.settings);
        let passes = |count: u32| {
            let rate = Rate::new(Quota { count, ..usual });
            let replay = || case.gates.replay(gate, rate, &case.past, case.settings.now, |_, _| {}).bucket;
            // History is the same for every account, and may be long.
            let is_account = matches!(gate, Gate::Account(_));
            let mut bucket = if is_account { *account_levels.entry(rate).or_insert_with(replay) } else { replay() };
            let reserve = if is_account { 0 } else { case.settings.reserve };
            spends.iter().all(|burst| {
                let is_short =
                    burst.must_pass && bucket.available(rate, burst.at) < burst.tokens.saturating_add(reserve);
                bucket.spend_up_to(burst.tokens, rate, burst.at);
                !is_short
            })
        };
        let count = smallest(case.gates.rate(gate).capacity, passes)?;
        let (account, limit) = (case.gates.account(gate).map(str::to_owned), case.gates.limit(gate));
        let domain = account.is_none().then(|| case.gates.key(gate, &case.index));
        let sustains = pace(spends, usual).filter(|&pace| pace > count);
        Some((gate, Need { smallest: Override { limit, domain, account, count }, sustains }))
    };
    short.iter().zip(&spends).filter_map(need).collect()
}

/// The least count above `current` that passes, unless `current` does or none will.
fn smallest(current: u32, mut passes: impl FnMut(u32) -> bool) -> Option<u32> {
    let (mut failing, mut passing) = (current, current);
    while !passes(passing) {
        (failing, passing) = (passing, passing.checked_mul(2)?);
    }
    while passing - failing > 1 {
        let middle = failing + (passing - failing) / 2;
        *(if passes(middle) { &mut passing } else { &mut failing }) = middle;
    }
    (passing > current).then_some(passing)
}

/// Spends per period, for a plan that goes on for long enough to have a pace.
fn pace(spends: &[Burst], quota: Quota) -> Option<u32> {
    let (first, last) = (spends.first()?.at, spends.last()?.at);
    let before_last: u64 = spends.iter().filter(|burst| burst.at < last).map(|burst| u64::from(burst.tokens)).sum();
    let is_steady = spends.chunk_by(|a, b| a.at == b.at).count() > 2;
    is_steady
        .then(|| (before_last * quota.period.unsigned_abs()).div_ceil((last - first).unsigned_abs()))?
        .try_into()
        .ok()
}
