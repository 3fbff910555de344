//! The named values that steps read and replace.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use indexmap::IndexMap;
use surestep_ir::syntax::normalize;
use surestep_ir::{Element, Part};

use crate::Value;
use crate::value::Form;

/// Values by name. Names are compared as program text compares them.
#[derive(Debug, Default)]
pub struct State<'a> {
    values: IndexMap<String, Value<'a>, foldhash::fast::RandomState>,
    /// No other state, and no other set of names in this one, has had this number. An empty one may have zero.
    edition: u64,
}

/// A normalized name, which remembers where it was last found.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub(crate) name: String,
    edition: u64,
    position: usize,
}

impl Key {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: normalize(name).into_owned(), edition: 0, position: 0 }
    }
}

fn new_edition() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl<'a> State<'a> {
    /// No names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `name` a value, and returns the one that it had.
    pub fn set(&mut self, name: &str, value: impl Into<Value<'a>>) -> Option<Value<'a>> {
        if let Some(old) = self.get_mut(name) {
            return Some(std::mem::replace(old, value.into()));
        }
        self.edition = new_edition();
        self.values.insert(normalize(name).into_owned(), value.into())
    }

    /// The value of `name`.
    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.values.get(&*normalize(name))
    }

    /// The value of `name`.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value<'a>> {
        self.values.get_mut(&*normalize(name))
    }

    /// Takes `name` out.
    pub fn remove(&mut self, name: &str) -> Option<Value<'a>> {
        self.edition = new_edition();
        self.values.swap_remove(&*normalize(name))
    }

    /// The elements of `name`, if they are `T`s that lie together in memory in row-major order.
    pub fn elements<T: Element>(&self, name: &str) -> Option<&[T]> {
        self.get(name)?.elements()
    }

    /// The [`elements`](Self::elements) of `name`, if they are `f64`s.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        self.elements(name)
    }

    /// The value of `name` as the nearest `f64`, if it is one real number in memory. One on a device is read back.
    pub fn number(&self, name: &str) -> Option<f64> {
        let value = self.get(name)?;
        let Form { layout, storage, is_streamed, .. } = value.form();
        if is_streamed || layout.len() != 1 || !(storage.is_float() || storage.is_integer()) {
            return None;
        }
        Some(value.read().get(&layout, 0, Part::Real).ok()?.to_f64())
    }

    /// Every name and value, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value<'a>)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value))
    }

    #[inline]
    fn position(&self, key: &mut Key) -> Option<usize> {
        if key.edition != self.edition {
            (key.position, key.edition) = (self.values.get_index_of(&key.name)?, self.edition);
        }
        Some(key.position)
    }

    #[inline]
    pub(crate) fn find(&self, key: &mut Key) -> Option<&Value<'a>> {
        Some(self.values.get_index(self.position(key)?)?.1)
    }

    #[inline]
    pub(crate) fn find_mut(&mut self, key: &mut Key) -> Option<&mut Value<'a>> {
        Some(self.values.get_index_mut(self.position(key)?)?.1)
    }
}
