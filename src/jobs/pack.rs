//! Which fewer certificates cover the same names?

use std::collections::BTreeSet;

use super::check::judge;
use crate::engine::{Case, Demand, Standing};
use crate::error::Error;
use crate::model::{History, Order, Plan, Terms};
use crate::policy::Settings;
use crate::remedy::{Packed, Wildcards, pack_sets};
use crate::report::{Job, Packing, Report};

/// Rewrites a plan into fewer certificates, and checks the result. The report's orders are the new plan.
///
/// Sets are never split, nor merged across budgets, accounts or profiles. Renewals, and held and
/// invalid orders, stay as they are.
pub fn pack(plan: Plan, history: &History, settings: &Settings, wildcards: Wildcards) -> Result<Report, Error> {
    let (orders, packing) = repack(&Case::new(&plan, history, settings)?, wildcards);
    let plan = Plan { orders, ..plan };
    let report = judge(Job::Pack, &Case::new(&plan, history, settings)?)?;
    Ok(Report { packing: Some(packing), orders: plan.orders, ..report })
}

fn repack(case: &Case<'_>, wildcards: Wildcards) -> (Vec<Order>, Packing) {
    let (packed, replaced) = pack_sets(case, &Demand::new(case).grants, wildcards);
    let request = |nth: u32| &case.requests[nth as usize];
    let mut stand_ins: Vec<Option<&Packed>> = vec![None; case.plan.orders.len()];
    for certificate in &packed {
        request(certificate.first).order().into_iter().for_each(|order| stand_ins[order as usize] = Some(certificate));
    }
    let rewrite = |((order, standing), stand_in): ((&Order, &Standing), Option<&Packed>)| match (standing, stand_in) {
        (_, Some(Packed { names, .. })) => {
            let terms = Terms { name_lines: Vec::new(), ..order.terms().clone() };
            Some(Order { names: names.clone(), ..order.clone() }.with(terms))
        }
        (Standing::Open(set), None) if replaced[*set as usize] => None,
        _ => Some(order.clone()),
    };
    let orders: Vec<Order> = case.plan.orders.iter().zip(&case.standings).zip(stand_ins).filter_map(rewrite).collect();

    let packed_wildcards =
        packed.iter().flat_map(|certificate| certificate.names.iter().take_while(|name| name.starts_with('*')));
    let is_added =
        |name: &&str| case.index.holders(name, case.settings).iter().all(|member| !replaced[member.set as usize]);
    let packing = Packing {
        before: case.plan.orders.len(),
        after: orders.len(),
        merged: packed.iter().filter(|certificate| certificate.first != certificate.last).count(),
        brought_forward: packed
            .iter()
            .filter(|certificate| request(certificate.first).at < request(certificate.last).at)
            .count(),
        wildcards: packed_wildcards.filter(is_added).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect(),
    };
    (orders, packing)
}
