//! Trades work for memory: each reduction and output redoes the elementwise work behind it, so that none is stored.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::fuse::Kind;
use crate::graph::{Graph, Operation, Owner, Tensor};
use crate::layout::Layout;

/// A chain of reductions can make the work quadratic. Past this many times the operations, it is not done.
const MOST_GROWTH: usize = 32;

impl Graph {
    /// The same values from a graph in which each elementwise result of more than `kept_len` elements has one user,
    /// and that user's shape. `None` if it is far longer.
    pub(crate) fn recomputing(mut self, kept_len: usize) -> Option<Self> {
        let old = std::mem::take(&mut self.operations);
        // For each tensor that can be made afresh, the position of its operation.
        let mut makers = vec![None; self.tensors.len()];
        for (position, Operation { kind, inputs, results, .. }) in old.iter().enumerate() {
            match kind {
                Kind::Apply(..) | Kind::Copy(_) => {
                    let made = &self.tensors[results.start];
                    makers[results.start] =
                        (made.owner == Owner::Step && made.layout.len() > kept_len).then_some(position);
                }
                Kind::View | Kind::Foreign => inputs.iter().for_each(|&stored| makers[stored] = None),
                Kind::Judge | Kind::Reduce(..) | Kind::Emit => {}
            }
        }
        let mut syncs = std::mem::take(&mut self.syncs).into_iter().peekable();
        for (position, user) in old.iter().enumerate() {
            while syncs.next_if_eq(&position).is_some() {
                self.syncs.push(self.operations.len());
            }
            if user.results.clone().any(|result| makers[result].is_some()) {
                continue;
            }
            let (mut waiting, mut cone) = (BTreeSet::from([position]), vec![]);
            while let Some(next) = waiting.pop_last() {
                waiting.extend(old[next].inputs.iter().filter_map(|&input| makers[input]));
                cone.push(next);
            }
            let spanned =
                if matches!(user.kind, Kind::Judge | Kind::Reduce(..)) { user.inputs[0] } else { user.results.start };
            let (layout, mut fresh) = (Layout::row_major(self.shape(spanned)), HashMap::default());
            for &next in cone.iter().rev() {
                let Operation { kind, ref inputs, ref results, node } = old[next];
                let inputs = inputs.iter().map(|input| *fresh.get(input).unwrap_or(input)).collect();
                let mut results = results.clone();
                if next != position {
                    let copy = self.tensors.len();
                    self.tensors.push(Tensor {
                        base: copy,
                        layout: layout.clone(),
                        ..self.tensors[results.start].clone()
                    });
                    fresh.insert(results.start, copy);
                    results = copy..copy + 1;
                }
                self.operations.push(Operation { kind, inputs, results, node });
            }
            if self.operations.len() > MOST_GROWTH * old.len() {
                return None;
            }
        }
        Some(self)
    }
}
