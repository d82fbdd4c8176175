//! Token-bucket arithmetic, as in Boulder's `ratelimits/gcra.go`. All of it is in integer nanoseconds.

use crate::policy::Quota;
use crate::time::{Seconds, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rate {
    pub(crate) capacity: u32,
    /// Nanoseconds between tokens.
    step: i64,
}

impl Rate {
    pub(crate) fn new(quota: Quota) -> Self {
        let capacity = quota.count.max(1);
        Self { capacity, step: (quota.period.saturating_mul(1_000_000_000) / i64::from(capacity)).max(1) }
    }

    fn steps(self, tokens: u32) -> i128 {
        i128::from(self.step) * i128::from(tokens)
    }

    /// The most tokens that a bucket can give in so long.
    pub(crate) fn most_in(self, span: Seconds) -> usize {
        let refilled = i128::from(span) * 1_000_000_000 / i128::from(self.step);
        usize::try_from(refilled + i128::from(self.capacity)).unwrap_or(usize::MAX)
    }

    /// How long so many tokens take to come back, rounded up.
    pub(crate) fn refill(self, tokens: u32) -> Seconds {
        Time::from_nanos(self.steps(tokens)).unix()
    }
}

/// A bucket is one instant: when it will be full again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Aligned to 16 bytes, it would leave gaps in every table that holds it.
#[repr(Rust, packed(8))]
pub(crate) struct Bucket {
    full: i128,
}

impl Bucket {
    /// Full since before any time, and far enough from the end of the type for any sum.
    pub(crate) const FULL: Self = Self { full: i128::MIN / 2 };

    pub(crate) fn is_full(self, time: Time) -> bool {
        self.full <= time.nanos()
    }

    pub(crate) fn full_at(self, now: Time) -> Time {
        Time::from_nanos(self.full.max(now.nanos()))
    }

    pub(crate) fn available(self, rate: Rate, time: Time) -> u32 {
        if self.is_full(time) {
            return rate.capacity;
        }
        let missing = (self.full - time.nanos()).unsigned_abs().div_ceil(rate.step.unsigned_abs().into());
        rate.capacity.saturating_sub(u32::try_from(missing).unwrap_or(u32::MAX))
    }

    /// When it will hold `tokens`, if it doesn't at `time`.
    pub(crate) fn wait_for(self, tokens: u32, rate: Rate, time: Time) -> Option<Time> {
        let ready = self.full - rate.steps(rate.capacity.saturating_sub(tokens));
        (ready > time.nanos()).then(|| Time::from_nanos(ready))
    }

    /// Takes a token if there is one. There is no debt.
    pub(crate) fn spend(&mut self, rate: Rate, time: Time) -> bool {
        let full = self.full.max(time.nanos()) + rate.steps(1);
        let has_token = full - time.nanos() <= rate.steps(rate.capacity);
        if has_token {
            self.full = full;
        }
        has_token
    }

    /// Takes as many of so many tokens as there are.
    pub(crate) fn spend_up_to(&mut self, tokens: u32, rate: Rate, time: Time) {
        self.full = self.full.max(time.nanos()) + rate.steps(tokens.min(self.available(rate, time)));
    }

    /// Takes in that the CA refused an order until `retry_at`.
    pub(crate) fn observe(&mut self, rate: Rate, retry_at: Time) {
        self.full = self.full.max(retry_at.nanos() + rate.steps(rate.capacity - 1));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::time::WEEK;

    #[test]
    fn waiting_exactly_the_advertised_time_succeeds() {
        let (rate, start) = (Rate::new(Quota { count: 50, period: WEEK }), Time::from_unix(0));
        let mut bucket = Bucket::FULL;
        assert!((0..50).all(|_| bucket.spend(rate, start)));
        assert!(!bucket.spend(rate, start));
        assert_eq!(bucket.full_at(start), start + WEEK);
        assert_eq!(bucket.wait_for(1, rate, start), Some(start + 12_096));
        assert!(!bucket.spend(rate, start + 12_095));
        assert!(bucket.spend(rate, start + 12_096));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_bucket_stays_between_empty_and_full(count in 1..40u32, gaps in prop::collection::vec(0..30_000i64, 0..200)) {
            let rate = Rate::new(Quota { count, period: WEEK });
            let (mut bucket, mut time) = (Bucket::FULL, Time::from_unix(0));
            for gap in gaps {
                time = time + gap;
                let before = bucket.available(rate, time);
                prop_assert!(before <= count);
                prop_assert_eq!(bucket.wait_for(1, rate, time).is_none(), before > 0);
                prop_assert_eq!(bucket.spend(rate, time), before > 0);
                prop_assert_eq!(bucket.available(rate, time), before.saturating_sub(1));
                prop_assert!(bucket.full_at(time) <= time + WEEK);
            }
        }
    }
}
