//! One pass over a range of elements: whole strides in place, odd ends through a padded copy, and whatever raises the
//! alarm through ever more careful code.

use std::ops::Range;
use std::ptr;

use surestep_pointwise::{Interpreter, Refusal, Role, RunError};

use super::{Arrays, with_words};
use crate::codegen::{LONGEST_STRIDE, Stores};
use crate::routine::Routine;
use crate::variants::Variants;

/// A multiple of every stride and of a cache line of elements.
pub(super) const GRAIN: usize = LONGEST_STRIDE;
/// The words in a complex element.
const WIDEST_WORDS: usize = 2;
/// The most elements that go to a later pass before the earlier one is tried again.
const LONGEST_DETOUR: usize = 256 * GRAIN;
/// Fewer elements than this do not repay a start on a cache line.
pub(crate) const WORTH_ALIGNING: usize = 2048;

/// The unsafe methods need elements below the arrays' length that no other thread touches meanwhile.
pub(crate) struct Sweep<'a> {
    pub(super) variants: &'a Variants,
    pub(crate) arrays: &'a Arrays<'a>,
    pub(super) stores: Stores,
    /// A routine and its frame, if the work on scalars has been done ahead.
    prepared: Option<(&'a Routine, &'a [u64])>,
}

impl<'a> Sweep<'a> {
    /// # Safety
    /// `arrays` were made for a plan with the parameters of `variants`, and no other sweep uses them. They have logs
    /// for logged stores, and are written in step for streaming ones.
    #[inline]
    pub(crate) unsafe fn new(variants: &'a Variants, arrays: &'a Arrays<'a>, stores: Stores) -> Self {
        Self { variants, arrays, stores, prepared: None }
    }

    /// Lends a copy that has done the first pass's work on scalars, so that the parts of a run need not each repeat it.
    pub(super) fn with_scalars_ready<R>(&self, work: impl FnOnce(&Sweep<'_>) -> R) -> R {
        let Some(routine) = self.variants.routine(0, self.stores, self.arrays.len) else { return work(self) };
        with_words(routine.workspace_words, |workspace| {
            let prepared =
                self.prepare(routine, workspace).then(|| (routine, &workspace[..routine.layout.filled_words()]));
            work(&Sweep { prepared, ..*self })
        })
    }

    /// Fills in the frame. False if the scalars raise the alarm.
    #[inline(always)]
    fn prepare(&self, routine: &Routine, workspace: &mut [u64]) -> bool {
        let ready = self.prepared.filter(|&(prepared, _)| ptr::eq(prepared, routine)).map(|(_, frame)| frame);
        let start = ready.unwrap_or(self.arrays.words());
        workspace[..start.len()].copy_from_slice(start);
        ready.is_some() || routine.prepare(workspace)
    }

    /// Looks for an unmet requirement from the lowest element that did not pass.
    pub(crate) fn check_requirements(&mut self, first: usize) -> Result<(), RunError> {
        // SAFETY: the elements are in range, and the sweep has the only borrow of the arrays.
        let read = |port, element| unsafe { self.arrays.read(port, element) };
        self.variants.plan.check_requirements(first..self.arrays.len, read)
    }

    /// The account of an element that refused, which meets the requirements and whose inputs are as they were.
    pub(crate) fn refusal(&mut self, element: usize, later_outputs_are_finite: impl FnOnce() -> bool) -> Refusal {
        assert!(element < self.arrays.len);
        let mut interpreter = Interpreter::new(&self.variants.plan);
        // SAFETY: the element is in range, and the sweep has the only borrow of the arrays.
        interpreter.evaluate(|port| unsafe { self.arrays.read(port, element) });
        interpreter.refusal(element, later_outputs_are_finite).expect("only the interpreter names a refusing element")
    }

    /// Runs the elements, or gives the first that refuses. A logged sweep has then put back what it wrote.
    #[inline]
    pub(super) unsafe fn run_or_undo(&self, elements: Range<usize>) -> Result<(), usize> {
        // SAFETY: the caller's promise covers both calls, and each element before a refusal has been logged.
        unsafe {
            let outcome = self.run_from(0, elements.clone());
            if let (Err(refused), true) = (outcome, self.stores.logs()) {
                self.arrays.copy_log(elements.start..refused, true);
            }
            outcome
        }
    }

    unsafe fn run_from(&self, level: usize, Range { mut start, end }: Range<usize>) -> Result<(), usize> {
        if level == self.variants.levels() {
            // SAFETY: passed on from the caller.
            return unsafe { self.interpret(start..end) };
        }
        let stores = if level > 0 { self.stores.cached() } else { self.stores };
        let mut detour = GRAIN;
        while start < end {
            let routine = self.variants.routine(level, stores, self.arrays.len);
            // SAFETY: passed on from the caller, for part of its elements.
            let stop = routine.map_or(start, |routine| unsafe { self.advance(routine, stores, start..end) });
            if stop == end {
                break;
            }
            // Where alarms are dense, stay longer with the pass that takes them.
            detour = if stop - start < detour { (2 * detour).min(LONGEST_DETOUR) } else { GRAIN };
            start = (stop + detour).min(end);
            // SAFETY: as above.
            unsafe { self.run_from(level + 1, stop..start) }?;
        }
        Ok(())
    }

    /// Runs elements until one raises the alarm, and gives the first that is not finished.
    #[inline(always)]
    unsafe fn advance(&self, routine: &Routine, stores: Stores, elements: Range<usize>) -> usize {
        with_words(routine.workspace_words, |workspace| {
            if !self.prepare(routine, workspace) {
                return elements.start;
            }
            // SAFETY: passed on from the caller.
            unsafe { self.advance_in(workspace, routine, stores, elements) }
        })
    }

    #[inline(always)]
    unsafe fn advance_in(
        &self,
        workspace: &mut [u64],
        routine: &Routine,
        stores: Stores,
        Range { mut start, end }: Range<usize>,
    ) -> usize {
        let stride = routine.layout.stride;
        // SAFETY: every range below lies within the caller's. A streaming routine always starts on a cache line.
        unsafe {
            let wants_alignment = stores.streams() || end - start >= WORTH_ALIGNING;
            let Arrays { first_aligned, line_elements, .. } = *self.arrays;
            let misaligned = if wants_alignment { first_aligned.wrapping_sub(start) & (line_elements - 1) } else { 0 };
            let aligned = (start + misaligned).min(end);
            while start < aligned {
                let next = aligned.min(start + stride);
                if !self.run_few(routine, stores, workspace, start..next, start..end) {
                    return start;
                }
                start = next;
            }
            let whole_end = start + routine.whole_strides(end - start);
            let stop = routine.call(workspace, start..end);
            let finished =
                stop == whole_end && (stop == end || self.run_few(routine, stores, workspace, stop..end, start..end));
            if finished { end } else { stop }
        }
    }

    /// Runs `few` elements, at most a stride, and tells whether they passed. The caller may touch all of `owned`.
    unsafe fn run_few(
        &self,
        routine: &Routine,
        stores: Stores,
        workspace: &mut [u64],
        few: Range<usize>,
        owned: Range<usize>,
    ) -> bool {
        let (stride, arrays) = (routine.layout.stride, self.arrays);
        let repeatable =
            stores == Stores::None || stores == Stores::Plain && arrays.written().all(|(_, p)| p.role == Role::Output);
        if repeatable && owned.len() >= stride {
            let start = few.start.min(owned.end - stride);
            // SAFETY: one stride within `owned`. Its other elements get the values that they have or will have.
            return unsafe { routine.call(workspace, start..start + stride) } != start;
        }

        // SAFETY: passed on from the caller.
        with_words(arrays.words().len() * stride * WIDEST_WORDS, |padding| unsafe {
            self.run_padded(routine, stores, workspace, few, padding)
        })
    }

    unsafe fn run_padded(
        &self,
        routine: &Routine,
        stores: Stores,
        frame: &mut [u64],
        few: Range<usize>,
        padding: &mut [u64],
    ) -> bool {
        let (stride, arrays) = (routine.layout.stride, self.arrays);
        let (count, padding) = (arrays.parameters.len(), padding.as_mut_ptr());
        let copy_of = |word: usize| padding.wrapping_add(word * stride * WIDEST_WORDS).cast::<u8>();
        // SAFETY: the padding has a stride of the widest elements for each array and log, aligned to a vector.
        // Only the `few` elements of the caller's arrays are read or written.
        unsafe {
            for (index, parameter) in arrays.parameters.iter().enumerate().filter(|(_, p)| p.role != Role::Scalar) {
                frame[index] = copy_of(index).expose_provenance() as u64;
                frame[count + index] = copy_of(count + index).expose_provenance() as u64;
                if parameter.role.is_read() {
                    pad(arrays.at(index, few.start), copy_of(index), parameter.storage.width(), few.len(), stride);
                }
            }
            let passed = routine.call(frame, 0..stride) == stride;
            frame[..2 * count].copy_from_slice(arrays.words());
            if passed && stores.logs() {
                arrays.copy_log(few.clone(), false);
            }
            for (index, parameter) in arrays.written().filter(|_| passed && stores != Stores::None) {
                ptr::copy_nonoverlapping(
                    copy_of(index),
                    arrays.at(index, few.start),
                    few.len() * parameter.storage.width(),
                );
            }
            passed
        }
    }

    #[cold]
    unsafe fn interpret(&self, elements: Range<usize>) -> Result<(), usize> {
        let mut interpreter = Interpreter::new(&self.variants.plan);
        for element in elements {
            // SAFETY: passed on from the caller. Results go only to written parameters.
            unsafe {
                if !interpreter.evaluate(|port| self.arrays.read(port, element)) {
                    return Err(element);
                }
                if self.stores.logs() {
                    self.arrays.copy_log(element..element + 1, false);
                }
                if self.stores != Stores::None {
                    interpreter.results().for_each(|(port, value)| self.arrays.write(port, element, value));
                }
            }
        }
        Ok(())
    }
}

/// Copies `len` elements, and fills the stride with the first of them, so that padding raises no alarm of its own.
///
/// # Safety
/// `from` has `len` elements of `width` bytes, and `to` has room for `stride` of the widest, aligned to a word. `len` is from 1 to `stride`.
#[inline]
unsafe fn pad(from: *const u8, to: *mut u8, width: usize, len: usize, stride: usize) {
    // SAFETY: as the caller promises.
    unsafe {
        let first: [u8; 8 * WIDEST_WORDS] = std::array::from_fn(|byte| from.add(byte & (width - 1)).read());
        std::slice::from_raw_parts_mut(to.cast(), (stride * width).div_ceil(first.len())).fill(first);
        ptr::copy_nonoverlapping(from, to, len * width);
    }
}
