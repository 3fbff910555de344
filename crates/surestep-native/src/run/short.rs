//! Short runs, with none of the set-up of a sweep. Each gives `None` if something raised the alarm, so that a sweep is
//! still needed.

use std::ops::Range;

use surestep_pointwise::Argument;

use super::arrays::word;
use super::with_words;
use crate::codegen::Stores;
use crate::routine::Routine;
use crate::variants::Variants;

impl Variants {
    /// # Safety
    /// The arguments suit the plan, which updates nothing, and the arrays have `len` elements, at least one. `stores`
    /// neither logs nor streams.
    #[inline(always)]
    pub(crate) unsafe fn run_short_aside(
        &self,
        stores: Stores,
        arguments: &mut [Argument<'_>],
        len: usize,
    ) -> Option<()> {
        // SAFETY: an element that is written twice gets the same value.
        unsafe { cover(self.routine(0, stores, len)?, arguments, 0..len) }
    }

    /// Writes every element or none.
    ///
    /// # Safety
    /// The arguments suit the plan, and the arrays have `len` elements, for which there are
    /// [`short_lanes`](Self::short_lanes).
    pub(crate) unsafe fn run_short_in_place(&self, arguments: &mut [Argument<'_>], len: usize) -> Option<()> {
        let plain = self.routine(0, Stores::Plain, len)?;
        let whole = len & !(plain.layout.stride - 1);
        // SAFETY: the ranges lie below `len`, and those that are written are whole strides.
        unsafe {
            if len == plain.layout.stride {
                return cover(plain, arguments, 0..len);
            }
            let rest = if whole < len { Some(self.routine(0, Stores::Plain, 1)?) } else { None };
            cover(self.routine(0, Stores::None, len)?, arguments, 0..len)?;
            let written = cover(plain, arguments, 0..whole)
                .and_then(|()| rest.map_or(Some(()), |rest| cover(rest, arguments, whole..len)));
            written.expect("without interleaving, an element raises the alarm in every loop or in none");
        }
        Some(())
    }
}

/// Runs the elements, some of them twice unless they are whole strides.
///
/// # Safety
/// The arguments suit the plan of `routine`, which neither logs nor streams. The arrays have these elements, which are
/// at least a stride.
#[inline(always)]
unsafe fn cover(routine: &Routine, arguments: &mut [Argument<'_>], elements: Range<usize>) -> Option<()> {
    let (Range { start, end }, stride) = (elements, routine.layout.stride);
    let whole_end = end - ((end - start) & (stride - 1));
    let passed = with_words(routine.workspace_words, |workspace| {
        workspace.iter_mut().zip(arguments).for_each(|(slot, argument)| *slot = word(argument));
        // SAFETY: both ranges are whole strides among the elements.
        routine.prepare(workspace)
            && unsafe {
                routine.call(workspace, start..whole_end) == whole_end
                    && (whole_end == end || routine.call(workspace, end - stride..end) == end)
            }
    });
    passed.then_some(())
}
