//! Short runs, with none of the set-up of a sweep. Each gives `None` if something raised the alarm or a loop's stride
//! does not suit the length, so that a sweep is still needed.

use std::ops::Range;

use surestep_pointwise::Argument;

use super::arrays::fill_frame;
use super::with_words;
use crate::codegen::Stores;
use crate::routine::Routine;
use crate::variants::Variants;

impl Variants {
    /// # Safety
    /// The arguments suit the plan, which updates nothing, and the arrays have `len` elements. `stores` neither logs
    /// nor streams.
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
        let whole = plain.whole_strides(len);
        if whole == 0 {
            return None;
        }
        // SAFETY: the ranges lie below `len`, and those that are written are whole strides of their own loops.
        unsafe {
            if len == plain.layout.stride {
                return cover(plain, arguments, 0..len);
            }
            let rest = if whole < len { Some(self.routine(0, Stores::Plain, 1)?) } else { None };
            if rest.is_some_and(|rest| rest.whole_strides(len - whole) != len - whole) {
                return None;
            }
            cover(self.routine(0, Stores::None, len)?, arguments, 0..len)?;
            let written = cover(plain, arguments, 0..whole)
                .and_then(|()| rest.map_or(Some(()), |rest| cover(rest, arguments, whole..len)));
            written.expect("without interleaving, an element raises the alarm in every loop or in none");
        }
        Some(())
    }
}

/// Runs the elements, some of them twice unless they are whole strides. Runs none if they are less than a stride.
///
/// # Safety
/// The arguments suit the plan of `routine`, which neither logs nor streams. The arrays have these elements.
#[inline(always)]
unsafe fn cover(routine: &Routine, arguments: &mut [Argument<'_>], elements: Range<usize>) -> Option<()> {
    let Range { start, end } = elements;
    let last_stride = end.checked_sub(routine.layout.stride).filter(|&first| first >= start)?..end;
    let whole_end = start + routine.whole_strides(end - start);
    let passed = with_words(routine.workspace_words, |workspace| {
        fill_frame(workspace, arguments);
        // SAFETY: both ranges are whole strides among the elements.
        routine.prepare(workspace)
            && unsafe {
                routine.call(workspace, start..whole_end) == whole_end
                    && (whole_end == end || routine.call(workspace, last_stride) == end)
            }
    });
    passed.then_some(())
}

#[cfg(test)]
mod tests {
    use surestep_pointwise::primitive::Pass;
    use surestep_pointwise::{Plan, Program, Rules, Signature};

    use super::*;
    use crate::Isa;
    use crate::codegen::Variant;

    #[test]
    fn a_loop_stays_within_a_range_of_any_length() {
        const START: usize = 256;
        let program = Program::parse("y = x + 1").unwrap();
        let plan = Plan::admit(&program, Signature::new().input("x").output("y"), Rules::default()).unwrap();
        for isa in Isa::available().filter(|&isa| isa != Isa::Interpreter) {
            let (_, routine) = Routine::compile(&plan, isa, Variant::usual(Pass::Screen)).unwrap();
            let stride = routine.layout.stride;
            for len in 0..=2 * stride {
                let (x, mut y) = (vec![1.0; 4 * START], vec![0.0; 4 * START]);
                let written = |y: &[f64]| Vec::from_iter((0..y.len()).filter(|&element| y[element] != 0.0));
                let stop = with_words(routine.workspace_words, |workspace| {
                    fill_frame(workspace, &mut [(&x).into(), (&mut y).into()]);
                    assert!(routine.prepare(workspace));
                    // SAFETY: the workspace is prepared, and the arrays have these elements.
                    unsafe { routine.call(workspace, START..START + len) }
                });
                assert_eq!(stop, START + len / stride * stride);
                assert_eq!(written(&y), Vec::from_iter(START..stop));

                // SAFETY: the arguments suit the plan, and have these elements.
                let covered = unsafe { cover(&routine, &mut [(&x).into(), (&mut y).into()], START..START + len) };
                assert_eq!(covered.is_some(), len >= stride);
                assert_eq!(written(&y), Vec::from_iter(START..covered.map_or(START, |()| START + len)));
            }
        }
    }
}
