//! Admission one change at a time.

mod account;
mod error;
mod node;
mod tree;

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};

use self::account::Account;
pub use self::error::LedgerError;
use crate::error::{largest, live_at};
use crate::index::Index;
use crate::leases::{self, Pool, violation};
use crate::load::loads;
use crate::violation::{require, require_interval};
use crate::{
    AdmissionError, Admitted, Budget, DomainId, Graph, Lease, Link, Overload, Route, RouteError, Rule, Schedule,
};

/// The leases of a running system, which at every moment form a schedule that admission would pass.
///
/// A change is accepted exactly when [`Schedule::admit`] would accept the result, and a refused one changes nothing.
/// Reserving, releasing, resizing and [`free`](Self::free) take O(log n) time, however long the interval, apart from the
/// occasional doubling of a hash table. A lease stays until it is released: the ledger has no clock.
///
/// ```
/// use surestep_resource::*;
///
/// let (gpu, hbm) = (EndpointId(0), DomainId(0));
/// let graph = Graph {
///     endpoints: vec![Endpoint::new(gpu, "gpu0", "gfx942").with_domain(hbm)],
///     domains: vec![Domain::memory(hbm, "hbm0", Fact::established(100, "datasheet"))],
///     links: vec![],
/// };
/// let mut ledger = Ledger::new(graph, Budget::DEFAULT)?;
///
/// ledger.reserve(Lease::memory("train", gpu, hbm, 70, 0..60))?;
/// assert_eq!(ledger.free(hbm, 30..90)?, 30);
///
/// // 50 bytes for 10 ticks have to wait, and 101 bytes can stop waiting.
/// assert_eq!(ledger.earliest_fit(hbm, 50, 10, 0)?, Fit::At(60));
/// assert_eq!(ledger.earliest_fit(hbm, 101, 10, 0)?, Fit::Never);
///
/// // Training ends early.
/// ledger.set_until("train", 45)?;
/// ledger.reserve(Lease::memory("eval", gpu, hbm, 50, 45..55))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ledger {
    /// The graph and placements, without leases.
    base: Schedule,
    base_entries: u64,
    budget: Budget,
    index: Index,
    /// By the position of the domain.
    accounts: Vec<Account>,
    held: HashTable<Lease>,
    hasher: DefaultHashBuilder,
}

/// When a request would fit. See [`Ledger::earliest_fit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It fits from this time, and no sooner.
    At(u64),
    /// The leases now held leave no gap for it before time ends at `u64::MAX`. Releasing or shortening them would.
    Blocked,
    /// It would not fit an empty ledger: it is larger than the limit, or runs past the end of time.
    Never,
}

impl Ledger {
    /// An empty ledger. To start with placements or leases, convert an [`Admitted`] schedule.
    ///
    /// # Errors
    ///
    /// The graph is over the budget or malformed.
    pub fn new(graph: Graph, budget: Budget) -> Result<Self, AdmissionError> {
        Ok(Schedule { graph, ..Schedule::default() }.admit(budget)?.into())
    }

    /// Adds a lease.
    ///
    /// # Errors
    ///
    /// The failure that admission would give for the leases held and this one.
    pub fn reserve(&mut self, lease: Lease) -> Result<(), LedgerError> {
        self.check_budget(1)?;
        let invalid = |rule| LedgerError::InvalidLease(violation(0, &lease, rule));
        let pool = Pool::of(&lease, &self.base.graph, &self.index).map_err(invalid)?;
        self.require_new(&lease).map_err(invalid)?;
        let position = self.check_room(pool, &lease, lease.interval())?;
        self.hold(position, lease);
        Ok(())
    }

    /// Adds every lease or none. They may be on different domains.
    ///
    /// # Errors
    ///
    /// The failure that admission would give for the leases held and all of these.
    pub fn reserve_all(&mut self, group: impl IntoIterator<Item = Lease>) -> Result<(), LedgerError> {
        let group = Vec::from_iter(group);
        self.check_budget(group.len())?;
        let mut pools = Vec::with_capacity(group.len());
        leases::check_all(&group, &self.base.graph, &self.index, |_, lease, pool| {
            pools.push(pool);
            self.require_new(lease)
        })
        .map_err(LedgerError::InvalidLease)?;
        for (index, (lease, pool)) in group.iter().zip(pools).enumerate() {
            pool.limit().map_err(|rule| LedgerError::CapacityUnavailable(violation(index, lease, rule)))?;
        }
        if let Some(overload) = self.first_overload(&group) {
            let lease = largest(live_at(&group, overload.domain, overload.at), 1)[0].identity.clone();
            return Err(LedgerError::CapacityExceeded { lease, overload });
        }
        self.hold_all(group);
        Ok(())
    }

    /// Removes a lease and gives it back.
    ///
    /// # Errors
    ///
    /// [`LedgerError::UnknownLease`].
    pub fn release(&mut self, identity: &str) -> Result<Lease, LedgerError> {
        let found = self.held.find_entry(self.hasher.hash_one(identity), |lease| lease.identity == identity);
        let (lease, _) = found.map_err(|_| LedgerError::UnknownLease(identity.into()))?.remove();
        let position = self.position(lease.domain);
        self.accounts[position].subtract(lease.interval(), lease.amount);
        Ok(lease)
    }

    /// Shortens or extends a lease.
    ///
    /// # Errors
    ///
    /// The lease is not held, `until` is not after its begin, or the extension does not fit.
    pub fn set_until(&mut self, identity: &str, until: u64) -> Result<(), LedgerError> {
        let old = self.get(identity).ok_or_else(|| LedgerError::UnknownLease(identity.into()))?;
        let invalid = |rule| LedgerError::InvalidLease(violation(0, old, rule));
        require_interval(old.begin, until).map_err(invalid)?;
        let (position, amount, was) = (self.position(old.domain), old.amount, old.until);
        if until > was {
            self.check_room(Pool::at(&self.base.graph, position).map_err(invalid)?, old, was..until)?;
            self.accounts[position].add(was..until, amount);
        } else if until < was {
            self.accounts[position].subtract(until..was, amount);
        }
        if let Some(lease) = self.held.find_mut(self.hasher.hash_one(identity), |lease| lease.identity == identity) {
            lease.until = until;
        }
        Ok(())
    }

    /// The largest amount of `domain` that could be reserved for the whole of `during`.
    ///
    /// # Errors
    ///
    /// [`LedgerError::InvalidQuery`].
    pub fn free(&self, domain: DomainId, during: Range<u64>) -> Result<u64, LedgerError> {
        require_interval(during.start, during.end).map_err(LedgerError::InvalidQuery)?;
        let (account, limit) = self.account(domain)?;
        Ok(limit - account.peak(&during))
    }

    /// The first time, no sooner than `from`, at which `amount` of `domain` is free for `duration`.
    ///
    /// It takes O(log n) time for each gap that it passes over as too short.
    ///
    /// # Errors
    ///
    /// [`LedgerError::InvalidQuery`].
    pub fn earliest_fit(&self, domain: DomainId, amount: u64, duration: u64, from: u64) -> Result<Fit, LedgerError> {
        require(amount > 0, || Rule::ZeroAmount).map_err(LedgerError::InvalidQuery)?;
        require(duration > 0, || Rule::EmptyInterval { begin: from, until: from })
            .map_err(LedgerError::InvalidQuery)?;
        let (account, limit) = self.account(domain)?;
        let last_start = u64::MAX - duration;
        if amount > limit || from > last_start {
            return Ok(Fit::Never);
        }
        let start = account.first_gap(from, duration, limit - amount);
        Ok(if start <= last_start { Fit::At(start) } else { Fit::Blocked })
    }

    /// Up to `count` of the leases that draw on `domain` at time `at`, largest first. This reads every lease.
    pub fn largest_live(&self, domain: DomainId, at: u64, count: usize) -> Vec<&Lease> {
        largest(live_at(&self.held, domain, at), count)
    }

    /// The lease with this identity, if it is held.
    pub fn get(&self, identity: &str) -> Option<&Lease> {
        self.held.find(self.hasher.hash_one(identity), |lease| lease.identity == identity)
    }

    /// The leases held, in no particular order.
    pub fn leases(&self) -> impl ExactSizeIterator<Item = &Lease> {
        self.held.iter()
    }

    /// The same as [`Admitted::route`].
    ///
    /// # Errors
    ///
    /// The first condition that the route fails.
    pub fn route(&self, route: Route) -> Result<&Link, RouteError> {
        route.check(&self.base, &self.index)
    }

    /// A copy of the present state, to store or to draw. Its leases are in order of begin, then identity.
    pub fn to_schedule(&self) -> Schedule {
        let mut leases: Vec<_> = self.leases().cloned().collect();
        leases.sort_unstable_by(|a, b| (a.begin, &a.identity).cmp(&(b.begin, &b.identity)));
        Schedule { leases, ..self.base.clone() }
    }

    fn check_budget(&self, more: usize) -> Result<(), LedgerError> {
        self.budget.check(self.base_entries + (self.held.len() + more) as u64).map_err(LedgerError::BudgetExceeded)
    }

    fn require_new(&self, lease: &Lease) -> Result<(), Rule> {
        require(self.get(&lease.identity).is_none(), || Rule::AlreadyHeld)
    }

    /// Checks that the lease's amount is free `during` an interval, and gives the pool's position.
    fn check_room(&self, pool: Pool, lease: &Lease, during: Range<u64>) -> Result<usize, LedgerError> {
        let limit = pool.limit().map_err(|rule| LedgerError::CapacityUnavailable(violation(0, lease, rule)))?;
        self.accounts[pool.position].first_over(&during, lease.amount.into(), limit).map_or(
            Ok(pool.position),
            |(at, load)| {
                Err(LedgerError::CapacityExceeded {
                    lease: lease.identity.clone(),
                    overload: pool.overload(at, load, limit),
                })
            },
        )
    }

    /// Lays each domain's load from a valid `group` over what is held.
    fn first_overload(&self, group: &[Lease]) -> Option<Overload> {
        let overloads = loads(group).into_iter().filter_map(|(domain, steps)| {
            let pool = Pool::at(&self.base.graph, self.position(domain)).ok()?;
            let (account, limit) = (&self.accounts[pool.position], pool.fact.limit()?);
            let (at, load) = steps
                .array_windows()
                .find_map(|[step, next]| account.first_over(&(step.at..next.at), step.load, limit))?;
            Some((pool.position, pool.overload(at, load, limit)))
        });
        overloads.min_by_key(|(position, overload)| (overload.at, *position)).map(|(_, overload)| overload)
    }

    fn account(&self, domain: DomainId) -> Result<(&Account, u64), LedgerError> {
        let found = self
            .index
            .domain(domain)
            .and_then(|position| Ok((&self.accounts[position], Pool::at(&self.base.graph, position)?.limit()?)));
        found.map_err(LedgerError::InvalidQuery)
    }

    fn position(&self, domain: DomainId) -> usize {
        self.index.domains.get(&domain).expect("a valid lease's domain exists")
    }

    fn hold(&mut self, position: usize, lease: Lease) {
        self.accounts[position].add(lease.interval(), lease.amount);
        let hash = |lease: &Lease| self.hasher.hash_one(lease.identity.as_str());
        self.held.insert_unique(hash(&lease), lease, hash);
    }

    fn hold_all(&mut self, leases: Vec<Lease>) {
        self.held.reserve(leases.len(), |lease| self.hasher.hash_one(lease.identity.as_str()));
        for lease in leases {
            self.hold(self.position(lease.domain), lease);
        }
    }
}

/// Starts from the schedule's leases and placements, and keeps the budget that it was admitted under.
impl From<Admitted> for Ledger {
    fn from(Admitted { schedule: mut base, budget, index, .. }: Admitted) -> Self {
        let leases = std::mem::take(&mut base.leases);
        let limit = |position| Pool::at(&base.graph, position).and_then(Pool::limit).unwrap_or(0);
        let accounts = (0..base.graph.domains.len()).map(|position| Account::new(limit(position))).collect();
        let (held, hasher) = Default::default();
        let mut ledger = Self { base_entries: base.entries(), base, budget, index, accounts, held, hasher };
        ledger.hold_all(leases);
        ledger
    }
}
