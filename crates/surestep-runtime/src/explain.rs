//! What a step would do.

use std::fmt;

use serde::Serialize;
use surestep_plan::{Pass, Summary};

use crate::prepared::Prepared;
use crate::{Runtime, StepError, diagnose};

/// How many of a stage's operations are displayed.
const SHOWN: usize = 24;

/// The kernels, memory and domain of a step. `Display` gives a report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// How many of the passes are [`PassKind::Kernel`]s.
    pub kernels: usize,
    /// The work, in order. The passes of a loop are listed once.
    pub passes: Vec<PassReport>,
    /// The arrays that it reads, apart from streamed ones.
    pub input_bytes: u64,
    /// The arrays that it writes aside, apart from streamed ones.
    pub output_bytes: u64,
    /// Intermediate arrays, packed by their lifetimes.
    pub arena_bytes: u64,
    /// Single values, and each thread's tiles and windows.
    pub scratch_bytes: u64,
    /// The sum of those four.
    pub peak_bytes: u64,
    /// What it would need on top to find the element that refuses it. A step that passes needs none, whatever its data.
    pub taint_bytes: u64,
    /// About how much it reads from sources and writes to sinks.
    pub streamed_bytes: u64,
    /// The runtime's limit.
    pub limit_bytes: u64,
    /// Why it does not fit, if it does not.
    pub refusal: Option<String>,
    /// The GPU that it runs on, if any. The domain and the loops are then those that would explain a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// The CPU domain.
    pub domain: u32,
    /// Why that one.
    pub domain_reason: String,
    /// The most threads that it may use.
    pub threads: usize,
    /// Loops that were found in the runtime's store.
    pub plan_hits: usize,
    /// Loops that had to be compiled.
    pub plan_misses: usize,
}

/// What kind of work a pass is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PassKind {
    /// One trip through arrays. If it has several stages, they take turns on each tile while that is in cache.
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
    /// How many rounds each loop around it has, with the outermost first.
    pub rounds: Vec<usize>,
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
    pub(crate) fn new(runtime: &Runtime, prepared: &mut Prepared) -> Result<Self, StepError> {
        let (pool, resolution) = prepared.place(runtime)?;
        let (schedule, memory, limit_bytes) =
            (&prepared.executable.schedule, prepared.memory(), runtime.memory_limit());
        let passes = reports(schedule.passes(), |kernel| (&kernel.summaries, kernel.stored));
        let (input_bytes, output_bytes) = (prepared.binding.input_bytes(), prepared.binding.output_bytes());
        let own_bytes = output_bytes.saturating_add(memory.total_bytes());
        let search_bytes = diagnose::search_bytes(runtime, &prepared.binding, limit_bytes.saturating_sub(input_bytes))?;
        Ok(Self {
            kernels: passes.iter().filter(|pass| pass.kind == PassKind::Kernel).count(),
            passes,
            input_bytes,
            output_bytes,
            arena_bytes: memory.arena_bytes,
            scratch_bytes: memory.total_bytes() - memory.arena_bytes,
            peak_bytes: input_bytes.saturating_add(own_bytes),
            // Where memory is short, the search takes the place of the step's own buffers.
            taint_bytes: search_bytes.saturating_sub(own_bytes),
            streamed_bytes: schedule.streamed_bytes(),
            limit_bytes,
            refusal: prepared.admit(limit_bytes).err().map(|error| error.to_string()),
            device: None,
            domain: resolution.domain.0,
            domain_reason: resolution.reason.to_string(),
            threads: pool.threads(),
            plan_hits: prepared.executable.store_hits,
            plan_misses: schedule.nests().len() - prepared.executable.store_hits,
        })
    }
}

/// `describe` gives a kernel's stages, and how many results it stores.
pub(crate) fn reports<K>(passes: &[Pass<K>], describe: fn(&K) -> (&[Summary], usize)) -> Vec<PassReport> {
    // The passes that are left outside any loop, and in each loop that has been entered.
    let (mut reports, mut left, mut rounds) = (Vec::new(), vec![passes.iter()], Vec::new());
    while let Some(passes) = left.last_mut() {
        match passes.next() {
            Some(Pass::Kernel(kernel)) => reports.push(kernel_report(describe(kernel), &rounds)),
            Some(Pass::Foreign(call)) => {
                let shape = call.call.results.first().map_or_else(Vec::new, |result| result.shape.to_vec());
                let operations = vec![call.label.name.to_string()];
                let stages = vec![StageReport { shape, operations, ended_by: "it is foreign" }];
                reports.push(PassReport {
                    kind: PassKind::Foreign,
                    stages,
                    stored: call.results.len(),
                    rounds: rounds.clone(),
                });
            }
            Some(Pass::Loop(repeated)) => {
                left.push(repeated.passes.iter());
                rounds.push(repeated.rounds);
            }
            None => {
                left.pop();
                rounds.pop();
            }
        }
    }
    reports
}

fn kernel_report((summaries, stored): (&[Summary], usize), rounds: &[usize]) -> PassReport {
    let stage = |Summary { shape, operations, ended_by, .. }: &Summary| StageReport {
        shape: shape.to_vec(),
        operations: operations.iter().map(|name| name.to_string()).collect(),
        ended_by,
    };
    let kind = if summaries.iter().all(|summary| summary.is_minor) { PassKind::Minor } else { PassKind::Kernel };
    PassReport { kind, stages: summaries.iter().map(stage).collect(), stored, rounds: rounds.to_vec() }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kernel = 0;
        for PassReport { kind, stages, stored, rounds } in &self.passes {
            kernel += usize::from(*kind == PassKind::Kernel);
            match kind {
                PassKind::Kernel if stages.len() > 1 => {
                    write!(f, "kernel {kernel} of {}, a tile at a time", self.kernels)
                }
                PassKind::Kernel => write!(f, "kernel {kernel} of {}", self.kernels),
                PassKind::Minor => write!(f, "minor work"),
                PassKind::Foreign => write!(f, "foreign call"),
            }?;
            if !rounds.is_empty() {
                write!(f, ", in each of {} rounds", Vec::from_iter(rounds.iter().map(usize::to_string)).join(" x "))?;
            }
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
        writeln!(f, "  {taint_bytes} more to explain a refusal")?;
        if self.streamed_bytes > 0 {
            writeln!(f, "streamed: {} bytes", self.streamed_bytes)?;
        }
        if let Some(device) = &self.device {
            return write!(f, "device: {device}");
        }
        writeln!(f, "loops: {} stored, {} new", self.plan_hits, self.plan_misses)?;
        write!(f, "domain: {} ({}), threads: {}", self.domain, self.domain_reason, self.threads)
    }
}
