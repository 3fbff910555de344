//! Runs a program's statements on a [`Tracer`], which gives every value a type and a shape.

mod interface;
mod liveness;
mod loops;
mod run;

use smallvec::SmallVec;
use surestep_float::with_default_mode;

pub use self::interface::{Elaborated, Given, Interface, Outcome, Wanted};
use self::liveness::Liveness;
use self::run::Run;
use crate::trace::{Object, Traced, Tracer};
use crate::{AdmissionError, Program, Rules, SlotId, Storage};

type Result<T> = std::result::Result<T, AdmissionError>;

impl Program {
    /// The program for inputs of certain types and shapes, in the form that planners and back ends take.
    ///
    /// ```
    /// use surestep_ir::{Given, Interface, Program, Rules, Storage, Wanted};
    ///
    /// let program = Program::parse("y = 0.5*(x[1:] + x[:-1])")?;
    /// let x = Given { name: "x", storage: Storage::F32, shape: &[10], is_weak: false, value: None };
    /// let y = Wanted { name: "y", storage: None };
    /// let elaborated = program.elaborate(&Interface { inputs: &[x], outputs: &[y], adds_changed: false }, Rules::default())?;
    /// assert_eq!((elaborated.outputs[0].storage, &elaborated.outputs[0].shape[..]), (Storage::F32, &[9][..]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// The first fault, with names before anything else: wherever NumPy would raise an error for these types and
    /// shapes, and for what is outside the profile.
    pub fn elaborate(&self, interface: &Interface<'_>, rules: Rules) -> Result<Elaborated> {
        let sources = self.sources(interface.inputs)?;
        let wanted = interface.outputs.iter().map(|output| self.output_slot(output.name));
        let wanted = wanted.collect::<Result<Vec<_>>>()?;
        with_default_mode(|| self.trace(interface, &sources, &wanted, rules))
    }

    fn trace(
        &self,
        interface: &Interface<'_>,
        sources: &[Option<usize>],
        wanted: &[SlotId],
        rules: Rules,
    ) -> Result<Elaborated> {
        let mut is_wanted = vec![false; self.slots().len()];
        wanted.iter().for_each(|slot| is_wanted[slot.index()] = true);
        let may_be_added = |slot: &crate::Slot| interface.adds_changed && (slot.is_assigned() || slot.is_input());
        let published = self.slots().iter().zip(&is_wanted).map(|(slot, &is_wanted)| is_wanted || may_be_added(slot));
        let liveness = Liveness::new(self, published.collect());

        let tracer = Tracer::new(rules.profile);
        let mut run = Run::new(self, &tracer, &liveness);
        let mut first_contents = vec![None; self.slots().len()];
        for (slot, source) in self.slot_ids().zip(sources) {
            let (Some(position), Some(first_read)) = (*source, self.slots()[slot.index()].input) else { continue };
            let Given { storage, shape, is_weak, value, .. } = interface.inputs[position];
            tracer.at(self.place(first_read));
            let input = tracer.input(position, self.name(slot), storage, shape, is_weak)?;
            if let Some(value) = value {
                tracer.offer(position, value);
            }
            first_contents[slot.index()] = Some(parts(&tracer.result(&input, None)?));
            run.set(slot, input, first_read);
        }
        run.block(0..self.nodes().len())?;

        let outcome = |slot: SlotId, storage: Option<Storage>| {
            let (object, place) = run.last_value(slot)?;
            tracer.at(place.clone());
            let mut traced = tracer.result(object, None)?;
            let is_changed =
                self.slots()[slot.index()].is_assigned() || first_contents[slot.index()] != Some(parts(&traced));
            if let Some(storage) = storage.filter(|&storage| storage != traced.storage) {
                interface::check_storable(self.name(slot), traced.storage, storage)?;
                traced = tracer.result(object, Some(storage))?;
            }
            let is_weak = traced.is_weak && storage.is_none();
            Ok(Outcome {
                slot,
                parts: parts(&traced),
                storage: traced.storage,
                shape: traced.shape,
                is_weak,
                is_changed,
                place,
            })
        };
        let asked = wanted.iter().zip(interface.outputs).map(|(&slot, output)| outcome(slot, output.storage));
        let mut outputs = asked.collect::<Result<Vec<_>>>()?;
        for slot in self.slot_ids().filter(|slot| !is_wanted[slot.index()] && may_be_added(&self.slots()[slot.index()]))
        {
            if run.last_value(slot).is_ok_and(|(object, _)| is_numeric(object)) {
                outputs.extend(Some(outcome(slot, None)?).filter(|outcome| outcome.is_changed));
            }
        }
        drop(run);
        let trace = tracer.finish();
        Ok(Elaborated { program: trace.program, outputs, pinned: trace.pinned })
    }

    fn slot_ids(&self) -> impl Iterator<Item = SlotId> + use<> {
        (0..self.slots().len() as u32).map(SlotId)
    }
}

fn parts(traced: &Traced) -> SmallVec<[crate::typed::ValueId; 2]> {
    [traced.real].into_iter().chain(traced.imaginary).collect()
}

/// Whether it is a number or an array, and not a tuple, a type or the like.
fn is_numeric(object: &Object) -> bool {
    matches!(object, Object::Constant(_) | Object::Array(_))
}
