//! Placing each order once, at a given time, and keeping what the CA said.

use super::{Case, Gate, Grant, Limiter, Refusal, Request};
use crate::time::Time;

/// One request and its answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decision {
    /// Its place in the case's requests.
    pub(crate) request: u32,
    pub(crate) at: Time,
    pub(crate) answer: Result<Grant, Refusal>,
}

/// What became of a plan.
#[derive(Default)]
pub(crate) struct Run {
    /// In the order in which they were made.
    pub(crate) decisions: Vec<Decision>,
    /// Each gate that a judged order left under the reserve, with the place of that decision.
    pub(crate) breaches: Vec<(Gate, u32)>,
    /// The gates that blocked a judged order while their level was only a lower bound.
    pub(crate) doubted: foldhash::HashSet<Gate>,
}

impl Run {
    /// Puts a request to the CA, which knows of no reserve.
    pub(crate) fn decide(
        &mut self,
        case: &Case<'_>,
        limiter: &mut Limiter<'_>,
        nth: u32,
        request: &Request,
        at: Time,
    ) -> Decision {
        let (answer, reserve) = (limiter.ask(request, at, 0), case.settings.reserve);
        let first_breach = self.breaches.len();
        if let Ok(grant) = answer {
            if reserve > 0 && request.order().is_some() {
                Limiter::checked(case, request, grant, |gate| {
                    self.breaches.extend(limiter.wait(gate, at, reserve).map(|_| (gate, self.decisions.len() as u32)));
                });
            }
            limiter.issue(request, at, grant);
        }
        let refusing = answer.err().filter(|_| request.order().is_some()).map(|refusal| refusal.gate);
        let blocking = self.breaches[first_breach..].iter().map(|breach| breach.0).chain(refusing);
        self.doubted.extend(blocking.filter(|&gate| limiter.is_misread(gate)));
        let decision = Decision { request: nth, at, answer };
        self.decisions.push(decision);
        decision
    }
}

/// Places each request at its own time. A refused one is not tried again.
pub(crate) fn place(case: &Case<'_>) -> Run {
    let (mut limiter, mut run) = (Limiter::new(case), Run::default());
    run.decisions.reserve_exact(case.requests.len());
    for (request, nth) in case.requests.iter().zip(0..) {
        run.decide(case, &mut limiter, nth, request, request.at);
    }
    run
}
