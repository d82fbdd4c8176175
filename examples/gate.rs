//! Checks a plan against a folder of certificates, and prints what would be refused and the ways out.
#![allow(clippy::print_stdout, reason = "an example prints")]

use std::path::Path;

use certbudget::{Error, Outcome, Reader, Settings, check};

fn main() -> Result<(), Error> {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let settings = Settings::new("2027-01-04T09:00:00Z".parse()?);

    let reader = Reader::new(&settings);
    let plan = reader.plan(&[examples.join("plans/launch.txt")], &[]);
    let history = reader.history(&[examples.join("certs")]);
    let report = check(plan, &history, &settings)?;

    for budget in report.budgets() {
        println!("{}: {} of {} left, {} planned", budget.key, budget.available, budget.capacity, budget.planned);
    }
    for (order, placement) in report.orders() {
        if let Outcome::Refused { limit, retry_at: Some(time), .. } = placement.outcome {
            println!("{} is refused by {limit} until {time}", order.names);
        }
    }
    for help in report.findings.iter().flat_map(|finding| &finding.help) {
        println!("{help}");
    }
    println!("verdict: {}", report.verdict.name());
    Ok(())
}
