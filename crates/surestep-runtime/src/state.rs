//! The named values that steps read and replace.

use std::slice;

use surestep_pointwise::syntax::normalize;
use surestep_pointwise::{Argument, Storage};

use crate::layout::Layout;
use crate::{Array, View};

/// What a name holds.
#[derive(Debug)]
pub enum Value<'a> {
    /// One number for all elements.
    Number(f64),
    /// One truth value for all elements.
    Boolean(bool),
    /// An array. One without axes counts as a single value.
    Array(Array),
    /// Borrowed numbers. A step never writes to them: if it assigns the name, an array takes their place.
    View(View<'a>),
}

impl Value<'_> {
    /// The extent of each axis. A single value has none.
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Number(_) | Self::Boolean(_) => &[],
            Self::Array(array) => array.shape(),
            Self::View(view) => view.shape(),
        }
    }

    /// Its elements, if they are numbers in row-major order.
    pub fn numbers(&self) -> Option<&[f64]> {
        match self {
            Self::Number(value) => Some(slice::from_ref(value)),
            Self::Boolean(_) => None,
            Self::Array(array) => array.numbers(),
            Self::View(view) => view.as_slice(),
        }
    }

    /// Its elements, if they are truth values.
    pub fn booleans(&self) -> Option<&[bool]> {
        match self {
            Self::Number(_) | Self::View(_) => None,
            Self::Boolean(value) => Some(slice::from_ref(value)),
            Self::Array(array) => array.booleans(),
        }
    }

    /// Its elements with their shape, if they are numbers.
    pub fn view(&self) -> Option<View<'_>> {
        let Argument::F64(numbers) = self.read() else { return None };
        Some(View { numbers, layout: self.layout() })
    }

    pub(crate) fn as_array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub(crate) fn storage(&self) -> Storage {
        if self.booleans().is_some() { Storage::Bool } else { Storage::F64 }
    }

    pub(crate) fn layout(&self) -> Layout {
        if let Self::View(view) = self { view.layout.clone() } else { Layout::row_major(self.shape()) }
    }

    #[inline]
    pub(crate) fn has_form(&self, layout: &Layout, storage: Storage) -> bool {
        let is_alike =
            if let Self::View(view) = self { view.layout == *layout } else { layout.is_row_major(self.shape()) };
        is_alike && self.storage() == storage
    }

    /// The slice that its layout refers to.
    #[inline]
    pub(crate) fn read(&self) -> Argument<'_> {
        match self {
            Self::Number(value) => slice::from_ref(value).into(),
            Self::Boolean(value) => slice::from_ref(value).into(),
            Self::Array(array) => array.read(),
            Self::View(view) => view.numbers.into(),
        }
    }

    pub(crate) fn write(&mut self) -> Argument<'_> {
        match self {
            Self::Number(value) => slice::from_mut(value).into(),
            Self::Boolean(value) => slice::from_mut(value).into(),
            Self::Array(array) => array.write(),
            Self::View(view) => view.numbers.into(),
        }
    }
}

impl From<f64> for Value<'_> {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<Array> for Value<'_> {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

impl<'a> From<View<'a>> for Value<'a> {
    fn from(view: View<'a>) -> Self {
        Self::View(view)
    }
}

/// Values by name. Names are compared as program text compares them.
#[derive(Debug, Default)]
pub struct State<'a>(foldhash::HashMap<String, Value<'a>>);

impl<'a> State<'a> {
    /// No names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `name` a value, and returns the one that it had.
    pub fn set(&mut self, name: &str, value: impl Into<Value<'a>>) -> Option<Value<'a>> {
        match self.get_mut(name) {
            Some(old) => Some(std::mem::replace(old, value.into())),
            None => self.0.insert(normalize(name).into_owned(), value.into()),
        }
    }

    /// The value of `name`.
    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.0.get(&*normalize(name))
    }

    /// The value of `name`.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value<'a>> {
        self.0.get_mut(&*normalize(name))
    }

    #[inline]
    pub(crate) fn get_normalized(&self, name: &str) -> Option<&Value<'a>> {
        self.0.get(name)
    }

    #[inline]
    pub(crate) fn get_normalized_mut(&mut self, name: &str) -> Option<&mut Value<'a>> {
        self.0.get_mut(name)
    }

    /// Takes `name` out.
    pub fn remove(&mut self, name: &str) -> Option<Value<'a>> {
        self.0.remove(&*normalize(name))
    }

    /// The elements of `name`, if it holds numbers.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        self.get(name)?.numbers()
    }

    /// The value of `name`, if it is one number.
    pub fn number(&self, name: &str) -> Option<f64> {
        if let &[number] = self.numbers(name)? { Some(number) } else { None }
    }

    /// Every name and value, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value<'a>)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}
