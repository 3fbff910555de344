//! Views and copies of a whole array.

use super::{Arguments, Entry};
use crate::trace::{Array, Fault, Object, Result, Tracer};
use crate::{Shape, View, count};

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("transpose", &["a", "axes"], 1, transpose).spread_method().exact(),
    Entry::new("flip", &["m", "axis"], 1, flip).exact(),
    Entry::new("expand_dims", &["a", "axis"], 2, expand_dims).exact(),
    Entry::new("materialize", &["a"], 1, |tracer, arguments| tracer.view(&View::Materialize, &arguments[0])).exact(),
    Entry::new("reshape", &["a", "shape", "order"], 2, reshape).spread_method().exact(),
    Entry::new("ravel", &["a", "order"], 1, ravel).method().exact(),
    Entry::new("copy", &["a"], 1, copy).method().exact(),
    Entry::new("shape", &["a"], 1, |tracer, arguments| tracer.array_attribute(&arguments[0], "shape")).exact(),
    Entry::new("ndim", &["a"], 1, |tracer, arguments| tracer.array_attribute(&arguments[0], "ndim")).exact(),
    Entry::new("size", &["a", "axis"], 1, size).exact(),
];

impl Tracer {
    /// A copy that NumPy lays out in row-major order, whatever the layout of the original.
    pub(super) fn row_major_copy(&self, object: &Object) -> Result<Object> {
        self.elementwise(std::slice::from_ref(object), |object| {
            let elements = self.tensor(&object[0])?;
            self.cells.borrow_mut().has_read_permuted = false;
            Ok(self.array(elements))
        })
    }

    /// Gives an array another shape in the `order` that is asked for. `reshape` does so in row-major order, and is told
    /// whether all axes have been reversed for it.
    pub(super) fn in_order(
        &self,
        arguments: &Arguments<'_>,
        reshape: impl FnOnce(&Array, bool) -> Result<Array>,
    ) -> Result<Object> {
        let array = self.as_array(&arguments[0])?;
        let reversed = |array: &Array| self.viewed(array, &View::Transpose(None));
        match arguments.get("order").unwrap_or(&"C".into()) {
            Object::Str(order) if &**order == "C" => reshape(&array, false),
            Object::Str(order) if &**order == "F" => reversed(&reshape(&reversed(&array)?, true)?),
            _ => Err(self.unsupported("with an `order` other than \"C\" or \"F\"")),
        }
        .map(Object::Array)
    }
}

fn transpose(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.view(&View::Transpose(tracer.axis_list(arguments.get("axes"))?), &arguments[0])
}

fn flip(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.view(&View::Flip(tracer.axis_list(arguments.get("axis"))?), &arguments[0])
}

fn expand_dims(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.view(&View::ExpandDims(tracer.integers(&arguments[1], "a whole number as the axis")?), &arguments[0])
}

fn reshape(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let (from, to) =
        (tracer.operand(&arguments[0])?.shape(), tracer.integers(&arguments[1], "whole numbers as the shape")?);
    let mut shape: Shape = to.iter().map(|&extent| usize::try_from(extent).unwrap_or(1)).collect();
    let open_axes: Vec<_> = (0..to.len()).filter(|&axis| to[axis] < 0).collect();
    let fills = match (&open_axes[..], count(&from).checked_div(count(&shape))) {
        ([], _) => true,
        (&[axis], Some(extent)) => {
            shape[axis] = extent;
            true
        }
        _ => false,
    };
    if !fills || count(&shape) != count(&from) {
        return Err(tracer.error(Fault::Reshape { from: from.to_vec(), to }));
    }
    tracer.in_order(arguments, |array, is_reversed| {
        if is_reversed {
            shape.reverse();
        }
        tracer.reshape(array, &shape)
    })
}

fn ravel(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.in_order(arguments, |array, _| tracer.ravel(array))
}

fn copy(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.elementwise(std::slice::from_ref(&arguments[0]), |object| Ok(tracer.array(tracer.tensor(&object[0])?)))
}

fn size(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let Some(axis) = arguments.get("axis") else { return tracer.attribute(&arguments[0], "size") };
    let shape = tracer.operand(&arguments[0])?.shape();
    Ok(tracer.measure(shape[tracer.axis(axis, &shape)?]))
}
