//! Runs a nest on each instruction set, and compares what it stores and its verdict with the reference interpreter's.

use fastrand::Rng;
use surestep_native::{Block, Frames, Isa, Level, NestKernel, Outcome, Pointer};
use surestep_pointwise::arbitrary::Column;
use surestep_pointwise::nest::{Nest, Term};
use surestep_pointwise::{Function, Operation, Part, Scalar};

use super::arrays::{Array, Arrays};
use crate::fenced::Fenced;

/// A kernel, with what a worker keeps from one call to the next, so that stale state shows.
struct Worker {
    isa: Isa,
    kernel: NestKernel,
    frames: Frames,
    last_level: Level,
}

/// One nest, for each instruction set that the CPU has.
pub(super) struct Comparison<'a> {
    nest: &'a Nest,
    workers: Vec<Worker>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(nest: &'a Nest) -> Self {
        let worker = |isa| {
            let kernel = NestKernel::new(nest.clone(), isa).unwrap();
            Worker { isa, kernel, frames: Frames::default(), last_level: Level::default() }
        };
        Self { nest, workers: Isa::available().map(worker).collect() }
    }

    /// Compares on random arrays that hold this many special numbers, and tells whether every element passed.
    pub(super) fn check(&mut self, random: &mut Rng, rows: usize, columns: usize, specials: usize) -> bool {
        let (nest, before) = (self.nest, Arrays::new(random, self.nest, rows, columns, specials));
        let mut expected = before.clone();
        let passes = nest.interpret(&before.scalars, rows, columns, &mut expected);
        let strides: Vec<_> = before.streams.iter().map(|array| (array.row_stride, array.column_stride)).collect();
        for worker in &mut self.workers {
            for at_end in [false, true] {
                let first_level = if at_end && random.bool() { worker.last_level } else { Level::default() };
                let found = worker.run(first_level, &before, at_end);
                let (isa, level) = (worker.isa, worker.last_level);
                let case = || format!("{isa} at {level:?}, {rows} by {columns}, strides {strides:?}, {nest:?}");
                assert_eq!(found.is_some(), passes, "the verdict on {}", case());
                for (stream, (found, expected)) in found.iter().flatten().zip(&expected.streams).enumerate() {
                    let difference = first_difference(found, expected, is_poisoned(nest, stream));
                    assert_eq!(difference, None, "stream {stream} on {}", case());
                }
            }
        }
        passes
    }
}

impl Worker {
    /// The bytes of each stream afterwards, or `None` if an element fails.
    fn run(&mut self, first_level: Level, before: &Arrays, at_end: bool) -> Option<Vec<Vec<u8>>> {
        self.last_level = first_level;
        loop {
            // A fresh copy puts back what the last attempt accumulated into.
            let fence = |array: &Array| Fenced::new(&Column::Stored(array.storage, array.bytes.clone()), at_end);
            let mut fenced: Vec<_> = before.streams.iter().map(fence).collect();
            let mut pointers = Vec::new();
            for (fenced, array) in fenced.iter_mut().zip(&before.streams) {
                let width = array.storage.width() as isize;
                pointers.push(Pointer {
                    address: fenced.bytes().as_mut_ptr().wrapping_offset(array.origin * width),
                    row_stride: array.row_stride * width,
                    column_stride: array.column_stride * width,
                });
            }
            let (rows, columns, scalars) = (before.rows, before.columns, &before.scalars[..]);
            let block = Block { rows, columns, streams: &pointers, scalars };
            // A run would fall back on the interpreter, and so hide a failure to compile.
            self.kernel.compile_for(block).unwrap();
            // SAFETY: each stream has an array of its own that spans all its accesses, with the strides that its step
            // says. The frames are this kernel's, and the stores are finished at once.
            let outcome = unsafe { self.kernel.run(self.last_level, block, &mut self.frames) };
            NestKernel::finish_stores();
            match outcome {
                Outcome::Passed => return Some(fenced.iter_mut().map(|fenced| fenced.bytes().to_vec()).collect()),
                Outcome::Failed => return None,
                Outcome::Alarm(next) => {
                    assert!(next > self.last_level);
                    self.last_level = next;
                }
            }
        }
    }
}

fn is_poisoned(nest: &Nest, stream: usize) -> bool {
    let stores = nest.formula.stores.iter();
    let mut own = stores.filter(|store| nest.stores[store.array as usize].0.stream.index() == stream);
    own.any(|store| {
        matches!(nest.formula.terms()[store.term.index()], Term::Apply(Operation { function: Function::Poison, .. }, _))
    })
}

/// Describes the first element that differs. All NaNs are alike, and in a poisoned stream so are the infinities.
fn first_difference(found: &[u8], expected: &Array, is_poisoned: bool) -> Option<String> {
    let storage = expected.storage;
    let is_unspecified = |bytes| {
        let number = Scalar::read(storage, bytes, Part::Real);
        number.is_nan() || is_poisoned && number.is_infinite()
    };
    let pairs = found.chunks(storage.width()).zip(expected.bytes.chunks(storage.width()));
    for (position, (found, expected)) in pairs.enumerate() {
        if found != expected && !(is_unspecified(found) && is_unspecified(expected)) {
            let [found, expected] = [found, expected].map(|bytes| Scalar::read(storage, bytes, Part::Real));
            return Some(format!("element {position} is {found}, not {expected}"));
        }
    }
    None
}
