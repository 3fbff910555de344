//! The load that leases put on a domain over time.

use std::hint::select_unpredictable;

use hashbrown::HashMap;
use serde::Serialize;

use crate::{DomainId, Lease, Schedule};

/// A change of load, which holds until the next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// When the load changes.
    pub at: u64,
    /// The sum of the leases live from then on.
    pub load: u128,
}

impl Schedule {
    /// The load over time of every domain that has a lease, in order of id. Each starts from zero and ends at zero.
    ///
    /// This needs no admission, so it can show what is wrong with a refused schedule. Leases that hold nothing are left
    /// out.
    pub fn loads(&self) -> Vec<(DomainId, Vec<Step>)> {
        loads(&self.leases)
    }
}

pub(crate) fn loads(leases: &[Lease]) -> Vec<(DomainId, Vec<Step>)> {
    let holding = || leases.iter().filter(|lease| lease.amount > 0 && lease.begin < lease.until);
    let mut extents = HashMap::<DomainId, Extent>::new();
    holding().for_each(|lease| extents.entry(lease.domain).or_default().include(lease));
    let mut timelines: HashMap<_, _> = extents.into_iter().map(|(id, extent)| (id, Timeline::new(extent))).collect();
    holding().for_each(|lease| _ = timelines.entry(lease.domain).and_modify(|timeline| timeline.add(lease)));
    let mut loads: Vec<_> = timelines.into_iter().map(|(domain, timeline)| (domain, timeline.steps())).collect();
    loads.sort_unstable_by_key(|&(domain, _)| domain);
    loads
}

/// How many leases a domain has, and the times that they span.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) leases: usize,
    first: u64,
    last: u64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { leases: 0, first: u64::MAX, last: 0 }
    }
}

impl Extent {
    #[inline]
    pub(crate) fn include(&mut self, lease: &Lease) {
        *self = Self { leases: self.leases + 1, first: self.first.min(lease.begin), last: self.last.max(lease.until) };
    }
}

/// One domain's begins and ends, collected for a sweep.
pub(crate) enum Timeline {
    /// The net change at every time. When times are event numbers, as in a compiled graph, this avoids the sort.
    Dense { first: u64, changes: Vec<i128> },
    /// (time, amount), in two lists because leases often come in order of one of them, which then sorts in one pass.
    Sparse { begins: Vec<(u64, u64)>, ends: Vec<(u64, u64)> },
}

/// The longest span, for each lease, that is still swept as [`Timeline::Dense`].
const DENSE_TIMES_PER_LEASE: u64 = 4;

impl Timeline {
    pub(crate) fn new(Extent { leases, first, last }: Extent) -> Self {
        match last.checked_sub(first) {
            Some(span) if span <= DENSE_TIMES_PER_LEASE * leases as u64 => {
                Self::Dense { first, changes: vec![0; span as usize + 1] }
            }
            _ => Self::Sparse { begins: Vec::with_capacity(leases), ends: Vec::with_capacity(leases) },
        }
    }

    /// Adds one of the leases that made up the extent.
    #[inline]
    pub(crate) fn add(&mut self, lease: &Lease) {
        match self {
            Self::Dense { first, changes } => {
                changes[(lease.begin - *first) as usize] += i128::from(lease.amount);
                changes[(lease.until - *first) as usize] -= i128::from(lease.amount);
            }
            Self::Sparse { begins, ends } => {
                begins.push((lease.begin, lease.amount));
                ends.push((lease.until, lease.amount));
            }
        }
    }

    /// Shows `visit` the running load in order of time.
    ///
    /// A time may be visited more than once, and its last visit has its load. Ends go before begins, so an earlier visit
    /// never shows more than a load that is really reached by then.
    #[inline]
    pub(crate) fn sweep(self, mut visit: impl FnMut(Step)) {
        let mut load = 0_i128;
        let mut change = |at: u64, by: i128| {
            load += by;
            visit(Step { at, load: load.cast_unsigned() });
        };
        match self {
            Self::Dense { first, changes } => {
                changes.iter().enumerate().for_each(|(offset, &by)| change(first + offset as u64, by));
            }
            Self::Sparse { mut begins, mut ends } => {
                begins.sort_unstable_by_key(|&(time, _)| time);
                ends.sort_unstable_by_key(|&(time, _)| time);
                let (mut begun, mut ended) = (0, 0);
                while let (Some(&begin), Some(&end)) = (begins.get(begun), ends.get(ended)) {
                    let ending = end.0 <= begin.0;
                    change(end.0.min(begin.0), select_unpredictable(ending, -i128::from(end.1), begin.1.into()));
                    ended += usize::from(ending);
                    begun += usize::from(!ending);
                }
                ends[ended..].iter().for_each(|&(at, amount)| change(at, -i128::from(amount)));
            }
        }
    }

    fn steps(self) -> Vec<Step> {
        let mut steps = Vec::<Step>::new();
        self.sweep(|step| {
            steps.pop_if(|last| last.at == step.at);
            if steps.last().is_none_or(|last| last.load != step.load) {
                steps.push(step);
            }
        });
        steps
    }
}
