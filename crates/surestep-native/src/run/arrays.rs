//! The arguments of one run as bare addresses, so that several threads can work on different elements.

use std::ops::Range;
use std::{ptr, slice};

use surestep_pointwise::{Argument, Parameter, Part, Plan, Port, RegionPlan, Role, RunError, Scalar};

use super::{Staging, with_words};

const PAGE: usize = 4096;
const LINE: usize = 64;

type Outcome = Result<(), RunError>;

/// Puts what stands for each argument at the start of a frame.
#[inline(always)]
pub(super) fn fill_frame(frame: &mut [u64], arguments: &mut [Argument<'_>]) {
    let (first, second) = frame.split_at_mut(arguments.len());
    for ((word, second), argument) in first.iter_mut().zip(second).zip(arguments) {
        *word = match argument {
            Argument::Scalar(value) => value.to_bits(),
            Argument::Integer(value) => value.cast_unsigned(),
            Argument::Complex(value) => {
                *second = value.im.to_bits();
                value.re.to_bits()
            }
            Argument::Read(elements) => elements.bytes().as_ptr().expose_provenance() as u64,
            Argument::Write(elements) => elements.as_mut_ptr().expose_provenance() as u64,
        };
    }
}

/// Exists only while every array is borrowed. Each has `len` elements, and so has each undo log once there is one.
///
/// The unsafe methods need elements below `len` that no other thread is writing, or reading if they write.
pub(crate) struct Arrays<'a> {
    pub(super) parameters: &'a [Parameter],
    /// The start of a frame: a word for each parameter, and then one for each undo log or imaginary part.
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
        Self::lend(plan.parameters(), |frame| fill_frame(frame, arguments), len, work)
    }

    /// Lends each slot to `work` as an array of one element, which need not be aligned.
    pub(crate) fn with_region(
        region: &RegionPlan,
        memory: &mut [u8],
        work: impl FnOnce(Arrays<'_>) -> Outcome,
    ) -> Outcome {
        let slots = region.slots(memory)?;
        let fill = |frame: &mut [u64]| {
            for (word, slot) in frame.iter_mut().zip(slots) {
                *word = slot.as_mut_ptr().expose_provenance() as u64;
            }
        };
        Self::lend(region.plan().parameters(), fill, 1, work)
    }

    #[inline(always)]
    fn lend(
        parameters: &[Parameter],
        fill: impl FnOnce(&mut [u64]),
        len: usize,
        work: impl FnOnce(Arrays<'_>) -> Outcome,
    ) -> Outcome {
        with_words(2 * parameters.len(), |words| {
            fill(words);
            let (mut leader, mut rank) = ((0, 8), usize::MAX);
            for (&argument, &Parameter { role, storage, .. }) in words.iter().zip(parameters) {
                let own_rank = if role.is_written() { storage.width() } else { LINE };
                if role != Role::Scalar && own_rank < rank {
                    (leader, rank) = ((argument as usize, storage.width()), own_rank);
                }
            }
            let (address, width) = leader;
            let [first_aligned, line_elements] =
                [address.wrapping_neg() % LINE, LINE].map(|bytes| bytes >> width.ilog2());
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

    pub(super) unsafe fn read(&self, Port { parameter: index, part }: Port, element: usize) -> Scalar {
        let Parameter { role, storage, .. } = self.parameters[index];
        if role == Role::Scalar {
            let bits = self.frame[if part == Part::Real { index } else { self.parameters.len() + index }];
            return if storage.is_integer() { bits.cast_signed().into() } else { f64::from_bits(bits).into() };
        }
        // SAFETY: the address is of an element of this type in a borrowed array, as the caller promises.
        Scalar::read(storage, unsafe { slice::from_raw_parts(self.at(index, element), storage.width()) }, part)
    }

    /// The parameter must be a written one.
    pub(super) unsafe fn write(&self, Port { parameter: index, part }: Port, element: usize, value: Scalar) {
        let (address, width) = (self.at(index, element), self.parameters[index].storage.width());
        // SAFETY: as for `read`, and written arrays are borrowed mutably.
        value.write(unsafe { slice::from_raw_parts_mut(address, width) }, part);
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
