//! Which arrays hold the values of one graph.

use surestep_ir::{Nonfinite, Part, Storage};

use crate::BufferId;
use crate::arrays::{Arrays, Role};
use crate::encoding::{Encoded, Encoding};
use crate::fuse::{Fusion, Placement};
use crate::graph::{Graph, Kind, Strided};
use crate::id::ValueId;

/// Where a value lies in memory, and how.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub(crate) buffers: Encoded<BufferId>,
    pub(crate) encoding: Encoding,
}

pub(crate) struct Context<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) fusion: &'a Fusion,
    pub(crate) nonfinite: Nonfinite,
    pub(crate) arrays: &'a mut Arrays,
    pub(crate) inputs: Vec<BufferId>,
    pub(crate) outputs: Vec<BufferId>,
    pub(crate) stored: foldhash::HashMap<ValueId, Stored>,
    /// The labels of the reductions that kernels so far have begun.
    pub(crate) begun_reductions: foldhash::HashSet<usize>,
}

impl Stored {
    pub(crate) fn plain(buffer: BufferId) -> Self {
        Self { buffers: Encoded { data: buffer, flag: None }, encoding: Encoding::PLAIN }
    }
}

impl Context<'_> {
    /// Makes the arrays for a value that a stage stores.
    pub(crate) fn allocate(&mut self, id: ValueId) {
        let (value, placement) = (&self.graph[id], &self.fusion.placements[id.index()]);
        let built_in = &self.graph.built_in_outputs;
        let stored = match value.kind.base() {
            _ if matches!(value.kind, Kind::Publish { .. }) => return,
            Some(base) => Stored::plain(self.stored(base).buffers.data),
            None if built_in.contains_key(&id) => Stored::plain(self.outputs[built_in[&id]]),
            None => {
                let encoding = self.graph.encoding(id);
                let data = self.arrays.intermediate(value, value.storage, placement);
                let flag = encoding.has_flag().then(|| self.arrays.intermediate(value, Storage::Bool, placement));
                Stored { buffers: Encoded { data, flag }, encoding }
            }
        };
        self.stored.insert(id, stored);
    }

    /// For a value that is given, or that an earlier stage has stored.
    pub(crate) fn stored(&mut self, id: ValueId) -> Stored {
        if let Some(&known) = self.stored.get(&id) {
            return known;
        }
        let value = &self.graph[id];
        let buffer = match (&value.kind, &self.fusion.placements[id.index()]) {
            (&Kind::Input(position, _), _) => return Stored::plain(self.inputs[position]),
            (_, &Placement::Output(position)) => return Stored::plain(self.outputs[position]),
            (Kind::Counter, _) => self.arrays.add_row_major(Role::Counter, value.storage, &value.shape),
            (Kind::Alias(strided), _) => self.alias(strided, &value.shape),
            _ => unreachable!("a value is stored before it is read"),
        };
        *self.stored.entry(id).or_insert(Stored::plain(buffer))
    }

    /// A new array of this shape for some elements of a value.
    pub(crate) fn alias(&mut self, strided: &Strided, shape: &[usize]) -> BufferId {
        let owner = self.stored(strided.value).buffers.data;
        self.arrays.add_alias(owner, strided.layout(shape))
    }

    /// Which part of its array's elements a value is.
    pub(crate) fn part(&self, id: ValueId) -> Part {
        if let Kind::Input(_, part) = self.graph[self.graph.owner(id)].kind { part } else { Part::Real }
    }
}
