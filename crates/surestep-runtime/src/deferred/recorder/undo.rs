//! The old contents of whatever a transaction writes in the caller's memory.
//!
//! Large stores go to memory of the transaction's own. But to copy a large array for the sake of `x[3] = 0` would cost
//! far more than the store, so a small one is made in place, after saving what it replaces. Once that log has grown to
//! half the array, all of the array is saved instead. So the log is bounded, however long a loop runs.

#![allow(unsafe_code)]

use surestep_cpu::Pool as Threads;
use surestep_ir::{Layout, Shape, Strides, count};

use super::blocks::Host;
use super::pool::{Piece, Pool};
use crate::StepError;
use crate::copy::{Strided, copy};

/// An entry costs about as much as saving this many more bytes would.
const ENTRY_BYTES: usize = 512;

pub(super) struct Loan {
    first: *mut u8,
    layout: Layout,
    width: usize,
    /// How much more may be logged. `None` once nothing more needs to be.
    allowance: Option<usize>,
}

impl Loan {
    #[inline]
    pub(super) fn new(start: *mut u8, layout: &Layout, width: usize) -> Self {
        let first = start.wrapping_add(layout.offset * width);
        Self { first, layout: layout.clone(), width, allowance: Some(layout.len() * width / 2) }
    }
}

struct Entry {
    first: *mut u8,
    shape: Shape,
    strides: Strides,
    width: usize,
    /// The elements, in row-major order.
    saved: Piece,
}

#[derive(Default)]
pub(super) struct Undo {
    loans: Vec<Loan>,
    entries: Vec<Entry>,
}

// SAFETY: the addresses are those of the transaction's loans, which go where it goes.
unsafe impl Send for Undo {}

impl Undo {
    #[inline]
    pub(super) fn add_loan(&mut self, loan: Loan) -> usize {
        self.loans.push(loan);
        self.loans.len() - 1
    }

    #[inline]
    pub(super) fn is_saved(&self, loan: usize) -> bool {
        self.loans[loan].allowance.is_none()
    }

    /// Saves a view of a loan, which is about to be written.
    #[inline]
    pub(super) fn save(
        &mut self,
        host: Host<'_>,
        pool: &mut Pool,
        loan: usize,
        view: Strided<'_>,
        shape: &[usize],
    ) -> Result<(), StepError> {
        let Loan { allowance: Some(allowance), width, .. } = &mut self.loans[loan] else { return Ok(()) };
        let Some(left) = allowance.checked_sub(count(shape) * *width + ENTRY_BYTES) else {
            return self.save_whole(host, pool, loan);
        };
        *allowance = left;
        self.entries.push(Entry::new(host, pool, view, shape, *width)?);
        Ok(())
    }

    #[cold]
    pub(super) fn save_whole(&mut self, host: Host<'_>, pool: &mut Pool, loan: usize) -> Result<(), StepError> {
        let Loan { first, ref layout, width, ref mut allowance } = self.loans[loan];
        if allowance.is_some() {
            self.entries.push(Entry::new(
                host,
                pool,
                Strided { first, strides: &layout.strides },
                &layout.shape,
                width,
            )?);
            *allowance = None;
        }
        Ok(())
    }

    /// Restores the latest first, so that each byte ends as it was before its first store.
    pub(super) fn roll_back(&mut self, threads: &Threads, pool: &mut Pool) {
        while let Some(Entry { first, shape, strides, width, saved }) = self.entries.pop() {
            let from = Strided { first: saved.start, strides: &Layout::row_major(&shape).strides };
            // SAFETY: these elements were saved from there, in a loan that is writable until the transaction ends.
            unsafe { copy(threads, &shape, width, from, Strided { first, strides: &strides }) };
            pool.give_back(saved);
        }
    }

    #[inline]
    pub(super) fn forget(&mut self, pool: &mut Pool) {
        self.entries.drain(..).for_each(|entry| pool.give_back(entry.saved));
        self.loans.iter_mut().for_each(|loan| loan.allowance = None);
    }

    #[inline]
    pub(super) fn clear_loans(&mut self) {
        self.loans.clear();
    }
}

impl Entry {
    fn new(
        host: Host<'_>,
        pool: &mut Pool,
        view: Strided<'_>,
        shape: &[usize],
        width: usize,
    ) -> Result<Self, StepError> {
        let saved = pool.take(host.runtime, host.threads, host.pause, count(shape) * width)?;
        let to = Strided { first: saved.start, strides: &Layout::row_major(shape).strides };
        // SAFETY: the view is among the elements of a loan, and the piece is new and has room for them.
        unsafe { copy(host.threads, shape, width, view, to) };
        Ok(Self { first: view.first, shape: shape.into(), strides: view.strides.into(), width, saved })
    }
}
