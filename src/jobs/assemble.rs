//! From a run to its report.

use crate::diagnose::Scene;
use crate::engine::{Case, Decision, Gate, Refusal, Run, Standing};
use crate::error::Error;
use crate::model::{Code, Finding};
use crate::remedy::advise;
use crate::report::{Charts, Fate, HistoryCounts, Job, Report, Rows, Rules, Table, Tally};
use crate::time::Time;

/// What a job adds to the usual report.
#[derive(Default)]
pub(super) struct Extras {
    /// Past weeks to count for each budget.
    pub(super) weeks: u32,
    /// Whether any domain may be looked for, whatever the settings say.
    pub(super) keeps_all: bool,
    pub(super) horizon: Option<Time>,
    pub(super) findings: Vec<Finding>,
}

/// The report, less its orders: the case still borrows them.
pub(super) fn assemble(job: Job, case: &Case<'_>, run: &Run, extras: Extras) -> Result<Report, Error> {
    let settings = case.settings;
    let (tally, rows) = rayon::join(|| Tally::new(case, run), || Rows::new(case, job));
    check_reserve(case, job)?;
    let gives_advice = matches!(job, Job::Check | Job::Pack | Job::Reissue);
    let describe = || {
        let scene = Scene::new(job, case, run, &tally, &rows);
        let domains = Table::new(job, case, run, &tally, &rows)
            .domains(settings.most_domains.filter(|_| !extras.keeps_all), extras.weeks);
        let charts = Charts::new(case, run, &tally, &domains, extras.horizon);
        (scene.findings(), scene, domains, charts, placements(job, case, run, &tally))
    };
    let (ways_out, (mut findings, scene, domains, charts, (placements, sequence))) =
        rayon::join(|| if gives_advice { advise(case, run, &tally) } else { Vec::new() }, describe);
    // An order that isn't due yet is what `due` expects, unless waiting can't help it.
    let is_fault = |finding: &Finding| job != Job::Due || finding.code == Code::Refused && finding.retry_at.is_none();
    findings.extend(scene.blockages(ways_out).into_iter().filter(is_fault));
    findings.extend(extras.findings);

    let (sorted, list_date) = (&case.past.certificates, settings.suffixes.date().map(Time::date));
    Ok(Report {
        job,
        now: settings.now,
        verdict: settings.judge(&mut findings),
        rules: Rules {
            ca: settings.policy.name().to_owned(),
            date: settings.policy.date(),
            suffix_list_date: list_date,
        },
        history: HistoryCounts {
            certificates: sorted.charged.len(),
            staging: sorted.staging.len(),
            other_issuers: sorted.others.len(),
        },
        left_out: case.plan.left_out,
        domains,
        budget_count: rows.budgets.len(),
        findings,
        schedule: None,
        forecast: None,
        packing: None,
        weeks: Vec::new(),
        detail: None,
        orders: Vec::new(),
        placements,
        refusers: tally.gates().map(|gate| (case.gates.limit(gate), case.gates.key(gate, &case.index))).collect(),
        sequence,
        profile: settings.profile.clone(),
        charts,
    })
}

/// A reserve can be below one domain's override and still be all of another's budget.
fn check_reserve(case: &Case<'_>, job: Job) -> Result<(), Error> {
    let gates = &case.gates;
    let check = |gate: Gate| {
        case.settings.check_reserve(case.index.key(gates.budget(gate).unwrap_or(0)), gates.rate(gate).capacity)
    };
    match job {
        _ if case.settings.reserve == 0 => Ok(()),
        Job::Audit => (0..case.index.budget_count() as u32).map(Gate::Domain).try_for_each(check),
        _ => case.open().try_for_each(|(request, _)| {
            case.index
                .budgets(request.set)
                .iter()
                .try_for_each(|&budget| check(gates.domain_gate(request.account, budget)))
        }),
    }
}

/// One for each order, or in a forecast for each decision, and the places of those that pass.
fn placements(job: Job, case: &Case<'_>, run: &Run, tally: &Tally) -> (Vec<(Time, Fate)>, Vec<u32>) {
    let decided = |decision: &Decision| match decision.answer {
        Ok(grant) => (decision.at, if grant.pays_domains() { Fate::New } else { Fate::Renewal }),
        Err(Refusal { gate, retry_at }) => {
            (decision.at, Fate::Refused { by: tally.place_of(case, gate).unwrap_or(0), retry_at })
        }
    };
    if job == Job::Forecast {
        let passing = run.decisions.iter().zip(0..).filter(|(decision, _)| decision.answer.is_ok());
        return (run.decisions.iter().map(decided).collect(), passing.map(|(_, nth)| nth).collect());
    }
    let undecided = case.standings.iter().zip(&case.plan.orders).map(|(standing, order)| match standing {
        Standing::Invalid(rejection) => (order.when.resolve(case.settings.now), Fate::Invalid(rejection.reason)),
        Standing::Held(_) | Standing::HeldInvalid => (order.when.resolve(case.settings.now), Fate::Held),
        Standing::Open(_) => (Time::NEVER, Fate::Held), // Its decision follows.
    });
    let (mut placements, mut sequence) = (undecided.collect::<Vec<_>>(), Vec::new());
    for decision in &run.decisions {
        if let Some(order) = case.requests[decision.request as usize].order() {
            placements[order as usize] = decided(decision);
            sequence.extend(decision.answer.is_ok().then_some(order));
        }
    }
    (placements, sequence)
}
