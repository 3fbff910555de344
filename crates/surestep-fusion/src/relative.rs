//! Relative form: operations with the ids, extents and scalars taken out.

use std::fmt;
use std::ops::Range;

use crate::Operation;

/// A tensor in relative form: its number by first appearance, its rank, which extents are 1, and its element type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RelativeTensor<E> {
    /// From the low end: one bit an axis that is set for extent 1, the rank, the use, and the index.
    /// Operands are copied and compared on every recorded operation, so they are one word.
    bits: u64,
    element: E,
}

const RANK_SHIFT: u32 = 32;
const LAST_USE: u64 = 1 << 38;
const INDEX_SHIFT: u32 = 40;

/// How many tensors the queued operations may name.
pub(crate) const MAX_TENSORS: usize = 1 << (u64::BITS - INDEX_SHIFT);

impl<E: Copy> RelativeTensor<E> {
    #[inline]
    pub(crate) fn new(index: usize, rank: usize, ones: u32, element: E) -> Self {
        Self { bits: (index as u64) << INDEX_SHIFT | (rank as u64) << RANK_SHIFT | u64::from(ones), element }
    }

    /// Its number. The tensors of a plan count up from zero.
    #[inline]
    pub fn index(self) -> usize {
        (self.bits >> INDEX_SHIFT) as usize
    }

    /// How many axes it has.
    #[inline]
    pub fn rank(self) -> usize {
        (self.bits >> RANK_SHIFT) as usize & 0x3f
    }

    /// Its element type.
    pub fn element(self) -> E {
        self.element
    }

    /// Its extents, outermost first.
    pub fn shape(self) -> impl DoubleEndedIterator<Item = Extent> + ExactSizeIterator {
        let (tensor, bits) = (self.index(), self.bits);
        (0..self.rank())
            .map(move |axis| if bits >> axis & 1 == 1 { Extent::One } else { Extent::Symbol { tensor, axis } })
    }
}

impl<E: Copy> fmt::Display for RelativeTensor<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.index())
    }
}

impl<E: Copy + fmt::Debug> fmt::Debug for RelativeTensor<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape: Vec<_> = self.shape().map(|extent| if extent == Extent::One { "1" } else { "n" }).collect();
        write!(f, "{self}: {:?}[{}]", self.element, shape.join(", "))
    }
}

/// An extent in relative form.
///
/// Every axis of every tensor has a symbol of its own, so a plan never depends on two extents that are equal by
/// chance. [`Equalities`](crate::Equalities) tracks those that the operations force to be equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extent {
    /// Exactly 1, which is literal because it broadcasts.
    One,
    /// Anything but 1, zero included.
    Symbol {
        /// The [index](RelativeTensor::index) of the tensor.
        tensor: usize,
        /// Which of its axes.
        axis: usize,
    },
}

/// A relative tensor as one operation or kernel uses it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand<E>(RelativeTensor<E>);

impl<E: Copy> Operand<E> {
    #[inline]
    pub(crate) fn new(tensor: RelativeTensor<E>, last_use: bool) -> Self {
        Self(RelativeTensor { bits: tensor.bits | if last_use { LAST_USE } else { 0 }, ..tensor })
    }

    /// The tensor.
    #[inline]
    pub fn tensor(self) -> RelativeTensor<E> {
        RelativeTensor { bits: self.0.bits & !LAST_USE, ..self.0 }
    }

    /// Whether nothing reads the tensor afterwards.
    ///
    /// A plan may reorder operations, so to free or reuse a buffer ask [`Kernel::inputs`](crate::Kernel::inputs),
    /// not the operation.
    #[inline]
    pub fn is_last_use(self) -> bool {
        self.0.bits & LAST_USE != 0
    }
}

impl<E: Copy + fmt::Debug> fmt::Debug for Operand<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", if self.is_last_use() { "last " } else { "" }, self.tensor())
    }
}

/// One operation in relative form.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RelativeOperation<'a, O: Operation> {
    pub(crate) header: &'a Header<O>,
    /// The inputs, then the results.
    pub(crate) operands: &'a [Operand<O::Element>],
}

/// Everything about an operation but its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Header<O> {
    /// `None` for a drop.
    pub(crate) kind: Option<O>,
    pub(crate) inputs: usize,
    pub(crate) scalars: Range<usize>,
}

impl<'a, O: Operation> RelativeOperation<'a, O> {
    /// What it does, or `None` for the drop of its one input.
    pub fn kind(self) -> Option<&'a O> {
        self.header.kind.as_ref()
    }

    /// The tensors it reads.
    pub fn inputs(self) -> &'a [Operand<O::Element>] {
        &self.operands[..self.header.inputs]
    }

    /// The tensors it makes.
    pub fn results(self) -> impl ExactSizeIterator<Item = RelativeTensor<O::Element>> + Clone + use<'a, O> {
        self.operands[self.header.inputs..].iter().map(|operand| operand.tensor())
    }

    /// The slots of its scalars, as indices into [`Execution::scalars`](crate::Execution::scalars).
    pub fn scalars(self) -> Range<usize> {
        self.header.scalars.clone()
    }
}

impl<O: Operation> Clone for RelativeOperation<'_, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O: Operation> Copy for RelativeOperation<'_, O> {}

/// A list of operations in relative form.
pub struct Operations<'a, O: Operation> {
    entries: &'a [Entry<O>],
    operands: &'a [Operand<O::Element>],
}

impl<'a, O: Operation> Operations<'a, O> {
    /// How many there are, drops included.
    pub fn len(self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.entries.is_empty()
    }

    /// The operation at `position`.
    #[inline]
    pub fn get(self, position: usize) -> Option<RelativeOperation<'a, O>> {
        self.entries.get(position).map(|entry| self.view(entry))
    }

    /// All of them, in the order recorded.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = RelativeOperation<'a, O>> + ExactSizeIterator + Clone {
        self.entries.iter().map(move |entry| self.view(entry))
    }

    #[inline]
    pub(crate) fn at(self, position: usize) -> RelativeOperation<'a, O> {
        self.view(&self.entries[position])
    }

    pub(crate) fn slice(self, positions: Range<usize>) -> Self {
        Self { entries: &self.entries[positions], ..self }
    }

    /// One more than the highest tensor index.
    pub(crate) fn tensor_count(self) -> usize {
        let operands = self.iter().flat_map(|operation| operation.operands);
        operands.map(|operand| operand.tensor().index() + 1).max().unwrap_or(0)
    }

    #[inline]
    fn view(self, entry: &'a Entry<O>) -> RelativeOperation<'a, O> {
        RelativeOperation { header: &entry.header, operands: &self.operands[entry.operands.clone()] }
    }
}

impl<O: Operation> Clone for Operations<'_, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O: Operation> Copy for Operations<'_, O> {}

impl<O: Operation> PartialEq for Operations<'_, O> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<O: Operation> fmt::Debug for Operations<'_, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// Owned [`Operations`]. All operands lie in one vector, so that no operation allocates, however many it has.
#[derive(Debug)]
pub(crate) struct Sequence<O: Operation> {
    pub(crate) entries: Vec<Entry<O>>,
    pub(crate) operands: Vec<Operand<O::Element>>,
}

#[derive(Debug)]
pub(crate) struct Entry<O> {
    pub(crate) header: Header<O>,
    pub(crate) operands: Range<usize>,
}

impl<O: Operation> Sequence<O> {
    pub(crate) fn new() -> Self {
        Self { entries: Vec::new(), operands: Vec::new() }
    }

    #[inline]
    pub(crate) fn view(&self) -> Operations<'_, O> {
        Operations { entries: &self.entries, operands: &self.operands }
    }
}

impl<O: Operation> From<Operations<'_, O>> for Sequence<O> {
    fn from(operations: Operations<'_, O>) -> Self {
        let mut operands = Vec::with_capacity(operations.iter().map(|operation| operation.operands.len()).sum());
        let entries = operations.iter().map(|operation| {
            let start = operands.len();
            operands.extend_from_slice(operation.operands);
            Entry { header: operation.header.clone(), operands: start..operands.len() }
        });
        Self { entries: entries.collect(), operands }
    }
}
