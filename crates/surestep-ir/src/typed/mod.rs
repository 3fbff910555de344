//! A program as a few kinds of real value, each with a type and a shape. Planners and back ends know only this form.
//!
//! Promotion, complex arithmetic, aliasing and most of NumPy's functions are gone: they have become casts, pairs of
//! values, [updates](Kind::Update) and short sequences of these kinds. No value ever changes.

mod kind;

use std::ops::Index;
use std::sync::Arc;

pub use self::kind::{Call, CallOperand, Kind, Loop, Repeats};
use crate::{Place, Shape, Storage};

/// A value's position in its [`TypedProgram`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(u32);

impl ValueId {
    /// The position.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What the user wrote that gave rise to some values.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// The function or operator, or for an input its name.
    pub name: Arc<str>,
    /// Where it is.
    pub place: Place,
    /// For each `for` around it, the outermost first: the round that it belongs to if that was unrolled, or `None` if
    /// the loop is a [`Kind::Loop`].
    pub rounds: Vec<Option<usize>>,
}

impl Label {
    /// The round of each `for` around it, given those of the [`Kind::Loop`]s among them.
    pub fn rounds_within(&self, rolled: &[usize]) -> Vec<usize> {
        let mut rolled = rolled.iter().copied();
        self.rounds.iter().filter_map(|round| round.or_else(|| rolled.next())).collect()
    }
}

/// A label's position in its [`TypedProgram`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(u32);

/// An array of real numbers or truth values.
#[derive(Clone, Debug)]
pub struct Value {
    /// How it is made.
    pub kind: Kind,
    /// The type of its elements, which is not complex.
    pub storage: Storage,
    /// Its extents.
    pub shape: Shape,
    /// What it is part of.
    pub label: LabelId,
}

/// Truth values that must all be true, whatever the policy. NumPy raises an error where one is not.
#[derive(Clone, Debug)]
pub struct Requirement {
    /// The truth values. Their taint does not matter.
    pub holds: ValueId,
    /// The value that a message quotes, which broadcasts to the shape of `holds`.
    pub subject: ValueId,
    /// What is wrong with that value, such as "does not fit uint8".
    pub fault: Arc<str>,
}

/// An assignment that nothing reads, or the index of a store. The default policy refuses the step if it is tainted.
#[derive(Clone, Debug)]
pub struct Unread {
    /// The name that is assigned, or [`Unread::INDEX`].
    pub name: Arc<str>,
    /// Its value, or one part of that. It is never a deliberate infinity.
    pub value: ValueId,
}

impl Unread {
    /// The name of the indices of a [`Kind::Scatter`].
    pub const INDEX: &str = "the index of a store";
}

/// Values, each after those that it uses.
#[derive(Clone, Debug, Default)]
pub struct TypedProgram {
    values: Vec<Value>,
    labels: Vec<Label>,
    /// What must hold under every policy.
    pub requirements: Vec<Requirement>,
    /// What the default policy judges beside the outputs.
    pub unread: Vec<Unread>,
    /// Where the program first reads an extent, as in `len(x)`. Without that, an elementwise one suits any length.
    pub first_measure: Option<LabelId>,
}

impl TypedProgram {
    /// An empty one with room for this many values.
    pub fn with_capacity(values: usize) -> Self {
        Self { values: Vec::with_capacity(values), labels: Vec::with_capacity(values), ..Self::default() }
    }

    /// Takes out the values from this position on, with the ids that they had. Nothing that stays may use them.
    pub(crate) fn split_off(&mut self, first: usize) -> Vec<(ValueId, Value)> {
        (first as u32..).map(ValueId).zip(self.values.drain(first..)).collect()
    }

    /// Adds a label.
    pub fn add_label(&mut self, label: Label) -> LabelId {
        self.labels.push(label);
        LabelId(self.labels.len() as u32 - 1)
    }

    /// Appends a value. Its type and shape must be those that its [`Kind`] states.
    pub fn push(&mut self, value: Value) -> ValueId {
        self.values.push(value);
        ValueId(self.values.len() as u32 - 1)
    }

    /// Its values.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The [`values`](Self::values) with their ids.
    pub fn numbered_values(&self) -> impl DoubleEndedIterator<Item = (ValueId, &Value)> + ExactSizeIterator {
        self.values.iter().enumerate().map(|(index, value)| (ValueId(index as u32), value))
    }

    /// The value of which this one is a view or a reshape, or else this one.
    pub fn viewed_value(&self, mut value: ValueId) -> ValueId {
        while let Kind::View(_, operand) | Kind::Reshape(operand) | Kind::Windows(_, operand) = self[value].kind {
            value = operand;
        }
        value
    }

    /// Replaces each call that is outside loops. The new one must have the same operands and results.
    pub fn replace_calls(&mut self, mut replace: impl FnMut(&Arc<Call>) -> Call) {
        for value in &mut self.values {
            if let Kind::Call(call, _) = &mut value.kind {
                *call = Arc::new(replace(call));
            }
        }
    }

    /// The label of a value.
    pub fn label_of(&self, value: ValueId) -> &Label {
        &self[self[value].label]
    }
}

impl Index<ValueId> for TypedProgram {
    type Output = Value;

    #[inline]
    fn index(&self, id: ValueId) -> &Value {
        &self.values[id.index()]
    }
}

impl Index<LabelId> for TypedProgram {
    type Output = Label;

    fn index(&self, id: LabelId) -> &Label {
        &self.labels[id.0 as usize]
    }
}
