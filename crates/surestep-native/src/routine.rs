//! One compiled function, with the scalar work that is hoisted out of it.

use std::ops::Range;

use surestep_pointwise::Plan;
use surestep_pointwise::primitive::{Dataflow, Definition, ValueId, Width};

use crate::assembly::{self, Source};
use crate::codegen::{Layout, Loop, Variant};
use crate::pages::Pages;
use crate::{CompileError, Isa};

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(*const u8, *mut u64, usize, usize) -> usize;
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(*const u8, *mut u64, usize, usize) -> usize;

/// A uniform value that a call must work out.
#[derive(Debug)]
struct Hoisted {
    id: ValueId,
    definition: Definition,
    operand_width: Width,
    width: Width,
}

#[derive(Debug)]
pub(crate) struct Routine {
    pages: Pages,
    pub(crate) layout: Layout,
    /// In order.
    hoisted: Vec<Hoisted>,
    uniform_alarm: Option<ValueId>,
    /// The frame, and then a word for each value up to the last hoisted one.
    pub(crate) workspace_words: usize,
}

impl Routine {
    /// The flat loop of a plan.
    pub(crate) fn compile(plan: &Plan, isa: Isa, variant: Variant) -> Result<(Dataflow, Self), CompileError> {
        if !isa.is_available() {
            return Err(CompileError::Unavailable(isa));
        }
        let (dataflow, generated) = assembly::generate(Source::Plan(plan, variant), isa, false)?;
        let routine = Self::new(&dataflow, generated)?;
        Ok((dataflow, routine))
    }

    pub(crate) fn new(dataflow: &Dataflow, Loop { output, constants, layout }: Loop) -> Result<Self, CompileError> {
        let mut needed = vec![false; dataflow.definitions.len()];
        layout.uniforms.iter().chain(&dataflow.uniform_alarm).for_each(|id| needed[id.index()] = true);
        let mut hoisted = Vec::new();
        for (id, definition) in dataflow.values().rev() {
            if needed[id.index()] {
                definition.operands().iter().for_each(|operand| needed[operand.index()] = true);
                let (operand_width, width) = (dataflow.operand_width(id), dataflow.widths[id.index()]);
                hoisted.push(Hoisted { id, definition: *definition, operand_width, width });
            }
        }
        hoisted.reverse();
        let workspace_words = layout.frame_words + hoisted.last().map_or(0, |last| last.id.index() + 1);
        let (pages, uniform_alarm) = (Pages::new(&constants, &output.code)?, dataflow.uniform_alarm);
        Ok(Self { pages, layout, hoisted, uniform_alarm, workspace_words })
    }

    /// Fills in the uniform values from the scalars at the start of `workspace`. False if those raise the alarm.
    /// Like [`call`](Self::call), it needs the default floating-point mode.
    #[inline]
    pub(crate) fn prepare(&self, workspace: &mut [u64]) -> bool {
        let Layout { uniforms, first_uniform, copies, frame_words, .. } = &self.layout;
        let (frame, values) = workspace.split_at_mut(*frame_words);
        for &Hoisted { id, ref definition, operand_width, width } in &self.hoisted {
            let lane =
                definition.evaluate_unguarded(operand_width, |scalar| frame[scalar], |operand| values[operand.index()]);
            values[id.index()] = width.repeat(lane);
        }
        for (position, id) in uniforms.iter().enumerate() {
            match &mut frame[first_uniform + position * copies..][..*copies] {
                [only] => *only = values[id.index()],
                all => all.fill(values[id.index()]),
            }
        }
        self.uniform_alarm.is_none_or(|alarm| values[alarm.index()] == 0)
    }

    /// Runs the whole strides at the start of `elements`, if any, and gives the first element that it did not finish.
    ///
    /// # Safety
    /// `workspace` has been [prepared](Self::prepare), and each array whose address it holds is valid for those
    /// elements, with no other access to a written one meanwhile. For streaming stores, the streamed arrays start
    /// a cache line at the first of them.
    #[inline]
    pub(crate) unsafe fn call(&self, workspace: &mut [u64], elements: Range<usize>) -> usize {
        // The loop tests for its end only after an iteration.
        let whole = self.whole_strides(elements.len());
        if whole == 0 {
            return elements.start;
        }
        // SAFETY: a flat loop touches only these elements of the arrays, for which the caller vouches.
        unsafe { self.enter(workspace, elements.start, elements.start + whole) }
    }

    /// Calls the function.
    ///
    /// # Safety
    /// It was generated for an instruction set that this CPU has. `workspace` has been [prepared](Self::prepare) and is
    /// aligned to 64 bytes, and all else that the code touches with these arguments is valid for that.
    #[inline]
    pub(crate) unsafe fn enter(&self, workspace: &mut [u64], column: usize, end: usize) -> usize {
        assert!(workspace.len() >= self.workspace_words);
        // SAFETY: passed on from the caller.
        unsafe { call(&self.pages, workspace, column, end) }
    }

    /// How many of `len` elements make whole strides.
    #[inline]
    pub(crate) fn whole_strides(&self, len: usize) -> usize {
        len & !(self.layout.stride - 1)
    }
}

/// Calls the generated function in `pages`.
///
/// # Safety
/// This CPU has its instruction set. `frame` is aligned to 64 bytes and is as that function needs it, and all else that
/// the code touches with these arguments is valid for that.
#[inline]
pub(crate) unsafe fn call(pages: &Pages, frame: &mut [u64], column: usize, end: usize) -> usize {
    // SAFETY: the pages hold a function of this type, and the caller vouches for the rest.
    unsafe {
        let entry = std::mem::transmute::<*const u8, Entry>(pages.entry());
        entry(pages.constants(), frame.as_mut_ptr(), column, end)
    }
}
