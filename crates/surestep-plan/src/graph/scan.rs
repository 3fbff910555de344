//! Running results along an axis, as elementwise work on slices.
//!
//! The axis is cut into groups of 16, and each is scanned in ascending order. The totals of the groups are scanned by
//! the same rule. Each element of a later group is then combined with the running total of the groups before it.
//!
//! Element `k` of every group is one slice, so the lanes go across the groups or along any other axis.

use surestep_ir::{Fold, Function, IndexMap, Op};

use super::builder::Builder;
use super::reduce::folded_as;
use super::tensor::{Tensor, slice};

const GROUP: usize = 16;

/// Groups that have the same length.
#[derive(Clone, Copy)]
struct Groups {
    first: usize,
    count: usize,
    len: usize,
}

impl Groups {
    /// The view that has one element of each.
    fn element(self, shape: &[usize], axis: usize, element: usize) -> (surestep_ir::Shape, IndexMap) {
        slice(shape, axis, self.first * GROUP + element, GROUP, self.count)
    }
}

impl Builder {
    /// With `is_reversed`, a least becomes a greatest.
    pub(super) fn scan(&mut self, fold: Fold, is_reversed: bool, tensor: &Tensor, axis: usize) -> Tensor {
        let storage = self.storage(tensor);
        // Unlike in a fold, an integer that overflows on the way is tainted.
        let function = match fold {
            Fold::Add => Op::Add.into(),
            Fold::Multiply => Op::Multiply.into(),
            Fold::Minimum => Function::Combine(fold),
        };
        let mut tensor = self.cast(tensor, folded_as(storage));
        if is_reversed {
            tensor = self.reversed(&tensor);
        }
        tensor = self.scan_groups(function, &tensor, axis);
        if is_reversed {
            tensor = self.reversed(&tensor);
        }
        self.cast(&tensor, storage)
    }

    fn scan_groups(&mut self, function: Function, tensor: &Tensor, axis: usize) -> Tensor {
        let (shape, extent) = (&tensor.shape, tensor.shape[axis]);
        let first = Groups { first: 0, count: 1, len: extent.min(GROUP) };
        if extent <= GROUP {
            let elements = self.scan_within(function, tensor, axis, first);
            return self.concatenate(shape, axis, &elements);
        }
        let all_but_last = Groups { count: extent.div_ceil(GROUP) - 1, ..first };
        let totals = self.scan_within(function, tensor, axis, all_but_last).pop().expect("a group has elements");
        let running_totals = self.scan_groups(function, &totals, axis);

        let later = Groups { first: 1, count: extent / GROUP - 1, len: GROUP };
        let short = Groups { first: extent / GROUP, count: 1, len: extent % GROUP };
        let mut loops = Vec::new();
        for groups in [first, later, short].into_iter().filter(|groups| groups.count * groups.len > 0) {
            let mut pieces = Vec::new();
            for (element, mut result) in self.scan_within(function, tensor, axis, groups).into_iter().enumerate() {
                if groups.first > 0 {
                    let before =
                        self.view(&running_totals, slice(&totals.shape, axis, groups.first - 1, 1, groups.count));
                    result = self.apply(function, &[&before, &result]);
                }
                pieces.push((groups.element(shape, axis, element).1, result));
            }
            loops.push(pieces);
        }
        self.write(None, shape, &loops)
    }

    /// For each position in a group, the result so far in each of the groups.
    fn scan_within(&mut self, function: Function, tensor: &Tensor, axis: usize, groups: Groups) -> Vec<Tensor> {
        let mut results: Vec<Tensor> = Vec::with_capacity(groups.len);
        for element in 0..groups.len {
            let next = self.view(tensor, groups.element(&tensor.shape, axis, element));
            results.push(match results.last() {
                Some(so_far) => self.apply(function, &[so_far, &next]),
                None => next,
            });
        }
        results
    }
}
