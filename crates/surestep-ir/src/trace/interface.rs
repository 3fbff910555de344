//! What goes into a program and what comes out.

use std::sync::Arc;

use super::real::Real;
use super::tensor::Tensor;
use super::{Object, Result, Tracer};
use crate::typed::{Kind, TypedProgram, Unread, ValueId};
use crate::{AdmissionError, Part, Profile, Scalar, Shape, Storage};

/// The elements that an object holds, as values of the program.
#[derive(Clone, Debug, PartialEq)]
pub struct Traced {
    /// The elements, or their real parts.
    pub real: ValueId,
    /// Their imaginary parts, if they are complex.
    pub imaginary: Option<ValueId>,
    /// Their type.
    pub storage: Storage,
    /// Their shape.
    pub shape: Shape,
    /// Whether it is a plain Python number, which takes the type of an array beside it.
    pub is_weak: bool,
}

/// All that a [`Tracer`] recorded.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The program. Values that no result, requirement or unread assignment uses need not be computed.
    pub program: TypedProgram,
    /// The positions of the inputs whose [offered](Tracer::offer) values it is right for, in ascending order.
    pub pinned: Vec<usize>,
}

impl Tracer {
    /// The input at this position, as an array of its own. A weak one is a Python number instead: it has no axes, and
    /// is bool, int64, float64 or complex128.
    ///
    /// # Errors
    /// For a shape past the limits, or a complex input under the `exact` profile.
    pub fn input(
        &self,
        position: usize,
        name: &str,
        storage: Storage,
        shape: &[usize],
        is_weak: bool,
    ) -> Result<Object> {
        self.labelled("input", || {
            self.graph.borrow_mut().label_as(name);
            let load = |part| self.add(Kind::Input(position, part), storage.part(), shape.into());
            let mut tensor = Tensor { re: load(Part::Real), im: storage.is_complex().then(|| load(Part::Imaginary)) };
            if self.profile == Profile::Exact {
                if storage.is_complex() {
                    return Err(AdmissionError::ComplexInexact { place: self.place() });
                }
                tensor = self.exactly_float64(tensor.re).into();
            }
            Ok(if is_weak && shape.is_empty() { self.weak(tensor) } else { self.array(tensor) })
        })
    }

    /// Notes that an [input](Self::input) does not lie together in row-major order, so a `reshape` of it may be a copy.
    pub fn forget_layout(&self, input: &Object) {
        if let Object::Array(array) = input {
            self.cells.borrow_mut().all[array.cell.index()].may_be_permuted = true;
        }
    }

    fn exactly_float64<'t>(&'t self, input: Real<'t>) -> Real<'t> {
        let float = input.cast(Storage::F64);
        if matches!(input.storage, Storage::I64 | Storage::U64) {
            // The greatest integer rounds up to a float that does not fit, and would come back from it unchanged.
            let greatest = self.constant(Scalar::from_integer(input.storage, input.storage.limits().1));
            let is_exact = float.cast(input.storage).equal(input) & input.not_equal(greatest);
            is_exact.require(input, "has no exact binary64 value");
        }
        float
    }

    /// The elements that an object holds now, in their own type or cast to `storage`. One that does not fit is tainted.
    ///
    /// # Errors
    /// If it is no number or array, or is a plain number that does not fit `storage`.
    pub fn result(&self, object: &Object, storage: Option<Storage>) -> Result<Traced> {
        self.labelled(storage.map_or("result", Storage::name), || {
            let operand = self.operand(object)?;
            let own = self.own_type(operand);
            let tensor = self.stored_as(operand, storage.unwrap_or(own))?;
            Ok(Traced {
                real: tensor.re.id,
                imaginary: tensor.im.map(|im| im.id),
                storage: tensor.storage(),
                shape: tensor.shape(),
                is_weak: operand.is_weak() && tensor.storage() == operand.storage(),
            })
        })
    }

    /// Notes that `name` was given this object and nothing read it, so that the default policy judges it.
    ///
    /// # Errors
    /// If the program grows past its limit.
    pub fn judge(&self, name: &str, object: &Object) -> Result<()> {
        self.labelled("result", || self.judge_as(&name.into(), object))
    }

    fn judge_as(&self, name: &Arc<str>, object: &Object) -> Result<()> {
        let tensor = match object {
            Object::Array(array) => self.read(array)?,
            Object::Selection(selection) => self.zero_elsewhere(selection)?,
            Object::Constant(constant) if !constant.value.real().is_some_and(f64::is_finite) => self.tensor(object)?,
            Object::Sequence(items) => return items.iter().try_for_each(|item| self.judge_as(name, item)),
            _ => return Ok(()),
        };
        for part in [Some(tensor.re), tensor.im].into_iter().flatten() {
            // Only its taint is judged, so a deliberate infinity must not show.
            // In the body of a loop, one may yet come from an earlier round.
            let may_be_infinite = self.graph.borrow().has_deliberate_infinity || !self.pins.borrow().starts.is_empty();
            let value = if may_be_infinite && part.storage.is_float() { part.zero_like() } else { part };
            self.graph.borrow_mut().program.unread.push(Unread { name: name.clone(), value: value.id });
        }
        Ok(())
    }

    /// Ends the program.
    pub fn finish(self) -> Trace {
        let mut pinned = self.pins.into_inner().pinned;
        pinned.sort_unstable();
        Trace { program: self.graph.into_inner().program, pinned }
    }
}
