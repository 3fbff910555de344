//! How a value takes its taint through memory.
//!
//! A tainted float is usually just made NaN, so it needs no mask. That loses nothing unless `isnan`, `isinf` or
//! `isfinite` looks at something computed from it. Such a value is stored as it is, beside a flag for each element. So
//! is an integer or a truth value that can be tainted.

use surestep_ir::{Facts, Function, Storage};

/// Something that adds operations: to a graph, or to a formula.
pub(crate) trait Operate {
    type Value: Clone;

    fn operate(&mut self, function: Function, operands: &[&Self::Value]) -> Self::Value;

    /// [`Function::Poison`]. If the reader will take infinities as deliberate, all taint becomes NaN.
    fn poison(&mut self, value: &Self::Value, keeps_infinities: bool) -> Self::Value;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Carrier {
    /// It is tainted exactly where it is nonfinite.
    Itself,
    Poison,
    Flag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding {
    carrier: Carrier,
    is_float: bool,
    /// An infinity in the data is deliberate.
    keeps_infinities: bool,
}

/// What is stored for one value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoded<T> {
    pub(crate) data: T,
    /// Whether each element is tainted.
    pub(crate) flag: Option<T>,
}

impl<T> Encoded<T> {
    pub(crate) fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Encoded<U> {
        Encoded { data: convert(&self.data), flag: self.flag.as_ref().map(convert) }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::once(&self.data).chain(&self.flag)
    }
}

impl Encoding {
    /// For where taint is not followed.
    pub(crate) const PLAIN: Self = Self { carrier: Carrier::Itself, is_float: false, keeps_infinities: false };

    /// `must_be_exact` keeps the values of tainted elements.
    pub(crate) fn new(storage: Storage, facts: Facts, must_be_exact: bool) -> Self {
        let is_float = storage.is_float();
        let carrier = match is_float {
            true if !facts.can_hide_taint && !facts.can_be_deliberate => return Self::PLAIN,
            false if !facts.can_be_tainted() => return Self::PLAIN,
            true if !must_be_exact => Carrier::Poison,
            _ => Carrier::Flag,
        };
        Self { carrier, is_float, keeps_infinities: facts.can_be_deliberate }
    }

    pub(crate) fn has_flag(self) -> bool {
        self.carrier == Carrier::Flag
    }

    /// Whether the data can be used as it is loaded.
    pub(crate) fn needs_no_decoding(self) -> bool {
        !self.has_flag() && !self.keeps_infinities
    }

    pub(crate) fn encode<O: Operate>(self, to: &mut O, value: &O::Value) -> Encoded<O::Value> {
        let data = match self.carrier {
            Carrier::Poison => to.poison(value, self.keeps_infinities),
            Carrier::Flag if !self.is_float => to.operate(Function::Untainted, &[value]),
            Carrier::Itself | Carrier::Flag => value.clone(),
        };
        Encoded { data, flag: self.has_flag().then(|| to.operate(Function::IsTainted, &[value])) }
    }

    pub(crate) fn decode<O: Operate>(self, to: &mut O, Encoded { mut data, flag }: Encoded<O::Value>) -> O::Value {
        if self.keeps_infinities {
            data = to.operate(Function::Deliberate, &[&data]);
        }
        match flag {
            Some(flag) => to.operate(Function::WithTaint, &[&data, &flag]),
            None => data,
        }
    }
}
