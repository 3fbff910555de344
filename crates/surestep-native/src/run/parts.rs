//! Shares a sweep among threads that the caller provides, without having to trust them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::sweep::{GRAIN, Sweep};

const MAX_PARTS: usize = 1024;
/// Less work than this is not offered to other threads.
pub(crate) const WORTH_SHARING_NS: f64 = 2000.0;

/// A way to spread a run over threads, such as a pool's parallel loop.
pub trait Threads {
    /// Calls `work` on ranges that cover `0..parts`, on any threads, and returns when all those calls have.
    ///
    /// One part takes about `ns_per_part` nanoseconds. A part that is left out is run afterwards, and one that is given
    /// twice runs once.
    fn share(&self, parts: usize, ns_per_part: f64, work: &(dyn Fn(Range<usize>) + Sync));
}

/// Keeps all the work on the calling thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct OneThread;

impl Threads for OneThread {
    fn share(&self, parts: usize, _: f64, work: &(dyn Fn(Range<usize>) + Sync)) {
        work(0..parts);
    }
}

#[derive(Default)]
struct PartSet([AtomicU64; MAX_PARTS / 64]);

impl PartSet {
    /// Adds `parts`, and reports the runs of those that were missing.
    fn insert(&self, parts: Range<usize>, mut added: impl FnMut(Range<usize>)) {
        let mut run = parts.start..parts.start;
        for word in parts.start / 64..parts.end.div_ceil(64) {
            let (low, high) = (parts.start.saturating_sub(64 * word), (parts.end - 64 * word).min(64));
            let wanted = ((1_u128 << high) - (1 << low)) as u64;
            let mut fresh = wanted & !self.0[word].fetch_or(wanted, Relaxed);
            while fresh != 0 {
                let (first, len) = (fresh.trailing_zeros(), (fresh >> fresh.trailing_zeros()).trailing_ones());
                fresh &= u64::MAX.unbounded_shl(first + len);
                let start = 64 * word + first as usize;
                if start != run.end {
                    Some(std::mem::replace(&mut run, start..start)).filter(|run| !run.is_empty()).map(&mut added);
                }
                run.end = start + len as usize;
            }
        }
        Some(run).filter(|run| !run.is_empty()).map(added);
    }
}

impl Sweep<'_> {
    /// Runs every element, or gives the lowest that refuses. A logged sweep has then been undone.
    #[inline]
    pub(crate) fn run_all(&mut self, threads: &(impl Threads + ?Sized), ns_per_element: f64) -> Result<(), usize> {
        if self.arrays.len as f64 * ns_per_element >= WORTH_SHARING_NS {
            return self.with_scalars_ready(|sweep| {
                sweep.run_in_parts(&|parts, ns, work| threads.share(parts, ns, work), ns_per_element)
            });
        }
        // SAFETY: the sweep has the only borrow of the arrays.
        unsafe { self.run_or_undo(0..self.arrays.len) }
    }

    #[allow(clippy::type_complexity)]
    fn run_in_parts(
        &self,
        share: &dyn Fn(usize, f64, &(dyn Fn(Range<usize>) + Sync)),
        ns_per_element: f64,
    ) -> Result<(), usize> {
        let (len, first_aligned) = (self.arrays.len, self.arrays.first_aligned);
        let size = len.div_ceil(MAX_PARTS).next_multiple_of(GRAIN);
        let count = len.div_ceil(size);
        let boundary = |part: usize| if part == 0 { 0 } else { (first_aligned + part * size).min(len) };
        let (claimed, unwritten, lowest) = (PartSet::default(), PartSet::default(), AtomicUsize::new(usize::MAX));
        let work = |parts: Range<usize>| {
            claimed.insert(parts.start.min(parts.end).min(count)..parts.end.min(count), |parts| {
                let elements = boundary(parts.start)..boundary(parts.end);
                let known = lowest.load(Relaxed);
                // SAFETY: each part is claimed once, and parts share no element.
                let outcome = if known < elements.start { Err(known) } else { unsafe { self.run_or_undo(elements) } };
                if let Err(element) = outcome {
                    lowest.fetch_min(element, Relaxed);
                    unwritten.insert(parts, drop);
                }
            });
        };
        // `work` borrows from this frame, so its calls end before `share` returns.
        share(count, size as f64 * ns_per_element, &work);
        work(0..count);
        let lowest = lowest.into_inner();
        if lowest == usize::MAX {
            return Ok(());
        }
        if self.stores.logs() {
            // SAFETY: the other threads are done, and the parts that are not yet in the set were logged in full.
            unwritten.insert(0..count, |parts| unsafe {
                self.arrays.copy_log(boundary(parts.start)..boundary(parts.end), true)
            });
        }
        Err(lowest)
    }
}
