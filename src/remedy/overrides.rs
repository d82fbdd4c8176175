//! The smallest override under which a bucket lets the whole plan through.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::bulk::Groups;
use crate::engine::{Bucket, Case, Demand, Gate, Limiter, Rate};
use crate::policy::{Override, Quota};
use crate::time::Time;

pub(super) struct Need {
    pub(super) smallest: Override,
    /// The count that refills as fast as the plan spends, if that is higher.
    pub(super) sustains: Option<u32>,
}

/// For each gate that can be overridden and needs it.
pub(super) fn needs(case: &Case<'_>, demand: &Demand, blocked: impl Iterator<Item = Gate>) -> HashMap<Gate, Need> {
    let overdrawn = case.gates.overridable().filter(|&gate| demand.overdraws(case, gate));
    let short: IndexSet<Gate, RandomState> =
        overdrawn.chain(blocked.filter(|gate| !matches!(gate, Gate::Set(_) | Gate::Bar(_)))).collect();

    // Each spend, and whether the order fails without its token.
    let mut spends: Vec<(u32, (Time, bool))> = Vec::new();
    for (request, &grant) in case.requests.iter().zip(&demand.grants) {
        Limiter::charged(case, request, grant, |gate| {
            if let Some(nth) = short.get_index_of(&gate) {
                let mut is_checked = false;
                Limiter::checked(case, request, grant, |checked| is_checked |= checked == gate);
                spends.push((nth as u32, (request.at, is_checked && request.order().is_some())));
            }
        });
    }
    let spends = Groups::sort(short.len(), spends.iter().copied());
    let mut account_levels: HashMap<Rate, Bucket> = HashMap::default();
    let need = |(&gate, nth): (&Gate, u32)| {
        let (spends, usual) = (spends.of(nth), case.gates.quota(gate, case.settings));
        let passes = |count: u32| {
            let rate = Rate::new(Quota { count, ..usual });
            let replay = || case.gates.replay(gate, rate, &case.past, case.settings.now, |_, _| {}).bucket;
            // History is the same for every account, and may be long.
            let is_account = matches!(gate, Gate::Account(_));
            let mut bucket = if is_account { *account_levels.entry(rate).or_insert_with(replay) } else { replay() };
            let tokens = if is_account { 1 } else { case.settings.reserve.saturating_add(1) };
            spends.iter().all(|&(time, is_checked)| {
                let is_short = is_checked && bucket.wait_for(tokens, rate, time).is_some();
                bucket.spend(rate, time);
                !is_short
            })
        };
        let count = smallest(case.gates.rate(gate).capacity, passes)?;
        let (account, limit) = (case.gates.account(gate).map(str::to_owned), case.gates.limit(gate));
        let domain = account.is_none().then(|| case.gates.key(gate, &case.index));
        let sustains = pace(spends, usual).filter(|&pace| pace > count);
        Some((gate, Need { smallest: Override { limit, domain, account, count }, sustains }))
    };
    short.iter().zip(0..).filter_map(need).collect()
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
fn pace(spends: &[(Time, bool)], quota: Quota) -> Option<u32> {
    let (first, last) = (spends.first()?.0, spends.last()?.0);
    let before_last = spends.partition_point(|spend| spend.0 < last) as u64;
    let is_steady = spends.chunk_by(|a, b| a.0 == b.0).count() > 2;
    is_steady
        .then(|| (before_last * quota.period.unsigned_abs()).div_ceil((last - first).unsigned_abs()))?
        .try_into()
        .ok()
}
