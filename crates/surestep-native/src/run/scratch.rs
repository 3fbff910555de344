//! Memory that runs reuse, so that they allocate only the first time.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

use surestep_pointwise::RunError;

const LINE_WORDS: usize = 8;

/// Room for the undo log of [`Kernel::run`](crate::Kernel::run). It grows to one copy of the outputs, and can serve
/// any kernel.
#[derive(Default)]
pub struct Staging(Box<[u8]>);

impl Staging {
    /// No memory yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The bytes that it holds.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<&mut [u8], RunError> {
        if self.0.len() < bytes {
            self.0 = Box::default();
            self.0 = bytemuck::allocation::try_zeroed_slice_box(bytes).map_err(|()| RunError::OutOfMemory { bytes })?;
        }
        Ok(&mut self.0)
    }
}

impl std::fmt::Debug for Staging {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Staging").field("bytes", &self.bytes()).finish()
    }
}

thread_local! {
    static ARGUMENTS: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
    static WORKSPACE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// Words that start on a cache line, borrowed from this thread. They hold whatever their last user left.
pub(crate) struct Words {
    owner: &'static LocalKey<Cell<Vec<u64>>>,
    words: Vec<u64>,
}

impl Words {
    #[inline]
    pub(super) fn for_arguments(len: usize) -> Self {
        Self::borrow(&ARGUMENTS, len)
    }

    #[inline]
    pub(super) fn for_workspace(len: usize) -> Self {
        Self::borrow(&WORKSPACE, len)
    }

    #[inline]
    fn borrow(owner: &'static LocalKey<Cell<Vec<u64>>>, len: usize) -> Self {
        let mut words = owner.try_with(Cell::take).unwrap_or_default();
        if words.len() < len + LINE_WORDS {
            words.resize(len + LINE_WORDS, 0);
        }
        Self { owner, words }
    }

    #[inline]
    fn start(&self) -> usize {
        self.words.as_ptr().addr().wrapping_neg() / 8 % LINE_WORDS
    }
}

impl Deref for Words {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        &self.words[self.start()..]
    }
}

impl DerefMut for Words {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        let start = self.start();
        &mut self.words[start..]
    }
}

impl Drop for Words {
    #[inline]
    fn drop(&mut self) {
        // A thread that is ending has nowhere to keep them.
        let _ = self.owner.try_with(|owner| owner.set(std::mem::take(&mut self.words)));
    }
}
