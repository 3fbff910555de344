//! Calls that skip the Python, by doing again what an earlier call on arguments of the same form did.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use smallvec::SmallVec;
use surestep::runtime::deferred::recorder::{Recorder, Tape};

use super::arguments::{Form as ArgumentForm, Survey};
use super::call::SlotId;
use super::results::Outline;
use super::views::{Form, Location};
use crate::error::step_error;

/// With more forms than this, a function forgets them all.
const MOST_FORMS: usize = 1024;

/// An array that the end of a call hands out.
pub(super) struct Given {
    pub(super) slot: SlotId,
    pub(super) form: Form,
    /// The leaf of the arguments that it is a view of, if any.
    pub(super) argument: Option<usize>,
}

impl Given {
    /// # Safety
    /// A recorder has given the location for this array, in a call on these arguments.
    pub(super) unsafe fn array<'py>(
        &self,
        py: Python<'py>,
        location: Location,
        arguments: &Survey<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let base = self.argument.and_then(|leaf| arguments.leaves[leaf].array());
        // SAFETY: it has an owner, unless it lies in that argument.
        unsafe { self.form.at(py, location, base) }
    }
}

/// Where one of the result's arrays comes from.
enum Source {
    /// It is the leaf of the arguments with this position.
    Argument(usize),
    Given(usize),
}

pub(super) struct Replay {
    tape: Tape,
    given: Vec<Given>,
    outline: Outline,
    sources: Vec<Source>,
}

impl Replay {
    /// `results` are the slots that the outline counts, and `arguments` those of the leaves.
    pub(super) fn new(
        tape: Tape,
        given: Vec<Given>,
        outline: Outline,
        results: &[SlotId],
        arguments: &[SlotId],
    ) -> Self {
        let source = |slot: &SlotId| match arguments.iter().position(|own| own == slot) {
            Some(leaf) => Source::Argument(leaf),
            None => Source::Given(given.iter().position(|own| own.slot == *slot).expect("each result has been given")),
        };
        Self { sources: results.iter().map(source).collect(), tape, given, outline }
    }

    /// `None` if a check fails, and then nothing has changed. The arguments have the form that it was made for, and the
    /// recorder comes from the same runtime.
    pub(super) fn run<'py>(
        &mut self,
        py: Python<'py>,
        recorder: Recorder,
        arguments: &Survey<'py>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (mut arrays, mut interruption) = (SmallVec::<[PyResult<Bound<'py, PyAny>>; 2]>::new(), None);
        let mut given = self.given.iter();
        let goes_on = || py.check_signals().map_err(|error| interruption = Some(error)).is_ok();
        // SAFETY: the form has the type, shape, strides and overlaps of each argument, and each location comes in turn.
        let has_passed = unsafe {
            recorder.replay(&mut self.tape, arguments.firsts(), goes_on, |exposed| {
                arrays.extend(given.next().map(|own| own.array(py, exposed.into(), arguments)));
            })
        };
        if !has_passed.map_err(|error| step_error(py, error))? {
            return interruption.map_or(Ok(None), Err);
        }
        let arrays = arrays.into_iter().collect::<PyResult<SmallVec<[_; 2]>>>()?;
        let real = |source: &Source| match *source {
            Source::Argument(leaf) => arguments.original(leaf).clone(),
            Source::Given(position) => arrays[position].clone(),
        };
        self.outline.fill(py, &self.sources.iter().map(real).collect::<SmallVec<[_; 2]>>()).map(Some)
    }
}

/// What is known of calls on arguments of one form.
struct Entry {
    objects: Vec<Py<PyAny>>,
    /// One for each thread that has needed one at the same time. `None` if such calls cannot be replayed.
    idle: Option<Vec<Replay>>,
}

pub(super) enum Found {
    Nothing,
    Unreplayable,
    /// It is the caller's until it is put back.
    Replay(Replay),
}

type Entries = foldhash::HashMap<Box<[u64]>, Vec<Entry>>;

/// Its lock is taken only with the GIL, and no Python runs under it.
#[derive(Default)]
pub(super) struct Replays(Mutex<Entries>);

impl Entry {
    /// The words have told that the objects have the same classes, all of which compare with no Python code.
    fn suits(&self, form: &ArgumentForm<'_>) -> bool {
        self.objects.iter().zip(&form.objects).all(|(own, other)| other.is(own) || other.eq(own).unwrap_or(false))
    }
}

impl Replays {
    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take(&self, form: &ArgumentForm<'_>) -> Found {
        match self
            .lock()
            .get_mut(&form.words[..])
            .and_then(|entries| entries.iter_mut().find(|entry| entry.suits(form)))
        {
            Some(Entry { idle: Some(idle), .. }) => idle.pop().map_or(Found::Nothing, Found::Replay),
            Some(_) => Found::Unreplayable,
            None => Found::Nothing,
        }
    }

    /// With `None`, calls of this form are noted as unreplayable.
    pub(super) fn put(&self, form: &ArgumentForm<'_>, replay: Option<Replay>) {
        let mut all = self.lock();
        if let Some(entry) =
            all.get_mut(&form.words[..]).and_then(|entries| entries.iter_mut().find(|entry| entry.suits(form)))
        {
            return entry.idle.iter_mut().zip(replay).for_each(|(idle, replay)| idle.push(replay));
        }
        let is_full = all.values().map(Vec::len).sum::<usize>() >= MOST_FORMS;
        let forgotten = if is_full { std::mem::take(&mut *all) } else { Entries::default() };
        let objects = form.objects.iter().map(|object| object.clone().unbind()).collect();
        all.entry(form.words[..].into()).or_default().push(Entry { objects, idle: replay.map(|replay| vec![replay]) });
        drop(all);
        drop(forgotten);
    }
}
