//! Runs the Python of a jitted function as one transaction.

use std::rc::Rc;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use surestep::runtime::deferred::recorder::Recorder;

use super::arguments::{Container, Substitution, Survey};
use super::array::Deferred;
use super::call::{Call, Slot, SlotId};
use super::namespace::with_deferred_makers;
use super::replay::{Given, Replay};
use super::results::{Finder, Outline};
use super::views::{Form, Location};

/// One call, from when its arguments have been looked through.
pub(super) struct Run<'a, 'py> {
    pub(super) function: &'a Bound<'py, PyAny>,
    /// The names of its positional parameters.
    pub(super) parameters: &'a [Arc<str>],
    pub(super) positional: &'a Bound<'py, PyTuple>,
    pub(super) keywords: Option<&'a Bound<'py, PyDict>>,
    pub(super) survey: &'a Survey<'py>,
    pub(super) call: &'a Rc<Call>,
}

impl<'py> Run<'_, 'py> {
    /// Gives the result, and what a later call needs to replay it, if that can be done. `instead_of_commit` makes it a
    /// dry run.
    pub(super) fn finish(
        &self,
        instead_of_commit: Option<&mut dyn FnMut(&mut Recorder)>,
    ) -> PyResult<(Bound<'py, PyAny>, Option<Replay>)> {
        let py = self.function.py();
        let arguments = self.survey.lend(py, self.call, |object| self.name_of(object));
        let outcome = arguments
            .as_ref()
            .map_err(|error| error.clone_ref(py))
            .and_then(|arguments| self.run(arguments, instead_of_commit));
        if !self.call.has_ended() {
            self.call.with(py, |state| state.recorder.as_mut().map(Recorder::roll_back))?;
            // What has escaped keeps the value that it had, if that can still be computed.
            let _lost = self.settle(arguments.as_deref().unwrap_or_default());
            self.call.end(py)?;
            for (array, saved) in &self.survey.saved {
                array.set_item(py.Ellipsis(), saved)?;
            }
        }
        outcome
    }

    fn name_of(&self, object: &Bound<'py, PyAny>) -> Arc<str> {
        if let Some(position) = self.positional.iter_borrowed().position(|argument| argument.is(object)) {
            return self.parameters.get(position).cloned().unwrap_or_else(|| format!("argument {position}").into());
        }
        let keyword = self.keywords.into_iter().flatten().find(|(_, argument)| argument.is(object));
        keyword.map_or_else(|| "an array inside an argument".into(), |(name, _)| name.to_string().into())
    }

    fn run(
        &self,
        arguments: &[Bound<'py, PyAny>],
        instead_of_commit: Option<&mut dyn FnMut(&mut Recorder)>,
    ) -> PyResult<(Bound<'py, PyAny>, Option<Replay>)> {
        let (py, call) = (self.function.py(), self.call);
        let (result, containers) = self.call_function(arguments)?;
        let mut finder = Finder::new(call, &containers);
        let (outline, mut changed) = (finder.outline(&result, 0)?, vec![]);
        for container in &containers {
            if container.has_changed()? {
                changed.extend(finder.outline_items(&container.copy, 0)?.map(|outline| (container, outline)));
            }
        }
        let has_stored = finder.judge(py, &slots_of(arguments), instead_of_commit.is_none())?;
        if !has_stored {
            py.check_signals()?;
        }
        if let Some(look) = instead_of_commit {
            call.with(py, |state| state.recorder.as_mut().map(look))?;
            return Ok((py.None().into_bound(py), None));
        }

        let is_changed = call.record(py, |recorder, slots| {
            recorder.commit(false)?;
            slots_of(arguments)
                .into_iter()
                .map(|slot| Ok(recorder.version(slots.handle(slot)?) > 0))
                .collect::<Result<Vec<_>, _>>()
        })?;
        let given = self.settle(arguments)?;
        let tape = call.with(py, |state| state.recorder.as_mut().and_then(Recorder::take_tape))?;
        call.end(py)?;
        for (array, copy) in &self.survey.converted {
            let leaf = self.survey.leaves.iter().position(|leaf| leaf.array().is_some_and(|own| own.is(copy)));
            if leaf.is_some_and(|leaf| is_changed[leaf]) {
                array.set_item(py.Ellipsis(), copy)?;
            }
        }

        let real = |&slot: &SlotId| call.with(py, |state| state.slots.real(slot).map(|real| real.bind(py).clone()));
        let arrays = finder
            .slots
            .iter()
            .map(|slot| Ok(real(slot)?.expect("each result has been given")))
            .collect::<PyResult<Vec<_>>>()?;
        for (container, outline) in &changed {
            write_back(container, outline, &arrays)?;
        }
        let filled = outline.fill(py, &arrays)?;
        let is_replayable = finder.is_constant && changed.is_empty();
        Ok((
            filled,
            tape.filter(|_| is_replayable)
                .map(|tape| Replay::new(tape, given, outline, &finder.slots, &slots_of(arguments))),
        ))
    }

    fn call_function(&self, arguments: &[Bound<'py, PyAny>]) -> PyResult<(Bound<'py, PyAny>, Vec<Container<'py>>)> {
        let (py, mut substitution) = (self.function.py(), Substitution::new(self.survey, arguments));
        let positional =
            self.positional.iter().map(|argument| substitution.replace(argument, 0)).collect::<PyResult<Vec<_>>>()?;
        let keywords = self.keywords.map(|_| PyDict::new(py));
        for ((name, argument), keywords) in self.keywords.into_iter().flatten().zip(keywords.iter().cycle()) {
            keywords.set_item(name, substitution.replace(argument, 0)?)?;
        }
        let positional = PyTuple::new(py, positional)?;
        let result = with_deferred_makers(py, || {
            Call::as_current(Some(self.call), || self.function.call(positional, keywords.as_ref()))
        })?;
        Ok((result, substitution.containers))
    }

    /// Has each deferred array that is still alive stand for a real one. It gives those that are no arguments, in order.
    fn settle(&self, arguments: &[Bound<'py, PyAny>]) -> PyResult<Vec<Given>> {
        let (py, call, lent) = (self.function.py(), self.call, slots_of(arguments));
        let (mut given, mut selections) = (vec![], vec![]);
        let located = call.record(py, |recorder, slots| {
            let mut located = vec![];
            for slot in slots.live_ids().into_iter().filter(|slot| !lent.contains(slot)) {
                let live = slots.live(slot)?;
                let argument =
                    lent.iter().position(|&own| slots.handle(own).is_ok_and(|own| own.shares_with(&live.handle)));
                located.push(Location::from(recorder.give(&live.handle)?));
                given.push(Given { slot, form: Form::of(&live.handle, live.is_scalar), argument });
                selections.extend(live.mask.clone().map(|mask| (slot, mask)));
            }
            Ok(located)
        });
        let mut reals: Vec<_> =
            lent.iter().enumerate().map(|(leaf, &slot)| (slot, self.survey.original(leaf).clone())).collect();
        for (own, location) in given.iter().zip(located.as_ref().map_or(&[][..], |located| located)) {
            // SAFETY: the recorder has given this location for this array.
            reals.push((own.slot, unsafe { own.array(py, location.clone(), self.survey) }?));
        }
        for (slot, mask) in &selections {
            let position = |slot| reals.iter().position(|(own, _)| *own == slot);
            if let Some((values, truths)) = position(*slot).zip(position(mask.snapshot())) {
                reals[values].1 = reals[values].1.get_item(&reals[truths].1)?;
            }
        }
        call.with(py, |state| {
            reals.into_iter().for_each(|(slot, real)| *state.slots.get_mut(slot) = Slot::Real(real.unbind()))
        })?;
        located.map(|_| given)
    }
}

fn slots_of(arguments: &[Bound<'_, PyAny>]) -> Vec<SlotId> {
    arguments.iter().filter_map(Deferred::of).map(|argument| argument.slot).collect()
}

/// Gives the caller's list or dict the items that the function has left in its copy.
fn write_back<'py>(container: &Container<'py>, outline: &Outline, arrays: &[Bound<'py, PyAny>]) -> PyResult<()> {
    let items = outline.fill(container.original.py(), arrays)?;
    if let Ok(list) = container.original.cast::<PyList>() {
        return list.set_slice(0, list.len(), &items);
    }
    let dict = container.original.cast::<PyDict>()?;
    dict.clear();
    dict.update(items.cast::<PyDict>()?.as_mapping())
}
