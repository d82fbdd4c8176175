//! Where history and logged errors leave each bucket.

use foldhash::HashMap;
use rayon::iter::Either;
use rayon::prelude::*;

use super::evidence::Reading;
use super::{Bucket, Gate, Gates, Issuance, Past, Rate};
use crate::bulk::BATCH;
use crate::policy::{Quota, Settings};
use crate::time::Time;

/// A bucket after history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub(crate) bucket: Bucket,
    /// Certificates that drew on it since it was last full.
    pub(crate) behind: u32,
    /// For a domain, those of them that found it empty, which the CA would not have issued.
    pub(crate) overdrawn: u32,
}

impl Level {
    const FULL: Self = Self { bucket: Bucket::FULL, behind: 0, overdrawn: 0 };

    fn forget_if_full(&mut self, time: Time) {
        if self.bucket.is_full(time) {
            *self = Self::FULL;
        }
    }

    /// The CA's own word settles what history left in doubt.
    fn observe(&mut self, rate: Rate, reading: Option<&Reading>) {
        if let Some(reading) = reading {
            self.bucket.observe(rate, reading.retry_at);
            self.overdrawn = 0;
        }
    }
}

impl Gates {
    pub(super) fn replay_all(&self, past: &Past<'_>, settings: &Settings) -> Vec<Level> {
        let replay = |gate: Gate, rate: Rate| self.replay(gate, rate, past, settings.now, |_, _| {});
        // All of history spends from every account, so accounts of one size share a replay.
        let mut by_rate: HashMap<Rate, Level> = HashMap::default();
        for gate in (0..self.accounts.len() as u32).map(Gate::Account) {
            by_rate.entry(self.rate(gate)).or_insert_with(|| replay(gate, self.rate(gate)));
        }
        let level = |slot: usize| {
            let gate = self.gate(slot);
            let level =
                if let Gate::Account(_) = gate { by_rate[&self.rate(gate)] } else { replay(gate, self.rate(gate)) };
            // An account with an override may rightly have drawn on an empty shared bucket.
            let explains =
                |count| replay(gate, Rate::new(Quota { count, ..self.quota(gate, settings) })).overdrawn == 0;
            let is_misread =
                level.overdrawn > 0 && self.budget(gate).is_some() && !settings.account_overrides().any(explains);
            Level { overdrawn: if is_misread { level.overdrawn } else { 0 }, ..level }
        };
        (0..self.bucket_count()).into_par_iter().with_min_len(BATCH).map(level).collect()
    }

    /// Runs history through a gate's bucket at any rate, showing `watch` each spend.
    pub(crate) fn replay(
        &self,
        gate: Gate,
        rate: Rate,
        past: &Past<'_>,
        now: Time,
        mut watch: impl FnMut(Time, Bucket),
    ) -> Level {
        let is_new = |issuance: &&Issuance<'_>| !issuance.renewal;
        let spends = match (gate, self.budget(gate)) {
            (Gate::Set(nth), _) => Either::Left(past.of_set(self.sets[nth as usize])),
            (_, Some(budget)) => Either::Right(Either::Left(past.of_budget(budget).filter(is_new))),
            (_, None) => Either::Right(Either::Right(past.issuances.iter().filter(is_new))),
        };
        let (mut level, mut reading) = (Level::FULL, self.readings.get(&gate));
        for time in spends.map(|issuance| issuance.at) {
            level.observe(rate, reading.take_if(|reading| reading.retry_at <= time));
            level.forget_if_full(time);
            level.behind += 1;
            level.overdrawn += u32::from(!level.bucket.spend(rate, time));
            watch(time, level.bucket);
        }
        level.observe(rate, reading);
        level.forget_if_full(now);
        level
    }

    /// Its level now, before the plan.
    #[inline]
    pub(crate) fn level(&self, gate: Gate) -> Level {
        self.levels.get(self.slot(gate)).copied().unwrap_or(Level::FULL)
    }

    pub(crate) fn available(&self, gate: Gate, now: Time) -> u32 {
        self.level(gate).bucket.available(self.rate(gate), now)
    }

    pub(crate) fn is_logged(&self, gate: Gate) -> bool {
        self.readings.contains_key(&gate)
    }
}
