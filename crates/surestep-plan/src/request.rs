//! What the planner is asked, and how it keeps to a memory budget.

use smallvec::SmallVec;
use surestep_float::with_default_mode;
use surestep_ir::typed::{self, TypedProgram, ValueId};
use surestep_ir::{Layout, Nonfinite, Part, Storage};
use surestep_liveness::PackError;

use crate::fuse::{Fusion, Preference};
use crate::graph::Graph;
use crate::target::Target;
use crate::{Schedule, check, kernel};

/// A program, with where its inputs are and what is wanted of it.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The program.
    pub program: &'a TypedProgram,
    /// The arrays that it reads, in the positions that its inputs have.
    pub inputs: &'a [Input],
    /// The arrays that it writes.
    pub outputs: &'a [Output],
    /// Whether its requirements, its unread assignments and its indices can fail it. Otherwise only the outputs are
    /// computed, and an index that is out of range counts as 0.
    pub checks: bool,
    /// The policy. Taint is followed only under [`Nonfinite::Refuse`].
    pub nonfinite: Nonfinite,
}

/// An array that a program reads.
#[derive(Clone, Debug)]
pub struct Input {
    /// Where its elements lie.
    pub layout: Layout,
    /// How they are stored.
    pub storage: Storage,
    /// It is not in memory, so each tile's part of it has to be fetched. Its layout must then have no gaps or reversals.
    pub is_streamed: bool,
}

/// An array that a program writes, in row-major order.
#[derive(Clone, Debug)]
pub struct Output {
    /// Its value, or its real and imaginary parts, which have one shape.
    pub parts: SmallVec<[ValueId; 2]>,
    /// The type of that value.
    pub storage: Storage,
    /// It is held to the policy. Otherwise it is stored as it is, tainted or not.
    pub is_checked: bool,
    /// It is not in memory, so each tile's part of it has to be sent off.
    pub is_streamed: bool,
}

impl Output {
    /// A value in memory, held to the policy.
    pub fn checked(parts: &[ValueId], storage: Storage) -> Self {
        Self { parts: parts.into(), storage, is_checked: true, is_streamed: false }
    }
}

/// What a step may use, beside its inputs and outputs.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most threads that run a kernel, each with scratch space of its own.
    pub threads: usize,
    /// The bytes for the arena and all scratch space.
    pub bytes: u64,
}

/// Why a program was not planned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The sizes of the intermediates overflow.
    #[error(transparent)]
    Arena(#[from] PackError),
    /// The inputs or outputs do not suit the program.
    #[error("the request does not suit its program: {0}")]
    Request(&'static str),
}

/// From the fastest to the smallest, with the most bytes that one thread's windows and tile buffers should take.
///
/// The list does not depend on the budget. So the size that a plan has is enough to get that plan, or a faster one.
const ATTEMPTS: &[(Preference, &[usize])] = &[
    (Preference::Speed, &[32 << 20, 16 << 20, 4 << 20, 1 << 20, 256 << 10]),
    (Preference::Memory, &[4 << 20, 1 << 20, 256 << 10, 64 << 10, 16 << 10]),
];

/// One call of a source or a sink takes about as long as moving this many bytes.
const CALL_BYTES: u64 = 4096;
/// Saving this many calls is not worth a second plan.
const FEW_CALLS: u64 = 1000;

/// The most that a schedule keeps of the results of foreign calls.
const MOST_KEPT_BYTES: u64 = 64 << 20;

/// The bytes of all results of a program's foreign calls outside loops, if it has such calls and those are at most
/// 64 MiB. A schedule then [keeps](crate::ForeignCall::is_kept) them, where its budget allows.
pub fn kept_result_bytes(program: &TypedProgram) -> Option<u64> {
    let mut total = None;
    for value in program.values() {
        let typed::Kind::Call(call, _) = &value.kind else { continue };
        for result in &call.results {
            let bytes = (surestep_ir::count(&result.shape) as u64).saturating_mul(result.storage.width() as u64);
            total = Some(bytes.saturating_add(total.unwrap_or(0)));
        }
    }
    total.filter(|&bytes| bytes <= MOST_KEPT_BYTES)
}

impl Request<'_> {
    /// The fastest schedule that is within the budget, or else the smallest. [`Schedule::memory`] tells which.
    ///
    /// # Errors
    /// If the request does not suit its program, or the sizes of the intermediates overflow.
    pub fn plan(&self, budget: Budget) -> Result<Schedule, PlanError> {
        let schedule = with_default_mode(|| self.plan_unchecked(budget))?;
        if let Err(fault) = check::check(&schedule) {
            unreachable!("the planner made a schedule in which {fault}");
        }
        Ok(schedule)
    }

    fn plan_unchecked(&self, budget: Budget) -> Result<Schedule, PlanError> {
        self.check()?;
        if self.checks && kept_result_bytes(self.program).is_some() {
            let keeping = self.plan_graph(Graph::new(self, Target::CPU, true), budget)?;
            if keeping.memory().total_bytes() <= budget.bytes {
                return Ok(keeping);
            }
        }
        self.plan_graph(Graph::new(self, Target::CPU, false), budget)
    }

    fn plan_graph(&self, mut graph: Graph, budget: Budget) -> Result<Schedule, PlanError> {
        let fits = |schedule: &Schedule| schedule.memory().total_bytes() <= budget.bytes;
        let fused = self.first_that_fits(&graph, budget)?;
        if !fits(&fused) || !has_short_transfers(&fused) {
            return Ok(fused);
        }
        // One pass over `x - mean(x, axis=0)` needs whole columns. If few of those fit a tile, each row of it is a short
        // write of its own. It is then faster to finish the means first, and to read `x` again in squares.
        graph.materialize_broadcasts();
        let apart = self.first_that_fits(&graph, budget)?;
        Ok(if fits(&apart) && transfer_cost(&apart) < transfer_cost(&fused) / 2 { apart } else { fused })
    }

    /// That the inputs and outputs suit the program.
    pub(crate) fn check(&self) -> Result<(), PlanError> {
        let require = |holds: bool, what| if holds { Ok(()) } else { Err(PlanError::Request(what)) };
        for value in self.program.values() {
            let typed::Kind::Input(position, part) = value.kind else { continue };
            let suits = self.inputs.get(position).is_some_and(|Input { layout, storage, .. }| {
                (&layout.shape, layout.strides.len(), storage.part())
                    == (&value.shape, value.shape.len(), value.storage)
                    && (part == Part::Real || storage.is_complex())
            });
            require(suits, "an input is missing, or has another type or shape")?;
        }
        for Output { parts, storage, .. } in self.outputs {
            require(
                parts.len() == 1 + usize::from(storage.is_complex()),
                "an output lacks a part or has one too many",
            )?;
            let suits = |part: &ValueId| {
                self.program.values().get(part.index()).is_some_and(|value| {
                    let is_array = !matches!(value.kind, typed::Kind::Call(..) | typed::Kind::Loop(..));
                    is_array && value.storage == storage.part() && value.shape == self.program[parts[0]].shape
                })
            };
            require(parts.iter().all(suits), "an output is not a value of its type, or its parts differ in shape")?;
        }
        Ok(())
    }

    /// The first of the [`ATTEMPTS`] that is within the budget, or else the smallest.
    fn first_that_fits(&self, graph: &Graph, budget: Budget) -> Result<Schedule, PlanError> {
        let mut smallest: Option<Schedule> = None;
        for &(preference, tile_limits) in ATTEMPTS {
            let fusion = Fusion::new(graph, preference);
            for &tile_limit in tile_limits {
                let schedule = kernel::schedule(graph, &fusion, self.nonfinite, tile_limit, budget.threads)?;
                let bytes = schedule.memory().total_bytes();
                if bytes <= budget.bytes {
                    return Ok(schedule);
                }
                // Smaller tiles do not shrink the arena.
                let is_hopeless = preference == Preference::Speed && schedule.memory().arena_bytes > budget.bytes;
                if smallest.as_ref().is_none_or(|smallest| bytes < smallest.memory().total_bytes()) {
                    smallest = Some(schedule);
                }
                if is_hopeless {
                    break;
                }
            }
        }
        Ok(smallest.expect("there was an attempt"))
    }
}

/// Whether calling sources and sinks would take much longer than moving their bytes.
fn has_short_transfers(schedule: &Schedule) -> bool {
    let calls = transfer_calls(schedule);
    calls > FEW_CALLS && calls.saturating_mul(CALL_BYTES) / 2 > schedule.streamed_bytes()
}

/// How many times a schedule calls a source or a sink.
fn transfer_calls(schedule: &Schedule) -> u64 {
    schedule.sum_over_transfers(|_| 1)
}

/// The time of all transfers, as a number of bytes moved.
fn transfer_cost(schedule: &Schedule) -> u64 {
    transfer_calls(schedule).saturating_mul(CALL_BYTES).saturating_add(schedule.streamed_bytes())
}
