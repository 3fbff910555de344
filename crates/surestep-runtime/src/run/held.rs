//! The memory of a step, and the slices of it that a pass holds.

use std::ops::Range;

use smallvec::SmallVec;
use surestep_cpu::{Buffer, Pool};
use surestep_pointwise::{Argument, Slice, SliceMut, Storage};

use crate::plan::{Home, Needs, Pass, Schedule};
use crate::value::Elements;
use crate::{StepError, Value};

pub(crate) type List<T> = SmallVec<[T; 12]>;

#[derive(Debug)]
pub(crate) struct Workspace {
    pub(crate) stored: Buffer<f64>,
    pub(super) scratch: Buffer<f64>,
}

impl Workspace {
    pub(crate) fn new(pool: &Pool, needs: Needs) -> Result<Self, StepError> {
        Ok(Self { stored: Buffer::zeroed(pool, needs.stored)?, scratch: Buffer::zeroed(pool, needs.scratch)? })
    }
}

/// A buffer from position `start` on. One that is not in memory has no elements.
pub(super) struct Held<'a> {
    pub(super) elements: Argument<'a>,
    pub(super) start: usize,
}

impl Default for Held<'_> {
    fn default() -> Self {
        Argument::Scalar(0.0).into()
    }
}

impl<'a> From<Argument<'a>> for Held<'a> {
    fn from(elements: Argument<'a>) -> Self {
        Self { elements, start: 0 }
    }
}

#[inline]
pub(super) fn numbers<'a>(elements: &'a Argument<'_>) -> &'a [f64] {
    elements.as_slice().and_then(Slice::typed).expect("the plan has numbers here")
}

impl<'a> Held<'a> {
    #[inline]
    pub(super) fn read(&self) -> Slice<'_> {
        self.elements.as_slice().expect("a pass holds what it reads from memory")
    }

    #[inline]
    pub(super) fn write(&mut self, Range { start, end }: Range<usize>) -> SliceMut<'_> {
        let Argument::Write(elements) = &mut self.elements else { unreachable!("a pass holds what it writes mutably") };
        elements.range(start - self.start..end - self.start)
    }

    #[inline]
    pub(super) fn write_numbers(&mut self, range: Range<usize>) -> &mut [f64] {
        self.write(range).typed().expect("only kernels write anything else")
    }

    /// Takes what lies before `position` if it is written, and shares all of it if it is read.
    pub(super) fn split_off(&mut self, position: Option<usize>) -> Self {
        let (start, len) = (self.start, position.map_or(0, |position| position - self.start));
        self.start += len;
        let elements = match &mut self.elements {
            Argument::Write(rest) => Argument::Write(rest.split_off(len).expect("the plan left room")),
            Argument::Read(all) => Argument::Read(*all),
            Argument::Scalar(value) => Argument::Scalar(*value),
        };
        Self { elements, start }
    }
}

#[inline]
pub(super) fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("the plan left room")
}

/// The start of some scratch space, as room for `len` elements.
#[inline]
pub(super) fn room_for(words: &mut [f64], storage: Storage, len: usize) -> &mut [u8] {
    &mut bytemuck::cast_slice_mut(words)[..len * storage.width()]
}

/// Takes hold of each buffer that the pass uses. Tiles come later, from each task's scratch space.
#[inline]
pub(super) fn hold<'a>(
    schedule: &Schedule,
    pass: &Pass,
    inputs: &[Elements<'a>],
    outputs: &'a mut [Value<'static>],
    mut stored: &'a mut [f64],
    held: &mut List<Held<'a>>,
) {
    let (mut outputs, mut stored_start) = (outputs.iter_mut().enumerate(), 0);
    for used in &pass.uses {
        let (buffer, written) = (&schedule.buffers[used.buffer], used.writer.is_some());
        let in_memory = |elements: Elements<'a>| match elements {
            Elements::Memory(elements) => Argument::Read(elements),
            Elements::Source(..) => unreachable!("the plan has it in memory"),
        };
        held.push(Held::from(match buffer.home {
            Home::Input(position) => in_memory(inputs[position]),
            Home::Output(position) => {
                let (_, output) = outputs.find(|output| output.0 == position).expect("uses are sorted by home");
                match written {
                    // An array that was taken over may have memory to spare.
                    true => Argument::Write(output.write().split_off(buffer.len).expect("it has the shape")),
                    false => in_memory(Value::read(output)),
                }
            }
            Home::Arena(offset) => {
                take(&mut stored, offset - stored_start);
                stored_start = offset + buffer.len;
                let numbers = take(&mut stored, buffer.len);
                if written { numbers.into() } else { (&*numbers).into() }
            }
            Home::Source(_) | Home::Sink(_) | Home::Tile(_) | Home::Nowhere => Argument::Scalar(0.0),
        }));
    }
}
