//! The loop builder and register allocator that all instruction sets share.
//!
//! Every loop is a function `(constants, frame, start, end) -> stop`. It takes one *stride* of elements an iteration,
//! and `end - start` is a positive multiple of that. An iteration that raises the alarm stores nothing, and the
//! function returns its first element.
//!
//! The frame is aligned to 64 bytes. It starts with a word for each parameter (a scalar, or an array's address) and a
//! word for each parameter's undo log. The uniform values come next, and then the spill slots.

mod allocate;
mod body;
mod interleave;
mod schedule;
mod target;
mod work;

use surestep_pointwise::primitive::{Dataflow, Pass, ValueId};
use surestep_pointwise::{Parameter, Storage};

pub(crate) use body::{Body, Shape, Virtual};
pub(crate) use target::{Address, Array, Class, Location, Output, Register, Target};

use crate::CompileError;

/// What a loop does with results that pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stores {
    /// Writes them.
    Plain,
    /// Writes them, and asks for every array a page ahead.
    Fetching,
    /// Writes float64, float32 and complex128 around the cache. Those arrays must be aligned to an access.
    Streaming,
    /// Copies each old value to the undo log first.
    Logged,
    /// Like `Logged`, but the log of such an array goes around the cache, and must be aligned as for `Streaming`.
    LoggedStreaming,
    /// Drops them.
    None,
}

impl Stores {
    #[inline]
    pub(crate) fn logs(self) -> bool {
        matches!(self, Self::Logged | Self::LoggedStreaming)
    }

    #[inline]
    pub(crate) fn streams(self) -> bool {
        matches!(self, Self::Streaming | Self::LoggedStreaming)
    }

    /// The same without streaming.
    #[inline]
    pub(crate) fn cached(self) -> Self {
        match self {
            Self::Streaming => Self::Plain,
            Self::LoggedStreaming => Self::Logged,
            _ => self,
        }
    }
}

/// How many elements an iteration takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    /// Enough vectors to keep the core busy.
    Interleaved,
    /// One vector.
    Vector,
    /// One element.
    Element,
}

/// Which of a plan's loops is meant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variant {
    pub(crate) pass: Pass,
    pub(crate) stores: Stores,
    pub(crate) pace: Pace,
}

impl Variant {
    pub(crate) fn usual(pass: Pass) -> Self {
        Self { pass, stores: Stores::Plain, pace: Pace::Interleaved }
    }
}

/// A loop, and what its caller must know.
#[derive(Debug)]
pub(crate) struct Loop {
    pub(crate) output: Output,
    pub(crate) constants: Vec<u64>,
    pub(crate) layout: Layout,
}

#[derive(Debug)]
pub(crate) struct Layout {
    /// The elements in one iteration, a power of two.
    pub(crate) stride: usize,
    /// The elements in a vector.
    pub(crate) lanes: usize,
    /// The uniform values in the frame, in order.
    pub(crate) uniforms: Vec<ValueId>,
    /// The word at which they start.
    pub(crate) first_uniform: usize,
    /// How many times each is repeated.
    pub(crate) copies: usize,
    pub(crate) frame_words: usize,
    /// A rough count of cycles an iteration.
    pub(crate) cycles: usize,
}

impl Layout {
    /// The words at the start of the frame that the caller fills in.
    pub(crate) fn filled_words(&self) -> usize {
        self.first_uniform + self.uniforms.len() * self.copies
    }
}

pub(crate) fn generate<T: Target>(
    dataflow: &Dataflow,
    parameters: &[Parameter],
    Variant { stores, pace, .. }: Variant,
    with_listing: bool,
) -> Result<Loop, CompileError> {
    let first_uniform = (2 * parameters.len()).next_multiple_of(8);
    let mut body = Body::<T>::new(first_uniform, dataflow.definitions.len());
    let interleaving = interleave::build(&mut body, dataflow, parameters, stores, pace);
    let first_spill = (first_uniform + body.uniforms.len() * T::COPIES).next_multiple_of(8);

    let stride = interleaving.stride;
    let mut target = T::enter(&body.arrays, stride, body.steps.len(), with_listing);
    let spills = allocate::emit(&mut target, &body, interleaving.vectors, interleaving.pressure, first_spill);
    let output = target.finish(stores.streams())?;

    let layout = Layout {
        stride,
        lanes: T::LANES,
        first_uniform,
        copies: T::COPIES,
        frame_words: (first_spill + spills * T::LANES).next_multiple_of(8),
        cycles: interleaving.cycles,
        uniforms: body.uniforms,
    };
    Ok(Loop { output, constants: body.constants, layout })
}

/// Whether [`Stores::Streaming`] applies to an array.
#[inline]
pub(crate) fn can_stream(storage: Storage) -> bool {
    matches!(storage, Storage::F64 | Storage::F32 | Storage::Complex128)
}
