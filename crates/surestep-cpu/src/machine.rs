//! A topology with a pool for each domain.

use std::sync::OnceLock;

use surestep_fork::get_or_init;

use crate::{DomainId, Pool, Topology};

/// A domain that the machine does not have, or that the process may not use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no CPU domain {domain}; this process can use {}", cpulist::emit(known.iter().map(|id| id.0)))]
pub struct UnknownDomain {
    /// The domain asked for.
    pub domain: DomainId,
    /// The domains that there are.
    pub known: Vec<DomainId>,
}

/// A [`Topology`] and one [`Pool`] for each of its domains. Dropping it ends the workers.
///
/// ```
/// use std::num::NonZeroUsize;
/// use surestep_cpu::{Machine, Topology};
///
/// let serial = Machine::new(Topology::discover().with_threads(NonZeroUsize::MIN));
/// assert_eq!(serial.default_pool().threads(), 1);
/// ```
#[derive(Debug)]
pub struct Machine {
    topology: Topology,
    pools: Vec<Pool>,
}

impl Machine {
    /// The machine that the whole process shares, discovered on the first call.
    #[inline]
    pub fn global() -> &'static Self {
        static GLOBAL: OnceLock<Machine> = OnceLock::new();
        get_or_init(&GLOBAL, || Machine::new(Topology::discover()))
    }

    /// A machine with pools of its own. No thread starts before a job needs it.
    pub fn new(topology: Topology) -> Self {
        let pools = topology.domains().iter().map(|domain| Pool::new(&topology, domain)).collect();
        Self { topology, pools }
    }

    /// Its domains and thread count.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The pool of [`Topology::default_domain`].
    pub fn default_pool(&self) -> &Pool {
        &self.pools[0]
    }

    /// The pool of `domain`.
    ///
    /// # Errors
    /// [`UnknownDomain`] if the topology has no such domain.
    #[inline]
    pub fn pool(&self, domain: DomainId) -> Result<&Pool, UnknownDomain> {
        let id = |pool: &Pool| pool.domain().id();
        let found = self.pools.iter().find(|pool| id(pool) == domain);
        found.ok_or_else(|| UnknownDomain { domain, known: self.pools.iter().map(id).collect() })
    }
}
