//! The kinds of value. Unless one says otherwise, it has the type of its operands and carries taint element by element.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{TypedProgram, ValueId};
use crate::{ArrayType, Fold, ForeignRef, IndexMap, Operation, Part, Reduction, Shape, Storage};

/// How a [`Value`](super::Value) is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The input with this position, or one part of it if it is complex.
    Input(usize, Part),
    /// A single value with these [bits](crate::Scalar::bits). A NaN or an infinity is tainted.
    Constant(u64),
    /// The same for a value that depends on shapes, such as the count in a mean. Another one compiles no new code.
    Parameter(u64),
    /// The int64 values 0, 1, 2 and so on, along its one axis.
    Count,
    /// An operation on operands that broadcast. Those past its arity repeat the first.
    Apply(Operation, [ValueId; 3]),
    /// Elements of its operand, by a map from its own axes. Slices, transposes, diagonals and broadcasts are all views.
    View(IndexMap, ValueId),
    /// The elements of its operand in row-major order.
    Reshape(ValueId),
    /// Overlapping runs along an axis, counted there and laid out along a new last axis: `x[i + j]` at `[i, j]`.
    Windows(usize, ValueId),
    /// Its operand, computed whole before anything reads it.
    Materialize(ValueId),
    /// Its operands one after another along an axis. Their other extents are its own.
    Join(usize, Box<[ValueId]>),
    /// The first operand with some elements replaced by the second. The map is from the axes of the second to those of
    /// the first, and comes to no element twice.
    Update(IndexMap, [ValueId; 2]),
    /// A reduction along these ascending axes, which it keeps with extent 1. It is not [`Reduction::Mean`]. `any` and
    /// `all` take bool, and `sum` and `prod` do not take bool or 16-bit floats. An integer sum or product is tainted
    /// if its exact value does not fit.
    Reduce(Reduction, Shape, ValueId),
    /// The running results along an axis. A sum or product takes the types that a reduction does. An element is tainted
    /// if any up to it is, or if an integer overflows on the way.
    Scan {
        /// What combines the elements.
        fold: Fold,
        /// With [`Fold::Minimum`], it keeps the greatest instead.
        is_reversed: bool,
        /// The axis.
        axis: usize,
        /// The elements.
        operand: ValueId,
    },
    /// The products of matrices with shapes `[.., M, K]` and `[.., K, N]`, in the order of
    /// [`inner_product`](crate::inner_product). Their leading extents are its own, and `K` is at least 1. It is float64
    /// if they both are, and otherwise float32, with each operand float32, float16 or bfloat16. An element is tainted
    /// if any in its row of the first or its column of the second is, or if it is not finite.
    Product([ValueId; 2]),
    /// Elements of the first operand, chosen along these axes by the others, which are int64 and have one shape. Its
    /// own shape is that one, and then the source's other axes. An element is also tainted if one of its indices is.
    ///
    /// A negative index counts from the end. One that is out of range fails the step under every policy, whether or not
    /// anything reads that element.
    Gather(Shape, Box<[ValueId]>),
    /// The opposite. The operands are the base, the values and then the indices. The values have the shape that a
    /// gather would, and go into the base in row-major order. It ignores the taint of its indices, which the
    /// program lists as [unread](super::Unread::INDEX) instead.
    Scatter(Repeats, Shape, Box<[ValueId]>),
    /// A call of a foreign function, on each part of each operand. Only a [`Result`](Self::Result) can use it, and its
    /// own type and shape mean nothing.
    Call(Arc<Call>, Box<[ValueId]>),
    /// A loop, on the values that its body's inputs start with. As for a call, its results are what it carries.
    Loop(Arc<Loop>, Box<[ValueId]>),
    /// The result at this position of a call or a loop. A complex one takes two positions.
    Result(usize, ValueId),
}

/// What a [`Kind::Scatter`] does with each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repeats {
    /// It replaces the element, so the last one wins.
    Replace,
    /// It is added to the element. An integer that overflows is tainted.
    Add,
}

/// One call of a foreign function.
///
/// All its results are tainted if any element of a searched operand is. An operand that is not searched but is the
/// result of another call passes on the taint that that call's operands gave it. Like an input, a result is also tainted
/// wherever it is not finite.
#[derive(Debug)]
pub struct Call {
    /// The function.
    pub function: ForeignRef,
    /// What it takes.
    pub operands: Box<[CallOperand]>,
    /// What it gives.
    pub results: Box<[ArrayType]>,
}

/// One operand of a [`Call`].
#[derive(Clone, Copy, Debug)]
pub struct CallOperand {
    /// Its type, which tells whether it has one part or two.
    pub storage: Storage,
    /// Whether its elements are searched for taint. Those of an input array or of a call's result are not.
    pub is_searched: bool,
}

impl Call {
    /// Each operand, with its own among the `parts` of all.
    pub fn operands_in<'a>(&'a self, mut parts: &'a [ValueId]) -> impl Iterator<Item = (CallOperand, &'a [ValueId])> {
        self.operands.iter().map_while(move |&operand| {
            Some((operand, parts.split_off(..1 + usize::from(operand.storage.is_complex()))?))
        })
    }
}

/// A call is equal only to itself.
impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Call {}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// A program that is repeated.
#[derive(Debug)]
pub struct Loop {
    /// How many rounds of the user's loop come before it, since they were not like the rest. Only messages need this.
    pub first: usize,
    /// How many times, at least once.
    pub count: usize,
    /// It has an input for each operand of the loop, with that operand's type, shape and taint. Its requirements and
    /// unread assignments count in every round.
    pub body: TypedProgram,
    /// The values of the body that its first inputs have in the next round. The other inputs stay as they are.
    pub carried: Box<[ValueId]>,
}

/// A loop is equal only to itself.
impl PartialEq for Loop {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Loop {}

impl Hash for Loop {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl Kind {
    /// The values that it uses, with the repeats past an operation's arity.
    pub fn operands_mut(&mut self) -> &mut [ValueId] {
        match self {
            Self::Input(..) | Self::Constant(_) | Self::Parameter(_) | Self::Count => &mut [],
            Self::Apply(_, operands) => operands,
            Self::Update(_, operands) | Self::Product(operands) => operands,
            Self::View(_, operand)
            | Self::Reshape(operand)
            | Self::Windows(_, operand)
            | Self::Materialize(operand)
            | Self::Reduce(_, _, operand)
            | Self::Scan { operand, .. }
            | Self::Result(_, operand) => std::slice::from_mut(operand),
            Self::Join(_, operands)
            | Self::Gather(_, operands)
            | Self::Scatter(_, _, operands)
            | Self::Call(_, operands)
            | Self::Loop(_, operands) => operands,
        }
    }

    /// The values that it uses.
    pub fn operands(&self) -> &[ValueId] {
        match self {
            Self::Input(..) | Self::Constant(_) | Self::Parameter(_) | Self::Count => &[],
            Self::Apply(operation, operands) => &operands[..operation.arity()],
            Self::Update(_, operands) | Self::Product(operands) => operands,
            Self::View(_, operand)
            | Self::Reshape(operand)
            | Self::Windows(_, operand)
            | Self::Materialize(operand)
            | Self::Reduce(_, _, operand)
            | Self::Scan { operand, .. }
            | Self::Result(_, operand) => std::slice::from_ref(operand),
            Self::Join(_, operands)
            | Self::Gather(_, operands)
            | Self::Scatter(_, _, operands)
            | Self::Call(_, operands)
            | Self::Loop(_, operands) => operands,
        }
    }
}
