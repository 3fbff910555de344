//! Groups elementwise operations, and the reductions that they feed, into stages: loops over one shape.

use std::collections::BTreeMap;

use foldhash::HashMap;
use surestep_fusion::{Extent, Fuser, Group, Kernel, Operation, Operations, RelativeOperation, RelativeTensor, Status};

use super::recipe::Kernels;
use super::{Element, Kind, Recipe, Target};

/// An operation that the fuser has taken.
struct Member {
    position: usize,
    /// How many reductions must finish, one after another, before it runs.
    level: usize,
    /// The shape that it loops over: a measure that broadcasting can only raise, and the class.
    space: (usize, u32),
    /// The axes of a reduction.
    reduces: Option<(u8, u8)>,
    /// The members whose results it reads.
    sources: [Option<usize>; 3],
}

pub(super) struct Stages {
    target: Target,
    members: Vec<Member>,
    /// The member that makes each tensor.
    makers: Vec<Option<usize>>,
    /// Views and foreign operations that need no member, and so can run first.
    hoisted: Vec<usize>,
    kernels: Kernels,
}

/// A tensor with the shape that the operation loops over.
pub(super) fn space_of(operation: RelativeOperation<'_, Kind>) -> RelativeTensor<Element> {
    let result = operation.results().next().filter(|_| !matches!(operation.kind(), Some(Kind::Reduce(..))));
    result.unwrap_or_else(|| operation.inputs()[0].tensor())
}

impl Stages {
    pub(super) fn new(target: Target) -> Self {
        Self { target, members: vec![], makers: vec![], hoisted: vec![], kernels: Kernels::default() }
    }

    /// Moves elementwise work up to its first reader, where its result need not be stored.
    fn postpone(&mut self) {
        let mut latest = vec![usize::MAX; self.members.len()];
        for member in (0..self.members.len()).rev() {
            if latest[member] != usize::MAX && self.members[member].reduces.is_none() {
                self.members[member].level = latest[member];
            }
            let Member { level, space, sources, .. } = self.members[member];
            for source in sources.into_iter().flatten() {
                let allowed = if self.members[source].space == space { level } else { self.members[source].level };
                latest[source] = latest[source].min(allowed);
            }
        }
    }

    /// A stage reduces along one run of axes, so those of one level and shape take turns. `None` is the first. Elementwise
    /// work goes in the turn of its first reader there.
    fn turns(&self) -> Vec<Option<(u8, u8)>> {
        let mut first_axes = HashMap::default();
        let own = |&Member { level, space, reduces, .. }: &Member| {
            reduces.map(|axes| Some(axes).filter(|&axes| *first_axes.entry((level, space)).or_insert(axes) != axes))
        };
        let mut turns: Vec<_> = self.members.iter().map(own).collect();
        for (member, &Member { level, space, sources, .. }) in self.members.iter().enumerate().rev() {
            let turn = turns[member].flatten();
            let is_beside =
                |&source: &usize| (self.members[source].level, self.members[source].space) == (level, space);
            for source in sources.into_iter().flatten().filter(is_beside) {
                turns[source] = Some(turns[source].map_or(turn, |earlier| earlier.min(turn)));
            }
        }
        turns.into_iter().map(Option::flatten).collect()
    }
}

impl Fuser<Kind> for Stages {
    fn name(&self) -> &'static str {
        "stages"
    }

    fn reset(&mut self) {
        *self = Self::new(self.target);
    }

    fn offer(&mut self, position: usize, operation: RelativeOperation<'_, Kind>) -> Status {
        let mut made = operation.inputs().iter().filter_map(|input| *self.makers.get(input.tensor().index())?);
        let sources = [made.next(), made.next(), made.next()];
        let reduces = match operation.kind() {
            Some(Kind::View | Kind::Foreign) if self.members.is_empty() => {
                return Status::Closed("it is not elementwise");
            }
            Some(Kind::View) if sources[0].is_some() => return Status::Closed("a view reads a result"),
            Some(Kind::Foreign) if sources[0].is_some() => return Status::Closed("a foreign operation reads a result"),
            Some(Kind::View | Kind::Foreign) => {
                self.hoisted.push(position);
                return Status::Open;
            }
            Some(&Kind::Reduce(_, axis)) => Some(axis),
            _ => None,
        };
        let after = |source: usize| self.members[source].level + usize::from(self.members[source].reduces.is_some());
        let level = sources.into_iter().flatten().map(after).max().unwrap_or(0);
        let space = space_of(operation);
        let width = space.rank() + space.shape().filter(|&extent| extent != Extent::One).count();
        for result in operation.results() {
            self.makers.resize(self.makers.len().max(result.index() + 1), None);
            self.makers[result.index()] = Some(self.members.len());
        }
        self.members.push(Member { position, level, space: (width, space.element().class), reduces, sources });
        Status::Open
    }

    fn propose(&mut self, _: Operations<'_, Kind>) -> Vec<Group> {
        self.postpone();
        let mut stages = BTreeMap::<_, (Vec<_>, bool)>::new();
        for (&Member { position, level, space, reduces, .. }, turn) in self.members.iter().zip(self.turns()) {
            let stage = stages.entry((level, space, turn)).or_default();
            stage.0.push(position);
            stage.1 |= reduces.is_some();
        }
        let count = stages.len();
        let fused = stages.into_values().zip(1..).map(|((positions, reduces), number)| match Group::fused(positions) {
            group if number == count => group,
            group if reduces => group.ended_by("a reduction must finish"),
            group => group.ended_by("the next work has another shape or axis"),
        });
        self.hoisted.iter().copied().map(Group::unfused).chain(fused).collect()
    }

    fn compile(&mut self, body: Operations<'_, Kind>, kernel: &Kernel<Kind>) -> <Kind as Operation>::Recipe {
        Recipe::compile(body, kernel, self.target, &mut self.kernels)
    }
}
