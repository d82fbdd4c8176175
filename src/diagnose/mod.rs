//! Findings: what a case and its run mean to a person, and what to do about it.

mod budgets;
mod duplicates;
mod inputs;
mod overlaps;
mod refusals;

use rayon::prelude::*;

use crate::bulk::{BATCH, Groups};
use crate::engine::{BudgetId, Case, Run, SetId, Standing};
use crate::model::{Certificate, Finding, Source, WayOut};
use crate::report::{Job, Rows, Tally};

/// Everything that a finding can be drawn from.
pub(crate) struct Scene<'a> {
    job: Job,
    case: &'a Case<'a>,
    run: &'a Run,
    tally: &'a Tally,
    rows: &'a Rows<'a>,
    /// By set: its judged requests, in order of time.
    requests: Groups<u32>,
    /// By set, up to the last that history has: its newest valid certificate.
    valid: Vec<Option<&'a Certificate>>,
    /// By set: the line of an order for it that is deployed already.
    held: foldhash::HashMap<SetId, &'a Source>,
}

impl<'a> Scene<'a> {
    pub(crate) fn new(job: Job, case: &'a Case<'a>, run: &'a Run, tally: &'a Tally, rows: &'a Rows<'a>) -> Self {
        let judged = case.requests.iter().zip(0..).filter(|(request, _)| request.order().is_some());
        let requests = Groups::sort(case.index.set_count(), judged.map(|(request, nth)| (request.set, nth)));
        let issued_sets = case.past.issuances.iter().map(|issuance| issuance.set + 1).max().unwrap_or(0);
        let valid = (0..issued_sets)
            .into_par_iter()
            .with_min_len(BATCH)
            .map(|set| case.past.valid(set, case.settings.now))
            .collect();
        let held = case.standings.iter().zip(&case.plan.orders).filter_map(|(standing, order)| match standing {
            Standing::Held(set) => Some((*set, &order.source)),
            Standing::Open(_) | Standing::HeldInvalid | Standing::Invalid(_) => None,
        });
        Self { job, case, run, tally, rows, requests, valid, held: held.collect() }
    }

    /// All findings but those of [`Self::blockages`].
    pub(crate) fn findings(&self) -> Vec<Finding> {
        let mut findings = inputs::findings(self);
        findings.extend(refusals::invalid(self));
        findings.extend(budgets::findings(self));
        // Renewals that a job made up collide with nothing but their own predecessors.
        if !matches!(self.job, Job::Forecast | Job::Reissue) {
            findings.extend(duplicates::findings(self));
            findings.extend(overlaps::findings(self));
        }
        findings
    }

    /// Refusals and broken reserves, given the ways out of each of the tally's blocked gates.
    pub(crate) fn blockages(&self, ways_out: Vec<Vec<WayOut>>) -> Vec<Finding> {
        refusals::blockages(self, ways_out)
    }

    fn valid(&self, set: SetId) -> Option<&'a Certificate> {
        *self.valid.get(set as usize)?
    }

    fn source_of(&self, request: u32) -> Option<&'a Source> {
        Some(&self.case.order(self.case.requests[request as usize].order()?).source)
    }

    fn planned(&self, set: SetId) -> Option<&'a Source> {
        self.source_of(*self.requests.of(set).first()?)
    }

    /// Where a set stands that this run judges: a valid certificate in an audit, and else an order.
    fn judged(&self, set: SetId) -> Option<&'a Source> {
        if self.job == Job::Audit { self.valid(set).map(|certificate| &certificate.source) } else { self.planned(set) }
    }

    /// Where a set stands that is planned, deployed or validly issued.
    fn present(&self, set: SetId) -> Option<&'a Source> {
        let issued = || self.valid(set).map(|certificate| &certificate.source);
        self.planned(set).or_else(|| self.held.get(&set).copied()).or_else(issued)
    }

    fn judges(&self, budget: BudgetId) -> bool {
        self.job == Job::Audit || self.tally.of(budget).planned > 0
    }

    /// The first place that this run judges a name of a budget in.
    fn first_source(&self, budget: BudgetId) -> Option<Source> {
        self.case.index.members(budget).iter().filter_map(|member| self.judged(member.set)).min().cloned()
    }
}
