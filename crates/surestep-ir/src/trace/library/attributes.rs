//! `x.shape` and the other attributes.

use half::{bf16, f16};

use super::missing;
use crate::trace::{Fault, Object, Result, Tracer};
use crate::{Op, Part, Storage, View, count};

pub(super) const NAMES: &[&str] = &[
    "shape",
    "size",
    "ndim",
    "dtype",
    "itemsize",
    "T",
    "mT",
    "real",
    "imag",
    "eps",
    "min",
    "max",
    "tiny",
    "smallest_normal",
    "bits",
];

/// Checks that something has an attribute of this name.
///
/// # Errors
/// If nothing does.
pub fn check_attribute(name: &str) -> std::result::Result<(), Fault> {
    if NAMES.contains(&name) { Ok(()) } else { Err(missing::member(name)) }
}

impl Tracer {
    /// `object.name`.
    ///
    /// # Errors
    /// If it has no such attribute.
    pub fn attribute(&self, object: &Object, name: &str) -> Result<Object> {
        let known = NAMES.iter().find(|&&known| known == name);
        let name = *known.ok_or_else(|| self.unknown(name, missing::member(name)))?;
        self.labelled(name, || match (object, name) {
            (&Object::Limits(storage), _) => self.limit(storage, name),
            (Object::Dtype(storage), "itemsize") => Ok(Object::from(storage.width() as i128)),
            (Object::Selection(selection), "dtype") => Ok(self.storage_of(&selection.values).into()),
            (Object::Selection(_), "size") => self.selected_count(object),
            (_, "real") => self.part_attribute(object, Op::Real, Part::Real),
            (_, "imag") => self.part_attribute(object, Op::Imag, Part::Imaginary),
            _ => self.array_attribute(object, name),
        })
    }

    /// `object.name = value`, which only the parts of a complex array allow.
    ///
    /// # Errors
    /// For any other attribute, and as for [`set_item`](Self::set_item).
    pub fn set_attribute(&self, object: &Object, name: &str, value: &Object) -> Result<()> {
        if !matches!(name, "real" | "imag") {
            return Err(self.unknown(name, Fault::Unsupported("as the target of an assignment")));
        }
        self.set_item(&self.attribute(object, name)?, &Object::Ellipsis, value)
    }

    fn part_attribute(&self, object: &Object, op: Op, part: Part) -> Result<Object> {
        self.check_profile(op)?;
        match object {
            Object::Array(array) => self.part_of(array, part),
            _ => self.operator(op, std::slice::from_ref(object)),
        }
    }

    pub(super) fn array_attribute(&self, object: &Object, name: &str) -> Result<Object> {
        let array = self.as_array(object)?;
        let shape = self.shape_of(&array);
        let rank = shape.len() as isize;
        Ok(match name {
            "shape" => self.sequence(shape.iter().map(|&extent| self.measure(extent)).collect(), false)?,
            "size" if rank == 0 => Object::from(1).named(),
            "size" => self.measure(count(&shape)),
            "ndim" => Object::from(rank as i128).named(),
            "dtype" => self.storage_of(&array).into(),
            "itemsize" => Object::from(self.storage_of(&array).width() as i128).named(),
            "T" => Object::Array(self.viewed(&array, &View::Transpose(None))?),
            "mT" => {
                Object::Array(self.viewed(&array, &View::Transpose(Some((0..rank - 2).chain([-1, -2]).collect())))?)
            }
            _ => return Err(self.expected("the result of `finfo` or `iinfo`, or parentheses to call it")),
        })
    }

    /// An attribute of `finfo` or `iinfo`.
    fn limit(&self, storage: Storage, name: &str) -> Result<Object> {
        let [eps, max, tiny] = match storage {
            Storage::F64 => [f64::EPSILON, f64::MAX, f64::MIN_POSITIVE],
            Storage::F32 => [f32::EPSILON, f32::MAX, f32::MIN_POSITIVE].map(f64::from),
            Storage::F16 => [f16::EPSILON, f16::MAX, f16::MIN_POSITIVE].map(f64::from),
            _ => [bf16::EPSILON, bf16::MAX, bf16::MIN_POSITIVE].map(f64::from),
        };
        let float = |number: f64| Ok(self.object(self.tensor_from(&number.into(), Some(storage))?));
        match (name, storage.is_float()) {
            ("bits", _) => Ok(Object::from(8 * storage.width() as i128)),
            ("min", false) => Ok(storage.limits().0.into()),
            ("max", false) => Ok(storage.limits().1.into()),
            ("min", true) => float(-max),
            ("max", true) => float(max),
            ("eps", true) => float(eps),
            ("tiny" | "smallest_normal", true) => float(tiny),
            _ => Err(self.error(Fault::UnknownMember { nearest: None })),
        }
    }
}
