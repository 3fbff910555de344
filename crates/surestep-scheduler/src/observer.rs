//! Models of the machine, which watch the schedule as it is made.

use crate::{Preview, StreamId};

/// A model of one aspect of the machine: its memory queues, its hazards or its registers.
///
/// When an instruction is chosen, every observer amends it, and then every observer records the result. Keep waits and
/// nops as fields of the instruction that needs them, and print them in front of it: nothing is then allocated, and
/// nothing can come between the two. Observers see bare lock markers, but no comments.
///
/// Observers combine as a tuple or a slice, and run in that order. Each sees what the earlier ones put in the preview
/// or the instruction. So put one that assigns registers before one that counts waits on them, and that before one that
/// counts nops, since a wait fills a slot too. `()` observes nothing.
///
/// Every method is told the stream, so that copies of one template can share virtual register numbers.
///
/// ```
/// use surestep_scheduler::{Observer, Preview, StreamId};
///
/// struct Op { reads: usize, writes: usize, latency: u32, nops: u32 }
///
/// /// For each register, the slot in which its value is ready.
/// struct Hazards { slot: u32, ready: [u32; 256] }
///
/// impl Hazards {
///     fn nops(&self, op: &Op) -> u32 {
///         self.ready[op.reads].saturating_sub(self.slot)
///     }
/// }
///
/// impl Observer<Op> for Hazards {
///     fn preview(&self, _: StreamId, op: &Op, preview: &mut Preview) {
///         preview.nops = preview.nops.max(self.nops(op));
///     }
///
///     fn amend(&mut self, _: StreamId, op: &mut Op) {
///         op.nops = op.nops.max(self.nops(op));
///     }
///
///     fn record(&mut self, _: StreamId, op: &Op) {
///         self.slot += op.nops + 1;
///         self.ready[op.writes] = self.slot + op.latency;
///     }
/// }
/// ```
#[expect(unused_variables, reason = "the names document the methods that default to nothing")]
pub trait Observer<I> {
    /// Adds to `preview` what issuing `instruction` now would take. It may be called any number of times, also for
    /// instructions that are not chosen.
    fn preview(&self, stream: StreamId, instruction: &I, preview: &mut Preview) {}

    /// Completes the chosen instruction with its waits, nops or registers. Its [`Effects`](crate::Effects) must stay as
    /// they are.
    fn amend(&mut self, stream: StreamId, instruction: &mut I) {}

    /// Advances the model past the instruction, in its final form.
    fn record(&mut self, stream: StreamId, instruction: &I);
}

impl<I> Observer<I> for () {
    fn record(&mut self, _: StreamId, _: &I) {}
}

impl<I, O: Observer<I>> Observer<I> for [O] {
    fn preview(&self, stream: StreamId, instruction: &I, preview: &mut Preview) {
        self.iter().for_each(|observer| observer.preview(stream, instruction, preview));
    }

    fn amend(&mut self, stream: StreamId, instruction: &mut I) {
        self.iter_mut().for_each(|observer| observer.amend(stream, instruction));
    }

    fn record(&mut self, stream: StreamId, instruction: &I) {
        self.iter_mut().for_each(|observer| observer.record(stream, instruction));
    }
}

/// Implements [`Observer`] by passing each call to the given parts of `self`, in order.
macro_rules! forward {
    ([$($generics:tt)*] $type:ty, $self:ident => $($part:expr),+) => {
        impl<I, $($generics)*> Observer<I> for $type {
            #[inline]
            fn preview(&$self, stream: StreamId, instruction: &I, preview: &mut Preview) {
                $($part.preview(stream, instruction, preview);)+
            }

            #[inline]
            fn amend(&mut $self, stream: StreamId, instruction: &mut I) {
                $($part.amend(stream, instruction);)+
            }

            #[inline]
            fn record(&mut $self, stream: StreamId, instruction: &I) {
                $($part.record(stream, instruction);)+
            }
        }
    };
}

forward!([O: Observer<I> + ?Sized] &mut O, self => **self);
forward!([O: Observer<I> + ?Sized] Box<O>, self => **self);
forward!([A: Observer<I>, B: Observer<I>] (A, B), self => self.0, self.1);
forward!([A: Observer<I>, B: Observer<I>, C: Observer<I>] (A, B, C), self => self.0, self.1, self.2);
forward!(
    [A: Observer<I>, B: Observer<I>, C: Observer<I>, D: Observer<I>] (A, B, C, D),
    self => self.0, self.1, self.2, self.3
);
