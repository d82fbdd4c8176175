//! The earliest time for each order at which none is refused and the reserve holds.
//!
//! Orders that need the same scarce gates form a lane, and only a lane's first order asks the
//! limiter. A refused lane waits in the queue of the gate that refused it, and the queue sleeps
//! until that gate has a token. So an order is looked at a few times, however long it waits.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::case::past_the_calendar;
use super::{Case, Decision, Demand, Gate, Grant, Limiter, Refusal};
use crate::error::Error;
use crate::time::{Seconds, Time};

/// After so many lanes that other gates refuse, a queue rests for half a token's time. The token
/// keeps, and orders that span many exhausted domains would else be tried without bound.
const MISSES: u32 = 16;

/// Longest backlog first, then the lane that was opened first.
type Rank = (Seconds, Reverse<u32>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// A request's time has come, and the copies of its set before it are placed.
    Arrives(u32),
    Refills(Gate),
}

#[derive(Default)]
struct Queue {
    lanes: BinaryHeap<Rank>,
    /// Whether it is in `turns`, or has an event that will put it there.
    attended: bool,
    /// Lanes in a row that it has sent on to other queues.
    misses: u32,
}

struct Scheduler<'a, F> {
    case: &'a Case<'a>,
    limiter: Limiter<'a>,
    /// By slot: tokens that a scarce gate has yet to give. Zero for the gates that have enough.
    backlog: Vec<u32>,
    /// For a request, the next one of its set.
    next_copy: HashMap<u32, u32>,
    lanes: IndexMap<Vec<Gate>, VecDeque<u32>, RandomState>,
    queues: HashMap<Gate, Queue>,
    events: BinaryHeap<Reverse<(Time, Event)>>,
    /// Lanes, and the queues behind them, that may get a token at this instant.
    turns: BinaryHeap<(Rank, Option<Gate>)>,
    scarce: Vec<Gate>,
    decided: F,
}

/// Calls `decided` in the order of placing. Only an order that no waiting helps is refused.
pub(crate) fn timetable(case: &Case<'_>, demand: &Demand, decided: impl FnMut(Decision)) -> Result<(), Error> {
    let (mut next_copy, mut first_copy) = (HashMap::default(), vec![None; case.gates.sets.len()]);
    for (nth, request) in case.requests.iter().enumerate().rev().filter(|(_, request)| request.order().is_some()) {
        let next = case.gates.place_of_set(request.set).and_then(|place| first_copy[place].replace(nth as u32));
        next_copy.extend(next.map(|next| (nth as u32, next)));
    }
    let backlog = (0..case.gates.bucket_count()).map(|slot| {
        let gate = case.gates.gate(slot);
        let (spends, reserve) =
            (demand.spends(case, gate), case.gates.budget(gate).map_or(0, |_| case.settings.reserve));
        if spends.saturating_add(reserve) > case.gates.available(gate, case.settings.now) { spends } else { 0 }
    });
    let mut scheduler = Scheduler {
        case,
        limiter: Limiter::new(case),
        backlog: backlog.collect(),
        next_copy,
        lanes: IndexMap::default(),
        queues: HashMap::default(),
        events: BinaryHeap::new(),
        turns: BinaryHeap::new(),
        scarce: Vec::new(),
        decided,
    };
    let starts = case.requests.iter().zip(0..);
    let mut starts = starts
        .filter(|(request, nth)| {
            request.order().is_none()
                || case.gates.place_of_set(request.set).is_none_or(|place| first_copy[place] == Some(*nth))
        })
        .peekable();
    while let Some(time) =
        [starts.peek().map(|(request, _)| request.at), scheduler.next_event()].into_iter().flatten().min()
    {
        if time > Time::LAST {
            return Err(past_the_calendar());
        }
        while let Some((request, nth)) = starts.next_if(|(request, _)| request.at == time) {
            match request.order() {
                Some(_) => scheduler.arrive(nth, time),
                None => (scheduler.decided)(Decision {
                    request: nth,
                    at: time,
                    answer: scheduler.limiter.order(request, time, 0),
                }),
            }
        }
        scheduler.advance(time);
    }
    Ok(())
}

impl<F: FnMut(Decision)> Scheduler<'_, F> {
    fn next_event(&self) -> Option<Time> {
        self.events.peek().map(|Reverse((time, _))| *time)
    }

    /// Places all that can be placed at this instant.
    fn advance(&mut self, time: Time) {
        loop {
            if self.next_event().is_some_and(|next| next <= time) {
                match self.events.pop() {
                    Some(Reverse((_, Event::Arrives(nth)))) => self.arrive(nth, time),
                    Some(Reverse((_, Event::Refills(gate)))) => self.open(gate),
                    None => {}
                }
                continue;
            }
            match self.turns.pop() {
                Some((_, Some(gate))) => self.serve_queue(gate, time),
                Some(((_, Reverse(lane)), None)) => drop(self.serve_lane(lane, time)),
                None => return,
            }
        }
    }

    fn arrive(&mut self, nth: u32, time: Time) {
        let (case, request) = (self.case, &self.case.requests[nth as usize]);
        self.scarce.clear();
        Limiter::checked(case, request, self.limiter.grant(request, time), |gate| {
            let is_scarce = self.backlog.get(case.gates.slot(gate)).is_some_and(|&tokens| tokens > 0);
            self.scarce.extend(is_scarce.then_some(gate));
        });
        if self.scarce.is_empty() {
            match self.limiter.order(request, time, case.settings.reserve) {
                Ok(grant) => return self.settle(nth, time, Ok(grant)),
                Err(refusal) => self.scarce.push(refusal.gate),
            }
        }
        let lane = match self.lanes.get_index_of(self.scarce.as_slice()) {
            Some(lane) => lane,
            None => self.lanes.insert_full(self.scarce.clone(), VecDeque::new()).0,
        };
        self.lanes[lane].push_back(nth);
        if self.lanes[lane].len() == 1 {
            self.turns.push((self.rank(lane as u32), None));
        }
    }

    /// A lane's backlog is the time that its slowest domain or set needs for all that is left.
    fn rank(&self, lane: u32) -> Rank {
        let gates = &self.case.gates;
        let scarce = self.lanes.get_index(lane as usize).into_iter().flat_map(|(scarce, _)| scarce);
        let backlogs = scarce.filter(|gate| !matches!(gate, Gate::Account(_) | Gate::Bar(_)));
        let longest = backlogs.map(|&gate| gates.rate(gate).refill(self.backlog[gates.slot(gate)])).max();
        (longest.unwrap_or(0), Reverse(lane))
    }

    fn open(&mut self, gate: Gate) {
        let queue = self.queues.entry(gate).or_default();
        queue.attended = !queue.lanes.is_empty();
        self.turns.extend(queue.lanes.peek().map(|&rank| (rank, Some(gate))));
    }

    fn serve_queue(&mut self, gate: Gate, time: Time) {
        let wake_at = self.limiter.wait(gate, time, self.case.settings.reserve).or_else(|| {
            let (_, Reverse(lane)) = self.queues.get_mut(&gate)?.lanes.pop()?;
            let (refusal, queue) = (self.serve_lane(lane, time), self.queues.get_mut(&gate)?);
            queue.misses = refusal.map_or(0, |_| (queue.misses + 1) % MISSES);
            match (refusal?, gate) {
                // The lanes behind it would only follow it to the account's queue, and then all come back.
                (Refusal { gate: Gate::Account(_), retry_at }, Gate::Domain(_) | Gate::Own(_) | Gate::Set(_)) => {
                    Some(retry_at)
                }
                _ => (queue.misses == 0).then(|| time + (self.case.gates.rate(gate).refill(1) + 1) / 2),
            }
        });
        match wake_at {
            Some(wake_at) => self.events.push(Reverse((wake_at, Event::Refills(gate)))),
            None => self.open(gate),
        }
    }

    /// Tries a lane's first order. If the lane has to wait, this is why.
    fn serve_lane(&mut self, lane: u32, time: Time) -> Option<Refusal> {
        let (scarce, waiting) = self.lanes.get_index_mut(lane as usize)?;
        let nth = *waiting.front()?;
        let answer = self.limiter.order(&self.case.requests[nth as usize], time, self.case.settings.reserve);
        // What refuses only this one order must not hold up those behind it.
        let holds_lane = |refusal: &Refusal| match refusal.gate {
            Gate::Bar(_) => false,
            Gate::Set(_) => scarce.contains(&refusal.gate),
            Gate::Domain(_) | Gate::Own(_) | Gate::Account(_) => true,
        };
        if let Some(refusal) = answer.err().filter(holds_lane) {
            let rank = self.rank(lane);
            let queue = self.queues.entry(refusal.gate).or_default();
            queue.lanes.push(rank);
            if !std::mem::replace(&mut queue.attended, true) {
                self.events.push(Reverse((refusal.retry_at, Event::Refills(refusal.gate))));
            }
            return Some(refusal);
        }
        waiting.pop_front();
        let has_more = !waiting.is_empty();
        match answer {
            Err(refusal) if refusal.retry_at < Time::NEVER => {
                self.events.push(Reverse((refusal.retry_at, Event::Arrives(nth))))
            }
            _ => self.settle(nth, time, answer),
        }
        if has_more {
            self.turns.push((self.rank(lane), None));
        }
        None
    }

    fn settle(&mut self, nth: u32, time: Time, answer: Result<Grant, Refusal>) {
        let (case, request) = (self.case, &self.case.requests[nth as usize]);
        if let Ok(grant) = answer {
            // A gate stays scarce to the end, so that its orders keep to their lane.
            Limiter::charged(case, request, grant, |gate| {
                let tokens = &mut self.backlog[case.gates.slot(gate)];
                *tokens -= u32::from(*tokens > 1);
            });
        }
        (self.decided)(Decision { request: nth, at: if answer.is_ok() { time } else { request.at }, answer });
        if let Some(&next) = self.next_copy.get(&nth) {
            self.events.push(Reverse((case.requests[next as usize].at.max(time), Event::Arrives(next))));
        }
    }
}
