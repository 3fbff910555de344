//! Memory that runs reuse, so that they allocate only the first time.

use std::cell::RefCell;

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
    static SPARE: RefCell<Vec<Vec<u64>>> = const { RefCell::new(Vec::new()) };
}

#[repr(align(64))]
struct OnStack([u64; 32]);

/// Lends at least `len` words that start on a cache line, and that hold anything.
#[inline(always)]
pub(crate) fn with_words<R>(len: usize, work: impl FnOnce(&mut [u64]) -> R) -> R {
    let (mut on_stack, mut borrowed) = (OnStack([0; _]), None);
    work(if len <= on_stack.0.len() { &mut on_stack.0 } else { borrowed.insert(Borrowed::new(len)).words() })
}

/// One of this thread's spare vectors.
struct Borrowed(Vec<u64>);

impl Borrowed {
    fn new(len: usize) -> Self {
        let mut words = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        words.resize(words.len().max(len + LINE_WORDS), 0);
        Self(words)
    }

    fn words(&mut self) -> &mut [u64] {
        let start = self.0.as_ptr().addr().wrapping_neg() / 8 % LINE_WORDS;
        &mut self.0[start..]
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        // A thread that is ending has nowhere to keep it.
        let _ = SPARE.try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.0)));
    }
}
