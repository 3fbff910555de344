//! Why a schedule is refused.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;

use crate::{DomainId, Lease, Name, OverBudget, Schedule, Unit, Violation};

/// The first stage of admission that a schedule fails. The stages run in the order of the variants, each over the whole
/// schedule.
///
/// It serializes as `{"failure": "invalid_lease", "detail": {…}}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "failure", content = "detail", rename_all = "snake_case")]
pub enum AdmissionError {
    /// The schedule is larger than the [`Budget`](crate::Budget).
    #[error("budget exceeded: {0}")]
    BudgetExceeded(OverBudget),
    /// The graph has no endpoint, an empty or repeated name or id, a reference to nothing, or a link to itself.
    #[error("malformed graph: {0}")]
    MalformedGraph(Violation),
    /// A role is placed twice, or on an endpoint that is missing or lacks the capability.
    #[error("invalid placement: {0}")]
    InvalidPlacement(Violation),
    /// A lease breaks one of the rules on the fields of [`Lease`].
    #[error("invalid lease: {0}")]
    InvalidLease(Violation),
    /// A lease is on a domain whose limit is absent.
    #[error("capacity unavailable: {0}")]
    CapacityUnavailable(Violation),
    /// At some time, the leases on a domain add up to more than its limit.
    #[error("capacity exceeded: {0}")]
    CapacityExceeded(Box<Excess>),
}

/// The first time at which a domain is over its limit. If several are, the one that is over first, and then the one
/// listed first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("domain {domain} ({name:?}) needs {load} {unit} at time {at}, {} over its limit of {limit}", self.shortfall())]
pub struct Overload {
    /// The domain's id.
    pub domain: DomainId,
    /// The domain's name.
    pub name: Name,
    /// What `load` and `limit` count.
    pub unit: Unit,
    /// The time.
    pub at: u64,
    /// The exact sum of the leases live then, which can pass `u64::MAX`.
    pub load: u128,
    /// The domain's limit.
    pub limit: u64,
}

impl Overload {
    /// How far the load is over the limit.
    pub fn shortfall(&self) -> u128 {
        self.load.saturating_sub(self.limit.into())
    }
}

/// An [`Overload`], and the leases behind it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct Excess {
    /// Where, when and by how much.
    #[serde(flatten)]
    pub overload: Overload,
    /// The domain's highest load at any time: the smallest limit that would do.
    pub peak: u128,
    /// How many leases are live on the domain at the time of the overload.
    pub live: usize,
    /// The five largest of those, largest first, with ties in order of identity.
    pub largest: Vec<Lease>,
}

impl fmt::Display for Excess {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; live then: ", self.overload)?;
        for (rank, lease) in self.largest.iter().enumerate() {
            write!(formatter, "{}{:?} ({})", if rank == 0 { "" } else { ", " }, lease.identity, lease.amount)?;
        }
        match self.live.saturating_sub(self.largest.len()) {
            0 => Ok(()),
            rest => write!(formatter, " and {rest} more"),
        }
    }
}

/// The leases that draw on `domain` at time `at`.
pub(crate) fn live_at<'a>(leases: impl IntoIterator<Item = &'a Lease>, domain: DomainId, at: u64) -> Vec<&'a Lease> {
    leases.into_iter().filter(|lease| lease.domain == domain && lease.interval().contains(&at)).collect()
}

/// The `count` largest leases, in order.
pub(crate) fn largest<'a>(mut leases: Vec<&'a Lease>, count: usize) -> Vec<&'a Lease> {
    let rank = |lease: &&'a Lease| (Reverse(lease.amount), &lease.identity);
    if count < leases.len() {
        leases.select_nth_unstable_by_key(count, rank);
        leases.truncate(count);
    }
    leases.sort_unstable_by_key(rank);
    leases
}

/// A schedule that [`Schedule::admit`] refused, handed back with the reason so that it can be mended.
#[derive(Clone, thiserror::Error)]
#[error("{}", self.error())]
pub struct Rejected(Box<(AdmissionError, Schedule)>);

impl Rejected {
    pub(crate) fn new(error: AdmissionError, schedule: Schedule) -> Self {
        Self(Box::new((error, schedule)))
    }

    /// Why it was refused.
    pub fn error(&self) -> &AdmissionError {
        &self.0.0
    }

    /// The schedule, unchanged.
    pub fn into_schedule(self) -> Schedule {
        self.0.1
    }
}

impl From<Rejected> for AdmissionError {
    fn from(rejected: Rejected) -> Self {
        rejected.0.0
    }
}

// Leaves out the schedule, so that `unwrap` does not print millions of leases.
impl fmt::Debug for Rejected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Rejected").field(self.error()).finish_non_exhaustive()
    }
}
