//! The arrays behind a schedule's buffers, with their layouts and lifetimes.

use std::ops::Range;

use surestep_ir::{IndexMap, Layout, Part, Shape, Storage};

use crate::BufferId;
use crate::cost::{VECTOR_BYTES, is_short_row};
use crate::fuse::Placement;
use crate::graph::{Graph, Value};
use crate::region::{self, Region};

/// In vectors.
const SHORTEST_PADDED_ROW: usize = 4;

#[derive(Clone, Debug)]
pub(crate) enum Role {
    Input {
        position: usize,
        is_streamed: bool,
    },
    Output {
        position: usize,
        is_streamed: bool,
    },
    /// The numbers from 0 on, which are made as they are read.
    Counter,
    /// Another layout of this array's memory.
    Alias(BufferId),
    /// An intermediate in the arena.
    Whole,
    /// This region of something, in scratch space.
    Tile(Region),
}

#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub(crate) role: Role,
    pub(crate) storage: Storage,
    /// With no axes of extent 1. For a tile, it is that of the largest, and is known once the tiles are.
    pub(crate) layout: Layout,
    /// Its axes from the slowest to the fastest.
    pub(crate) order: Shape,
    /// The passes that use it or, for a tile, the stages of its kernel.
    pub(crate) live: Option<Range<usize>>,
}

/// The elements of an array that a stage's loop goes through.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reference {
    pub(crate) buffer: BufferId,
    pub(crate) map: IndexMap,
    pub(crate) part: Part,
}

#[derive(Default)]
pub(crate) struct Arrays {
    pub(crate) all: Vec<Array>,
}

impl Array {
    pub(crate) fn is_tile(&self) -> bool {
        matches!(self.role, Role::Tile(_))
    }

    /// From the start of its slice to the end of the furthest element.
    pub(crate) fn bytes(&self) -> usize {
        let Layout { shape, strides, offset } = &self.layout;
        let reach = |(&extent, &stride): (&usize, &isize)| (extent - 1).saturating_mul(stride.max(0) as usize);
        if shape.contains(&0) {
            return 0;
        }
        let last = shape.iter().zip(strides).map(reach).fold(*offset, usize::saturating_add);
        last.saturating_add(1).saturating_mul(self.storage.width())
    }

    /// Gives a tile's array its layout, for tiles of these lengths.
    pub(crate) fn fit_to(&mut self, tile: &[usize]) {
        let Role::Tile(region) = &self.role else { return };
        let (shape, line) = (region::shape(region, tile), VECTOR_BYTES / self.storage.width());
        let (mut padded, mut offset) = (shape.clone(), 0);
        // With a halo, rows are padded so that each element is aligned as it would be in any other tile's array.
        if let Some(&axis) = self.order.last()
            && region[axis].step == 1
            && region[axis].halo() > 0
            && shape[axis] >= SHORTEST_PADDED_ROW * line
        {
            padded[axis] = shape[axis].next_multiple_of(line);
            offset = region[axis].low.rem_euclid(line as isize) as usize;
        }
        self.layout = Layout { shape, offset, ..Layout::dense(&padded, self.order.iter().copied()) };
    }
}

impl Arrays {
    /// Adds the inputs and the outputs of a step, and gives those two lists.
    pub(crate) fn add_given(&mut self, graph: &Graph) -> [Vec<BufferId>; 2] {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (position, input) in graph.inputs.iter().enumerate() {
            let role = Role::Input { position, is_streamed: input.is_streamed };
            inputs.push(self.add_laid_out(role, input.storage, input.layout.clone()));
        }
        for (position, output) in graph.outputs.iter().enumerate() {
            let role = Role::Output { position, is_streamed: output.is_streamed };
            outputs.push(self.add_row_major(role, output.storage, &output.shape));
        }
        [inputs, outputs]
    }

    /// The array that has the memory of this one.
    pub(crate) fn owner(&self, id: BufferId) -> BufferId {
        if let Role::Alias(owner) = self[id].role { owner } else { id }
    }

    /// Whether it is reached through windows.
    pub(crate) fn is_streamed(&self, id: BufferId) -> bool {
        use Role::*;
        matches!(
            self[self.owner(id)].role,
            Input { is_streamed: true, .. } | Output { is_streamed: true, .. } | Counter
        )
    }

    pub(crate) fn mark_used(&mut self, id: BufferId, time: usize) {
        let owner = self.owner(id);
        let live = self[owner].live.get_or_insert(time..time + 1);
        (live.start, live.end) = (live.start.min(time), live.end.max(time + 1));
    }

    pub(crate) fn add_alias(&mut self, of: BufferId, layout: Layout) -> BufferId {
        self.add_laid_out(Role::Alias(self.owner(of)), self[of].storage, layout)
    }

    pub(crate) fn add_row_major(&mut self, role: Role, storage: Storage, shape: &[usize]) -> BufferId {
        self.add(role, storage, Layout::row_major(shape), (0..shape.len()).collect())
    }

    fn add_laid_out(&mut self, role: Role, storage: Storage, layout: Layout) -> BufferId {
        let order = slowest_first(&layout);
        self.add(role, storage, layout, order)
    }

    pub(crate) fn add(&mut self, role: Role, storage: Storage, layout: Layout, order: Shape) -> BufferId {
        self.all.push(Array { role, storage, layout, order, live: None });
        BufferId::new(self.all.len() - 1)
    }

    /// An array of this type for a value that is stored for a tile or whole.
    pub(crate) fn intermediate(&mut self, value: &Value, storage: Storage, placement: &Placement) -> BufferId {
        let mut order = value.order.clone();
        if matches!(placement, Placement::Whole { is_row_major: true }) {
            order.sort_unstable();
        } else if !value.is_dense {
            // Lanes go along a long axis, so that is best kept contiguous.
            order.sort_by_key(|&axis| !is_short_row(value.shape[axis]));
        }
        let role = if let Placement::Tile(region) = placement { Role::Tile(region.clone()) } else { Role::Whole };
        self.add(role, storage, Layout::dense(&value.shape, order.iter().copied()), order)
    }
}

/// The axes in order of their strides. One that is broadcast counts as the slowest.
pub(crate) fn slowest_first(layout: &Layout) -> Shape {
    let mut order: Shape = (0..layout.shape.len()).collect();
    order.sort_by_key(|&axis| std::cmp::Reverse(layout.strides[axis].unsigned_abs().wrapping_sub(1)));
    order
}

impl std::ops::Index<BufferId> for Arrays {
    type Output = Array;

    fn index(&self, id: BufferId) -> &Array {
        &self.all[id.index()]
    }
}

impl std::ops::IndexMut<BufferId> for Arrays {
    fn index_mut(&mut self, id: BufferId) -> &mut Array {
        &mut self.all[id.index()]
    }
}
