//! The arguments of one run as bare addresses, so that several threads can work on different elements.

use std::ops::Range;
use std::{ptr, slice};

use surestep_pointwise::{Argument, Inexact, Parameter, Plan, Port, RegionPlan, Role, RunError};

use super::{Staging, with_words};

const PAGE: usize = 4096;
const LINE: usize = 64;

type Outcome = Result<(), RunError>;

/// What stands for an argument in a frame.
#[inline(always)]
pub(super) fn word(argument: &mut Argument<'_>) -> u64 {
    match argument {
        Argument::Scalar(value) => value.to_bits(),
        Argument::Read(elements) => elements.bytes().as_ptr().expose_provenance() as u64,
        Argument::Write(elements) => elements.as_mut_ptr().expose_provenance() as u64,
    }
}

/// Exists only while every array is borrowed. Each has `len` elements, and so has each undo log once there is one.
///
/// The unsafe methods need elements below `len` that no other thread is writing, or reading if they write.
pub(crate) struct Arrays<'a> {
    pub(super) parameters: &'a [Parameter],
    /// The start of a frame: a word for each parameter, and then one for each undo log.
    pub(super) frame: &'a mut [u64],
    pub(crate) len: usize,
    /// The first element at which the leading array starts a cache line. That is the narrowest written one, if there is any.
    pub(super) first_aligned: usize,
    /// The elements in one of its cache lines.
    pub(super) line_elements: usize,
}

impl<'a> Arrays<'a> {
    /// Checks the arguments, and lends them to `work`.
    #[inline(always)]
    pub(crate) fn with(
        plan: &Plan,
        arguments: &mut [Argument<'_>],
        work: impl FnOnce(Arrays<'_>) -> Outcome,
    ) -> Outcome {
        let len = plan.check(arguments)?;
        Self::lend(plan.parameters(), arguments.iter_mut().map(word), len, work)
    }

    /// Lends each slot to `work` as an array of one element, which need not be aligned.
    pub(crate) fn with_region(
        region: &RegionPlan,
        memory: &mut [u8],
        work: impl FnOnce(Arrays<'_>) -> Outcome,
    ) -> Outcome {
        let words = region.slots(memory)?.iter_mut().map(|slot| slot.as_mut_ptr().expose_provenance() as u64);
        Self::lend(region.plan().parameters(), words, 1, work)
    }

    #[inline(always)]
    fn lend(
        parameters: &[Parameter],
        arguments: impl Iterator<Item = u64>,
        len: usize,
        work: impl FnOnce(Arrays<'_>) -> Outcome,
    ) -> Outcome {
        with_words(2 * parameters.len(), |words| {
            let (mut leader, mut rank) = ((0, 8), usize::MAX);
            for ((word, argument), &Parameter { role, storage, .. }) in words.iter_mut().zip(arguments).zip(parameters)
            {
                *word = argument;
                let own_rank = if role.is_written() { storage.width() } else { LINE };
                if role != Role::Scalar && own_rank < rank {
                    (leader, rank) = ((argument as usize, storage.width()), own_rank);
                }
            }
            let (address, width) = leader;
            let [first_aligned, line_elements] = [address.wrapping_neg() % LINE, LINE].map(|bytes| bytes >> width.ilog2());
            work(Arrays { parameters, frame: words, len, first_aligned, line_elements })
        })
    }

    /// Gives each written array an undo log in `staging`.
    #[inline]
    pub(crate) fn with_logs(self, staging: &'a mut Staging) -> Result<Self, RunError> {
        let len = self.len;
        let room = |parameter: &Parameter| len * parameter.storage.width() + PAGE;
        let bytes = self.written().map(|(_, parameter)| room(parameter)).sum();
        let mut next = staging.reserve(bytes)?.as_mut_ptr().expose_provenance();
        for (index, parameter) in
            self.parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_written())
        {
            // As aligned as its array, and just behind it in the page, where no later load can seem to depend on it.
            let skipped = (self.frame[index] as usize).wrapping_sub(512).wrapping_sub(next) % PAGE;
            self.frame[self.parameters.len() + index] = (next + skipped) as u64;
            next += room(parameter);
        }
        Ok(self)
    }

    #[inline]
    pub(super) fn words(&self) -> &[u64] {
        &self.frame[..2 * self.parameters.len()]
    }

    #[inline]
    pub(super) fn written(&self) -> impl Iterator<Item = (usize, &'a Parameter)> + use<'a> {
        self.parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_written())
    }

    /// Whether every written array starts a cache line at `first_aligned`.
    pub(crate) fn are_written_in_step(&self) -> bool {
        self.written().all(|(index, _)| self.at(index, self.first_aligned).addr().is_multiple_of(LINE))
    }

    /// The address of an element of the array or log whose own address is at `word`.
    #[inline]
    pub(super) fn at(&self, word: usize, element: usize) -> *mut u8 {
        let width = self.parameters[word.checked_sub(self.parameters.len()).unwrap_or(word)].storage.width();
        ptr::with_exposed_provenance_mut::<u8>(self.frame[word] as usize).wrapping_add(element * width)
    }

    pub(super) unsafe fn read(&self, Port { parameter: index, part }: Port, element: usize) -> Result<f64, Inexact> {
        let (parameter, address) = (&self.parameters[index], self.at(index, element));
        // SAFETY: the address is of an element of this type in a borrowed array, as the caller promises.
        unsafe {
            match (parameter.role, parameter.storage) {
                (Role::Scalar, _) => Ok(f64::from_bits(self.frame[index])),
                (_, storage) => storage.decode(slice::from_raw_parts(address, storage.width()), part),
            }
        }
    }

    /// The parameter must be a written one.
    pub(super) unsafe fn write(&self, Port { parameter: index, part }: Port, element: usize, value: f64) {
        let address = self.at(index, element);
        let storage = self.parameters[index].storage;
        // SAFETY: as for `read`, and written arrays are borrowed mutably.
        storage.encode(value, unsafe { slice::from_raw_parts_mut(address, storage.width()) }, part);
    }

    /// Copies the elements of each written array to its log, or back if `restore`. There must be logs.
    pub(super) unsafe fn copy_log(&self, elements: Range<usize>, restore: bool) {
        for (index, parameter) in self.written() {
            let (array, log) = (self.at(index, elements.start), self.at(self.parameters.len() + index, elements.start));
            let (from, to) = if restore { (log, array) } else { (array, log) };
            // SAFETY: both hold these elements, and the log lies in the staging memory, apart from any array.
            unsafe { ptr::copy_nonoverlapping(from, to, elements.len() * parameter.storage.width()) }
        }
    }
}
