//! Items that come and go, by typed ids. The same calls give the same ids, on which a tape relies.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub(super) struct Id<T>(u32, PhantomData<fn() -> T>);

impl<T> Id<T> {
    #[inline]
    pub(super) fn new(index: usize) -> Self {
        Self(index as u32, PhantomData)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

// Deriving these would ask the same of `T`.
impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> Default for Id<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T> PartialEq for Id<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

pub(super) struct Slab<T> {
    items: Vec<Option<T>>,
    vacant: Vec<Id<T>>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { items: vec![], vacant: vec![] }
    }
}

impl<T> Slab<T> {
    #[inline(always)]
    pub(super) fn insert(&mut self, item: T) -> Id<T> {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.items.push(None);
            Id::new(self.items.len() - 1)
        });
        self.items[id.index()].get_or_insert(item);
        id
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, id: Id<T>) -> T {
        self.vacant.push(id);
        self.items[id.index()].take().expect("an id is in use until it is removed")
    }

    /// Removes every item.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = T> {
        self.vacant.clear();
        self.items.drain(..).flatten()
    }

    /// The first id in use that has at least this index.
    pub(super) fn next_from(&self, index: usize) -> Option<Id<T>> {
        (index..self.items.len()).find(|&index| self.items[index].is_some()).map(Id::new)
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = Id<T>> {
        std::iter::successors(self.next_from(0), |id| self.next_from(id.index() + 1))
    }
}

impl<T> Index<Id<T>> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id<T>) -> &T {
        self.items[id.index()].as_ref().expect("an id is in use until it is removed")
    }
}

impl<T> IndexMut<Id<T>> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        self.items[id.index()].as_mut().expect("an id is in use until it is removed")
    }
}
