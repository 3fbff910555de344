//! The five ways to choose whose turn it is.

use std::fmt;

use fastrand::Rng;

use crate::index_set::IndexSet;
use crate::{Cost, Preview, StreamId};

/// How a scheduler chooses among the streams whose head may issue.
///
/// The first three take time logarithmic in the number of streams for a turn, however many are blocked or finished. The
/// last two preview one head after another until they meet a free one, so at worst every head that may issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Procedure {
    /// Stays on a stream until it ends or blocks, then moves to the next, wrapping around.
    Sequential,
    /// Gives each stream one turn in order, passing over those that are blocked.
    RoundRobin,
    /// Draws uniformly. Useful to shake missing locks out of a generator.
    Random {
        /// Equal seeds give equal orders.
        seed: u64,
    },
    /// Takes the cheapest head. A tie goes to the stream that was added first.
    Priority,
    /// Stays on a stream while its head is free, and otherwise takes the cheapest. A tie goes to the current stream,
    /// and then to the nearest after it, wrapping around.
    Cooperative,
}

impl Procedure {
    /// Every procedure, with `seed` for the random one.
    pub const fn all(seed: u64) -> [Self; 5] {
        [Self::Sequential, Self::RoundRobin, Self::Random { seed }, Self::Priority, Self::Cooperative]
    }

    /// Its name in lower case with hyphens, as it displays.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sequential => "sequential",
            Self::RoundRobin => "round-robin",
            Self::Random { .. } => "random",
            Self::Priority => "priority",
            Self::Cooperative => "cooperative",
        }
    }

    /// Whether streams may be appended during a run. All five allow it, since none plans beyond the next turn.
    pub const fn supports_added_streams(self) -> bool {
        match self {
            Self::Sequential | Self::RoundRobin | Self::Random { .. } | Self::Priority | Self::Cooperative => true,
        }
    }
}

impl fmt::Display for Procedure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A procedure in progress. Choosing changes nothing, because an outer scheduler may turn the choice down.
#[derive(Debug)]
pub(crate) struct Chooser {
    pub(crate) procedure: Procedure,
    pub(crate) cost: Cost,
    /// The member at which the next scan begins.
    start: usize,
    random: Rng,
    /// The random number for the next turn.
    draw: u64,
}

impl Chooser {
    pub(crate) fn new(procedure: Procedure, cost: Cost) -> Self {
        let seed = if let Procedure::Random { seed } = procedure { seed } else { 0 };
        let mut random = Rng::with_seed(seed);
        Self { procedure, cost, start: 0, draw: random.u64(..), random }
    }

    /// Chooses one of the `ready` members, and returns the stream that `offer` says it would issue from.
    #[inline]
    pub(crate) fn choose(
        &self,
        ready: &IndexSet,
        offer: impl Fn(usize) -> Option<StreamId>,
        preview: impl Fn(StreamId) -> Preview,
    ) -> Option<StreamId> {
        match self.procedure {
            Procedure::Random { .. } => {
                let rank = (u128::from(self.draw) * ready.len() as u128) >> u64::BITS;
                offer(ready.nth(rank as usize)?)
            }
            Procedure::Priority | Procedure::Cooperative if ready.len() > 1 && self.cost != Cost::Uniform => {
                let (mut cheapest, mut least) = (None, u64::MAX);
                let mut start = self.start;
                for _ in 0..ready.len() {
                    let member = ready.next_cyclic(start)?;
                    let stream = offer(member)?;
                    let cost = self.cost.of(&preview(stream));
                    if cost == 0 {
                        return Some(stream);
                    }
                    if cost < least {
                        (cheapest, least) = (Some(stream), cost);
                    }
                    start = member + 1;
                }
                cheapest
            }
            _ => offer(ready.next_cyclic(self.start)?),
        }
    }

    /// Notes that `member` got a turn.
    #[inline]
    pub(crate) fn advance(&mut self, member: usize) {
        match self.procedure {
            Procedure::Sequential | Procedure::Cooperative => self.start = member,
            Procedure::RoundRobin => self.start = member + 1,
            Procedure::Random { .. } => self.draw = self.random.u64(..),
            Procedure::Priority => {}
        }
    }
}
