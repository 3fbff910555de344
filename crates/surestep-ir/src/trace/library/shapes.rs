//! Functions that give an array other axes, and share its elements.

use super::{Arguments, Entry};
use crate::trace::alias::Step;
use crate::trace::{Array, Fault, Object, Result, Tracer};
use crate::{IndexMap, MAX_RANK, Shape, View, broadcast};

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("squeeze", &["a", "axis"], 1, squeeze).method().exact(),
    Entry::new("swapaxes", &["a", "axis1", "axis2"], 3, swapaxes).method().exact(),
    Entry::new("moveaxis", &["a", "source", "destination"], 3, moveaxis).exact(),
    Entry::new("flipud", &["m"], 1, |tracer, arguments| tracer.view(&View::Flip(Some(vec![0])), &arguments[0])).exact(),
    Entry::new("fliplr", &["m"], 1, |tracer, arguments| tracer.view(&View::Flip(Some(vec![1])), &arguments[0])).exact(),
    Entry::new("broadcast_to", &["array", "shape"], 2, broadcast_to).exact(),
    Entry::new("sliding_window_view", &["x", "window_shape", "axis"], 2, sliding_window_view).exact(),
];

impl Tracer {
    /// One extent, or those in a tuple or list.
    pub(super) fn extents(&self, object: &Object) -> Result<Shape> {
        const WHAT: &str = "whole numbers that are not negative as a shape";
        let extents = self.integers(object, WHAT)?;
        if extents.len() > MAX_RANK {
            return Err(self.shape_error(crate::ShapeErrorKind::Rank(extents.len()), &[]));
        }
        extents.into_iter().map(|extent| usize::try_from(extent).map_err(|_| self.expected(WHAT))).collect()
    }

    /// A whole number that is not negative, and is [`known`](Self::known).
    pub(super) fn natural(&self, object: &Object, what: &'static str) -> Result<usize> {
        usize::try_from(self.integer(object, what)?).map_err(|_| self.expected(what))
    }

    /// The one of these words that an option is, or the first if it is left out.
    pub(super) fn word(
        &self,
        option: Option<&Object>,
        words: &[&'static str],
        what: &'static str,
    ) -> Result<&'static str> {
        let is_given =
            |word: &&str| option.is_none_or(|object| matches!(object, Object::Str(text) if **text == **word));
        words.iter().copied().find(is_given).ok_or_else(|| self.expected(what))
    }

    /// The axes that an option lists, counted from the front. They may repeat.
    pub(super) fn repeatable_axes(&self, object: &Object, shape: &[usize]) -> Result<Vec<usize>> {
        match object {
            Object::Sequence(items) => items.iter().map(|item| self.axis(item, shape)).collect(),
            _ => Ok(vec![self.axis(object, shape)?]),
        }
    }

    fn permuted(&self, array: &Array, order: &[usize]) -> Result<Object> {
        let order = order.iter().map(|&axis| axis as isize).collect();
        self.viewed(array, &View::Transpose(Some(order))).map(Object::Array)
    }
}

fn squeeze(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let array = tracer.as_array(&arguments[0])?;
    let shape = tracer.shape_of(&array);
    let mut axes = tracer.axes(arguments.get("axis"), &shape)?;
    if arguments.get("axis").is_some() && axes.iter().any(|&axis| shape[axis] != 1) {
        return Err(tracer.expected("axes of extent 1"));
    }
    axes.retain(|axis| shape[*axis] == 1);
    tracer.reshape(&array, &crate::trace::rearrange::other_extents(&shape, &axes)).map(Object::Array)
}

fn swapaxes(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let array = tracer.as_array(&arguments[0])?;
    let shape = tracer.shape_of(&array);
    let mut order: Shape = (0..shape.len()).collect();
    order.swap(tracer.axis(&arguments[1], &shape)?, tracer.axis(&arguments[2], &shape)?);
    tracer.permuted(&array, &order)
}

fn moveaxis(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let array = tracer.as_array(&arguments[0])?;
    let shape = tracer.shape_of(&array);
    let sources = tracer.axes(Some(&arguments[1]), &shape)?;
    let destinations = tracer.axes(Some(&arguments[2]), &shape)?;
    if sources.len() != destinations.len() {
        return Err(tracer.expected("as many destinations as sources"));
    }
    let mut order: Shape = (0..shape.len()).filter(|axis| !sources.contains(axis)).collect();
    let mut moves: Vec<_> = destinations.into_iter().zip(sources).collect();
    moves.sort_unstable();
    for (destination, source) in moves {
        order.insert(destination, source);
    }
    tracer.permuted(&array, &order)
}

fn broadcast_to(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let array = tracer.as_array(&arguments[0])?;
    let (from, to) = (tracer.shape_of(&array), tracer.extents(&arguments[1])?);
    if broadcast(&from, &to).as_ref() != Some(&to) {
        return Err(
            tracer.error(Fault::Reshape { from: from.to_vec(), to: to.iter().map(|&it| it as isize).collect() })
        );
    }
    let view = tracer.alias(&array, Step::Map(IndexMap::broadcast(&from, to.len()), to))?;
    Ok(Object::Array(view.read_only()))
}

fn sliding_window_view(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let mut array = tracer.as_array(&arguments[0])?;
    let (shape, widths) = (tracer.shape_of(&array), tracer.extents(&arguments[1])?);
    let axes = match arguments.get("axis") {
        Some(axes) => tracer.repeatable_axes(axes, &shape)?,
        None => (0..shape.len()).collect(),
    };
    if axes.len() != widths.len() {
        return Err(tracer.expected("one extent of the window for each axis, or `axis=`"));
    }
    for (axis, width) in axes.into_iter().zip(widths) {
        if width > tracer.shape_of(&array)[axis] {
            return Err(tracer.expected("a window that is no larger than the array"));
        }
        array = tracer.alias(&array, Step::Windows { axis, width })?;
    }
    Ok(Object::Array(array.read_only()))
}
