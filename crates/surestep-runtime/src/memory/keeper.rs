//! A lock on what a step keeps between runs. It tells waiters which thread holds it, and it never blocks.

#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::fmt::{self, Debug};
use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release as Unlock};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use surestep_fork::get_or_init;

use super::Memory;

/// Something that holds leased memory, which it can make again.
pub(crate) trait Release: Send + 'static {
    fn release(&mut self);
}

/// Differs between any two threads that are alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ThreadId(NonZeroUsize);

thread_local! {
    /// The position among any [`Keepers`] that this thread last found free. Its address names the thread.
    static LAST_FREE: Cell<usize> = const { Cell::new(0) };
}

impl ThreadId {
    #[inline]
    pub(super) fn current() -> Self {
        Self(LAST_FREE.with(|cell| std::ptr::NonNull::from(cell).addr()))
    }
}

pub(crate) struct Keeper<T> {
    /// A [`ThreadId`], or zero.
    holder: AtomicUsize,
    holds_memory: AtomicBool,
    calls_foreign: AtomicBool,
    contents: UnsafeCell<T>,
}

// SAFETY: as with a mutex, only the one `Turn` reaches the contents.
unsafe impl<T: Send> Sync for Keeper<T> {}
// A run that panics leaves nothing half done that the next one relies on.
impl<T> std::panic::RefUnwindSafe for Keeper<T> {}

/// The use of a keeper's contents, through a reference or an `Arc`, until it is dropped.
pub(crate) struct Turn<T, K: Deref<Target = Keeper<T>>>(K);

impl<T> Keeper<T> {
    pub(super) fn new(contents: T) -> Self {
        let (holds_memory, calls_foreign) = (AtomicBool::new(false), AtomicBool::new(false));
        Self { holder: AtomicUsize::new(0), holds_memory, calls_foreign, contents: UnsafeCell::new(contents) }
    }

    /// For a keeper with one user, which at worst has to let a waiter finish emptying it.
    #[inline]
    pub(crate) fn turn(&self) -> Turn<T, &Self> {
        loop {
            match Turn::take(self) {
                Ok(turn) => return turn,
                Err(_) => std::thread::yield_now(),
            }
        }
    }
}

impl<T, K: Deref<Target = Keeper<T>>> Turn<T, K> {
    #[inline]
    fn take(keeper: K) -> Result<Self, ThreadId> {
        match keeper.holder.compare_exchange(0, ThreadId::current().0.get(), Acquire, Relaxed) {
            Ok(_) => Ok(Self(keeper)),
            Err(holder) => Err(ThreadId(NonZeroUsize::new(holder).expect("zero would have been replaced"))),
        }
    }

    /// Tells waiters whether the contents have a lease that the holder will not give up before its turn ends.
    #[inline]
    pub(crate) fn set_holds_memory(&self, holds_memory: bool) {
        self.0.holds_memory.store(holds_memory, Relaxed);
    }

    /// Tells waiters whether this turn runs a foreign function, which may itself be waiting for them.
    #[inline]
    pub(crate) fn set_calls_foreign(&self, calls_foreign: bool) {
        self.0.calls_foreign.store(calls_foreign, Relaxed);
    }
}

impl<T, K: Deref<Target = Keeper<T>>> Deref for Turn<T, K> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: there is no other turn, and this one is borrowed.
        unsafe { &*self.0.contents.get() }
    }
}

impl<T, K: Deref<Target = Keeper<T>>> DerefMut for Turn<T, K> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: there is no other turn, and this one is borrowed mutably.
        unsafe { &mut *self.0.contents.get() }
    }
}

impl<T, K: Deref<Target = Keeper<T>>> Drop for Turn<T, K> {
    #[inline]
    fn drop(&mut self) {
        self.set_holds_memory(false);
        self.0.holder.store(0, Unlock);
    }
}

impl<T> Debug for Keeper<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Keeper").finish_non_exhaustive()
    }
}

/// What a waiter needs of a keeper.
pub(super) trait AnyKeeper: Debug + Send + Sync + std::panic::RefUnwindSafe {
    fn holder(&self) -> Option<ThreadId>;
    fn holds_memory(&self) -> bool;
    fn calls_foreign(&self) -> bool;
    /// Fails with the thread that is using it.
    fn release_if_idle(&self) -> Result<(), ThreadId>;
}

impl<T: Release> AnyKeeper for Keeper<T> {
    fn holder(&self) -> Option<ThreadId> {
        NonZeroUsize::new(self.holder.load(Relaxed)).map(ThreadId)
    }

    fn holds_memory(&self) -> bool {
        self.holds_memory.load(Relaxed)
    }

    fn calls_foreign(&self) -> bool {
        self.calls_foreign.load(Relaxed)
    }

    fn release_if_idle(&self) -> Result<(), ThreadId> {
        Turn::take(self).map(|mut contents| contents.release())
    }
}

/// As many keepers as have been in use at one time.
pub(crate) struct Keepers<T>([OnceLock<Arc<Keeper<T>>>; GROUP], OnceLock<Box<Self>>);

const GROUP: usize = 8;

impl<T> Debug for Keepers<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Keepers").finish_non_exhaustive()
    }
}

impl<T> Default for Keepers<T> {
    fn default() -> Self {
        Self(Default::default(), OnceLock::new())
    }
}

impl<T: Release + Default> Keepers<T> {
    /// A turn on one that is free. Threads that call at once each settle on their own.
    #[inline]
    pub(crate) fn turn<'k, K: Deref<Target = Keeper<T>>>(
        &'k self,
        memory: &Memory,
        handle: impl Fn(&'k Arc<Keeper<T>>) -> K,
    ) -> Turn<T, K> {
        if let Some(keeper) = self.get(LAST_FREE.get())
            && let Ok(turn) = Turn::take(handle(keeper))
        {
            return turn;
        }
        self.first_free(memory, handle)
    }

    #[inline]
    fn get(&self, mut position: usize) -> Option<&Arc<Keeper<T>>> {
        let mut group = self;
        while position >= GROUP {
            (group, position) = (group.1.get()?, position - GROUP);
        }
        group.0[position].get()
    }

    #[cold]
    fn first_free<'k, K: Deref<Target = Keeper<T>>>(
        &'k self,
        memory: &Memory,
        handle: impl Fn(&'k Arc<Keeper<T>>) -> K,
    ) -> Turn<T, K> {
        let (mut group, mut position) = (self, 0);
        loop {
            for cell in &group.0 {
                if let Ok(turn) = Turn::take(handle(get_or_init(cell, || memory.keeper(T::default())))) {
                    LAST_FREE.set(position);
                    return turn;
                }
                position += 1;
            }
            group = get_or_init(&group.1, Box::default).as_ref();
        }
    }
}
