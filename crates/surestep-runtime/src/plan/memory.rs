//! Gives each buffer a home, and admits the memory of a step.

use surestep_cpu::Pool;
use surestep_liveness::{Tensor, Trace};
use surestep_pointwise::{Node, NodeId, Storage};
use surestep_resource::{
    self as resource, AdmissionError, Budget, Domain, DomainId, Endpoint, EndpointId, Fact, Lease,
};

use super::{LINE_BYTES, Loop, Pass, Schedule, Use, Work};
use crate::StepError;
use crate::graph::Owner;

/// The numbers in a cache line.
const LINE: usize = LINE_BYTES / size_of::<f64>();
/// Handing a thread its buffers costs this many times what a pool allows for.
const TASK_COST: u64 = 3;
/// A buffer up to this size may well be in a core's own cache.
const NEAR_BYTES: usize = 1 << 20;

/// In the order in which a pass takes hold of them. Offsets count numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Home {
    Input(usize),
    Source(usize),
    Output(usize),
    Sink(usize),
    Arena(usize),
    /// A few rows of it at a time, in this many numbers of each thread's scratch space.
    Tile(usize),
    Nowhere,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer {
    pub(crate) len: usize,
    pub(crate) storage: Storage,
    pub(crate) node: NodeId,
    pub(crate) home: Home,
}

impl Buffer {
    pub(super) fn new(len: usize, storage: Storage, node: NodeId, owner: Owner) -> Self {
        let home = match owner {
            Owner::Input(position) => Home::Input(position),
            Owner::Output(position) => Home::Output(position),
            Owner::Source(position) => Home::Source(position),
            Owner::Sink(position) => Home::Sink(position),
            Owner::Step => Home::Nowhere,
        };
        Self { len, storage, node, home }
    }
}

/// The `f64`s that a schedule needs beside its inputs and outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    pub(crate) stored: usize,
    pub(crate) scratch: usize,
}

impl Needs {
    pub(crate) fn bytes(self) -> u64 {
        (self.stored as u64).saturating_add(self.scratch as u64).saturating_mul(8)
    }
}

impl Loop {
    /// How many parts it is cut into, each with scratch space of its own.
    #[inline]
    pub(crate) fn tasks(&self, pool: &Pool) -> usize {
        pool.threads_for(self.work_ns() / TASK_COST).min(self.rows).max(1)
    }
}

impl Schedule {
    pub(super) fn place_buffers(&mut self) -> Result<(), StepError> {
        let mut users = vec![0_u32; self.buffers.len()];
        self.passes.iter().flat_map(|pass| &pass.uses).for_each(|used| users[used.buffer] += 1);
        let (mut trace, mut traced, mut singles) = (Trace::new(), vec![None; self.buffers.len()], vec![]);
        for Pass { work, uses } in &self.passes {
            for used in uses {
                let buffer = &mut self.buffers[used.buffer];
                match (work, used.writer) {
                    _ if buffer.home != Home::Nowhere => {}
                    (Work::Loop(rows), Some(writer)) if users[used.buffer] == 1 && rows.stages.len() > 1 => {
                        buffer.home =
                            Home::Tile(rows.offset_at(writer, rows.tile_rows()).next_multiple_of(LINE) + 5 * LINE);
                    }
                    _ if buffer.len <= 1 => {
                        buffer.home = Home::Arena(0);
                        singles.push(used.buffer);
                    }
                    _ => {
                        buffer.home = Home::Arena(0);
                        let id = trace.temporary(Tensor::unnamed(buffer.len as u64 * 8).aligned(LINE_BYTES as u64));
                        traced[used.buffer] = Some(id);
                        // The account of a refusal reads back through all of them.
                        self.target.careful.then(|| trace.keep(id));
                    }
                }
            }
            let ids = |written| {
                uses.iter().filter(move |used| used.writer.is_some() == written).filter_map(|used| traced[used.buffer])
            };
            trace.operation(ids(false), ids(true));
        }
        if traced.iter().any(Option::is_some) {
            let liveness = trace.analyze().expect("each buffer is written once, before it is read");
            let packing = liveness.pack()?;
            for (buffer, offset) in self
                .buffers
                .iter_mut()
                .zip(traced)
                .filter_map(|(buffer, id)| Some((buffer, liveness.offset(&packing, id?)?)))
            {
                buffer.home = Home::Arena(offset as usize / 8);
            }
            self.arena_len = packing.peak() as usize / 8;
        }
        self.stored_len = self.arena_len + singles.len();
        singles
            .into_iter()
            .zip(self.arena_len..)
            .for_each(|(buffer, offset)| self.buffers[buffer].home = Home::Arena(offset));
        self.mark_far_stages();
        self.passes.iter_mut().for_each(|pass| pass.renumber(|buffer| self.buffers[buffer].home));
        Ok(())
    }

    /// Only the first stage of a loop to touch a large buffer has to wait for it.
    fn mark_far_stages(&mut self) {
        for pass in &mut self.passes {
            let (Work::Loop(work), mut touched) = (&mut pass.work, foldhash::HashSet::default()) else { continue };
            for stage in &mut work.stages {
                let read = stage.walks().filter(|(operand, walk)| operand.window.is_none() && walk.axes[0].1 == 1);
                let is_far = |&buffer: &usize| {
                    let Buffer { len, storage, home, .. } = self.buffers[buffer];
                    !matches!(home, Home::Tile(_)) && len * storage.width() > NEAR_BYTES && touched.insert(buffer)
                };
                let written = stage.results.iter().filter_map(|result| result.buffer());
                stage.is_far = read.map(|read| read.0.buffer).chain(written).filter(is_far).count() > 0;
            }
        }
    }

    /// The `f64`s of scratch space for one task of a pass.
    pub(crate) fn task_words(&self, pass: &Pass, work: &Loop) -> usize {
        let tile = |used: &Use| if let Home::Tile(len) = self.buffers[used.buffer].home { len } else { 0 };
        pass.uses.iter().map(tile).sum::<usize>() + work.window_words() + work.block_words()
    }

    pub(crate) fn needs(&self, pool: &Pool) -> Needs {
        let scratch = |pass: &Pass| match &pass.work {
            Work::Loop(work) => work.tasks(pool) * self.task_words(pass, work),
            Work::Call(_) => 0,
        };
        Needs { stored: self.stored_len, scratch: self.passes.iter().map(scratch).max().unwrap_or(0) }
    }

    fn bytes_at(&self, is_home: fn(Home) -> bool) -> u64 {
        let buffers = self.buffers.iter().filter(|buffer| is_home(buffer.home));
        buffers
            .map(|buffer| (buffer.len as u64).saturating_mul(buffer.storage.width() as u64))
            .fold(0, u64::saturating_add)
    }

    pub(crate) fn output_bytes(&self) -> u64 {
        self.bytes_at(|home| matches!(home, Home::Output(_)))
    }

    pub(crate) fn streamed_bytes(&self) -> u64 {
        let read = |pass: &Pass| if let Work::Loop(work) = &pass.work { work.streamed_bytes() } else { 0 };
        self.passes.iter().map(read).fold(self.bytes_at(|home| matches!(home, Home::Sink(_))), u64::saturating_add)
    }

    /// The name that a node reads or assigns, or else its operation.
    pub(crate) fn name_of(&self, node: NodeId) -> &str {
        let program = &self.graph.program;
        match (program.nodes()[node.index()], program.outer_call(node)) {
            (_, Some(call)) => &call.function.name,
            (Node::Input(slot) | Node::Assign(slot, _), _) => program.slots()[slot.index()].name(),
            (Node::Apply(op, _), _) => op.name(),
            _ => "literal",
        }
    }
}

/// Admits buffers that are all held for the whole of a step.
pub(crate) fn admit(buffers: impl Iterator<Item = (String, u64)>, limit: u64) -> Result<(), StepError> {
    let (host, memory) = (EndpointId(0), DomainId(0));
    let graph = resource::Graph {
        endpoints: vec![Endpoint::new(host, "host", "cpu").with_domain(memory)],
        domains: vec![Domain::memory(memory, "memory", Fact::established(limit, "the runtime's limit"))],
        links: vec![],
    };
    let leases = buffers
        .filter(|buffer| buffer.1 > 0)
        .map(|(name, bytes)| Lease::memory(name, host, memory, bytes, 0..1))
        .collect();
    match (resource::Schedule { graph, placements: vec![], leases }).check(Budget::DEFAULT) {
        Ok(_) => Ok(()),
        Err(AdmissionError::CapacityExceeded(excess)) => {
            let largest = excess.largest.iter().map(|lease| (lease.identity.to_string(), lease.amount)).collect();
            Err(StepError::OverLimit { needed: excess.peak, limit, largest })
        }
        Err(other) => Err(StepError::Resources(Box::new(other))),
    }
}
