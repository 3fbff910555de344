//! The memory of a step, and the slices of it that a pass holds.

use std::ops::Range;

use smallvec::SmallVec;
use surestep_cpu::{Buffer, DomainId, Pool};
use surestep_pointwise::Argument;

use crate::plan::{Home, Needs, Pass, Schedule};
use crate::{StepError, Value};

pub(crate) type List<T> = SmallVec<[T; 12]>;

#[derive(Debug)]
pub(crate) struct Workspace {
    pub(crate) stored: Buffer<f64>,
    pub(super) numbers: Buffer<f64>,
    pub(super) booleans: Buffer<bool>,
}

impl Workspace {
    pub(crate) fn new(pool: &Pool, needs: Needs) -> Result<Self, StepError> {
        let (stored, numbers) = (Buffer::zeroed(pool, needs.stored)?, Buffer::zeroed(pool, needs.scratch_numbers)?);
        Ok(Self { stored, numbers, booleans: Buffer::zeroed(pool, needs.scratch_booleans)? })
    }

    pub(crate) fn domain(&self) -> DomainId {
        self.stored.domain()
    }
}

/// A buffer from position `start` on.
pub(crate) struct Held<'a> {
    pub(super) elements: Argument<'a>,
    pub(super) start: usize,
}

impl Default for Held<'_> {
    fn default() -> Self {
        Self { elements: Argument::F64(&[]), start: 0 }
    }
}

impl<'a> From<Argument<'a>> for Held<'a> {
    fn from(elements: Argument<'a>) -> Self {
        Self { elements, start: 0 }
    }
}

pub(super) fn numbers<'a>(elements: &'a Argument<'_>) -> &'a [f64] {
    match elements {
        Argument::F64(numbers) => numbers,
        Argument::F64Mut(numbers) => numbers,
        _ => &[],
    }
}

impl<'a> Held<'a> {
    pub(super) fn booleans(&self) -> &[bool] {
        match &self.elements {
            Argument::Bool(booleans) => booleans,
            Argument::BoolMut(booleans) => booleans,
            _ => &[],
        }
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> f64 {
        let at = position - self.start;
        numbers(&self.elements).get(at).copied().unwrap_or_else(|| self.booleans()[at].into())
    }

    #[inline]
    pub(super) fn write(&mut self, Range { start, end }: Range<usize>) -> Argument<'_> {
        let range = start - self.start..end - self.start;
        match &mut self.elements {
            Argument::F64Mut(numbers) => Argument::F64Mut(&mut numbers[range]),
            Argument::BoolMut(booleans) => Argument::BoolMut(&mut booleans[range]),
            _ => unreachable!("a pass holds what it writes mutably"),
        }
    }

    #[inline]
    pub(super) fn write_numbers(&mut self, range: Range<usize>) -> &mut [f64] {
        let Argument::F64Mut(numbers) = self.write(range) else { unreachable!("only kernels write truth values") };
        numbers
    }

    /// Takes what lies before `position` if it is written, and shares all of it if it is read.
    pub(super) fn split_off(&mut self, position: Option<usize>) -> Self {
        let (start, len) = (self.start, position.map_or(0, |position| position - self.start));
        self.start += len;
        let elements = match &mut self.elements {
            Argument::F64Mut(rest) => Argument::F64Mut(take(rest, len)),
            Argument::BoolMut(rest) => Argument::BoolMut(take(rest, len)),
            Argument::F64(all) => Argument::F64(all),
            Argument::Bool(all) => Argument::Bool(all),
            Argument::Scalar(value) => Argument::Scalar(*value),
        };
        Self { elements, start }
    }
}

#[inline]
pub(super) fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("the plan left room")
}

/// Takes hold of each buffer that the pass uses. Tiles come later, from each task's scratch space.
#[inline]
pub(super) fn hold<'a>(
    schedule: &Schedule,
    pass: &Pass,
    inputs: &[&'a Value<'_>],
    outputs: &'a mut [Value<'static>],
    mut stored: &'a mut [f64],
    held: &mut List<Held<'a>>,
) {
    let (mut outputs, mut stored_start) = (outputs.iter_mut().enumerate(), 0);
    for used in &pass.uses {
        let (buffer, written) = (&schedule.buffers[used.buffer], used.writer.is_some());
        held.push(match buffer.home {
            Home::Input(position) => inputs[position].read().into(),
            Home::Output(position) => {
                let (_, output) = outputs.find(|output| output.0 == position).expect("uses are sorted by home");
                if written { output.write() } else { Value::read(output) }.into()
            }
            Home::Arena(offset) => {
                take(&mut stored, offset - stored_start);
                stored_start = offset + buffer.len;
                let numbers = take(&mut stored, buffer.len);
                if written { Argument::F64Mut(numbers) } else { Argument::F64(numbers) }.into()
            }
            Home::Tile(_) | Home::Nowhere => Held::default(),
        });
    }
}
