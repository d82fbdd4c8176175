//! Will the renewals pass?

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::assemble::{Extras, assemble};
use super::check::judge;
use super::schedule::spread;
use crate::bulk::{Numbered, Numbering};
use crate::engine::{Case, Limiter, Rate, Request, Run, SetId};
use crate::error::Error;
use crate::model::{Certificate, Code, Finding, History, MAX_ORDERS, Order, Plan, Terms};
use crate::policy::{Limit, Policy, Settings};
use crate::report::{Forecast, Job, Report};
use crate::time::{DAY, HOUR, Seconds, Time, seconds};
use crate::words::span;

/// How often a client looks at its certificates: certbot's timer runs twice a day.
const CLIENT_INTERVAL: Seconds = 12 * HOUR;
/// The soonest that any common client renews a long-lived certificate (dehydrated, at 45 days).
const EARLY_RENEWAL: Seconds = 12 * DAY;
const MAX_DAYS: u32 = 3650;

/// How far a forecast looks, and when the client renews.
#[derive(Clone, Copy, Debug)]
pub struct ForecastOptions {
    /// The horizon; by default 180.
    pub days: u32,
    /// Renew with this much left, and not a third of the lifetime.
    pub renew_before: Option<Duration>,
}

impl Default for ForecastOptions {
    fn default() -> Self {
        Self { days: 180, renew_before: None }
    }
}

impl ForecastOptions {
    fn due(self, not_after: Time, lifetime: Seconds, policy: &Policy) -> Time {
        self.renew_before.map_or_else(|| policy.due(not_after, lifetime), |margin| not_after - seconds(margin))
    }

    /// From one issuance to the next. Not above zero, the certificate is always due.
    fn interval(self, issued: Time, lifetime: Seconds, policy: &Policy) -> Seconds {
        self.due(issued - policy.backdate + (lifetime - 1), lifetime, policy) - issued
    }
}

/// Renews the current certificates up to the horizon, and finds the first refusal.
pub fn forecast(history: &History, settings: &Settings, options: ForecastOptions) -> Result<Report, Error> {
    if !(1..=MAX_DAYS).contains(&options.days) {
        return Err(Error::Setting(format!("a forecast covers 1 to {MAX_DAYS} days: change --days")));
    }
    let (current, until) = (current(history, settings, options), settings.now + i64::from(options.days) * DAY);
    let plan = reorder(&current, &settings.policy);
    let case = Case { repeats_history: true, ..Case::new(&plan, history, settings)? };
    let (run, loops) = roll(&case, &current, options, until.min(Time::LAST))?;
    let first_refusal_at = run.decisions.iter().find(|decision| decision.answer.is_err()).map(|decision| decision.at);
    let report = assemble(
        Job::Forecast,
        &case,
        &run,
        Extras { horizon: Some(until - 1), findings: loops, ..Extras::default() },
    )?;
    let renewed = run.decisions.iter().filter_map(|decision| case.requests[decision.request as usize].order());
    Ok(Report {
        forecast: Some(Forecast { until, certificates: current.len(), first_refusal_at }),
        weeks: report.charts.coming_weeks.clone(),
        orders: renewed.map(|nth| case.order(nth).clone()).collect(),
        ..report
    })
}

/// The drill for lost state or a mass revocation: orders every current certificate again now.
/// The outcomes say who passes at once, and the schedule when the last one does.
pub fn reissue_all(history: &History, settings: &Settings) -> Result<Report, Error> {
    let plan = reorder(&current(history, settings, ForecastOptions::default()), &settings.policy);
    let case = Case { repeats_history: true, ..Case::new(&plan, history, settings)? };
    let report = Report { schedule: Some(spread(&case)?.1), ..judge(Job::Reissue, &case)? };
    drop(case);
    Ok(Report { orders: plan.orders, ..report })
}

/// The valid certificates that nothing has replaced. Copies that are issued close together are
/// taken to live on different servers, and each renews.
fn current<'a>(history: &'a History, settings: &Settings, options: ForecastOptions) -> Vec<&'a Certificate> {
    let mut valid = history.certificates();
    valid.retain(|certificate| certificate.is_valid_at(settings.now) && settings.charges_issuer(&certificate.issuer));
    valid.par_sort_by_cached_key(|certificate| (certificate.not_before, &certificate.serial));
    let mut is_current: Vec<bool> = valid.iter().map(|certificate| !certificate.superseded).collect();
    let Numbered { numbers: sets, firsts, .. } = Numbering::of(valid.len(), |nth| &valid[nth].names);
    // Most sets have one certificate, so a set gets its queue only at the second.
    let mut unreplaced: HashMap<u32, VecDeque<usize>> = HashMap::default();
    for (nth, set) in sets.into_iter().enumerate().filter(|&(nth, set)| firsts[set as usize] as usize != nth) {
        let (certificate, older) =
            (valid[nth], unreplaced.entry(set).or_insert_with(|| [firsts[set as usize] as usize].into()));
        let replaces = |&older: &usize| {
            let (old, policy) = (valid[older], &settings.policy);
            let due = policy.renewal_window(old.not_before, old.lifetime()).start.min(options.due(
                old.not_after,
                old.lifetime(),
                policy,
            ));
            let age = certificate.not_before - old.not_before;
            age >= EARLY_RENEWAL || age >= CLIENT_INTERVAL / 2 && certificate.not_before + policy.backdate >= due
        };
        if older.front().is_some_and(replaces) {
            older.pop_front().into_iter().for_each(|replaced| is_current[replaced] = false);
        }
        older.push_back(nth);
    }
    valid
        .into_iter()
        .zip(is_current)
        .filter(|(_, is_current)| *is_current)
        .map(|(certificate, _)| certificate)
        .collect()
}

fn reorder(certificates: &[&Certificate], policy: &Policy) -> Plan {
    let order = |certificate: &&Certificate| {
        let profile =
            policy.profile_of(certificate).map(|profile| &profile.name).filter(|&name| *name != policy.default_profile);
        let terms = Terms { profile: profile.cloned(), ..Terms::default() };
        Order::of(certificate.names.clone(), certificate.source.clone()).with(terms)
    };
    Plan { orders: certificates.par_iter().map(order).collect(), ..Plan::default() }
}

fn roll(
    case: &Case<'_>,
    current: &[&Certificate],
    options: ForecastOptions,
    until: Time,
) -> Result<(Run, Vec<Finding>), Error> {
    let (policy, now) = (&case.settings.policy, case.settings.now);
    let (mut limiter, mut run) = (Limiter::new(case), Run::default());
    let (mut pending, mut copies) = (BinaryHeap::new(), vec![0i64; case.index.set_count()]);
    for (request, nth) in case.requests.iter().zip(0u32..) {
        let Some(certificate) = request.order().map(|order| current[order as usize]) else { continue };
        pending.push(Reverse((options.due(certificate.not_after, certificate.lifetime(), policy).max(now), nth)));
        copies[request.set as usize] += 1;
    }
    let mut loops: IndexMap<SetId, Loop, RandomState> = IndexMap::default();
    while let Some(Reverse((time, nth))) = pending.pop().filter(|Reverse((time, _))| *time < until) {
        if run.decisions.len() >= MAX_ORDERS {
            return Err(Error::TooLarge(format!("the forecast has over {MAX_ORDERS} renewals: lower --days")));
        }
        let request = &case.requests[nth as usize];
        let interval = options.interval(time, policy.profiles[usize::from(request.profile)].lifetime_at(time), policy);
        let copies = copies[request.set as usize];
        if interval < copies * refill(policy) {
            loops.entry(request.set).or_insert(Loop {
                request: *request,
                since: time,
                interval,
                copies,
                refused_at: None,
            });
        }
        let next = match (run.decide(case, &mut limiter, nth, request, time).answer, loops.get_mut(&request.set)) {
            (Ok(_), _) => time + interval.max(CLIENT_INTERVAL),
            // A loop goes on being refused for ever: once says it all.
            (Err(_), Some(looping)) => {
                looping.refused_at.get_or_insert(time);
                continue;
            }
            (Err(refusal), None) => refusal.retry_at.max(time + CLIENT_INTERVAL),
        };
        pending.push(Reverse((next, nth)));
    }
    Ok((run, loops.values().map(|looping| looping.finding(case)).collect()))
}

/// How long a set takes to get a token back.
fn refill(policy: &Policy) -> Seconds {
    Rate::new(policy.limits.certificates_per_set).refill(1)
}

struct Loop {
    request: Request,
    since: Time,
    interval: Seconds,
    copies: i64,
    refused_at: Option<Time>,
}

impl Loop {
    fn finding(&self, case: &Case<'_>) -> Finding {
        let (names, refill) = (case.index.set(self.request.set), refill(&case.settings.policy));
        let pace = match self.copies {
            _ if self.interval <= 0 => "is always due, so its client renews it at every run".to_owned(),
            1 => format!("is renewed every {}", span(self.interval)),
            copies => format!("has {copies} copies that are each renewed every {}", span(self.interval)),
        };
        let mut message = format!(
            "from {}, {} {pace}, but its set gets a token only every {}",
            self.since.date(),
            names.brief(),
            span(refill)
        );
        message.extend(self.refused_at.map(|time| format!("; the first refusal is on {}", time.spelled())));
        let help = "renew at a share of the lifetime and not at a fixed number of days left, and share one copy between servers";
        let finding =
            Finding::new(Code::RenewalLoop, message, help).about(Limit::CertificatesPerSet, names.to_string());
        finding.at(self.request.order().map(|nth| case.order(nth).source.clone()))
    }
}
