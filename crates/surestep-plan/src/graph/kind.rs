//! The kinds of value in a graph.

use std::sync::Arc;

use smallvec::SmallVec;
use surestep_ir::typed::{Call, Repeats};
use surestep_ir::{Fold, IndexMap, Layout, Operation, Part, Shape, Storage, Strides};

use crate::bounds::Bounds;
use crate::id::ValueId;

/// A value as its user sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operand {
    pub(crate) value: ValueId,
    /// From the user's axes to the value's.
    pub(crate) map: IndexMap,
}

/// Elements of a value by their positions in memory. A computed value is stored whole for this, in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Strided {
    /// It is not an alias.
    pub(crate) value: ValueId,
    pub(crate) offset: usize,
    /// One for each of the user's axes.
    pub(crate) strides: Strides,
}

impl Strided {
    pub(super) fn row_major(value: ValueId, shape: &[usize]) -> Self {
        Self { value, offset: 0, strides: Layout::row_major(shape).strides }
    }

    /// For a user of this shape.
    pub(crate) fn layout(&self, shape: &[usize]) -> Layout {
        Layout { shape: shape.into(), strides: self.strides.clone(), offset: self.offset }
    }
}

/// An operand of a [`Kind::Call`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Passed {
    /// It may be complex, and need not be that of the memory that it lies in.
    pub(crate) storage: Storage,
    /// That in the program.
    pub(crate) shape: Shape,
    /// Counted in elements of `storage`. `None` if it has none.
    pub(crate) elements: Option<Strided>,
}

/// One part of a [`Kind::Join`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub(crate) bounds: Bounds,
    /// Its map means something only within the bounds, and its starts may be negative.
    pub(crate) operand: Operand,
}

/// For each element of a loop, the element of `table` that lies `index*stride` past its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    pub(crate) table: Strided,
    /// Of int64.
    pub(crate) index: Operand,
    /// A negative index counts back from `extent`. Otherwise it is out of range.
    pub(crate) counts_back: bool,
    pub(crate) extent: usize,
    pub(crate) stride: isize,
    /// An index that is out of range fails the step. Otherwise it counts as 0.
    pub(crate) is_checked: bool,
}

/// What a [`Kind::Publish`] holds its parts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Check {
    Nothing,
    Policy,
    /// They must be true.
    Truth,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// The graph's input with this position.
    Input(usize, Part),
    Constant(u64),
    /// A constant that a nest takes as a scalar.
    Parameter(u64),
    /// 0, 1, 2 and so on. It is read like a streamed input, so it takes only a window.
    Counter,
    /// Another layout of a value's memory.
    Alias(Strided),
    Apply(Operation, SmallVec<[Operand; 2]>),
    /// Pieces that have each element once between them.
    Join(Vec<Piece>),
    /// Each block of one axis of `space`. The result has the other axes, and this one too if there are several blocks.
    Fold {
        fold: Fold,
        space: Shape,
        axis: usize,
        operand: Operand,
    },
    /// The sums of products along the last axis of `space`.
    Product {
        space: Shape,
        operands: [Operand; 2],
    },
    Gather(Box<Lookup>),
    /// Changes its table in place, and takes over that memory. The loop over `space` goes in row-major order.
    Scatter {
        lookup: Box<Lookup>,
        space: Shape,
        values: Operand,
        repeats: Repeats,
    },
    /// One loop over `space` that stores each operand through a map: into the memory of `base`, which it takes over, or
    /// else into new memory.
    Write {
        base: Option<ValueId>,
        space: Shape,
        pieces: Vec<(IndexMap, Operand)>,
    },
    /// A foreign call. The values that follow it are its results, with the parts of a complex one along a last axis.
    Call {
        call: Arc<Call>,
        operands: Vec<Passed>,
    },
    /// Runs one of the graph's [`bodies`](super::Graph::bodies) on these inputs. It takes over the memory of the first
    /// few, which the body's outputs replace in each round. The values that follow it are those in the end.
    Loop {
        body: usize,
        rounds: usize,
        inputs: Vec<ValueId>,
    },
    /// Of this call or loop.
    Result(ValueId),
    /// Stores its parts in the output with this position, if any.
    Publish {
        output: Option<usize>,
        parts: SmallVec<[Operand; 2]>,
        check: Check,
        /// The output can stand in for the value.
        can_be_read: bool,
    },
}

impl Kind {
    /// What its loop reads element by element.
    pub(crate) fn operands(&self) -> SmallVec<[&Operand; 3]> {
        match self {
            Self::Apply(_, operands) | Self::Publish { parts: operands, .. } => operands.iter().collect(),
            Self::Join(pieces) => pieces.iter().map(|piece| &piece.operand).collect(),
            Self::Fold { operand, .. } => [operand].into_iter().collect(),
            Self::Product { operands, .. } => operands.iter().collect(),
            Self::Gather(lookup) => [&lookup.index].into_iter().collect(),
            Self::Scatter { lookup, values, .. } => [&lookup.index, values].into_iter().collect(),
            Self::Write { pieces, .. } => pieces.iter().map(|(_, operand)| operand).collect(),
            _ => SmallVec::new(),
        }
    }

    /// What has to be whole in memory before its work begins.
    pub(crate) fn whole_operands(&self) -> SmallVec<[ValueId; 2]> {
        match self {
            Self::Gather(lookup) | Self::Scatter { lookup, .. } => [lookup.table.value].into_iter().collect(),
            Self::Write { base, .. } => base.iter().copied().collect(),
            Self::Call { operands, .. } => {
                operands.iter().filter_map(|own| Some(own.elements.as_ref()?.value)).collect()
            }
            Self::Loop { inputs, .. } => inputs.iter().copied().collect(),
            _ => SmallVec::new(),
        }
    }

    /// The value whose memory it changes and takes over.
    pub(crate) fn base(&self) -> Option<ValueId> {
        match self {
            Self::Scatter { lookup, .. } => Some(lookup.table.value),
            Self::Write { base, .. } => *base,
            _ => None,
        }
    }

    pub(crate) fn lookup(&self) -> Option<&Lookup> {
        if let Self::Gather(lookup) | Self::Scatter { lookup, .. } = self { Some(lookup) } else { None }
    }

    /// Whether it is made by code of its own, which reads its operands from memory.
    pub(crate) fn has_no_formula(&self) -> bool {
        matches!(self, Self::Product { .. } | Self::Gather(_) | Self::Scatter { .. })
    }

    /// Whether a user can compute it, element by element.
    pub(crate) fn is_elementwise(&self) -> bool {
        matches!(self, Self::Apply(..) | Self::Join(_))
    }

    /// Whether it is there from the start.
    pub(crate) fn is_given(&self) -> bool {
        matches!(self, Self::Input(..) | Self::Constant(_) | Self::Parameter(_) | Self::Counter)
    }

    /// Whether it is made by a pass of its own, and so is whole in memory.
    pub(crate) fn ends_a_pass(&self) -> bool {
        matches!(self, Self::Scatter { .. } | Self::Write { .. } | Self::Result(_))
    }
}
