//! Memory for the values of transactions. It is used again, since fresh pages cost more than most kernels.

#![allow(unsafe_code)]

use std::sync::Arc;

use surestep_cpu::{Buffer, Pool as Threads};

use super::{Owner, Pause};
use crate::memory::{Lease, admit};
use crate::{Runtime, StepError};

/// This much may always lie idle. Beyond it, as much as recent transactions have had in use at once.
const ALWAYS_IDLE: usize = 64 << 20;
/// Between transactions, at most this share of the runtime's limit lies idle.
const IDLE_SHARE: u64 = 8;
/// How many pieces that the caller still has are watched, to be used again once it lets go.
const MOST_HANDED_OUT: usize = 32;

/// Some memory, aligned to a cache line.
pub(super) struct Piece {
    pub(super) start: *mut u8,
    class: usize,
    /// Its buffer, which is reached only through `start`.
    pub(super) owner: Owner,
    _lease: Lease,
}

// SAFETY: `start` points into the owner's buffer, and is dereferenced only by whoever has taken the piece.
unsafe impl Send for Piece {}

#[derive(Default)]
pub(super) struct Pool {
    /// For each class of size.
    idle: Vec<Vec<Piece>>,
    idle_bytes: usize,
    handed_out: Vec<Piece>,
    used_bytes: usize,
    /// The most that has been used in this transaction, and in the one before.
    peaks: [usize; 2],
}

/// Sizes are rounded up to whole cache lines with four significant bits, which wastes at most an eighth.
#[inline]
fn class_of(bytes: usize) -> usize {
    let lines = bytes.div_ceil(64).max(1);
    let shift = (lines.ilog2() as usize).saturating_sub(3);
    8 * shift + lines.div_ceil(1 << shift)
}

#[inline]
fn bytes_of(class: usize) -> usize {
    let shift = (class / 8).saturating_sub(1);
    (class - 8 * shift).saturating_mul(64_usize.saturating_mul(1 << shift))
}

impl Pool {
    /// At least `bytes`, with whatever contents.
    #[inline]
    pub(super) fn take(
        &mut self,
        runtime: &Runtime,
        threads: &Threads,
        pause: Pause,
        bytes: usize,
    ) -> Result<Piece, StepError> {
        let class = class_of(bytes);
        let piece = match self.idle.get_mut(class).and_then(Vec::pop) {
            Some(piece) => {
                self.idle_bytes -= bytes_of(class);
                piece
            }
            None => self.find(runtime, threads, pause, class)?,
        };
        self.used_bytes += bytes_of(class);
        self.peaks[0] = self.peaks[0].max(self.used_bytes);
        Ok(piece)
    }

    #[cold]
    fn find(&mut self, runtime: &Runtime, threads: &Threads, pause: Pause, class: usize) -> Result<Piece, StepError> {
        if let Some(position) = self.handed_out.iter_mut().position(|piece| piece.class == class && piece.is_unshared())
        {
            return Ok(self.handed_out.remove(position));
        }
        self.trim(self.most_idle());
        let bytes = bytes_of(class);
        let lease = match runtime.memory.try_lease(bytes as u64, 0) {
            Some(lease) => lease,
            None => {
                self.trim(0);
                let parts = [("the arrays of the transaction", self.used_bytes), ("a new one", bytes)];
                admit(parts.into_iter().map(|(name, bytes)| (name.to_owned(), bytes as u64)), runtime.memory_limit())?;
                pause.around(|| runtime.memory.lease(bytes as u64, 0))?
            }
        };
        let mut buffer = Buffer::<u64>::zeroed(threads, bytes / 8)?;
        Ok(Piece { start: buffer.as_mut_ptr().cast(), class, owner: Arc::new(buffer), _lease: lease })
    }

    #[inline]
    pub(super) fn give_back(&mut self, mut piece: Piece) {
        self.used_bytes -= bytes_of(piece.class);
        if !piece.is_unshared() {
            if self.handed_out.len() == MOST_HANDED_OUT {
                self.handed_out.remove(0);
            }
            return self.handed_out.push(piece);
        }
        if self.idle.len() <= piece.class {
            self.idle.resize_with(piece.class + 1, Vec::new);
        }
        self.idle_bytes += bytes_of(piece.class);
        self.idle[piece.class].push(piece);
    }

    #[inline]
    pub(super) fn end_transaction(&mut self, runtime: &Runtime) {
        let share = usize::try_from(runtime.memory_limit() / IDLE_SHARE).unwrap_or(usize::MAX);
        self.trim(self.most_idle().min(share));
        self.peaks = [0, self.peaks[0]];
    }

    fn most_idle(&self) -> usize {
        ALWAYS_IDLE.max(self.peaks[0]).max(self.peaks[1])
    }

    /// Frees pieces until at most `bytes` lie idle, and at most twice that are watched.
    pub(super) fn trim(&mut self, bytes: usize) {
        while self.handed_out.iter().map(|piece| bytes_of(piece.class)).sum::<usize>() > bytes.saturating_mul(2) {
            self.handed_out.remove(0);
        }
        for pieces in self.idle.iter_mut().rev() {
            if self.idle_bytes <= bytes {
                return;
            }
            while self.idle_bytes > bytes
                && let Some(piece) = pieces.pop()
            {
                self.idle_bytes -= bytes_of(piece.class);
            }
        }
    }
}

impl Piece {
    #[inline]
    fn is_unshared(&mut self) -> bool {
        let is_unshared = Arc::strong_count(&self.owner) == 1;
        // The last use by another thread comes before the next use here.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        is_unshared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_holds_its_sizes_with_little_to_spare() {
        for bytes in (0..100_000).chain([1 << 30, (1 << 30) + 1]) {
            let size = bytes_of(class_of(bytes));
            assert!(size >= bytes && size <= bytes + bytes / 8 + 72, "{bytes}");
            assert_eq!(class_of(size), class_of(bytes));
        }
    }
}
