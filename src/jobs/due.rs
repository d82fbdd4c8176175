//! What can be ordered right now?

use super::assemble::{Extras, assemble};
use crate::engine::{Case, Decision, Limiter, Request, Run};
use crate::error::Error;
use crate::model::{History, Order, Plan, When};
use crate::name::NameSet;
use crate::policy::Settings;
use crate::report::{Job, Report};
use crate::time::Time;

/// Picks the certificates that can be ordered now, each set once: they are the report's
/// [`passing`](Report::passing) orders. The history must have the store of the client that orders.
pub fn due(mut plan: Plan, history: &History, settings: &Settings) -> Result<Report, Error> {
    if history.held.is_none() {
        let fault =
            "--due needs --held PATH, the store of the client that orders, to know what is done (it may be empty)";
        return Err(Error::Setting(fault.into()));
    }
    check_lines_suffice(&plan.orders, settings)?;
    let (now, mut sets) = (settings.now, foldhash::HashSet::default());
    let is_waiting = |order: &Order| order.when.resolve(now) > now;
    let has_later_orders = plan.orders.iter().any(is_waiting);
    plan.orders.retain(|order| !is_waiting(order) && sets.insert(order.names.clone()));
    let settings = &allowing_empty_plan(settings, has_later_orders);

    let case = Case::new(&plan, history, settings)?;
    // A name that fails validation spends nothing and stays due. In a fixed order such names would
    // take every token for ever, so each run draws the order anew.
    let mut drawn: Vec<(&Request, u32)> =
        case.requests.iter().zip(0..).filter(|(request, _)| request.at == now).collect();
    drawn.sort_by_cached_key(|(request, _)| request.order().map(|_| lot(case.index.set(request.set), now)));
    let mut limiter = Limiter::new(&case);
    let decide = |(request, nth): (&Request, u32)| {
        // A line of names can't ask for ARI.
        let answer = limiter.order(&request.without_ari(), now, request.order().map_or(0, |_| settings.reserve));
        Decision { request: nth, at: now, answer }
    };
    let run = Run { decisions: drawn.into_iter().map(decide).collect(), ..Run::default() };
    let report = assemble(Job::Due, &case, &run, Extras::default())?;
    drop(case);
    Ok(Report { orders: plan.orders, ..report })
}

/// A plan whose orders all lie ahead isn't empty: nothing is due yet.
fn allowing_empty_plan(settings: &Settings, has_later_orders: bool) -> Settings {
    let mut settings = settings.clone();
    if has_later_orders {
        settings.deny.retain(|&code| code != crate::model::Code::EmptyPlan);
        settings.allow.push(crate::model::Code::EmptyPlan);
    }
    settings
}

fn check_lines_suffice(orders: &[Order], settings: &Settings) -> Result<(), Error> {
    let default = settings.profile.as_ref().unwrap_or(&settings.policy.default_profile);
    let profile = |order: &Order| order.terms().profile.as_ref().unwrap_or(default).clone();
    let Some(first) = orders.first() else { return Ok(()) };
    for order in orders {
        let fault = if matches!(order.when, When::After(_)) {
            "`every` without `at` would start anew at each run: add `at`"
        } else if order.terms.is_none() && first.terms.is_none() {
            continue;
        } else if !order.account().eq_ignore_ascii_case(first.account()) {
            "the plan mixes accounts, which a line of names can't tell: run one plan for each account"
        } else if profile(order) != profile(first) {
            "the plan mixes profiles, which a line of names can't tell: run one plan for each profile"
        } else {
            continue;
        };
        return Err(Error::Setting(format!("{}: {fault}", order.source)));
    }
    Ok(())
}

/// A set's place in one run's draw. Library hashes may differ between platforms and releases; this can't.
fn lot(names: &NameSet, now: Time) -> u64 {
    let stir = |lot: u64, byte: u8| (lot ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    names.iter().flat_map(str::bytes).chain(now.unix().to_le_bytes()).fold(0, stir)
}
