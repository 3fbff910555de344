//! The rules on leases, shared by admission and the ledger.

use crate::index::Index;
use crate::repeats::first_repeat;
use crate::violation::{require, require_interval, require_text};
use crate::{Domain, DomainId, Entry, Fact, Graph, Lease, Name, Overload, Rule, Unit, Violation};

/// A capacity domain.
#[derive(Clone, Copy)]
pub(crate) struct Pool<'a> {
    /// Its place among the graph's domains.
    pub(crate) position: usize,
    pub(crate) id: DomainId,
    pub(crate) name: &'a Name,
    pub(crate) unit: Unit,
    pub(crate) fact: &'a Fact,
}

impl<'a> Pool<'a> {
    #[inline]
    pub(crate) fn at(graph: &'a Graph, position: usize) -> Result<Self, Rule> {
        match graph.domains[position] {
            Domain::Capacity { id, ref name, unit, ref fact } => Ok(Self { position, id, name, unit, fact }),
            Domain::Relation { id, .. } => Err(Rule::NotCapacity { domain: id }),
        }
    }

    /// The pool that `lease` draws on, if the lease is valid when taken alone.
    #[inline(always)]
    pub(crate) fn of(lease: &Lease, graph: &'a Graph, index: &Index) -> Result<Self, Rule> {
        let &Lease { endpoint, domain, unit, .. } = lease;
        require_text("identity", &lease.identity)?;
        require(lease.amount > 0, || Rule::ZeroAmount)?;
        require_interval(lease.begin, lease.until)?;
        let Some(position) = index.memberships.get(&(endpoint, domain)) else {
            index.endpoint(endpoint)?;
            index.domain(domain)?;
            return Err(Rule::UnlistedDomain { endpoint, domain });
        };
        let pool = Self::at(graph, position)?;
        require(pool.unit == unit, || Rule::WrongUnit { domain, expected: pool.unit, found: unit })?;
        Ok(pool)
    }

    #[inline]
    pub(crate) fn limit(self) -> Result<u64, Rule> {
        match self.fact {
            Fact::Established { limit, .. } => Ok(*limit),
            Fact::Absent { reason } => {
                Err(Rule::AbsentLimit { domain: self.id, name: self.name.clone(), reason: reason.clone() })
            }
        }
    }

    pub(crate) fn overload(self, at: u64, load: u128, limit: u64) -> Overload {
        Overload { domain: self.id, name: self.name.clone(), unit: self.unit, at, load, limit }
    }
}

#[cold]
pub(crate) fn violation(index: usize, lease: &Lease, rule: Rule) -> Violation {
    Entry::Lease { index, identity: lease.identity.clone() }.breaks(rule)
}

/// Checks every lease, and shows each to `visit` with its index and pool. The earliest invalid one is the error.
#[inline]
pub(crate) fn check_all<'a>(
    leases: &[Lease],
    graph: &'a Graph,
    index: &Index,
    mut visit: impl FnMut(usize, &Lease, Pool<'a>) -> Result<(), Rule>,
) -> Result<(), Violation> {
    let repeat = first_repeat(leases);
    let distinct = repeat.map_or(leases.len(), |(_, second)| second);
    for (position, lease) in leases[..distinct].iter().enumerate() {
        let checked = Pool::of(lease, graph, index).and_then(|pool| visit(position, lease, pool));
        checked.map_err(|rule| violation(position, lease, rule))?;
    }
    repeat.map_or(Ok(()), |(first, second)| {
        Err(violation(second, &leases[second], Rule::Duplicate { field: "identity", first }))
    })
}
