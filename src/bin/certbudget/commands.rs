//! Each command: read, call the library, write.

use std::io;
use std::path::{Path, PathBuf};

use certbudget::frontend::{LookupFormat, LookupPrinter, inert, read_lines, render_explanations, render_findings};
use certbudget::{
    AuditOptions, Error, ForecastOptions, Format, History, Plan, Reader, Report, Settings, Verdict, Wildcards, render,
};
use clap::CommandFactory;

use crate::args::{self, Cli, Command, Common, Existing, Planned, Rules, Target};
use crate::config::Config;
use crate::console::{emit, remark};
use crate::inputs::{self, Files, HistoryPaths};
use crate::{Failure, progress};

pub(crate) fn run((command, config): (Command, Config)) -> Result<Verdict, Failure> {
    let config = &config;
    match command {
        Command::Check(planned) => on_plan(&planned, config, Format::Table, certbudget::check),
        Command::Schedule { due: false, common } => on_plan(&common, config, Format::Table, certbudget::schedule),
        Command::Schedule { due: true, common } => on_plan(&common, config, Format::Text, certbudget::due),
        Command::Pack { wildcards, common } => {
            let wildcards = if wildcards { Wildcards::ReplaceSiblings } else { Wildcards::Keep };
            on_plan(&common, config, Format::Text, |plan, history, settings| {
                certbudget::pack(plan, history, settings, wildcards)
            })
        }
        Command::Audit { weeks, domain, common } => {
            let options = AuditOptions { weeks: weeks.unwrap_or(0), domain };
            on_history(&common, config, |history, settings| certbudget::audit(history, settings, &options))
        }
        Command::Forecast { reissue_all: true, common, .. } => on_history(&common, config, certbudget::reissue_all),
        Command::Forecast { days, renew_before, common, .. } => on_history(&common, config, |history, settings| {
            certbudget::forecast(history, settings, ForecastOptions { days, renew_before })
        }),
        Command::Lookup { hosts, format, target, rules } => lookup(&hosts, format, &target, &rules, config),
        Command::Explain { logs, format, target, rules } => explain(logs, format, &target, &rules, config),
        Command::Record { ledger, paths, sources, gate, rules } => {
            let ledger = ledger.ok_or(Failure::new("record needs --ledger FILE, the ledger to add to"))?;
            let paths =
                HistoryPaths { paths: &paths, sources: &sources, held: &[], logs: &[] }.require_certificates()?;
            Files::check(paths.all(), std::iter::empty(), &rules, config)?;
            record(&paths, &ledger, &inputs::gated_settings(&rules, &gate)?)
        }
        Command::Completions { shell } => {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "certbudget", &mut script);
            emit(None, false, |_, out| out.write_all(&script)).map(|()| Verdict::Fits)
        }
        Command::Man { command } => man(command.as_deref()),
    }
}

fn outputs(common: &Common) -> impl Iterator<Item = &Path> {
    common.target.output.as_deref().into_iter().chain(common.write.iter().map(|written| written.path.as_path()))
}

fn on_plan(
    planned: &Planned,
    config: &Config,
    usual: Format,
    job: impl FnOnce(Plan, &History, &Settings) -> Result<Report, Error>,
) -> Result<Verdict, Failure> {
    let (common, settings) = (&planned.common, inputs::settings(&planned.common, config)?);
    let paths = HistoryPaths { paths: &[], sources: &common.sources, held: &planned.held, logs: &common.log };
    let plans = planned.plans.iter().chain(&planned.baseline).map(PathBuf::as_path);
    let files = Files::check(plans.chain(paths.all()), outputs(common), &common.rules, config)?;
    let reader = Reader::new(&settings);
    let (plan, history) = (inputs::plan(planned, &reader)?, paths.read(&reader, &settings)?);
    files.check_found(&plan, &history)?;
    deliver(job(plan, &history, &settings)?, history, common, usual)
}

fn on_history(
    existing: &Existing,
    config: &Config,
    job: impl FnOnce(&History, &Settings) -> Result<Report, Error>,
) -> Result<Verdict, Failure> {
    let (common, settings) = (&existing.common, inputs::settings(&existing.common, config)?);
    let paths = HistoryPaths { paths: &existing.paths, sources: &common.sources, held: &[], logs: &common.log }
        .require_certificates()?;
    let files = Files::check(paths.all(), outputs(common), &common.rules, config)?;
    let history = paths.read(&Reader::new(&settings), &settings)?;
    files.check_found(&Plan::default(), &history)?;
    deliver(job(&history, &settings)?, history, common, Format::Table)
}

fn deliver(report: Report, history: History, common: &Common, usual: Format) -> Result<Verdict, Failure> {
    let (format, output) = (common.format.unwrap_or(usual), common.target.output.as_deref());
    for written in &common.write {
        emit(Some(&written.path), common.all, |style, out| render(&report, written.format, style, out))?;
    }
    emit(output, common.all, |style, out| render(&report, format, style, out))?;
    // A run that fails says why, wherever its report went. A plan on standard output gets its summary beside it.
    let is_plan = matches!(format, Format::Plan | Format::Text);
    if is_plan || report.verdict != Verdict::Fits && (output.is_some() || !format.shows_findings()) {
        remark(common.all, |style, out| render(&report, Format::Summary, style, out));
    }
    let verdict = report.verdict;
    // The system frees millions of names faster than we could.
    std::mem::forget((report, history));
    Ok(verdict)
}

fn lookup(
    hosts: &[String],
    format: args::LookupFormat,
    target: &Target,
    rules: &Rules,
    config: &Config,
) -> Result<Verdict, Failure> {
    Files::check(std::iter::empty(), target.output.as_deref().into_iter(), rules, config)?;
    let settings = inputs::basic_settings(rules)?;
    let format = match format {
        args::LookupFormat::Table => LookupFormat::Table,
        args::LookupFormat::Jsonl => LookupFormat::Jsonl,
        args::LookupFormat::Tsv => LookupFormat::Tsv,
    };
    let mut failures = 0;
    emit(target.output.as_deref(), false, |style, out| {
        let mut printer = LookupPrinter::new(&settings.suffixes, settings.budget_by, format, style);
        let written =
            hosts.iter().map(String::as_str).chain(hosts.is_empty().then_some("-")).try_for_each(|host| match host {
                "-" => read_lines(io::stdin().lock(), |lines| printer.lines(lines, out)),
                _ => printer.host(host, out),
            });
        failures = printer.failures();
        written.and_then(|()| printer.finish(out))
    })?;
    Ok(if failures > 0 { Verdict::Blocked } else { Verdict::Fits })
}

fn explain(
    logs: Vec<PathBuf>,
    format: Format,
    target: &Target,
    rules: &Rules,
    config: &Config,
) -> Result<Verdict, Failure> {
    // A pasted error must never be echoed as a missing file: it may hold an unpause token.
    let is_pasted = |log: &PathBuf| !log.exists() && log.to_string_lossy().contains([' ', '=']);
    let (pasted, mut logs): (Vec<PathBuf>, Vec<PathBuf>) = logs.into_iter().partition(is_pasted);
    logs.extend((pasted.is_empty() && logs.is_empty()).then(|| "-".into()));
    Files::check(logs.iter().map(PathBuf::as_path), target.output.as_deref().into_iter(), rules, config)?;
    let settings = inputs::basic_settings(rules)?;
    let reader = Reader::new(&settings);
    let read = pasted.iter().map(|text| reader.pasted(&text.to_string_lossy()));
    let mut history = read.fold(progress::watch(&reader, |_| reader.logs(&logs)), History::merge);
    let explained = certbudget::explain(&history.errors, &settings.policy, settings.now);
    emit(target.output.as_deref(), false, |style, out| {
        render_explanations(&explained, settings.now, format, style, out)
    })?;
    let verdict = settings.judge(&mut history.findings);
    remark(false, |style, out| render_findings(&history.findings, style, out));
    match verdict {
        Verdict::Fits if explained.is_empty() => Err(Failure::new(
            "no rate-limit error of Let's Encrypt was recognised: give a log that exists, or paste the whole message",
        )),
        verdict => Ok(verdict),
    }
}

fn record(paths: &HistoryPaths<'_>, ledger: &Path, settings: &Settings) -> Result<Verdict, Failure> {
    let recorded = certbudget::record(&paths.read(&Reader::new(settings), settings)?, ledger, settings)?;
    remark(false, |style, out| render_findings(&recorded.findings, style, out));
    let line = format!("{}: {} added, {} in all", ledger.display(), recorded.added, recorded.total);
    emit(None, false, |_, out| writeln!(out, "{}", inert(&line))).map(|()| recorded.verdict)
}

fn man(command: Option<&str>) -> Result<Verdict, Failure> {
    let mut definition = Cli::command().disable_help_subcommand(true);
    definition.build();
    let page = match command {
        None => definition,
        Some(name) => {
            definition.find_subcommand(name).cloned().ok_or(Failure::new(format!("there is no command `{name}`")))?
        }
    };
    let source = concat!("certbudget ", env!("CARGO_PKG_VERSION"));
    emit(None, false, |_, out| clap_mangen::Man::new(page).source(source).render(out)).map(|()| Verdict::Fits)
}
