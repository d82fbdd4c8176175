//! The configuration file. Its keys are the long options, so its values become arguments and
//! clap judges them as it would on the command line.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use certbudget::frontend::{read_text, read_toml};
use certbudget::{KnownIssuer, Override, Policy};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches, ValueHint};
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::args::{Cli, Command};
use crate::{Failure, console};

const DEFAULT_FILE: &str = "certbudget.toml";

/// What only the file can say.
#[derive(Default, Deserialize)]
pub(crate) struct Config {
    #[serde(default, rename = "override")]
    pub(crate) overrides: Vec<Override>,
    #[serde(default, rename = "issuer")]
    pub(crate) issuers: Vec<KnownIssuer>,
    #[serde(skip)]
    pub(crate) path: Option<PathBuf>,
}

/// `None` if help or the version was asked for, and has been printed.
pub(crate) fn parse() -> Result<Option<(Command, Config)>, Failure> {
    let (mut definition, words) = (Cli::command(), std::env::args_os().collect::<Vec<_>>());
    let mut matches = match definition.try_get_matches_from_mut(&words) {
        Ok(matches) => matches,
        Err(shown) if !shown.use_stderr() => return console::quietly(shown.print()).map(|()| None),
        Err(help) if help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            return Err(Failure([vec!["a command is needed".into(), String::new()], usage(&help).0].concat()));
        }
        Err(error) => return Err(usage(&error)),
    };
    let given = matches.subcommand().and_then(|(_, own)| own.try_get_one::<PathBuf>("config").ok());
    let path = given.and_then(|given| {
        given.cloned().or(Some(DEFAULT_FILE.into()).filter(|path: &PathBuf| path.symlink_metadata().is_ok()))
    });
    let mut config = Config::default();
    if let Some(path) = path {
        matches = with_file(&mut definition, &matches, &words, &path)?;
        config = Config { path: Some(path.clone()), ..read_toml(&path)? };
    }
    Cli::from_arg_matches(&matches).map(|cli| Some((cli.command, config))).map_err(|error| usage(&error))
}

/// clap's message has lines of its own, and quotes the argument at fault.
fn usage(error: &clap::Error) -> Failure {
    Failure(error.to_string().trim_end().trim_start_matches("error: ").lines().map(str::to_owned).collect())
}

fn with_file(
    definition: &mut clap::Command,
    matches: &ArgMatches,
    words: &[OsString],
    path: &Path,
) -> Result<ArgMatches, Failure> {
    let (text, entries) = (read_text(path)?, read_toml::<BTreeMap<Spanned<String>, Value>>(path)?);
    let Some((name, own)) = matches.subcommand() else { return Ok(matches.clone()) };
    let option =
        |command: &clap::Command, key: &str| command.get_arguments().find(|arg| arg.get_long() == Some(key)).cloned();
    // They go right after the command's name, ahead of any `--`.
    let (head, tail) = words.split_at(words.len().min(2));
    let mut added: Vec<OsString> = Vec::new();
    let mut latest = matches.clone();
    for (key, value) in &entries {
        let line = text.as_bytes().iter().take(key.span().start).filter(|&&byte| byte == b'\n').count() + 1;
        let fault = |why: &str| Failure::new(format!("{}:{line}: {why}", path.display()));
        let key = key.get_ref().replace('_', "-");
        match definition.find_subcommand(name).and_then(|command| option(command, &key)) {
            _ if matches!(&*key, "override" | "issuer") => {}
            Some(arg) if !matches!(&*key, "config" | "help") => {
                if applies(&arg, own, name) {
                    added.extend(
                        arguments(&arg, value, path.parent().unwrap_or(path))
                            .map_err(|why| fault(&format!("`{key}` {why}")))?,
                    );
                    let all = head.iter().chain(&added).chain(tail);
                    latest = definition
                        .try_get_matches_from_mut(all)
                        .map_err(|error| fault(&first_paragraph(usage(&error))))?;
                }
            }
            None if definition.get_subcommands().any(|command| option(command, &key).is_some()) => {}
            _ => {
                return Err(fault(&format!(
                    "unknown key `{key}`: the keys are the long option names, [[override]] and [[issuer]]"
                )));
            }
        }
    }
    Ok(latest)
}

/// Without the hints that are about the command line.
fn first_paragraph(Failure(lines): Failure) -> String {
    lines.iter().map(|line| line.trim()).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Flags replace the file's values, and one file serves all commands.
fn applies(arg: &Arg, own: &ArgMatches, command: &str) -> bool {
    let is_given = |id: &str| own.try_contains_id(id).is_ok() && own.value_source(id) == Some(ValueSource::CommandLine);
    match arg.get_id().as_str() {
        id if is_given(id) => false,
        "issued" => !is_given("paths"),
        // These say how reports go out, and the other commands print something else.
        "format" | "output" | "write" => !matches!(command, "lookup" | "explain" | "pack") && !is_given("due"),
        _ => true,
    }
}

fn arguments(arg: &Arg, value: &Value, folder: &Path) -> Result<Vec<OsString>, &'static str> {
    let flag = format!("--{}", arg.get_long().unwrap_or_default());
    let text = match value {
        Value::Boolean(is_set) if !arg.get_action().takes_values() => {
            return Ok(is_set.then(|| flag.into()).into_iter().collect());
        }
        _ if !arg.get_action().takes_values() => return Err("must be true or false"),
        Value::Array(items) => {
            return Ok(items.iter().map(|item| arguments(arg, item, folder)).collect::<Result<Vec<_>, _>>()?.concat());
        }
        Value::String(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        Value::Datetime(time) => time.to_string(),
        Value::Boolean(_) | Value::Float(_) | Value::Table(_) => return Err("must be text, a whole number or a time"),
    };
    let is_path = matches!(arg.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath) && text != "-";
    let (front, path) = match (arg.get_id().as_str(), text.split_once('=')) {
        ("write", Some((format, path))) => (format!("{flag}={format}="), folder.join(path)),
        ("ca", _) if Policy::named(&text).is_some() => (format!("{flag}="), text.into()),
        _ => (format!("{flag}="), if is_path { folder.join(text) } else { text.into() }),
    };
    Ok(vec![[front.into(), path.into_os_string()].into_iter().collect()])
}
