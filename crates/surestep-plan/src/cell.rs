//! Cuts the loop of a stage into boxes, in each of which every join that it computes is just one of its pieces.
//!
//! For `y = roll(x, 1) + x` on 10 elements, the cells are `1..10`, which adds `x[i - 1]`, and `0..1`, which adds `x[9]`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use surestep_ir::IndexMap;

use crate::bounds::{self, Bounds};
use crate::fuse::Stage;
use crate::graph::{Graph, Kind, Operand};
use crate::id::ValueId;

/// One of the values that a stage computes.
#[derive(Clone, Copy)]
pub(crate) struct Computed {
    /// Its position in [`Stage::computed`].
    pub(crate) position: usize,
    /// If it is a join, which piece it is here.
    pub(crate) piece: usize,
}

#[derive(Clone)]
pub(crate) struct Cell {
    pub(crate) bounds: Bounds,
    /// Each after its users.
    pub(crate) computed: Vec<Computed>,
}

/// The cells of a stage, the largest first.
pub(crate) fn all(graph: &Graph, stage: &Stage) -> Vec<Cell> {
    let mut whole = Cell { bounds: bounds::whole(&stage.space), computed: Vec::new() };
    if !stage.computed.iter().any(|(id, _)| matches!(graph[*id].kind, Kind::Join(_))) {
        whole.computed.extend((0..stage.computed.len()).map(|position| Computed { position, piece: 0 }));
        return vec![whole];
    }
    let positions: foldhash::HashMap<&(ValueId, IndexMap), usize> = stage.computed.iter().zip(0..).collect();
    let position_of =
        |operand: &Operand, map: &IndexMap| positions.get(&(operand.value, operand.map.after(map))).copied();
    let mut roots = BTreeSet::new();
    for product @ (id, map) in &stage.products {
        match positions.get(product) {
            Some(&position) => roots.extend([position]),
            None => {
                roots.extend(graph[*id].kind.operands().into_iter().filter_map(|operand| position_of(operand, map)))
            }
        }
    }

    // Each comes with the values that it has still to look at.
    let (mut cells, mut unfinished) = (Vec::new(), vec![(whole, roots)]);
    while let Some((mut cell, mut waiting)) = unfinished.pop() {
        let Some(position) = waiting.pop_first() else {
            cells.push(cell);
            continue;
        };
        let (id, map) = &stage.computed[position];
        let Kind::Join(pieces) = &graph[*id].kind else {
            cell.computed.push(Computed { position, piece: 0 });
            waiting.extend(graph[*id].kind.operands().into_iter().filter_map(|operand| position_of(operand, map)));
            unfinished.push((cell, waiting));
            continue;
        };
        for (piece, own) in pieces.iter().enumerate() {
            let Some(bounds) = bounds::preimage(map, &own.bounds, &cell.bounds) else { continue };
            let (mut part, mut waiting) = (Cell { bounds, ..cell.clone() }, waiting.clone());
            part.computed.push(Computed { position, piece });
            waiting.extend(position_of(&own.operand, map));
            unfinished.push((part, waiting));
        }
    }
    cells.sort_by_key(|cell| Reverse(bounds::volume(&cell.bounds)));
    cells
}
