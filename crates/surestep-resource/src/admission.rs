//! The stages of admission, and the proof that a schedule passed them.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::{SmallVec, smallvec};

use crate::error::{largest, live_at};
use crate::index::Index;
use crate::leases::{self, Pool};
use crate::load::{Extent, Step, Timeline};
use crate::{AdmissionError, Budget, DomainId, Excess, Rejected, Schedule};

const LARGEST_LEASES_SHOWN: usize = 5;

/// Something for each of a graph's domains, by position.
type PerDomain<T> = SmallVec<[T; 2]>;

/// How much of a capacity domain an admitted schedule uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// The domain.
    pub domain: DomainId,
    /// How many leases draw on it.
    pub leases: usize,
    /// Its highest load.
    pub peak: u64,
    /// The first time at which it has that load, unless it has no leases.
    pub peak_at: Option<u64>,
    /// Its limit less the peak, unless the limit is absent.
    pub headroom: Option<u64>,
}

impl Schedule {
    /// The size that a [`Budget`] bounds: one for each domain, endpoint, link, placement and lease, and one for each
    /// capability and domain that an endpoint lists.
    pub fn entries(&self) -> u64 {
        let Self { graph, placements, leases } = self;
        let endpoints = graph.endpoints.iter().map(|endpoint| 1 + endpoint.capabilities.len() + endpoint.domains.len());
        (endpoints.sum::<usize>() + graph.domains.len() + graph.links.len() + placements.len() + leases.len()) as u64
    }

    /// Admits the schedule, in O(n log n) time and O(n) memory.
    ///
    /// # Errors
    ///
    /// The first stage that fails, as listed under [`AdmissionError`], along with the schedule.
    pub fn admit(self, budget: Budget) -> Result<Admitted, Rejected> {
        match self.index(budget).and_then(|index| Ok((self.check_leases(&index)?, index))) {
            Ok((usage, index)) => Ok(Admitted { schedule: self, budget, index, usage }),
            Err(error) => Err(Rejected::new(error, self)),
        }
    }

    /// Gives the verdict of [`admit`](Self::admit) and its [`usage`](Admitted::usage) without taking the schedule.
    ///
    /// To check one set of leases after another, keep one schedule and refill its `leases`.
    ///
    /// # Errors
    ///
    /// The first stage that fails.
    pub fn check(&self, budget: Budget) -> Result<Vec<Usage>, AdmissionError> {
        self.check_leases(&self.index(budget)?)
    }

    #[inline]
    fn index(&self, budget: Budget) -> Result<Index, AdmissionError> {
        budget.check(self.entries()).map_err(AdmissionError::BudgetExceeded)?;
        Index::new(&self.graph, &self.placements)
    }

    fn check_leases(&self, index: &Index) -> Result<Vec<Usage>, AdmissionError> {
        let mut extents: PerDomain<_> = smallvec![Extent::default(); self.graph.domains.len()];
        let mut unavailable = None;
        leases::check_all(&self.leases, &self.graph, index, |position, lease, pool| {
            let extent = &mut extents[pool.position];
            if extent.leases == 0 && unavailable.is_none() {
                unavailable = pool.limit().err().map(|rule| leases::violation(position, lease, rule));
            }
            extent.include(lease);
            Ok(())
        })
        .map_err(AdmissionError::InvalidLease)?;
        match unavailable {
            Some(violation) => Err(AdmissionError::CapacityUnavailable(violation)),
            None => self.check_capacity(index, &extents).map_err(AdmissionError::CapacityExceeded),
        }
    }

    fn check_capacity(&self, index: &Index, extents: &[Extent]) -> Result<Vec<Usage>, Box<Excess>> {
        let mut timelines: PerDomain<_> = extents.iter().map(|&extent| Timeline::new(extent)).collect();
        for lease in &self.leases {
            let position = index.domains.get(&lease.domain).expect("a valid lease's domain exists");
            timelines[position].add(lease);
        }
        let mut usage = Vec::with_capacity(extents.len());
        let mut earliest: Option<Crossing> = None;
        for (position, timeline) in timelines.drain(..).enumerate() {
            let Ok(pool) = Pool::at(&self.graph, position) else { continue };
            let leases = extents[position].leases;
            match peak_within(timeline, pool) {
                Ok((peak, peak_at)) => {
                    let headroom = pool.fact.limit().map(|limit| limit - peak);
                    usage.push(Usage { domain: pool.id, leases, peak, peak_at, headroom });
                }
                Err(crossing) if earliest.as_ref().is_none_or(|known| crossing.at < known.at) => {
                    earliest = Some(crossing);
                }
                Err(_) => {}
            }
        }
        earliest.map_or(Ok(usage), |crossing| Err(self.explain(crossing)))
    }

    #[cold]
    fn explain(&self, Crossing { pool, limit, at, peak }: Crossing) -> Box<Excess> {
        let live = live_at(&self.leases, pool.id, at);
        let load = live.iter().map(|lease| u128::from(lease.amount)).sum();
        Box::new(Excess {
            overload: pool.overload(at, load, limit),
            peak,
            live: live.len(),
            largest: largest(live, LARGEST_LEASES_SHOWN).into_iter().cloned().collect(),
        })
    }
}

/// Where a pool's load first passes its limit.
struct Crossing<'a> {
    pool: Pool<'a>,
    limit: u64,
    at: u64,
    peak: u128,
}

/// The highest load and when it is first reached, if that is within the pool's limit.
fn peak_within(timeline: Timeline, pool: Pool) -> Result<(u64, Option<u64>), Crossing> {
    // A pool without a limit has no leases by this stage.
    let limit = pool.fact.limit().unwrap_or(0);
    let (mut peak, mut peak_at, mut over) = (0, None, None);
    timeline.sweep(|Step { at, load }| {
        if load > peak {
            (peak, peak_at) = (load, Some(at));
            if load > limit.into() {
                over.get_or_insert(at);
            }
        }
    });
    over.map_or(Ok((peak as u64, peak_at)), |at| Err(Crossing { pool, limit, at, peak }))
}

/// A schedule that passed admission and cannot be changed.
///
/// Only [`Schedule::admit`] makes one. It serializes as its schedule, and deserializing admits it again under
/// [`Budget::DEFAULT`]; for another budget, deserialize a [`Schedule`] and admit that.
#[derive(Clone, Debug)]
pub struct Admitted {
    pub(crate) schedule: Schedule,
    pub(crate) budget: Budget,
    pub(crate) index: Index,
    usage: Vec<Usage>,
}

impl Admitted {
    /// What was admitted.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Gives up the proof, so that the schedule can be changed.
    pub fn into_schedule(self) -> Schedule {
        self.schedule
    }

    /// The peak and headroom of every capacity domain, in the graph's order.
    pub fn usage(&self) -> &[Usage] {
        &self.usage
    }
}

impl Serialize for Admitted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.schedule.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Admitted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Schedule::deserialize(deserializer)?.admit(Budget::DEFAULT).map_err(serde::de::Error::custom)
    }
}
