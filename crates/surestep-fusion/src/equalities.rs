//! Which extents are equal every time a plan runs.

use foldhash::HashMap;

use crate::{Extent, Operation, RelativeOperation, RelativeTensor};

/// The extents that operations force to be equal. A fuser uses it to find operations that can share a loop.
///
/// After [`broadcast`](Self::broadcast) on each operation of `exp(a) + exp(b)`, all five tensors have the same
/// [`shape`](Self::shape). Without the addition, `a` and `b` do not, even if their sizes agree this time.
#[derive(Clone, Debug, Default)]
pub struct Equalities {
    /// A union-find forest. The least extent of each class is its root, and has no entry.
    parents: HashMap<Extent, Extent>,
}

impl Equalities {
    /// Notes that two extents are always equal.
    pub fn equate(&mut self, left: Extent, right: Extent) {
        let (left, right) = (self.class(left), self.class(right));
        if left != right {
            self.parents.insert(left.max(right), left.min(right));
        }
    }

    /// Notes that the operation broadcasts its inputs to the shape of its results, by NumPy's rules.
    pub fn broadcast<O: Operation>(&mut self, operation: RelativeOperation<'_, O>) {
        let Some(result) = operation.results().next() else { return };
        for operand in operation.operands {
            for (from, to) in operand.tensor().shape().rev().zip(result.shape().rev()) {
                if from != Extent::One {
                    self.equate(from, to);
                }
            }
        }
    }

    /// The earliest extent known to equal this one.
    pub fn class(&mut self, mut extent: Extent) -> Extent {
        while let Some(&parent) = self.parents.get(&extent) {
            let Some(&grandparent) = self.parents.get(&parent) else { return parent };
            self.parents.insert(extent, grandparent);
            extent = grandparent;
        }
        extent
    }

    /// The [class](Self::class) of each of the tensor's extents.
    pub fn shape<E: Copy>(&mut self, tensor: RelativeTensor<E>) -> Vec<Extent> {
        tensor.shape().map(|extent| self.class(extent)).collect()
    }
}
