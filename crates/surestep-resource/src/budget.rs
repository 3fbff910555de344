//! Bounds on the size of a schedule.

use serde::Serialize;

/// How large a schedule may be, measured by [`Schedule::entries`](crate::Schedule::entries).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Budget {
    /// The most entries.
    pub entries: u64,
    /// The most that the square of the entry count may be. Admission never visits pairs, so this is for protecting
    /// later stages that do.
    pub pairs: u64,
}

impl Budget {
    /// 2²⁴ entries, which is 16.7 million, and no tighter bound on pairs.
    pub const DEFAULT: Self = Self { entries: 1 << 24, pairs: u64::MAX };

    #[inline]
    pub(crate) fn check(self, entries: u64) -> Result<(), OverBudget> {
        let fits = entries <= self.entries && entries.checked_mul(entries).is_some_and(|pairs| pairs <= self.pairs);
        if fits { Ok(()) } else { Err(OverBudget { entries, budget: self }) }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// A schedule with too many entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}", self.describe())]
pub struct OverBudget {
    /// How many it has.
    pub entries: u64,
    /// What it was allowed.
    pub budget: Budget,
}

impl OverBudget {
    fn describe(self) -> String {
        let Self { entries, budget } = self;
        if entries > budget.entries {
            format!("the entry count is {entries}, and the entry budget is {}", budget.entries)
        } else {
            let pairs = u128::from(entries).pow(2);
            format!("the entry count of {entries} squares to {pairs}, and the pair budget is {}", budget.pairs)
        }
    }
}
