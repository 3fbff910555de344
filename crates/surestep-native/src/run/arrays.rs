//! The arguments of one run as bare addresses, so that several threads can work on different elements.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

use surestep_pointwise::{Argument, Parameter, Plan, RegionPlan, Role, RunError, Storage};

use super::{Staging, Words};

const PAGE: usize = 4096;

/// Holds the borrow of every array. Each has `len` elements, and so has each undo log once there is one.
///
/// The unsafe methods need elements below `len` that no other thread is writing, or reading if they write.
pub(crate) struct Arrays<'a> {
    pub(super) parameters: &'a [Parameter],
    /// The start of a frame: a word for each parameter, and then one for each undo log.
    words: Words,
    pub(crate) len: usize,
    /// The first element at which the leading array of numbers starts a cache line. A written one leads if there is one.
    pub(super) first_aligned: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Arrays<'a> {
    #[inline]
    pub(crate) fn of(plan: &'a Plan, arguments: &'a mut [Argument<'_>]) -> Result<Self, RunError> {
        let len = plan.check(arguments)?;
        let words = arguments.iter_mut().map(|argument| match argument {
            Argument::Scalar(value) => value.to_bits(),
            Argument::F64(items) => items.as_ptr().expose_provenance() as u64,
            Argument::Bool(items) => items.as_ptr().expose_provenance() as u64,
            Argument::F64Mut(items) => items.as_mut_ptr().expose_provenance() as u64,
            Argument::BoolMut(items) => items.as_mut_ptr().expose_provenance() as u64,
        });
        Ok(Self::new(plan, words, len))
    }

    /// Each slot as an array of one element, which need not be aligned.
    pub(crate) fn of_region(region: &'a RegionPlan, memory: &'a mut [u8]) -> Result<Self, RunError> {
        let words = region.slots(memory)?.iter_mut().map(|slot| slot.as_mut_ptr().expose_provenance() as u64);
        Ok(Self::new(region.plan(), words, 1))
    }

    #[inline]
    fn new(plan: &'a Plan, arguments: impl Iterator<Item = u64>, len: usize) -> Self {
        let parameters = plan.parameters();
        let mut words = Words::for_arguments(2 * parameters.len());
        words.iter_mut().zip(arguments).for_each(|(word, argument)| *word = argument);
        let is_numbers = |parameter: &Parameter| parameter.role != Role::Scalar && parameter.storage == Storage::F64;
        let written = parameters.iter().rposition(|parameter| parameter.role.is_written() && is_numbers(parameter));
        let leader = written.or_else(|| parameters.iter().position(is_numbers));
        let first_aligned = leader.map_or(0, |index| (words[index] as usize).wrapping_neg() / 8 % 8);
        Self { parameters, words, len, first_aligned, borrow: PhantomData }
    }

    /// Gives each written array an undo log in `staging`.
    #[inline]
    pub(crate) fn add_logs(&mut self, staging: &'a mut Staging) -> Result<(), RunError> {
        let room = |parameter: &Parameter| self.len * parameter.storage.width() + PAGE;
        let bytes = self.written().map(|(_, parameter)| room(parameter)).sum();
        let mut next = staging.reserve(bytes)?.as_mut_ptr().expose_provenance();
        for (index, parameter) in
            self.parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_written())
        {
            // As aligned as its array, and just behind it in the page, where no later load can seem to depend on it.
            let skipped = (self.words[index] as usize).wrapping_sub(512).wrapping_sub(next) % PAGE;
            self.words[self.parameters.len() + index] = (next + skipped) as u64;
            next += room(parameter);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn words(&self) -> &[u64] {
        &self.words[..2 * self.parameters.len()]
    }

    #[inline]
    pub(super) fn written(&self) -> impl Iterator<Item = (usize, &'a Parameter)> + use<'a> {
        self.parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_written())
    }

    /// Whether every written array of numbers starts a cache line at `first_aligned`.
    pub(crate) fn are_written_in_step(&self) -> bool {
        let element = self.first_aligned;
        let mut numbers = self.written().filter(|(_, parameter)| parameter.storage == Storage::F64);
        numbers.all(|(index, _)| self.at(index, element).addr().is_multiple_of(64))
    }

    /// The address of an element of the array or log whose own address is at `word`.
    #[inline]
    pub(super) fn at(&self, word: usize, element: usize) -> *mut u8 {
        let width = self.parameters[word.checked_sub(self.parameters.len()).unwrap_or(word)].storage.width();
        ptr::with_exposed_provenance_mut::<u8>(self.words[word] as usize).wrapping_add(element * width)
    }

    pub(super) unsafe fn read(&self, index: usize, element: usize) -> f64 {
        let (parameter, address) = (&self.parameters[index], self.at(index, element));
        // SAFETY: the address is of an element of this type in a borrowed array, as the caller promises.
        unsafe {
            match (parameter.role, parameter.storage) {
                (Role::Scalar, _) => f64::from_bits(self.words[index]),
                (_, Storage::F64) => address.cast::<f64>().read_unaligned(),
                (_, Storage::Bool) => address.read().into(),
            }
        }
    }

    /// The parameter must be a written one.
    pub(super) unsafe fn write(&self, index: usize, element: usize, value: f64) {
        let address = self.at(index, element);
        // SAFETY: as for `read`, and written arrays are borrowed mutably.
        unsafe {
            match self.parameters[index].storage {
                Storage::F64 => address.cast::<f64>().write_unaligned(value),
                Storage::Bool => address.write((value != 0.0).into()),
            }
        }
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
