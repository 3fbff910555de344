//! What a step would do.

use std::fmt;

use serde::Serialize;
use surestep_cpu::{Pool, Resolution};

use crate::StepError;
use crate::plan::{Home, Pass, Schedule, Stage, Work};
use crate::prepared::Prepared;
use crate::value::Form;

/// How many of a stage's operations are displayed.
const SHOWN: usize = 24;

/// The kernels, memory and domain of a step. `Display` gives a report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// How many of the passes are [`PassKind::Kernel`]s.
    pub kernels: usize,
    /// The work, in order.
    pub passes: Vec<PassReport>,
    /// The arrays that it reads, apart from streamed ones.
    pub input_bytes: u64,
    /// The arrays that it writes aside, apart from streamed ones.
    pub output_bytes: u64,
    /// Intermediate arrays, packed by their lifetimes.
    pub arena_bytes: u64,
    /// Single values, and each thread's blocks, rows and windows.
    pub scratch_bytes: u64,
    /// The sum of those four.
    pub peak_bytes: u64,
    /// What it would need on top to follow a nonfinite value, which is admitted when it first meets one.
    pub taint_bytes: u64,
    /// About how much it reads from sources and writes to sinks.
    pub streamed_bytes: u64,
    /// The runtime's limit.
    pub limit_bytes: u64,
    /// Why it does not fit, if it does not.
    pub refusal: Option<String>,
    /// The CPU domain.
    pub domain: u32,
    /// Why that one.
    pub domain_reason: String,
    /// The most threads that it may use.
    pub threads: usize,
    /// Fusion plans that were found in the runtime's store.
    pub plan_hits: usize,
    /// Fusion plans that had to be worked out and compiled.
    pub plan_misses: usize,
}

/// What kind of work a pass is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PassKind {
    /// One trip through arrays. If it has several stages, they take turns on a few rows while those are in cache.
    Kernel,
    /// Arithmetic on single values, or the end of a long reduction.
    Minor,
    /// A call of a [`Foreign`](crate::Foreign) function.
    Foreign,
}

/// One part of a step, which ends before the next begins.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PassReport {
    /// What kind it is.
    pub kind: PassKind,
    /// Its loops.
    pub stages: Vec<StageReport>,
    /// How many results it writes whole.
    pub stored: usize,
}

/// One loop over one shape, or one foreign call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StageReport {
    /// The shape.
    pub shape: Vec<usize>,
    /// Its operations. A name stands for copying or judging that value.
    pub operations: Vec<String>,
    /// Why it holds no more.
    pub ended_by: &'static str,
}

impl Explanation {
    pub(crate) fn new(
        prepared: &Prepared,
        careful: Option<&Schedule>,
        (pool, resolution): (&Pool, Resolution),
        limit_bytes: u64,
        refusal: Option<StepError>,
    ) -> Self {
        let schedule = &prepared.wary;
        let passes: Vec<_> = schedule.passes.iter().map(|pass| report(schedule, pass)).collect();
        let total = |sum: u64, form: &Form| sum.saturating_add(form.bytes() as u64);
        let input_bytes = prepared.inputs().map(|input| input.1).fold(0, total);
        let output_bytes = prepared.outputs.iter().fold(0, total);
        let (arena_bytes, own_bytes) = (schedule.arena_len as u64 * 8, schedule.needs(pool).bytes());
        Self {
            kernels: passes.iter().filter(|pass| pass.kind == PassKind::Kernel).count(),
            passes,
            input_bytes,
            output_bytes,
            arena_bytes,
            scratch_bytes: own_bytes - arena_bytes,
            peak_bytes: input_bytes.saturating_add(output_bytes).saturating_add(own_bytes),
            taint_bytes: careful.map_or(0, |careful| careful.needs(pool).bytes()),
            streamed_bytes: schedule.streamed_bytes(),
            limit_bytes,
            refusal: refusal.map(|error| error.to_string()),
            domain: resolution.domain.0,
            domain_reason: resolution.reason.to_string(),
            threads: pool.threads(),
            plan_hits: schedule.hits,
            plan_misses: schedule.misses,
        }
    }
}

fn report(schedule: &Schedule, pass: &Pass) -> PassReport {
    let is_whole = |buffer: usize| !matches!(schedule.buffers[buffer].home, Home::Tile(_));
    let stored = pass.uses.iter().filter(|used| used.writer.is_some() && is_whole(used.buffer)).count();
    let (kind, stages) = match &pass.work {
        Work::Call(call) => {
            let (shape, operations) = (call.results[0].layout.shape.to_vec(), vec![call.foreign.name.to_string()]);
            (PassKind::Foreign, vec![StageReport { shape, operations, ended_by: "it is foreign" }])
        }
        Work::Loop(work) => {
            let is_major = |stage: &Stage| !stage.shape.is_empty() && !stage.nodes.is_empty();
            let describe = |stage: &Stage| StageReport {
                shape: stage.shape.to_vec(),
                operations: stage.nodes.iter().map(|&node| schedule.name_of(node).to_owned()).collect(),
                ended_by: stage.ending,
            };
            (
                if work.stages.iter().any(is_major) { PassKind::Kernel } else { PassKind::Minor },
                work.stages.iter().map(describe).collect(),
            )
        }
    };
    PassReport { kind, stages, stored }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kernel = 0;
        for PassReport { kind, stages, stored } in &self.passes {
            kernel += usize::from(*kind == PassKind::Kernel);
            match kind {
                PassKind::Kernel if stages.len() > 1 => {
                    write!(f, "kernel {kernel} of {}, a few rows at a time", self.kernels)
                }
                PassKind::Kernel => write!(f, "kernel {kernel} of {}", self.kernels),
                PassKind::Minor => write!(f, "minor work"),
                PassKind::Foreign => write!(f, "foreign call"),
            }?;
            writeln!(f, ", stores {stored}")?;
            for StageReport { shape, operations, ended_by } in stages {
                let shown = match operations.len() {
                    0 => "combines partial results".to_owned(),
                    1..=SHOWN => operations.join(", "),
                    len => format!("{} and {} more", operations[..SHOWN].join(", "), len - SHOWN),
                };
                writeln!(f, "  {shape:?}: {shown}\n    ended: {ended_by}")?;
            }
        }
        let Self {
            input_bytes, output_bytes, arena_bytes, scratch_bytes, peak_bytes, taint_bytes, limit_bytes, ..
        } = self;
        writeln!(f, "memory: {peak_bytes} bytes, of a limit of {limit_bytes}")?;
        writeln!(f, "  inputs {input_bytes}, outputs {output_bytes}, arena {arena_bytes}, scratch {scratch_bytes}")?;
        writeln!(f, "  {taint_bytes} more to follow a nonfinite value, if one appears")?;
        if self.streamed_bytes > 0 {
            writeln!(f, "streamed: {} bytes", self.streamed_bytes)?;
        }
        writeln!(f, "fusion plans: {} stored, {} new", self.plan_hits, self.plan_misses)?;
        write!(f, "domain: {} ({}), threads: {}", self.domain, self.domain_reason, self.threads)
    }
}
