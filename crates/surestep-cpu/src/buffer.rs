//! Zeroed, aligned memory that knows its domain.

use std::fmt;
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
    storage: Storage<T>,
    /// Elements of the heap's block, or bytes of the map.
    used: Range<usize>,
    domain: DomainId,
}

enum Storage<T> {
    Heap(Box<[T]>),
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
        if bytes >= NEVER_REUSED_FROM
            && let Some(limit) = memory_limit()
            && bytes as u64 > limit
        {
            return Err(AllocError::OverLimit { bytes, limit });
        }
        // A reused block lies where it was first touched, which will do only if there is one domain.
        let block = if bytes < HUGE_PAGE || !pool.has_neighbours() { on_heap(len)? } else { None };
        let (storage, used) = block.map_or_else(|| mapped(pool, bytes), Ok)?;
        Ok(Self { storage, used, domain: pool.domain().id() })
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

    /// A vector that ends with its elements, and how many others come before them.
    ///
    /// This copies nothing for the usual types of element, except from 2 MiB on a machine with several domains.
    pub fn into_vec(self) -> (Vec<T>, usize) {
        let Storage::Heap(block) = self.storage else { return (self.to_vec(), 0) };
        let mut elements = block.into_vec();
        elements.truncate(self.used.end);
        (elements, self.used.start)
    }
}

/// The storage, and the part of it that is used.
type Allocation<T> = (Storage<T>, Range<usize>);

/// `None` if no whole number of elements aligns it.
fn on_heap<T: NoUninit + Zeroable>(len: usize) -> Result<Option<Allocation<T>>, AllocError> {
    let (width, bytes) = (size_of::<T>(), len * size_of::<T>());
    let (period, offset) = match bytes {
        ..STAGGERED_FROM => (CACHE_LINE, 0),
        STAGGERED_FROM..NEVER_REUSED_FROM => (PAGE, next_stagger() % PAGE),
        _ => (HUGE_PAGE, next_stagger()),
    };
    // Aligning by hand keeps to `calloc`, which need not clear fresh pages.
    let block = bytemuck::try_zeroed_slice_box::<T>(len + period.div_ceil(width));
    let block = block.map_err(|()| AllocError::OutOfMemory { bytes })?;
    let all: &[u8] = bytemuck::cast_slice(&block);
    let start = distance_to(offset, period, all);
    if bytes >= HUGE_PAGE {
        // Leaving out the padding keeps that from being backed.
        ask_for_huge_pages(&all[distance_to(0, HUGE_PAGE, all)..start + bytes]);
    }
    Ok(start.is_multiple_of(width).then(|| (Storage::Heap(block), start / width..start / width + len)))
}

fn mapped<T>(pool: &Pool, bytes: usize) -> Result<Allocation<T>, AllocError> {
    let stagger = next_stagger();
    let mut map = MmapMut::map_anon(HUGE_PAGE + stagger + bytes).map_err(|_| AllocError::OutOfMemory { bytes })?;
    let aligned = distance_to(0, HUGE_PAGE, &map);
    let pages = &mut map[aligned..aligned + stagger + bytes];
    ask_for_huge_pages(pages);
    // With one domain any first touch is in it, and the first real write does the job in one pass.
    if pool.has_neighbours() {
        touch(pool, pages);
    }
    Ok((Storage::Mapped(map), aligned + stagger..aligned + stagger + bytes))
}

/// `pages` starts on a page boundary. This is only advice, which a kernel without huge pages refuses.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(pages: &[u8]) {
    use rustix::mm::{Advice, madvise};
    // SAFETY: the range is mapped, and this advice changes neither its contents nor access to it.
    let _ = unsafe { madvise(pages.as_ptr().cast_mut().cast(), pages.len(), Advice::LinuxHugepage) };
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_pages: &[u8]) {}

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
        let bytes = match &self.storage {
            Storage::Heap(block) => return &block[self.used.clone()],
            Storage::Mapped(map) => &map[self.used.clone()],
        };
        // SAFETY: the bytes are aligned for `T`. They began as zeros, which are valid, and only `T`s were written since.
        unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<T>()) }
    }
}

impl<T: NoUninit + Zeroable> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes = match &mut self.storage {
            Storage::Heap(block) => return &mut block[self.used.clone()],
            Storage::Mapped(map) => &mut map[self.used.clone()],
        };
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
