//! Where do the budgets stand?

use super::assemble::{Extras, assemble};
use crate::engine::{Case, Run};
use crate::error::Error;
use crate::model::{History, Plan};
use crate::policy::Settings;
use crate::report::{Detail, Job, Report, past_weeks};

/// Ten years.
const MAX_WEEKS: u32 = 520;

/// What an audit shows beyond the budgets.
#[derive(Clone, Debug, Default)]
pub struct AuditOptions {
    /// Count this many past weeks one by one.
    pub weeks: u32,
    /// List the certificates behind this domain's row.
    pub domain: Option<String>,
}

/// Reports budget use and collisions from existing certificates.
pub fn audit(history: &History, settings: &Settings, options: &AuditOptions) -> Result<Report, Error> {
    if options.weeks > MAX_WEEKS {
        return Err(Error::TooLarge(format!("an audit counts at most {MAX_WEEKS} weeks: ask for fewer")));
    }
    let plan = Plan::default();
    let case = Case::new(&plan, history, settings)?;
    let detail = options.domain.as_deref().map(|domain| Detail::new(&case, domain)).transpose()?;
    let report = assemble(
        Job::Audit,
        &case,
        &Run::default(),
        Extras { weeks: options.weeks, keeps_all: detail.is_some(), ..Extras::default() },
    )?;
    Ok(Report { detail, weeks: past_weeks(case.past.issuances.iter(), settings.now, options.weeks), ..report })
}
