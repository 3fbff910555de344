//! The named values that steps read and replace.

use std::slice;

use surestep_pointwise::syntax::normalize;
use surestep_pointwise::{Argument, Role, Storage};

use crate::Array;

/// What a name holds.
#[derive(Debug)]
pub enum Value {
    /// One number for all elements.
    Number(f64),
    /// One truth value for all elements.
    Boolean(bool),
    /// An array. One without axes counts as a single value.
    Array(Array),
}

impl Value {
    /// The extent of each axis. A single value has none.
    pub fn shape(&self) -> &[usize] {
        if let Self::Array(array) = self { array.shape() } else { &[] }
    }

    /// Its elements, if they are numbers.
    pub fn numbers(&self) -> Option<&[f64]> {
        match self {
            Self::Number(value) => Some(slice::from_ref(value)),
            Self::Boolean(_) => None,
            Self::Array(array) => array.numbers(),
        }
    }

    /// Its elements, if they are truth values.
    pub fn booleans(&self) -> Option<&[bool]> {
        match self {
            Self::Number(_) => None,
            Self::Boolean(value) => Some(slice::from_ref(value)),
            Self::Array(array) => array.booleans(),
        }
    }

    pub(crate) fn as_array(&self) -> Option<&Array> {
        if let Self::Array(array) = self
            && !array.shape().is_empty()
        {
            Some(array)
        } else {
            None
        }
    }

    pub(crate) fn role_and_storage(&self) -> (Role, Storage) {
        let storage = if self.booleans().is_some() { Storage::Bool } else { Storage::F64 };
        (if self.as_array().is_some() { Role::Input } else { Role::Scalar }, storage)
    }

    pub(crate) fn read(&self) -> Argument<'_> {
        match (self.as_array(), self.numbers()) {
            (Some(array), _) => array.read(),
            (None, Some(&[number])) => number.into(),
            _ => f64::from(self.booleans() == Some(&[true])).into(),
        }
    }

    pub(crate) fn write(&mut self) -> Argument<'_> {
        match self {
            Self::Number(value) => slice::from_mut(value).into(),
            Self::Boolean(value) => slice::from_mut(value).into(),
            Self::Array(array) => array.write(),
        }
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

/// Values by name. Names are compared as program text compares them.
#[derive(Debug, Default)]
pub struct State(foldhash::HashMap<String, Value>);

impl State {
    /// No names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `name` a value, and returns the one that it had.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Option<Value> {
        match self.get_mut(name) {
            Some(old) => Some(std::mem::replace(old, value.into())),
            None => self.0.insert(normalize(name).into_owned(), value.into()),
        }
    }

    /// The value of `name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(&*normalize(name))
    }

    /// The value of `name`.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.0.get_mut(&*normalize(name))
    }

    /// Takes `name` out.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.0.remove(&*normalize(name))
    }

    /// The elements of `name`, if it holds numbers.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        self.get(name)?.numbers()
    }

    /// Every name and value, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}
