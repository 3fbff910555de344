//! Zeroed, aligned memory that knows its domain.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{NoUninit, Zeroable};
use memmap2::MmapMut;

use crate::{DomainId, Element, ElementType, Pool, Tensor, memory_limit};

const CACHE_LINE: usize = 64;
const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Below this size, the padding for a stagger would be a large share of the buffer.
const STAGGERED_FROM: usize = 16 << 10;
/// One way of a typical L2 cache. Inside huge pages, addresses this far apart compete for a set.
const CACHE_WAY: usize = 64 << 10;
/// Below this size glibc hands out freed blocks again, which is several times quicker than faulting in new pages.
const NEVER_REUSED_FROM: usize = 32 << 20;
const PAGE_FAULT_NS: f64 = 250.0;

/// A buffer could not be allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AllocError {
    /// Its size is more than a slice can have.
    #[error("{elements} elements of {width} bytes each do not fit in the address space")]
    TooLarge {
        /// The length asked for.
        elements: usize,
        /// The bytes in one element.
        width: usize,
    },
    /// It alone exceeds [`memory_limit`], so filling it would get the process killed.
    #[error("cannot allocate {bytes} bytes: this process may use {limit}")]
    OverLimit {
        /// The size asked for.
        bytes: usize,
        /// The limit.
        limit: u64,
    },
    /// The system refused.
    #[error("cannot allocate {bytes} bytes: out of memory")]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
}

/// A slice of zeroed elements, aligned to 64 bytes, that belongs to a domain.
///
/// Below 2 MiB it lies wherever the global allocator has room. A larger one asks for huge pages and is first touched in
/// its domain. From 16 KiB, successive buffers start at different offsets in a page, so that a loop over several does
/// not suffer 4K aliasing or cache-set conflicts.
pub struct Buffer<T> {
    storage: Storage,
    used: Range<usize>,
    domain: DomainId,
    element: PhantomData<T>,
}

enum Storage {
    Heap(Box<[u8]>),
    Mapped(MmapMut),
}

impl<T: NoUninit + Zeroable> Buffer<T> {
    /// `len` zeroed elements in the domain of `pool`. `T` must have a size, and an alignment of at most 64.
    ///
    /// # Errors
    /// [`AllocError`] if the size overflows, exceeds [`memory_limit`], or is refused by the system.
    pub fn zeroed(pool: &Pool, len: usize) -> Result<Self, AllocError> {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= CACHE_LINE) };
        let width = size_of::<T>();
        let bytes = len.checked_mul(width).filter(|&bytes| bytes <= isize::MAX as usize);
        let bytes = bytes.ok_or(AllocError::TooLarge { elements: len, width })?;
        // A reused block lies where it was first touched, which will do only if there is one domain.
        let mapped_from = if pool.has_neighbours() { HUGE_PAGE } else { NEVER_REUSED_FROM };
        let (storage, start) = if bytes < mapped_from { on_heap(bytes) } else { mapped(pool, bytes) }?;
        Ok(Self { storage, used: start..start + bytes, domain: pool.domain().id(), element: PhantomData })
    }

    /// A copy of `items` in the domain of `pool`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(pool: &Pool, items: &[T]) -> Result<Self, AllocError> {
        let mut buffer = Self::zeroed(pool, items.len())?;
        buffer.copy_from_slice(items);
        Ok(buffer)
    }

    /// The domain that it was allocated for.
    pub fn domain(&self) -> DomainId {
        self.domain
    }
}

/// The storage, and where the buffer starts in it.
fn on_heap(bytes: usize) -> Result<(Storage, usize), AllocError> {
    let (period, offset) = if bytes < STAGGERED_FROM { (CACHE_LINE, 0) } else { (PAGE, next_stagger() % PAGE) };
    // Aligning by hand keeps to `calloc`, which need not clear fresh pages.
    let mut block =
        bytemuck::try_zeroed_slice_box::<u8>(bytes + period).map_err(|()| AllocError::OutOfMemory { bytes })?;
    if bytes >= HUGE_PAGE {
        let aligned = distance_to(0, HUGE_PAGE, &block);
        ask_for_huge_pages(&mut block[aligned..]);
    }
    let start = distance_to(offset, period, &block);
    Ok((Storage::Heap(block), start))
}

fn mapped(pool: &Pool, bytes: usize) -> Result<(Storage, usize), AllocError> {
    if bytes >= NEVER_REUSED_FROM
        && let Some(limit) = memory_limit()
        && bytes as u64 > limit
    {
        return Err(AllocError::OverLimit { bytes, limit });
    }
    let stagger = next_stagger();
    let mut map = MmapMut::map_anon(HUGE_PAGE + stagger + bytes).map_err(|_| AllocError::OutOfMemory { bytes })?;
    let aligned = distance_to(0, HUGE_PAGE, &map);
    // Leaving out the padding keeps that from being backed.
    let pages = &mut map[aligned..aligned + stagger + bytes];
    ask_for_huge_pages(pages);
    // With one domain any first touch is in it, and the first real write does the job in one pass.
    if pool.has_neighbours() {
        touch(pool, pages);
    }
    Ok((Storage::Mapped(map), aligned + stagger))
}

/// `pages` starts on a page boundary. This is only advice, which a kernel without huge pages refuses.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(pages: &mut [u8]) {
    use rustix::mm::{Advice, madvise};
    // SAFETY: the range is mapped, and this advice changes neither its contents nor access to it.
    let _ = unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxHugepage) };
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_pages: &mut [u8]) {}

/// Faults in `pages`, which starts on a page boundary, from inside the domain.
fn touch(pool: &Pool, pages: &mut [u8]) {
    let (whole, rest) = pages.as_chunks_mut::<PAGE>();
    pool.enter(|| {
        pool.for_each_chunk(whole, PAGE_FAULT_NS, |_, pages| pages.iter_mut().for_each(|page| page[0] = 0));
        rest.fill(0);
    });
}

/// How far into `block` the first address is that equals `offset` modulo `period`, a power of two.
fn distance_to(offset: usize, period: usize, block: &[u8]) -> usize {
    offset.wrapping_sub(block.as_ptr().addr()) & (period - 1)
}

fn next_stagger() -> usize {
    // Odd, so every line is visited. Modulo a page it is 25 lines of 64, near the golden section, which keeps any few
    // successive offsets far apart.
    const STEP: usize = 281 * CACHE_LINE;
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(STEP, Relaxed) % CACHE_WAY
}

impl<T: NoUninit + Zeroable> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = match &self.storage {
            Storage::Heap(block) => block,
            Storage::Mapped(map) => map,
        };
        let bytes = &bytes[self.used.clone()];
        // SAFETY: the bytes are aligned for `T`. They began as zeros, which are valid, and only `T`s were written since.
        unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<T>()) }
    }
}

impl<T: NoUninit + Zeroable> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = match &mut self.storage {
            Storage::Heap(block) => block,
            Storage::Mapped(map) => map,
        };
        let bytes = &mut bytes[self.used.clone()];
        // SAFETY: as in `deref`, and a `T` has no padding that would leave a byte uninitialised.
        unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len() / size_of::<T>()) }
    }
}

impl<T: NoUninit + Zeroable> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Buffer").field("len", &self.len()).field("domain", &self.domain).finish()
    }
}

impl<T: NoUninit + Zeroable + Element> Tensor for Buffer<T> {
    fn placement(&self) -> Option<DomainId> {
        Some(self.domain)
    }

    fn extents(&self) -> impl IntoIterator<Item = usize> {
        [self.len()]
    }

    fn element_type(&self) -> ElementType {
        T::TYPE
    }
}
