//! The price of issuing an instruction now.

use std::fmt;

/// What issuing an instruction now would take, as [`Observer::preview`](crate::Observer::preview) reports it.
/// Zero means free in every field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Preview {
    /// Idle slots that a hazard would force before it.
    pub nops: u32,
    /// How strict a wait it needs: for a counted wait, the operations in flight that would have to finish.
    pub wait_strictness: u32,
    /// Cycles until its operands and its execution unit are ready.
    pub stall_cycles: u32,
    /// Operations already in the memory queue that it would join.
    pub queue_depth: u32,
    /// How much it would strain the register file, such as the registers that it would take beyond a budget.
    pub register_pressure: u32,
}

/// How [`Priority`](crate::Procedure::Priority) and [`Cooperative`](crate::Procedure::Cooperative) price a
/// [`Preview`]. The other procedures ask for no previews.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cost {
    /// Everything is free.
    #[default]
    Uniform,
    /// The nops needed.
    Nops,
    /// The nops needed, plus the strictness of the wait.
    NopsAndWaits,
    /// A weighted sum of the whole preview.
    Weighted(Weights),
}

/// What one unit of each field of a [`Preview`] costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Weights {
    /// For [`Preview::nops`].
    pub nops: u16,
    /// For [`Preview::wait_strictness`].
    pub wait_strictness: u16,
    /// For [`Preview::stall_cycles`].
    pub stall_cycles: u16,
    /// For [`Preview::queue_depth`].
    pub queue_depth: u16,
    /// For [`Preview::register_pressure`].
    pub register_pressure: u16,
}

/// A starting point in rough cycles, to be tuned for each machine: a nop is 4, an awaited operation 16, the rest 1.
impl Default for Weights {
    fn default() -> Self {
        Self { nops: 4, wait_strictness: 16, stall_cycles: 1, queue_depth: 1, register_pressure: 1 }
    }
}

impl Cost {
    /// The price of `preview`. It is exact: the widths leave no room for overflow.
    #[inline]
    pub fn of(&self, preview: &Preview) -> u64 {
        let term = |amount: u32, weight: u16| u64::from(amount) * u64::from(weight);
        match self {
            Self::Uniform => 0,
            Self::Nops => term(preview.nops, 1),
            Self::NopsAndWaits => term(preview.nops, 1) + term(preview.wait_strictness, 1),
            Self::Weighted(weights) => {
                term(preview.nops, weights.nops)
                    + term(preview.wait_strictness, weights.wait_strictness)
                    + term(preview.stall_cycles, weights.stall_cycles)
                    + term(preview.queue_depth, weights.queue_depth)
                    + term(preview.register_pressure, weights.register_pressure)
            }
        }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Uniform => "uniform",
            Self::Nops => "nops",
            Self::NopsAndWaits => "nops-and-waits",
            Self::Weighted(_) => "weighted",
        })
    }
}
