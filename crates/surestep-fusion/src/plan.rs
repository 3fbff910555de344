//! Plans and their kernels, and how a fuser's groups become them.

use std::fmt;

use smallvec::SmallVec;

use crate::relative::Sequence;
use crate::{Group, Operand, Operation, Operations, ProposalFault, RelativeTensor};

/// Names a plan. One stream never gives the same id to two plans, so it can key the caller's own caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlanId(pub(crate) u64);

impl PlanId {
    /// The id as a number, for a key of the caller's own.
    #[inline]
    pub fn number(self) -> u64 {
        self.0
    }
}

impl fmt::Display for PlanId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "plan {}", self.0)
    }
}

/// How to run one list of operations, whatever ids, extents and scalars they are bound to.
pub struct Plan<O: Operation> {
    id: PlanId,
    fuser: Option<&'static str>,
    body: Sequence<O>,
    /// The usual kernel lies inline, with its operands. In a large store, each pointer followed is a cache miss.
    pub(crate) kernels: SmallVec<[Kernel<O>; 1]>,
    released: Vec<RelativeTensor<O::Element>>,
    pub(crate) tensor_count: usize,
    pub(crate) extent_count: usize,
    pub(crate) scalar_count: usize,
}

/// A part of a plan that runs as one.
pub struct Kernel<O: Operation> {
    operations: Vec<usize>,
    inputs: SmallVec<[Operand<O::Element>; 3]>,
    outputs: SmallVec<[RelativeTensor<O::Element>; 1]>,
    pub(crate) recipe: Option<O::Recipe>,
    pub(crate) reason: Option<&'static str>,
}

impl<O: Operation> Kernel<O> {
    /// Positions in the plan's body, in the order of evaluation. None is a drop.
    pub fn operations(&self) -> &[usize] {
        &self.operations
    }

    /// The tensors it reads from memory, each once.
    ///
    /// An input is at its [last use](Operand::is_last_use) if it has no handle left and no later kernel reads it.
    /// Its buffer may then be lent to an output, unless the caller would need it back after a failure.
    pub fn inputs(&self) -> &[Operand<O::Element>] {
        &self.inputs
    }

    /// The results that must reach memory, because they have a live handle or a reader outside this kernel.
    pub fn outputs(&self) -> &[RelativeTensor<O::Element>] {
        &self.outputs
    }

    /// What the fuser compiled, or `None` for a single operation that runs unfused.
    pub fn recipe(&self) -> Option<&O::Recipe> {
        self.recipe.as_ref()
    }
}

/// What the body does with one tensor.
#[derive(Clone, Copy, Default)]
struct Life {
    maker: Option<usize>,
    last_reader: Option<usize>,
    released: bool,
}

impl<O: Operation> Plan<O> {
    /// Lays out kernels, as yet without recipes, for groups that passed [`body_length`].
    pub(crate) fn new(id: PlanId, fuser: Option<&'static str>, body: Operations<'_, O>, groups: &[Group]) -> Self {
        let mut lives = vec![Life::default(); body.tensor_count()];
        let (mut released, mut named, mut extent_count) = (Vec::new(), 0, 0);
        for operand in body.iter().flat_map(|operation| operation.operands) {
            let tensor = operand.tensor();
            if tensor.index() == named {
                named += 1;
                extent_count += tensor.rank();
            }
            if operand.is_last_use() && !std::mem::replace(&mut lives[tensor.index()].released, true) {
                released.push(tensor);
            }
        }

        let mut reads = vec![Vec::new(); groups.len()];
        for (kernel, group) in groups.iter().enumerate() {
            for operation in group.operations.iter().map(|&position| body.at(position)) {
                for tensor in operation.inputs().iter().map(|input| input.tensor()) {
                    let life = &mut lives[tensor.index()];
                    if life.maker != Some(kernel) && life.last_reader.replace(kernel) != Some(kernel) {
                        reads[kernel].push(tensor);
                    }
                }
                operation.results().for_each(|tensor| lives[tensor.index()].maker = Some(kernel));
            }
        }

        let kernels = groups.iter().zip(reads).enumerate().map(|(kernel, (group, reads))| {
            let last_use = |life: Life| life.released && life.last_reader == Some(kernel);
            let wanted = |life: Life| !life.released || life.last_reader.is_some();
            let results = group.operations.iter().flat_map(|&position| body.at(position).results());
            Kernel {
                operations: group.operations.clone(),
                inputs: reads.into_iter().map(|tensor| Operand::new(tensor, last_use(lives[tensor.index()]))).collect(),
                outputs: results.filter(|tensor| wanted(lives[tensor.index()])).collect(),
                recipe: None,
                reason: group.reason,
            }
        });
        Self {
            id,
            fuser,
            body: body.into(),
            kernels: kernels.collect(),
            released,
            tensor_count: lives.len(),
            extent_count,
            scalar_count: body.iter().next_back().map_or(0, |last| last.scalars().end),
        }
    }

    /// Its id.
    pub fn id(&self) -> PlanId {
        self.id
    }

    /// The fuser that proposed it, or `None` if all passed.
    pub fn fuser(&self) -> Option<&'static str> {
        self.fuser
    }

    /// The operations it consumes from the front of the queue.
    #[inline]
    pub fn body(&self) -> Operations<'_, O> {
        self.body.view()
    }

    /// Its kernels, in the order in which they run. A plan that only drops a tensor has none.
    pub fn kernels(&self) -> &[Kernel<O>] {
        &self.kernels
    }

    /// Every tensor that is gone once the plan has run, each once, including those that never reach memory.
    pub fn released(&self) -> &[RelativeTensor<O::Element>] {
        &self.released
    }
}

/// Checks a proposal, and says how many of the operations seen it consumes: its own, and the drops among and right
/// after them.
pub(crate) fn body_length<O: Operation>(seen: Operations<'_, O>, groups: &[Group]) -> Result<usize, ProposalFault> {
    if groups.iter().any(|group| group.operations.is_empty()) {
        return Err(ProposalFault::EmptyGroup);
    }
    let order = || groups.iter().flat_map(|group| &group.operations).copied();
    let mut turns = vec![None; seen.len()];
    for (turn, position) in order().enumerate() {
        if seen.get(position).is_none_or(|operation| operation.kind().is_none()) {
            return Err(ProposalFault::NotOffered(position));
        }
        if turns[position].replace(turn).is_some() {
            return Err(ProposalFault::Repeated(position));
        }
    }
    let left_out = |&position: &usize| turns[position].is_none() && seen.at(position).kind().is_some();
    let length = (0..seen.len()).find(left_out).unwrap_or(seen.len());
    if order().any(|position| position > length) {
        return Err(ProposalFault::Skipped(length));
    }

    let mut writers = vec![None; seen.tensor_count()];
    for reader in (0..length).filter(|&position| turns[position].is_some()) {
        let mut needed = seen.at(reader).inputs().iter().filter_map(|input| writers[input.tensor().index()]);
        if let Some(writer) = needed.find(|&writer: &usize| turns[writer] > turns[reader]) {
            return Err(ProposalFault::OutOfOrder { reader, writer });
        }
        seen.at(reader).results().for_each(|tensor| writers[tensor.index()] = Some(reader));
    }
    Ok(length)
}
