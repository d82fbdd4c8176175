//! Fetching history from Certificate Transparency. Nothing else in the crate opens a connection.

use std::thread::sleep;
use std::time::Duration;

use foldhash::HashSet;
use ureq::Agent;
use ureq::http::Uri;

use super::ct_reply::{self, Page};
use super::gather;
use crate::error::Error;
use crate::input::document::MAX_WHOLE;
use crate::input::found::Found;
use crate::model::{Finding, History, Source};
use crate::name::{address, clean};
use crate::policy::Settings;
use crate::words::excerpt;

const ATTEMPTS: u32 = 4;
/// A longer `Retry-After` ends the fetch: a CI job shouldn't sleep for an hour.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// A million certificates, at Cert Spotter's 100 a page.
const MAX_PAGES: usize = 10_000;

/// Where to ask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CtService {
    /// Whole certificates, but only unexpired ones.
    #[default]
    CertSpotter,
    /// Expired certificates too, but only the names that match.
    CrtSh,
}

/// A client of one Certificate Transparency search service.
pub struct CtClient {
    service: CtService,
    base_url: String,
    token: Option<String>,
    agent: Agent,
}

/// Why an attempt failed, and whether another may do better.
enum Failure {
    Final(String),
    Passing { why: String, retry_after: Option<Duration> },
    TimedOut,
}

impl CtClient {
    /// `base_url` replaces the service's own, and `timeout` bounds each request. Only Cert Spotter gets the token.
    pub fn new(
        service: CtService,
        base_url: Option<&str>,
        token: Option<&str>,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let base_url = base_url.unwrap_or(match service {
            CtService::CertSpotter => "https://api.certspotter.com",
            CtService::CrtSh => "https://crt.sh",
        });
        // Neither value is quoted: a URL can hold a password.
        let refuse = |fault: &str| Error::Setting(fault.to_owned());
        let uri = base_url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri =
            uri.ok_or(refuse("the URL of the Certificate Transparency service must start with https:// or http://"))?;
        let host = clean(uri.host().unwrap_or_default());
        let is_local = host == "localhost" || address(&host).is_some_and(|address| address.is_loopback());
        let token = token.map(str::trim).filter(|token| service == CtService::CertSpotter && !token.is_empty());
        if token.is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(refuse("the Cert Spotter token holds a space or a control character: set it again"));
        } else if token.is_some() && uri.scheme_str() == Some("http") && !is_local {
            return Err(refuse("the Cert Spotter token would travel in the clear: use an https:// URL"));
        }
        let config = Agent::config_builder()
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("certbudget/", env!("CARGO_PKG_VERSION")));
        let agent = if is_local { config.proxy(None) } else { config }.build().into();
        Ok(Self {
            service,
            base_url: base_url.trim_end_matches('/').to_owned(),
            token: token.map(str::to_owned),
            agent,
        })
    }

    /// Fetches all that is logged for the budgets that these names are in, telling `progress` of each step.
    pub fn history(&self, domains: &[String], settings: &Settings, progress: &dyn Fn(&str)) -> Result<History, Error> {
        let key = |typed: &String| {
            let key = settings.budget_of(typed).filter(|key| address(key).is_none() && !key.contains(['/', '*']));
            key.ok_or_else(|| {
                Error::Setting(format!("--ct takes a domain such as example.com, not `{}`", excerpt(typed)))
            })
        };
        let mut keys = domains.iter().map(key).collect::<Result<Vec<_>, _>>()?;
        keys.sort_unstable();
        keys.dedup();
        let fetch = |domain: &String| {
            let (source, mut found) = (Source::new(format!("<ct:{domain}>")), Found::default());
            if let Err(why) = self.fetch(domain, &source, &mut found, progress) {
                let help = "try again later, set CERTBUDGET_CT_TOKEN, switch with --ct-service, or use a ledger";
                found.fail(source.clone(), format!("Certificate Transparency gave no whole answer: {why}"), help);
            }
            found.abridge();
            (source, found)
        };
        Ok(gather(keys.iter().map(fetch).collect()))
    }

    fn fetch(&self, domain: &str, source: &Source, found: &mut Found, progress: &dyn Fn(&str)) -> Result<(), String> {
        let (mut after, mut seen) = (None::<String>, HashSet::default());
        while seen.len() < MAX_PAGES {
            progress(&format!("{domain}: {} certificates so far", found.certificates.len()));
            let page = self.page_with_retries(domain, after.as_deref(), source, progress)?;
            let has_rows = !page.found.certificates.is_empty();
            found.add(page.found);
            after = match page.last_id {
                _ if self.service == CtService::CrtSh => return Ok(()),
                None if has_rows => return Err("a page has no id to go on from".into()),
                None => return Ok(()),
                Some(id) if seen.insert(id.clone()) => Some(id),
                Some(_) => return Err("the service sent the same page again".into()),
            };
        }
        Err(format!("it has over {MAX_PAGES} pages"))
    }

    fn page_with_retries(
        &self,
        domain: &str,
        after: Option<&str>,
        source: &Source,
        progress: &dyn Fn(&str),
    ) -> Result<Page, String> {
        let mut attempts = 0;
        loop {
            let backoff = Duration::from_secs(1 << attempts);
            // A time-out has taken long already, so it counts twice.
            let (why, wait, cost) = match self.page(domain, after, source) {
                Ok(page) => return Ok(page),
                Err(Failure::Final(why)) => return Err(why),
                Err(Failure::Passing { why, retry_after }) => (why, retry_after.unwrap_or(backoff), 1),
                Err(Failure::TimedOut) => ("the request timed out (see --ct-timeout)".to_owned(), backoff, 2),
            };
            attempts += cost;
            if wait > LONGEST_WAIT {
                return Err(format!("{why}, and a request to wait {} s", wait.as_secs()));
            } else if attempts >= ATTEMPTS {
                return Err(format!("{why}, on the last of several tries"));
            }
            progress(&format!("{domain}: {why}; trying again in {} s", wait.as_secs()));
            sleep(wait);
        }
    }

    /// Nothing that the server sends is quoted: it could echo the token.
    fn page(&self, domain: &str, after: Option<&str>, source: &Source) -> Result<Page, Failure> {
        let mut request = match self.service {
            CtService::CrtSh => {
                self.agent.get(format!("{}/", self.base_url)).query("q", domain).query("output", "json")
            }
            CtService::CertSpotter => (self.agent.get(format!("{}/v1/issuances", self.base_url)))
                .query_pairs([("domain", domain), ("include_subdomains", "true")])
                .query_pairs(["dns_names", "issuer", "cert_der"].map(|field| ("expand", field)))
                .query_pairs(after.map(|id| ("after", id))),
        };
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let passing = |why: String| Failure::Passing { why, retry_after: None };
        let broken = |error: ureq::Error| match error {
            ureq::Error::Timeout(_) => Failure::TimedOut,
            ureq::Error::BodyExceedsLimit(_) => Failure::Final(format!("the reply is over {} MiB", MAX_WHOLE >> 20)),
            ureq::Error::Io(error) => passing(format!("the connection failed ({error})")),
            _ => passing("the connection failed".into()),
        };
        let mut response = request.call().map_err(broken)?;
        let (status, header) = (response.status().as_u16(), response.headers().get("retry-after"));
        let retry_after = header.and_then(|value| value.to_str().ok()).and_then(parse_retry_after);
        match status {
            200 => {}
            // crt.sh is known to answer 404 under load.
            404 if self.service == CtService::CrtSh => return Err(passing("HTTP 404".into())),
            408 | 429 | 500.. => return Err(Failure::Passing { why: format!("HTTP {status}"), retry_after }),
            _ => return Err(Failure::Final(format!("HTTP {status}"))),
        }
        let body = response.body_mut().with_config().limit(MAX_WHOLE as u64).read_to_vec().map_err(broken)?;
        let mut page = ct_reply::read(&body, source).map_err(|failure: Finding| passing(failure.message))?;
        page.found.certificates.iter_mut().for_each(|certificate| certificate.source.line = None);
        Ok(page)
    }
}

/// Seconds, or an HTTP date (RFC 9110, section 10.2.3).
fn parse_retry_after(value: &str) -> Option<Duration> {
    let until = || value.split_once(", ")?.1.parse::<crate::time::Time>().ok();
    let wait = || {
        let until = std::time::UNIX_EPOCH + Duration::from_secs(until()?.unix().try_into().ok()?);
        Some(until.duration_since(std::time::SystemTime::now()).unwrap_or_default())
    };
    value.trim().parse().ok().map(Duration::from_secs).or_else(wait)
}
