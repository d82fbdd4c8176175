//! The command line. Help, man page, completions and the configuration's keys all come from here.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use certbudget::frontend::parse_duration;
use certbudget::{Code, Format, Policy, SuffixList, Time};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

const AFTER_HELP: &str = "\
Exit status: 0 fits, 1 blocked, 2 unknown (bad usage, or inputs that allow no answer).

Examples:
  certbudget check hosts.txt --issued /etc/letsencrypt
  certbudget audit /etc/letsencrypt
  helm template . | certbudget check - --issued ledger.jsonl";

/// Plan around Let's Encrypt's rate limits: will it be refused, when will it pass, what should change?
#[derive(Parser)]
#[command(name = "certbudget", version = version(), after_help = AFTER_HELP, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

fn version() -> String {
    let (list, policy) = (SuffixList::embedded_date().unwrap_or_default(), Policy::letsencrypt());
    format!(
        "{} (Public Suffix List of {list}, {} rules of {})",
        env!("CARGO_PKG_VERSION"),
        policy.name(),
        policy.date()
    )
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Place planned orders against the budgets and report each outcome
    Check(Planned),
    /// Show budget use and collisions from existing certificates
    Audit {
        /// Count this many past weeks one by one
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        weeks: Option<u32>,
        /// List the certificates behind this row, and their use by sub-zone
        #[arg(long)]
        domain: Option<String>,
        #[command(flatten)]
        common: Existing,
    },
    /// Show the public suffix and registered domain of each host
    Lookup {
        /// Hosts, URLs or addresses; without any, each line of standard input
        #[arg(value_name = "HOST")]
        hosts: Vec<String>,
        /// How to write the answers; jsonl and tsv stream
        #[arg(long, value_enum, ignore_case = true, default_value = "table")]
        format: LookupFormat,
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        rules: Rules,
    },
    /// Give each order the earliest time at which none is refused
    Schedule {
        /// Print only what can be ordered now, one certificate a line (needs --held)
        #[arg(long)]
        due: bool,
        #[command(flatten)]
        common: Planned,
    },
    /// Print a plan that covers the same names with fewer certificates
    Pack {
        /// Replace siblings by a wildcard (needs DNS-01)
        #[arg(long)]
        wildcards: bool,
        #[command(flatten)]
        common: Planned,
    },
    /// Roll the renewals of existing certificates forward and find the first refusal
    Forecast {
        /// How far to look
        #[arg(long, value_name = "N", default_value_t = certbudget::ForecastOptions::default().days)]
        days: u32,
        /// Renew with this much left, such as 30d [default: a third of the lifetime]
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        renew_before: Option<Duration>,
        /// Order every current certificate again now, as after lost state or a mass revocation
        #[arg(long)]
        reissue_all: bool,
        #[command(flatten)]
        common: Existing,
    },
    /// Say what a rate-limit error means, until when it holds, and what to do
    Explain {
        /// Logs, or a pasted error in quotes; without any, standard input
        #[arg(value_name = "LOG")]
        logs: Vec<PathBuf>,
        /// How to write the answers
        #[arg(long, ignore_case = true, default_value = "table", value_parser = formats(["table", "json"]))]
        format: Format,
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        rules: Rules,
    },
    /// Add certificates to a ledger, a history that holds no keys and can be committed
    Record {
        /// The ledger to add to; it is made if there is none
        #[arg(long, value_name = "FILE")]
        ledger: Option<PathBuf>,
        /// Certificates, client stores, Secrets, saved CT replies or ledgers
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        sources: Sources,
        #[command(flatten)]
        gate: Gate,
        #[command(flatten)]
        rules: Rules,
    },
    /// Print shell completions
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man {
        /// Print the page of this command
        command: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct Planned {
    /// Text, TOML or CSV plans, Kubernetes manifests, signing requests, or certificates to order again;
    /// a file, a folder, or - for standard input
    #[arg(value_name = "PLAN")]
    pub(crate) plans: Vec<PathBuf>,
    /// One more planned certificate; repeatable
    #[arg(long, value_name = "A,B")]
    pub(crate) cert: Vec<String>,
    /// Order every name as its own certificate, as Caddy does
    #[arg(long)]
    pub(crate) one_per_name: bool,
    /// The plan as already deployed; orders that match it are held
    #[arg(long, value_name = "PLAN")]
    pub(crate) baseline: Vec<PathBuf>,
    /// The store of the client that will order; sets with a valid certificate there are held
    #[arg(long, value_name = "PATH")]
    pub(crate) held: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Existing {
    /// Certificates, client stores, Secrets, saved CT replies or ledgers; a file, a folder, or - for standard input
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Common {
    /// The profile of orders that name none
    #[arg(long, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    #[command(flatten)]
    pub(crate) sources: Sources,
    /// A client's log, whose rate-limit errors correct the model; repeatable
    #[arg(long, value_name = "PATH", help_heading = "History")]
    pub(crate) log: Vec<PathBuf>,
    /// Count every certificate as this CA's, to see what a move would cost
    #[arg(long, help_heading = "History")]
    pub(crate) any_issuer: bool,
    /// Certificates issued earlier were renewals, though their predecessors are gone
    #[arg(long, value_name = "TIME", help_heading = "History")]
    pub(crate) renewals_before: Option<Time>,
    /// Tokens that must stay in each domain budget
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Verdict")]
    pub(crate) reserve: u32,
    #[command(flatten)]
    pub(crate) gate: Gate,
    /// How to write the report [default: table; for pack and --due, text]
    #[arg(long, ignore_case = true, value_parser = formats(Format::names()), help_heading = "Output")]
    pub(crate) format: Option<Format>,
    #[command(flatten)]
    pub(crate) target: Target,
    /// Also write the report in another format, such as sarif=out.sarif; repeatable
    #[arg(long, value_name = "FORMAT=FILE", help_heading = "Output")]
    pub(crate) write: Vec<Written>,
    /// Show long tables and lists whole
    #[arg(long, help_heading = "Output")]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) rules: Rules,
}

#[derive(Args)]
#[command(next_help_heading = "History")]
pub(crate) struct Sources {
    /// Certificates, client stores, Secrets, saved CT replies or ledgers; repeatable
    #[arg(long, value_name = "PATH")]
    pub(crate) issued: Vec<PathBuf>,
    /// Fetch a domain's history from Certificate Transparency, the only use of the network; repeatable.
    /// Reads CERTBUDGET_CT_TOKEN and CERTBUDGET_CT_URL
    #[arg(long, value_name = "DOMAIN")]
    pub(crate) ct: Vec<String>,
    /// The service that --ct asks
    #[arg(long, value_enum, ignore_case = true, value_name = "NAME", default_value = "certspotter")]
    pub(crate) ct_service: CtService,
    /// How long one request of --ct may take
    #[arg(long, value_name = "DURATION", default_value = "35s", value_parser = parse_duration)]
    pub(crate) ct_timeout: Duration,
}

#[derive(Args)]
#[command(next_help_heading = "Verdict")]
pub(crate) struct Gate {
    /// Silence a finding; repeatable
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    pub(crate) allow: Vec<Code>,
    /// Let a finding, or all `warnings`, fail the run; repeatable
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    pub(crate) deny: Vec<Denied>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Target {
    /// Write to this file, replacing it atomically, and not to standard output
    #[arg(long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub(crate) struct Rules {
    /// Charge by the whole suffix list, as the CA does, or by its ICANN section, which is stricter
    #[arg(long, value_enum, ignore_case = true, value_name = "BY", default_value = "ca")]
    pub(crate) budget_by: BudgetBy,
    /// letsencrypt, letsencrypt-staging, or a policy file
    #[arg(long, value_name = "NAME|FILE", default_value = "letsencrypt", value_hint = ValueHint::FilePath)]
    pub(crate) ca: String,
    /// Another copy of the Public Suffix List
    #[arg(long, value_name = "FILE")]
    pub(crate) psl: Option<PathBuf>,
    /// The present, as RFC 3339 or a date; with it, the output is the same on every run
    #[arg(long, value_name = "TIME")]
    pub(crate) now: Option<Time>,
    /// The configuration [default: certbudget.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
}

fn formats(names: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum LookupFormat {
    Table,
    Jsonl,
    Tsv,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum BudgetBy {
    Ca,
    Icann,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum CtService {
    Certspotter,
    #[value(alias = "crt.sh")]
    Crtsh,
}

#[derive(Clone, Copy)]
pub(crate) enum Denied {
    Warnings,
    Code(Code),
}

impl FromStr for Denied {
    type Err = certbudget::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().eq_ignore_ascii_case("warnings") { Ok(Self::Warnings) } else { text.parse().map(Self::Code) }
    }
}

#[derive(Clone)]
pub(crate) struct Written {
    pub(crate) format: Format,
    pub(crate) path: PathBuf,
}

impl FromStr for Written {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (format, path) =
            text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or("write it like sarif=out.sarif")?;
        Ok(Self { format: format.parse().map_err(|error: certbudget::Error| error.to_string())?, path: path.into() })
    }
}
