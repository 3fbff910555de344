//! How the names after a round correspond to those before it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::trace::{Array, CellId, Object, Result, Selection, Tracer};

/// For each cell that the names refer to before a round, the one that they refer to in its place after it.
#[derive(Default)]
pub(super) struct Succession(BTreeMap<CellId, CellId>);

impl Succession {
    /// Notes that `after` takes the place of `before`. False if they differ in more than their cells' elements, or if
    /// that contradicts an earlier pair.
    pub(super) fn pair(&mut self, tracer: &Tracer, before: &Object, after: &Object) -> bool {
        match (before, after) {
            (Object::Array(a), Object::Array(b)) => self.pair_arrays(tracer, a, b),
            (Object::Selection(a), Object::Selection(b)) => {
                a.mask == b.mask && self.pair_arrays(tracer, &a.values, &b.values)
            }
            (Object::Sequence(a), Object::Sequence(b)) => a.is_list() == b.is_list() && self.pair_all(tracer, a, b),
            (Object::Slice(a), Object::Slice(b)) => self.pair_all(tracer, &**a, &**b),
            _ => before == after,
        }
    }

    fn pair_all(&mut self, tracer: &Tracer, before: &[Object], after: &[Object]) -> bool {
        before.len() == after.len() && before.iter().zip(after).all(|(a, b)| self.pair(tracer, a, b))
    }

    fn pair_arrays(&mut self, tracer: &Tracer, a: &Array, b: &Array) -> bool {
        let kind = |array: &Array| {
            let contents = tracer.contents(array.cell);
            (array.class, contents.storage(), contents.shape())
        };
        let is_permuted = |array: &Array| tracer.cells.borrow().all[array.cell.index()].may_be_permuted;
        kind(a) == kind(b)
            && a.path == b.path
            && (is_permuted(a) || !is_permuted(b))
            && *self.0.entry(a.cell).or_insert(b.cell) == b.cell
    }

    /// Whether no two cells have one successor, which would make aliases of names that were not.
    pub(super) fn is_one_to_one(&self) -> bool {
        let mut successors: Vec<_> = self.0.values().collect();
        successors.sort_unstable();
        successors.windows(2).all(|pair| pair[0] != pair[1])
    }

    pub(super) fn next(&self, cell: CellId) -> CellId {
        self.0[&cell]
    }

    /// For each cell, what becomes of its place after so many rounds. It must be [one to one](Self::is_one_to_one).
    pub(super) fn fates(&self, rounds: usize) -> BTreeMap<CellId, Fate> {
        let mut fates = BTreeMap::new();
        for &first in self.0.keys() {
            // The cells from here on that have no fate yet. They end in a cycle, a new cell, or one that has a fate.
            let (mut run, mut next) = (vec![], first);
            while self.0.contains_key(&next) && !fates.contains_key(&next) && run.first() != Some(&next) {
                run.push(next);
                next = self.0[&next];
            }
            let further = if let Some(&Fate::Replaced { after }) = fates.get(&next) { after } else { 0 };
            for (position, &cell) in run.iter().enumerate() {
                let fate = if next == first {
                    Fate::Exchanged(run[(position + rounds % run.len()) % run.len()])
                } else {
                    Fate::Replaced { after: further + run.len() - position }
                };
                fates.insert(cell, fate);
            }
        }
        fates
    }
}

#[derive(Clone, Copy)]
pub(super) enum Fate {
    /// Its names end up with this cell, which is itself unless they swap, as in `a, b = b, a`.
    Exchanged(CellId),
    /// After this many rounds its names have a cell that the loop made, as in `a = a + 1`.
    Replaced { after: usize },
}

/// Adds the cell of each array in `object`.
pub(super) fn collect_cells(object: &Object, cells: &mut Vec<CellId>) {
    match object {
        Object::Array(array) => cells.push(array.cell),
        Object::Selection(selection) => cells.push(selection.values.cell),
        Object::Sequence(items) => items.iter().for_each(|item| collect_cells(item, cells)),
        Object::Slice(bounds) => bounds.iter().for_each(|bound| collect_cells(bound, cells)),
        _ => {}
    }
}

/// The object with each array on another cell.
pub(super) fn moved(tracer: &Tracer, object: &Object, cells: &BTreeMap<CellId, CellId>) -> Result<Object> {
    let array = |array: &Array| Array { cell: cells[&array.cell], ..array.clone() };
    let all = |items: &[Object]| items.iter().map(|item| moved(tracer, item, cells)).collect::<Result<Vec<_>>>();
    Ok(match object {
        Object::Array(own) => Object::Array(array(own)),
        Object::Selection(own) => {
            Object::Selection(Arc::new(Selection { values: array(&own.values), mask: own.mask.clone() }))
        }
        Object::Sequence(items) => tracer.sequence(all(items)?.into(), items.is_list())?,
        Object::Slice(bounds) => {
            let bounds = all(&**bounds)?;
            Object::Slice(Arc::new(std::array::from_fn(|position| bounds[position].clone())))
        }
        other => other.clone(),
    })
}
