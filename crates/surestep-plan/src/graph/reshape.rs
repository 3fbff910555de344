//! Reshapes, which no index map can express.
//!
//! What lies in memory just gets other strides. Elementwise work is moved after the reshape, so that it reaches such
//! values. Anything else has to be stored whole first.

use std::ops::Range;

use surestep_ir::{Coordinate, IndexMap, Layout, Shape, Strides, count};

use super::builder::Builder;
use super::tensor::{Tensor, squeezed};
use super::{Kind, Operand, Strided};

/// The most values that are built again to move one rearrangement before them.
const MOST_MOVED: usize = 256;
/// A value is worth storing whole for a reshape of something that is this many times its size.
const SMALL_VALUE: usize = 4;

/// Something that is done to every operand of some elementwise work, in place of its result.
pub(super) trait Rearrangement {
    /// Its result, if that is a mere view of the tensor's value.
    fn as_view(&self, tensor: &Tensor) -> Option<Tensor>;
    /// Whether it is better done to the operands of a value with this many elements.
    fn looks_into(&self, _len: usize) -> bool {
        true
    }

    /// Its result for a tensor that is not looked into.
    fn apply(&mut self, builder: &mut Builder, tensor: &Tensor) -> Option<Tensor>;
}

/// Neighbouring axes of the old shape, and those of the new one that have the same elements.
struct Run {
    old: Range<usize>,
    new: Range<usize>,
}

/// Between two shapes that have no axes of extent 1.
struct Reshape {
    old: Shape,
    new: Shape,
    runs: Vec<Run>,
}

impl Reshape {
    fn new(old: Shape, new: Shape) -> Self {
        let (mut runs, mut next) = (Vec::new(), Run { old: 0..0, new: 0..0 });
        while next.old.end < old.len() || next.new.end < new.len() {
            if count(&old[next.old.clone()]) <= count(&new[next.new.clone()]) {
                next.old.end += 1;
            } else {
                next.new.end += 1;
            }
            if count(&old[next.old.clone()]) == count(&new[next.new.clone()]) {
                let after = Run { old: next.old.end..next.old.end, new: next.new.end..next.new.end };
                runs.push(std::mem::replace(&mut next, after));
            }
        }
        Self { old, new, runs }
    }

    /// `None` if axes are merged that do not continue each other.
    fn strides(&self, old: &[isize]) -> Option<Strides> {
        let mut strides = Strides::new();
        for run in &self.runs {
            let continues = |axis: usize| old[axis - 1] == old[axis] * self.old[axis] as isize;
            if !run.old.clone().skip(1).all(continues) {
                return None;
            }
            let dense = Layout::row_major(&self.new[run.new.clone()]).strides;
            strides.extend(dense.iter().map(|stride| stride * old[run.old.end - 1]));
        }
        Some(strides)
    }
}

impl Rearrangement for Reshape {
    fn as_view(&self, tensor: &Tensor) -> Option<Tensor> {
        let mut map: IndexMap = self.old.iter().map(|_| Coordinate::fixed(0)).collect();
        for Run { old, new } in &self.runs {
            if (old.len(), new.len()) == (1, 1) {
                map[old.start] = Coordinate::along(new.start);
            } else if old.clone().any(|axis| tensor.follows(axis)) {
                return None;
            }
        }
        Some(tensor.view(self.new.clone(), &map))
    }

    fn apply(&mut self, builder: &mut Builder, tensor: &Tensor) -> Option<Tensor> {
        let is_small = SMALL_VALUE.saturating_mul(builder.value(tensor).len()) <= count(&self.new);
        if !is_small && !builder.is_in_memory(tensor) {
            return None;
        }
        builder.through_memory(tensor, |builder, plain| {
            let old = builder.strided(plain);
            Some(builder.alias(Strided { strides: self.strides(&old.strides)?, ..old }, &self.new))
        })
    }
}

/// The shape with the fewest axes of which both of these merge some, if there is one: `[2, 3, 4]` for `[6, 4]` and `[2, 12]`.
pub(super) fn common_refinement(a: &[usize], b: &[usize]) -> Option<Shape> {
    let mut sizes: Shape = [a, b].iter().flat_map(|shape| (0..=shape.len()).map(|end| count(&shape[..end]))).collect();
    sizes.sort_unstable();
    sizes.dedup();
    sizes.windows(2).map(|pair| pair[1].is_multiple_of(pair[0]).then(|| pair[1] / pair[0])).collect()
}

impl Builder {
    /// Whether a tensor is a view of something that lies in memory in any case.
    pub(super) fn is_in_memory(&self, tensor: &Tensor) -> bool {
        let value = self.value(tensor);
        value.kind.is_given()
            || value.kind.ends_a_pass()
            || value.is_materialized
            || matches!(value.kind, Kind::Alias(_))
    }

    /// The same elements in another shape, unless a large value would have to be stored for that.
    pub(super) fn try_reshape(&mut self, tensor: &Tensor, shape: &[usize]) -> Option<Tensor> {
        let mut reshape = Reshape::new(squeezed(&tensor.shape), squeezed(shape));
        let reshaped = self.rearrange_operands(&tensor.with_shape(&reshape.old), &mut reshape)?;
        Some(reshaped.with_shape(shape))
    }

    pub(super) fn reshape(&mut self, tensor: &Tensor, shape: &[usize]) -> Tensor {
        self.try_reshape(tensor, shape).unwrap_or_else(|| {
            let copy = self.through_memory(tensor, |builder, plain| {
                let copy = builder.copy(plain).operand.value;
                Some(builder.alias(Strided::row_major(copy, shape), shape))
            });
            copy.expect("a copy takes any shape")
        })
    }

    /// `x[i + j]` at `[i, j]`, where `i` is along `axis` and `j` along the last axis of `shape`.
    pub(super) fn alias_windows(&mut self, tensor: &Tensor, axis: usize, shape: &[usize]) -> Tensor {
        let windows = self.through_memory(tensor, |builder, plain| {
            let mut strided = builder.strided(plain);
            strided.strides.push(strided.strides[axis]);
            Some(builder.alias(strided, shape))
        });
        windows.expect("any strides can be repeated")
    }

    /// Builds the elementwise work behind a tensor again, on rearranged operands.
    pub(super) fn rearrange_operands(&mut self, tensor: &Tensor, how: &mut impl Rearrangement) -> Option<Tensor> {
        let mut budget = MOST_MOVED;
        self.rearrange_within(tensor, how, &mut Default::default(), &mut budget)
    }

    fn rearrange_within(
        &mut self,
        tensor: &Tensor,
        how: &mut impl Rearrangement,
        done: &mut foldhash::HashMap<Operand, Tensor>,
        budget: &mut usize,
    ) -> Option<Tensor> {
        if let Some(known) = how.as_view(tensor).or_else(|| done.get(&tensor.operand).cloned()) {
            return Some(known);
        }
        *budget = budget.checked_sub(1)?;
        let value = self.value(tensor);
        let must_be_exact = value.must_be_exact || self.must_be_exact;
        let result = match value.kind.clone() {
            Kind::Apply(operation, operands) if !value.is_materialized && how.looks_into(value.len()) => {
                let mut rearranged = Vec::new();
                for Operand { value, map } in operands {
                    let operand = Operand { value, map: map.after(&tensor.operand.map) };
                    rearranged.push(self.rearrange_within(&Tensor { operand, ..tensor.clone() }, how, done, budget)?);
                }
                let operands: Vec<_> = rearranged.iter().collect();
                let result = self.with_exactness(must_be_exact, |builder| builder.apply(operation.function, &operands));
                self.value_mut(&result).facts.can_be_deliberate |= self.value(tensor).facts.can_be_deliberate;
                result
            }
            _ => self.with_exactness(must_be_exact, |builder| how.apply(builder, tensor))?,
        };
        done.insert(tensor.operand.clone(), result.clone());
        Some(result)
    }
}
