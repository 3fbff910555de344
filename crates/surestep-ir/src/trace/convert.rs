//! Objects as what a function needs of them: arrays from lists, and whole numbers, axes, flags and types from options.

use super::operand::Operand;
use super::promotion::result_type;
use super::tensor::Tensor;
use super::{Fault, Literal, Object, Result, Tracer, dtype_named};
use crate::array::{distinct_axes, from_front};
use crate::{Scalar, Shape, ShapeErrorKind, Storage};

impl Tracer {
    /// The object as `np.array(object, dtype)` gives it.
    pub(crate) fn tensor_from(&self, object: &Object, storage: Option<Storage>) -> Result<Tensor<'_>> {
        if let Object::Range(range) = object {
            let [start, step] = [range.start, range.step].map(|number| self.parameter(Scalar::from(number)));
            return Ok(Tensor::from(self.count(range.count) * step + start).cast(storage.unwrap_or(Storage::I64)));
        }
        let storage = match storage {
            Some(storage) => storage,
            None => {
                let mut types = vec![];
                self.collect_types(object, &mut types)?;
                if types.is_empty() { Storage::F64 } else { result_type(&types, [].into_iter()) }
            }
        };
        let Object::Sequence(items) = object else { return self.typed(self.operand(object)?, storage) };
        let mut rows: Vec<Tensor<'_>> = Vec::with_capacity(items.len());
        for item in items.iter() {
            let row = self.tensor_from(item, Some(storage))?;
            let mut shape = row.shape();
            shape.insert(0, 1);
            if rows.first().is_some_and(|first| first.shape() != shape) {
                return Err(self.expected("a list whose items have one shape"));
            }
            rows.push(row.reshape(&shape));
        }
        if rows.is_empty() {
            return self.tensor_from(&Object::from(false), Some(storage))?.broadcast_to(&[0]);
        }
        Ok(self.join_tensors(0, &rows))
    }

    fn collect_types(&self, object: &Object, types: &mut Vec<Storage>) -> Result<()> {
        match object {
            Object::Sequence(items) => items.iter().try_for_each(|item| self.collect_types(item, types)),
            _ => self.operand(object).map(|operand| types.push(self.own_type(operand))),
        }
    }

    /// The value of a single number, which must be known now. Any input that it comes from is pinned.
    pub(crate) fn known(&self, object: &Object, what: &'static str) -> Result<Literal> {
        match object {
            Object::Constant(constant) => Ok(constant.value),
            Object::Array(array) => match self.read(array)? {
                Tensor { re, im: None } if re.rank() == 0 => self.pin(re).ok_or_else(|| self.error(Fault::NotKnown)),
                _ => Err(self.expected(what)),
            },
            _ => Err(self.expected(what)),
        }
    }

    /// A whole number that is [`known`](Self::known). `what` describes it in an error, as "a whole number as the axis".
    ///
    /// NumPy takes no float here. This takes a whole one, since plain numbers from Rust are floats. One that is out of
    /// range becomes the nearest `isize`.
    pub(crate) fn integer(&self, object: &Object, what: &'static str) -> Result<isize> {
        let integer = match self.known(object, what)? {
            Literal::Float(number) if surestep_float::is_whole(number) => Some(number as i128),
            other => other.integer(),
        };
        let nearest = |integer: i128| integer.clamp(isize::MIN as i128, isize::MAX as i128) as isize;
        integer.map(nearest).ok_or_else(|| self.expected(what))
    }

    /// One [`integer`](Self::integer), or those in a tuple or list.
    pub(crate) fn integers(&self, object: &Object, what: &'static str) -> Result<Vec<isize>> {
        match object {
            Object::Sequence(items) => items.iter().map(|item| self.integer(item, what)).collect(),
            _ => Ok(vec![self.integer(object, what)?]),
        }
    }

    /// A truth value that is [`known`](Self::known), and false if it is left out.
    pub(crate) fn flag(&self, option: Option<&Object>) -> Result<bool> {
        let Some(object) = option else { return Ok(false) };
        Ok(self.known(object, "`True` or `False`")?.real() != Some(0.0))
    }

    /// The axes as they are written. `None` if the option is left out.
    pub(crate) fn axis_list(&self, option: Option<&Object>) -> Result<Option<Vec<isize>>> {
        let what = match self.function() {
            "min" | "max" => "a whole number as the axis; `minimum` and `maximum` compare two values",
            _ => "a whole number as the axis",
        };
        option.map(|object| self.integers(object, what)).transpose()
    }

    /// The listed axes of an array with this shape, counted from the front. All of them if the option is left out.
    pub(crate) fn axes(&self, option: Option<&Object>, shape: &[usize]) -> Result<Shape> {
        distinct_axes(self.axis_list(option)?.as_deref(), shape.len()).map_err(|kind| self.shape_error(kind, &[shape]))
    }

    /// One axis of an array with this shape, counted from the front.
    pub(crate) fn axis(&self, object: &Object, shape: &[usize]) -> Result<usize> {
        let axis = self.integer(object, "a whole number as the axis")?;
        from_front(axis, shape.len()).ok_or_else(|| self.shape_error(ShapeErrorKind::Axes(vec![axis]), &[shape]))
    }

    /// The type that a `dtype=` names. `None` if the option is left out.
    pub(crate) fn dtype(&self, option: Option<&Object>) -> Result<Option<Storage>> {
        let storage = match option {
            None => return Ok(None),
            Some(&Object::Dtype(storage)) => Some(storage),
            Some(Object::Str(name)) => dtype_named(name),
            Some(_) => None,
        };
        storage.map(Some).ok_or_else(|| self.expected("a type, such as `np.float32` or `x.dtype`"))
    }

    /// A new object with these numbers.
    pub(crate) fn object_from(&self, operand: Operand<'_>) -> Object {
        match operand {
            Operand::Constant(constant) => Object::Constant(constant),
            Operand::Weak(tensor) => self.weak(tensor),
            Operand::Strong(tensor) => self.object(tensor),
        }
    }
}
