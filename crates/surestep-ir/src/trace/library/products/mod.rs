//! Matrix products and their relatives. Each names the axes of its operands, and is then a [`contraction`].

mod contraction;
mod einsum;
mod matrices;

use self::contraction::{Name, Named, Names, contract, mismatch, product_type};
use super::{Arguments, Entry};
use crate::trace::promotion::is_same_kind;
use crate::trace::tensor::Tensor;
use crate::trace::{Fault, Object, Result, Tracer};
use crate::{MAX_RANK, Op, Storage, count};

const UFUNC: &[&str] = &["x1", "x2", "out", "*", "dtype"];

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("matmul", UFUNC, 2, matmul),
    Entry::new("vecdot", &["x1", "x2", "out", "*", "axis", "dtype"], 2, vecdot),
    Entry::new("dot", &["a", "b", "out"], 2, dot).method(),
    Entry::new("vdot", &["a", "b"], 2, vdot),
    Entry::new("inner", &["a", "b"], 2, inner),
    Entry::new("outer", &["a", "b", "out"], 2, outer),
    Entry::new("tensordot", &["a", "b", "axes"], 2, tensordot),
    Entry::new("einsum", &["out", "dtype", "optimize"], 2, einsum::einsum).variadic(),
];

/// The names of a matrix product's own axes. Those of a batch come before them.
const ROW: Name = MAX_RANK;
const COLUMN: Name = ROW + 1;
const TERM: Name = COLUMN + 1;

fn tensors<'t>(tracer: &'t Tracer, arguments: &Arguments<'_>) -> Result<[Tensor<'t>; 2]> {
    Ok([tracer.tensor(&arguments[0])?, tracer.tensor(&arguments[1])?])
}

/// Names for the axes of a batch, by which it broadcasts against another.
fn batch(axes: usize) -> std::ops::Range<Name> {
    ROW - axes..ROW
}

/// [`contract`], where axes that are summed together do not broadcast.
fn product<'t>(
    tracer: &'t Tracer,
    operands: [Named<'t>; 2],
    output: &[Name],
    dtype: Option<Storage>,
) -> Result<Object> {
    let [a, b] = &operands;
    for (name, extent) in a.names.iter().zip(a.tensor.shape()).filter(|(name, _)| !output.contains(name)) {
        if let Some((_, other)) =
            b.names.iter().zip(b.tensor.shape()).find(|&(own, other)| own == name && other != extent)
        {
            return Err(mismatch(tracer, &operands, extent, other));
        }
    }
    let to = dtype.unwrap_or(product_type(&operands));
    if let Some(from) = [a, b].map(|it| it.tensor.storage()).into_iter().find(|&from| !is_same_kind(from, to)) {
        return Err(tracer.error(Fault::Cast { from, to }));
    }
    Ok(tracer.object(contract(tracer, &operands, output, to)?))
}

fn matmul(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let [a, b] = tensors(tracer, arguments)?;
    let named = |tensor: Tensor<'_>, matrix: [Name; 2]| match tensor.rank() {
        0 => Err(tracer.expected("arrays with at least one axis; `*` multiplies by a number")),
        1 => Ok(Names::from_slice(&[TERM])),
        rank => Ok(batch(rank - 2).chain(matrix).collect()),
    };
    let operands = [Named::new(a, named(a, [ROW, TERM])?), Named::new(b, named(b, [TERM, COLUMN])?)];
    let mut output: Names = batch(a.rank().max(b.rank()).saturating_sub(2)).collect();
    output.extend((a.rank() > 1).then_some(ROW));
    output.extend((b.rank() > 1).then_some(COLUMN));
    product(tracer, operands, &output, tracer.dtype(arguments.get("dtype"))?)
}

fn vecdot(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let ([a, b], last) = (tensors(tracer, arguments)?, Object::from(-1));
    let names = |tensor: Tensor<'_>| {
        let axis = tracer.axis(arguments.get("axis").unwrap_or(&last), &tensor.shape())?;
        let mut names: Names = batch(tensor.rank() - 1).collect();
        names.insert(axis, TERM);
        Result::Ok(names)
    };
    let operands = [Named::new(conjugate(a), names(a)?), Named::new(b, names(b)?)];
    let output: Names = batch(a.rank().max(b.rank()) - 1).collect();
    product(tracer, operands, &output, tracer.dtype(arguments.get("dtype"))?)
}

/// Sums over these pairs of axes. The result has the first operand's other axes, and then the second's.
fn paired<'t>(tracer: &'t Tracer, [a, b]: [Tensor<'t>; 2], pairs: &[(usize, usize)]) -> Result<Object> {
    let partner = |axis: usize| pairs.iter().find(|pair| pair.1 == axis).map(|pair| pair.0);
    let b_names: Names = (0..b.rank()).map(|axis| partner(axis).unwrap_or(a.rank() + axis)).collect();
    let all = (0..a.rank()).chain(b_names.iter().copied());
    let output: Names = all.filter(|&name| pairs.iter().all(|pair| pair.0 != name)).collect();
    product(tracer, [Named::new(a, 0..a.rank()), Named::new(b, b_names)], &output, None)
}

/// Sums over the last axis of the first operand and one of the second, this far from the end. A number only scales.
fn along_last(tracer: &Tracer, arguments: &Arguments<'_>, from_end: usize) -> Result<Object> {
    match tensors(tracer, arguments)? {
        [a, b] if a.rank() == 0 || b.rank() == 0 => paired(tracer, [a, b], &[]),
        [a, b] => paired(tracer, [a, b], &[(a.rank() - 1, b.rank().saturating_sub(from_end))]),
    }
}

fn dot(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    along_last(tracer, arguments, 2)
}

fn inner(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    along_last(tracer, arguments, 1)
}

fn vdot(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let [a, b] = tensors(tracer, arguments)?.map(flattened);
    paired(tracer, [conjugate(a), b], &[(0, 0)])
}

fn outer(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let [a, b] = tensors(tracer, arguments)?.map(flattened);
    tracer.ufunc(Op::Multiply, &[tracer.object(a.map(|part| part.with_trailing_axes(1))), tracer.object(b)])
}

fn tensordot(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    const AXES: &str = "a number of axes that both operands have, or two lists of as many axes";
    let [a, b] = tensors(tracer, arguments)?;
    let [of_a, of_b] = match arguments.get("axes") {
        Some(Object::Sequence(lists)) if lists.len() == 2 => {
            [tracer.axes(Some(&lists[0]), &a.shape())?, tracer.axes(Some(&lists[1]), &b.shape())?]
        }
        axes => {
            let shared = usize::try_from(axes.map_or(Ok(2), |axes| tracer.integer(axes, AXES))?).ok();
            let shared =
                shared.filter(|&shared| shared <= a.rank().min(b.rank())).ok_or_else(|| tracer.expected(AXES))?;
            [(a.rank() - shared..a.rank()).collect(), (0..shared).collect()]
        }
    };
    if of_a.len() != of_b.len() {
        return Err(tracer.expected(AXES));
    }
    paired(tracer, [a, b], &of_a.into_iter().zip(of_b).collect::<Vec<_>>())
}

fn flattened(tensor: Tensor<'_>) -> Tensor<'_> {
    tensor.reshape(&[count(&tensor.shape())])
}

fn conjugate(tensor: Tensor<'_>) -> Tensor<'_> {
    Tensor { im: tensor.im.map(|im| -im), ..tensor }
}
