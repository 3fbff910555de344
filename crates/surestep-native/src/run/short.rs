//! A short run, with none of the set-up of a sweep.

use surestep_pointwise::Argument;

use super::arrays::word;
use super::with_words;
use crate::routine::Routine;

/// False if something raised the alarm, so that a sweep is still needed.
///
/// # Safety
/// `routine` has plain stores and a stride of at most `len`. The arguments suit its plan, which updates nothing, and
/// the arrays have `len` elements.
#[inline(always)]
pub(crate) unsafe fn run_short(routine: &Routine, arguments: &mut [Argument<'_>], len: usize) -> bool {
    with_words(routine.workspace_words, |workspace| {
        workspace.iter_mut().zip(arguments).for_each(|(slot, argument)| *slot = word(argument));
        let stride = routine.layout.stride;
        let whole = len & !(stride - 1);
        // SAFETY: both ranges are whole strides below `len`. Where they overlap, the second writes the same values.
        routine.prepare(workspace)
            && unsafe {
                routine.call(workspace, 0..whole) == whole
                    && (whole == len || routine.call(workspace, len - stride..len) == len)
            }
    })
}
