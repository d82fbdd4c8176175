//! Readers of planned certificates.

mod stray;
mod table;
mod text;
mod toml;
mod typed;

use std::path::Path;

use foldhash::HashSet;
pub(super) use table::has_header;
use typed::Allowance;
pub(super) use typed::unrendered;

use super::found::Found;
use super::history::read_certificates;
use super::kubernetes;
use super::reader::{Input, Reader, source_of};
use super::sniff::{Given, Kind, extension, is_certificate_extension, sniff};
use crate::model::{Certificate, Finding, Order, Plan, Source, Terms};
use crate::name::{NameSet, SuffixList, address, split_names};
use crate::policy::Settings;

impl Reader<'_> {
    /// Text, TOML and CSV plans, Kubernetes manifests, signing requests, and certificates to order again.
    /// Each of `typed` is one more certificate, its names written as on a line of a text plan.
    pub fn plan(&self, paths: &[impl AsRef<Path>], typed: &[String]) -> Plan {
        let (allowance, mut seen) = (Allowance::default(), HashSet::default());
        let read_root = |root: &Path| {
            let (mut files, given, failures) = self.files(root);
            files.retain(|file| seen.insert(file.real.clone()));
            let mut found = self.read(&files, given, |input| read_plan(input, &allowance, &self.settings.suffixes));
            found.findings.extend(failures);
            settle_store(&mut found);
            if !found.objects.is_empty() {
                found.secrets.clear(); // They are what the objects lead to, or are no ACME client's.
            }
            found.certificates.append(&mut found.secrets);
            found
        };
        let mut found: Found = paths.iter().map(AsRef::as_ref).map(read_root).collect();
        for names in typed {
            match typed::order(split_names(names), source_of(Path::new("<command line>")), &mut Vec::new()) {
                Ok(order) => found.orders.push(order),
                Err(finding) => found.findings.push(finding),
            }
        }
        let mut plan = kubernetes::orders(found.objects, self.settings);
        plan.findings.splice(..0, found.findings);
        plan.orders.append(&mut found.requests);
        plan.orders = in_input_order(found.orders, plan.orders, paths);
        let again = orders_again(&found.certificates, &plan.orders, self.settings);
        plan.orders = in_input_order(plan.orders, again, paths);
        plan
    }
}

/// Orders that were made last go back among those of their paths.
fn in_input_order(mut orders: Vec<Order>, mut more: Vec<Order>, roots: &[impl AsRef<Path>]) -> Vec<Order> {
    if more.is_empty() {
        return orders;
    }
    orders.append(&mut more);
    let roots: Vec<Source> = roots.iter().map(|root| source_of(root.as_ref())).collect();
    let places: foldhash::HashMap<&Path, usize> =
        roots.iter().enumerate().rev().map(|(nth, root)| (Path::new(root.path()), nth)).collect();
    orders.sort_by_cached_key(|order| {
        let root = Path::new(order.source.path()).ancestors().filter_map(|path| places.get(path).copied()).min();
        (root.unwrap_or(roots.len()), order.source.path().to_owned())
    });
    orders
}

fn read_plan(input: Input<'_>, allowance: &Allowance, suffixes: &SuffixList) -> Result<Found, Finding> {
    let (source, given, extension) = (input.document.source.clone(), input.given, extension(input.path));
    let (kind, mut found) = (sniff(&input.document.head, input.path, given), Found::default());
    let is_direct = given == Given::Directly;
    let is_store_file = is_direct
        || is_certificate_extension(&extension)
        || input.document.head.starts_with(b"-----")
        || extension == "csr";
    match kind {
        Kind::Text if is_direct || extension == "txt" => return text::read(input.document, given, allowance, suffixes),
        Kind::TomlPlan => return toml::read(input.document, allowance),
        Kind::Table => return table::read(input.document, given, allowance, suffixes),
        Kind::Manifests => return kubernetes::read(input.document, given, kubernetes::Wanted::All),
        Kind::Workbook if is_direct => found.fail(source, "this is a workbook", SAVE_AS_CSV),
        Kind::Workbook => found.pass_over(source, "this workbook is not read", SAVE_AS_CSV),
        Kind::Binary if is_direct || matches!(&*extension, "txt" | "csv" | "tsv") => {
            found.fail(source, "this file is binary, or UTF-16 without a byte-order mark", "save it as UTF-8 text");
        }
        Kind::OtherJson | Kind::ErrorPage if is_direct => found.fail(source, "this file is no plan", PLAN_FORMATS),
        // A ledger or a saved reply that lies among the plans is their history, and PEM in other text is a quotation.
        Kind::Ledger | Kind::CtReply if !is_direct => {}
        Kind::Pem if !is_store_file => {}
        Kind::Pem | Kind::Der | Kind::JavaKeystore | Kind::Ledger | Kind::CtReply | Kind::Traefik => {
            input.decoder.wants_requests = true;
            found = read_certificates(input, kind)?;
            if is_direct && found.certificates.is_empty() && found.requests.is_empty() && !found.has_failed() {
                found.pass_over(source, "this file holds no leaf certificate or signing request", PLAN_FORMATS);
            }
        }
        _ => {}
    }
    Ok(found)
}

const SAVE_AS_CSV: &str = "save the sheet as CSV, with a column headed `names`";
const PLAN_FORMATS: &str =
    "give a list of names, a TOML or CSV plan, Kubernetes manifests, signing requests or certificates";

/// A client leaves its signing requests beside the certificates. Those are done with, not planned.
fn settle_store(found: &mut Found) {
    if found.certificates.is_empty() || found.requests.is_empty() {
        return;
    }
    let issued: HashSet<&NameSet> = found.certificates.iter().map(|certificate| &certificate.names).collect();
    found.requests.retain(|request| {
        let file = request.source.path().rsplit(['/', '\\']).next().unwrap_or_default();
        !(issued.contains(&request.names)
            || file.ends_with("_csr-certbot.pem")
            || file.starts_with("cert-") && file.ends_with(".csr"))
    });
}

/// One order for each valid set that isn't planned already, whoever issued it.
fn orders_again(certificates: &[Certificate], planned: &[Order], settings: &Settings) -> Vec<Order> {
    if certificates.is_empty() {
        return Vec::new();
    }
    let mut sets: HashSet<&NameSet> = planned.iter().map(|order| &order.names).collect();
    let valid = crate::model::distinct(certificates.iter().collect())
        .into_iter()
        .filter(|certificate| certificate.is_valid_at(settings.now));
    let order = |certificate: &Certificate| {
        let needs_profile = settings.profile.is_none() && certificate.names.iter().any(|name| address(name).is_some());
        let profile = needs_profile
            .then(|| settings.policy.profile_of(certificate))
            .flatten()
            .map(|profile| profile.name.clone());
        Order::of(certificate.names.clone(), certificate.source.clone()).with(Terms { profile, ..Terms::default() })
    };
    valid.filter(|certificate| sets.insert(&certificate.names)).map(order).collect()
}
