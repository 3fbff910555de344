//! The numbers in an object, before it is settled which type they take.

use smallvec::SmallVec;

use super::promotion::result_type;
use super::real::Real;
use super::tensor::Tensor;
use super::{Constant, Fault, Literal, Object, Result, Tracer};
use crate::{AdmissionError, Function, Profile, Scalar, Shape, Storage};

#[derive(Clone, Copy)]
pub(crate) enum Operand<'t> {
    /// A Python number whose value is known.
    Constant(Constant),
    /// A Python number that is known only when the step runs. It is bool, int64, float64 or complex128.
    Weak(Tensor<'t>),
    /// An array or a NumPy scalar.
    Strong(Tensor<'t>),
}

pub(crate) type Operands<'t> = SmallVec<[Operand<'t>; 3]>;

impl<'t> From<Real<'t>> for Operand<'t> {
    fn from(real: Real<'t>) -> Self {
        Self::Strong(real.into())
    }
}

impl Operand<'_> {
    /// The type that it has when nothing else decides.
    pub(crate) fn storage(self) -> Storage {
        match self {
            Self::Constant(constant) => constant.value.storage(),
            Self::Weak(tensor) | Self::Strong(tensor) => tensor.storage(),
        }
    }

    pub(crate) fn shape(self) -> Shape {
        if let Self::Strong(tensor) = self { tensor.shape() } else { Shape::new() }
    }

    pub(crate) fn is_weak(self) -> bool {
        !matches!(self, Self::Strong(_))
    }

    pub(crate) fn constant(self) -> Option<Constant> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }
}

impl Tracer {
    /// The numbers that an object holds now. A list or a range is made into an array.
    pub(crate) fn operand(&self, object: &Object) -> Result<Operand<'_>> {
        match object {
            &Object::Constant(constant) => Ok(Operand::Constant(constant)),
            Object::Array(array) if array.is_weak() => self.read(array).map(Operand::Weak),
            Object::Array(array) => self.read(array).map(Operand::Strong),
            Object::Sequence(_) | Object::Range(_) => self.tensor_from(object, None).map(Operand::Strong),
            Object::Selection(_) => Err(self.unknown_length()),
            _ => Err(self.error(Fault::NotAValue(object.description()))),
        }
    }

    pub(crate) fn operands<'o>(&self, objects: impl IntoIterator<Item = &'o Object>) -> Result<Operands<'_>> {
        let mut operands = Operands::new();
        for object in objects {
            operands.push(self.operand(object)?);
        }
        Ok(operands)
    }

    /// The object as `np.asarray` gives it.
    pub(crate) fn tensor(&self, object: &Object) -> Result<Tensor<'_>> {
        self.strong(self.operand(object)?)
    }

    /// The operand in the type that it has alone.
    pub(crate) fn strong<'t>(&'t self, operand: Operand<'t>) -> Result<Tensor<'t>> {
        self.typed(operand, self.own_type(operand))
    }

    pub(super) fn own_type(&self, operand: Operand<'_>) -> Storage {
        match operand.constant().map(|constant| constant.value) {
            Some(Literal::Int(_)) if self.profile == Profile::Exact => Storage::F64,
            Some(Literal::Int(integer)) if integer > i64::MAX.into() => Storage::U64,
            _ => operand.storage(),
        }
    }

    /// The type that these operands promote to.
    pub(crate) fn common_type(&self, operands: &[Operand<'_>]) -> Storage {
        if let [only] = operands {
            return self.own_type(*only);
        }
        let types = |is_weak| operands.iter().filter(move |it| it.is_weak() == is_weak).map(|it| it.storage());
        result_type(&types(false).collect::<SmallVec<[_; 4]>>(), types(true))
    }

    /// The operand in this type. An array is cast as by `astype`, and a Python number must fit.
    pub(crate) fn typed<'t>(&'t self, operand: Operand<'t>, storage: Storage) -> Result<Tensor<'t>> {
        match operand {
            Operand::Strong(tensor) => Ok(tensor.cast(storage)),
            Operand::Constant(constant) => self.typed_constant(constant, storage),
            Operand::Weak(tensor) if tensor.storage() != Storage::I64 => Ok(tensor.cast(storage)),
            Operand::Weak(Tensor { re: integer, .. }) if storage.is_integer() && storage != Storage::I64 => {
                self.nearest_that_fits(integer, storage)
                    .equal(integer)
                    .require(integer, &format!("does not fit {storage}"));
                Ok(integer.cast(storage).into())
            }
            // Python makes an `int` into a `float` first.
            Operand::Weak(tensor) if storage.part().is_float() => Ok(tensor.cast(Storage::F64).cast(storage)),
            Operand::Weak(tensor) => Ok(tensor.cast(storage)),
        }
    }

    /// The same for a conversion that the program did not write, so that an integer which wraps is tainted.
    pub(super) fn stored_as<'t>(&'t self, operand: Operand<'t>, storage: Storage) -> Result<Tensor<'t>> {
        let cast = self.typed(operand, storage)?;
        let integers = match operand {
            Operand::Strong(tensor) if tensor.storage().is_integer() && storage.is_integer() => tensor.re,
            _ => return Ok(cast),
        };
        let (own, other) = (integers.storage.limits(), storage.limits());
        let (least, greatest) = (own.0.max(other.0), own.1.min(other.1));
        if (least, greatest) == own {
            return Ok(cast);
        }
        let bound = |limit| self.constant(Scalar::from_integer(integers.storage, limit));
        let wraps = integers.clip(bound(least), bound(greatest)).not_equal(integers);
        Ok(cast.re.apply(Function::WithTaint, &[wraps]).into())
    }

    /// The nearest int64 that is also a value of this type.
    pub(super) fn nearest_that_fits<'t>(&'t self, integer: Real<'t>, storage: Storage) -> Real<'t> {
        let bound = |limit: i128| self.constant(Scalar::from_integer(Storage::I64, limit.min(i64::MAX.into())));
        let (least, greatest) = storage.limits();
        integer.clip(bound(least), bound(greatest))
    }

    fn typed_constant(&self, constant: Constant, storage: Storage) -> Result<Tensor<'_>> {
        let single = |scalar: Scalar| {
            if constant.varies() && scalar.is_finite() { self.parameter(scalar) } else { self.constant(scalar) }
        };
        let float = |number: f64| match Scalar::from_f64(storage, number) {
            // Overflow is left to a cast, so that it is no deliberate infinity and a refusal can name it.
            rounded if rounded.is_infinite() && number.is_finite() => single(number.into()).cast(storage.part()),
            rounded => single(rounded),
        };
        let (re, im) = match constant.value {
            Literal::Complex(_) if self.profile == Profile::Exact => {
                return Err(AdmissionError::ComplexInexact { place: self.place() });
            }
            Literal::Complex(number) if storage.is_complex() => (number.re, number.im),
            Literal::Complex(number) if storage == Storage::Bool => (number.re.abs() + number.im.abs(), 0.0),
            Literal::Complex(_) => return Err(self.error(Fault::Cast { from: Storage::Complex128, to: storage })),
            value if storage.is_integer() => {
                let whole = value.integer().or(value.real().filter(|it| it.is_finite()).map(|it| it as i128));
                let (least, greatest) = storage.limits();
                return match whole.filter(|whole| (least..=greatest).contains(whole)) {
                    Some(whole) => Ok(single(Scalar::from_integer(storage, whole)).into()),
                    None => Err(self.error(Fault::DoesNotFit { value: value.to_string(), storage })),
                };
            }
            value => (value.real().unwrap_or_default(), 0.0),
        };
        Ok(Tensor { re: float(re), im: storage.is_complex().then(|| float(im)) })
    }
}
