//! Will this be refused?

use super::assemble::{Extras, assemble};
use crate::engine::{Case, place};
use crate::error::Error;
use crate::model::{History, Plan};
use crate::policy::Settings;
use crate::report::{Job, Report};

/// Places each order at its own time and reports the outcomes, with the ways out of each blocked budget.
pub fn check(plan: Plan, history: &History, settings: &Settings) -> Result<Report, Error> {
    let report = judge(Job::Check, &Case::new(&plan, history, settings)?)?;
    Ok(Report { orders: plan.orders, ..report })
}

pub(super) fn judge(job: Job, case: &Case<'_>) -> Result<Report, Error> {
    assemble(job, case, &place(case), Extras::default())
}
