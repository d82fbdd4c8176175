//! From options to settings, plans and history.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use certbudget::frontend::read_text;
use certbudget::{BudgetBy, Error, Format, History, Plan, Policy, Reader, Settings, SuffixList, Time};

use crate::args::{self, Common, Denied, Gate, Planned, Rules, Sources};
use crate::config::Config;
use crate::{Failure, progress};

fn from_file<T>(path: &Path, parse: fn(&str) -> Result<T, Error>) -> Result<T, Failure> {
    parse(&read_text(path)?).map_err(|error| Failure::new(format!("{}: {error}", path.display())))
}

pub(crate) fn basic_settings(rules: &Rules) -> Result<Settings, Failure> {
    let clock = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed());
    let policy = match Policy::named(&rules.ca) {
        Some(policy) => policy,
        None if Path::new(&rules.ca).exists() => from_file(Path::new(&rules.ca), Policy::parse)?,
        None => {
            return Err(Failure::new(format!(
                "--ca takes letsencrypt, letsencrypt-staging or a policy file, not `{}`",
                rules.ca
            )));
        }
    };
    let suffixes =
        rules.psl.as_deref().map_or_else(|| Ok(SuffixList::embedded()), |path| from_file(path, SuffixList::parse))?;
    let mut settings = Settings::with_rules(rules.now.unwrap_or_else(|| Time::from_unix(clock())), policy, suffixes);
    settings.budget_by = match rules.budget_by {
        args::BudgetBy::Ca => BudgetBy::Ca,
        args::BudgetBy::Icann => BudgetBy::Icann,
    };
    Ok(settings)
}

pub(crate) fn gated_settings(rules: &Rules, gate: &Gate) -> Result<Settings, Failure> {
    let mut settings = basic_settings(rules)?;
    settings.allow.clone_from(&gate.allow);
    for denied in &gate.deny {
        match *denied {
            Denied::Warnings => settings.deny_warnings = true,
            Denied::Code(code) => settings.deny.push(code),
        }
    }
    settings.validate()?;
    Ok(settings)
}

pub(crate) fn settings(common: &Common, config: &Config) -> Result<Settings, Failure> {
    let mut settings = gated_settings(&common.rules, &common.gate)?;
    (settings.overrides, settings.issuers) = (config.overrides.clone(), config.issuers.clone());
    // So far only the file can be at fault.
    settings
        .validate()
        .map_err(|error| Failure::new(format!("{}: {error}", config.path.clone().unwrap_or_default().display())))?;
    (settings.profile, settings.reserve) = (common.profile.as_deref().map(str::to_lowercase), common.reserve);
    let formats =
        common.format.into_iter().chain(common.write.iter().map(|written| written.format)).chain([Format::Table]);
    settings.most_domains =
        formats.map(Format::most_domains).try_fold(0, |most, shown| Some(shown?.max(most))).filter(|_| !common.all);
    (settings.any_issuer, settings.renewals_before) = (common.any_issuer, common.renewals_before);
    settings.validate()?;
    Ok(settings)
}

pub(crate) fn plan(planned: &Planned, reader: &Reader<'_>) -> Result<Plan, Failure> {
    if planned.plans.is_empty() && planned.cert.is_empty() {
        return Err(Failure::new("no plan was given: name a file or folder, - for standard input, or --cert A,B"));
    }
    let mut plan = progress::watch(reader, |_| {
        let plan = reader.plan(&planned.plans, &planned.cert);
        if planned.baseline.is_empty() { plan } else { plan.with_baseline(reader.plan(&planned.baseline, &[])) }
    });
    if planned.one_per_name {
        plan = plan.one_per_name();
    }
    Ok(plan)
}

/// All history that the options name. `paths` are those given as arguments.
pub(crate) struct HistoryPaths<'a> {
    pub(crate) paths: &'a [PathBuf],
    pub(crate) sources: &'a Sources,
    pub(crate) held: &'a [PathBuf],
    pub(crate) logs: &'a [PathBuf],
}

impl HistoryPaths<'_> {
    pub(crate) fn require_certificates(self) -> Result<Self, Failure> {
        match self.paths.is_empty() && self.sources.issued.is_empty() && self.sources.ct.is_empty() {
            true => Err(Failure::new(
                "no history was given: name a folder such as /etc/letsencrypt, a ledger, or --ct DOMAIN",
            )),
            false => Ok(self),
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Path> {
        [self.paths, &self.sources.issued, self.held, self.logs].into_iter().flatten().map(PathBuf::as_path)
    }

    pub(crate) fn read(&self, reader: &Reader<'_>, settings: &Settings) -> Result<History, Failure> {
        progress::watch(reader, |say| {
            let local = reader
                .history(&[self.paths, &self.sources.issued].concat())
                .merge(reader.held(self.held))
                .merge(reader.logs(self.logs));
            Ok(if self.sources.ct.is_empty() { local } else { local.merge(fetch(self.sources, settings, say)?) })
        })
    }
}

#[cfg(feature = "network")]
fn fetch(sources: &Sources, settings: &Settings, say: &dyn Fn(&str)) -> Result<History, Failure> {
    use certbudget::{CtClient, CtService};

    let service = match sources.ct_service {
        args::CtService::Certspotter => CtService::CertSpotter,
        args::CtService::Crtsh => CtService::CrtSh,
    };
    let variable = |name: &str| {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
    };
    let (url, token) = (variable("CERTBUDGET_CT_URL"), variable("CERTBUDGET_CT_TOKEN"));
    Ok(CtClient::new(service, url.as_deref(), token.as_deref(), sources.ct_timeout)?.history(
        &sources.ct,
        settings,
        say,
    )?)
}

#[cfg(not(feature = "network"))]
fn fetch(_: &Sources, _: &Settings, _: &dyn Fn(&str)) -> Result<History, Failure> {
    Err(Failure::new(
        "this build has no --ct: install it with the `network` feature, or pass a saved reply to --issued",
    ))
}

/// The files that a command reads and writes.
pub(crate) struct Files<'a> {
    inputs: Vec<&'a Path>,
    outputs: Vec<PathBuf>,
}

impl<'a> Files<'a> {
    /// Refuses to read standard input twice, or to write over what is read.
    pub(crate) fn check(
        inputs: impl Iterator<Item = &'a Path>,
        outputs: impl Iterator<Item = &'a Path>,
        rules: &'a Rules,
        config: &'a Config,
    ) -> Result<Self, Failure> {
        let ca = Some(Path::new(&rules.ca)).filter(|_| Policy::named(&rules.ca).is_none());
        let inputs: Vec<&Path> = inputs.chain(rules.psl.as_deref()).chain(config.path.as_deref()).chain(ca).collect();
        if inputs.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Failure::new("standard input can be read only once: give - to one option"));
        }
        let is_replaced = |path: &&Path| path.as_os_str() != "-" && (path.is_file() || !path.exists());
        let outputs = outputs
            .filter(is_replaced)
            .map(|path| path.canonicalize().or(std::path::absolute(path)).unwrap_or_default());
        let files = Self { inputs, outputs: outputs.collect() };
        if let Some((_, twice)) =
            files.outputs.iter().enumerate().find(|(nth, path)| files.outputs[..*nth].contains(path))
        {
            return Err(Failure::new(format!(
                "{} would be written twice: give each format its own file",
                twice.display()
            )));
        }
        files.refuse_overwriting(files.inputs.iter().copied()).map(|()| files)
    }

    fn refuse_overwriting<'b>(&self, mut read: impl Iterator<Item = &'b Path>) -> Result<(), Failure> {
        let is_output = |path: &&Path| path.canonicalize().is_ok_and(|real| self.outputs.contains(&real));
        match self.outputs.iter().any(|output| output.exists()).then(|| read.find(is_output)).flatten() {
            Some(path) => Err(Failure::new(format!(
                "{} is an input and would be overwritten: write the output elsewhere",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// The same for the files that were found in folders.
    pub(crate) fn check_found(&self, plan: &Plan, history: &History) -> Result<(), Failure> {
        let orders = plan.orders.iter().chain(plan.baseline.iter().flatten()).map(|order| &order.source);
        let certificates = history.issued.iter().chain(&history.held).flatten().map(|certificate| &certificate.source);
        let sources = orders.chain(certificates).chain(history.ledgers.iter().map(|ledger| &ledger.0));
        let mut last = "";
        let paths = sources
            .map(|source| source.path())
            .filter(|path| std::mem::replace(&mut last, path) != *path)
            .map(Path::new);
        self.refuse_overwriting(
            paths.filter(|path| self.outputs.iter().any(|output| output.file_name() == path.file_name())),
        )
    }
}
