//! Elementwise functions that are no single [`Op`], or that choose their types otherwise than it does.

use std::f64::consts::{LN_2, LOG2_E, PI};

use super::{Arguments, Entry};
use crate::trace::operand::{Operand, Operands};
use crate::trace::promotion::{Category, inexact, promote, working};
use crate::trace::real::Real;
use crate::trace::tensor::Tensor;
use crate::trace::{Fault, Object, Result, Tracer};
use crate::{Op, Storage};

const ONE: &[&str] = &["x"];
const TWO: &[&str] = &["x1", "x2"];
const ISCLOSE: &[&str] = &["a", "b", "rtol", "atol", "equal_nan"];

macro_rules! entry {
    ($name:literal, $parameters:expr, $function:ident $(, $option:expr)*) => {
        Entry::new($name, $parameters, $parameters.len(), |tracer, arguments| $function(tracer, arguments $(, $option)*))
            .elementwise()
    };
}

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("clip", &["a", "a_min", "a_max", "*", "min", "max"], 1, clip).elementwise().method().exact(),
    Entry::new("round", &["a", "decimals"], 1, round).elementwise().method().exact(),
    entry!("rint", ONE, on_floats, Op::Round).exact(),
    entry!("fabs", ONE, fabs).exact(),
    entry!("float_power", TWO, float_power).exact(),
    entry!("positive", ONE, positive).exact(),
    entry!("logical_not", ONE, on_truths, Op::Not).exact(),
    entry!("logical_and", TWO, on_truths, Op::And).exact(),
    entry!("logical_or", TWO, on_truths, Op::Or).exact(),
    entry!("logical_xor", TWO, on_truths, Op::Xor).exact(),
    entry!("fmin", TWO, ignoring_nan, Op::Minimum),
    entry!("fmax", TWO, ignoring_nan, Op::Maximum),
    entry!("logaddexp", TWO, formula, |[a, b]| log_of_sum(a, b, Op::Exp, LN_2, 1.0)),
    entry!("logaddexp2", TWO, formula, |[a, b]| log_of_sum(a, b, Op::Exp2, 1.0, LOG2_E)),
    entry!("deg2rad", ONE, formula, |[x]| x * (x.lift(PI) / 180.0)),
    entry!("rad2deg", ONE, formula, |[x]| x * (180.0 / x.lift(PI))),
    entry!("heaviside", TWO, formula, |[x, at_zero]| x.equal(0.0).choose(at_zero, x.apply(Op::Sign, &[]).maximum(0.0))),
    entry!("isposinf", ONE, is_infinity, Op::Greater),
    entry!("isneginf", ONE, is_infinity, Op::Less),
    entry!("sinc", ONE, sinc),
    Entry::new("divmod", TWO, 2, divmod),
    Entry::new("nan_to_num", &["x", "copy", "nan", "posinf", "neginf"], 1, nan_to_num).elementwise(),
    Entry::new("isclose", ISCLOSE, 2, isclose).elementwise(),
    Entry::new("allclose", ISCLOSE, 2, |tracer, arguments| all(tracer, isclose(tracer, arguments)?)),
    Entry::new("array_equal", &["a1", "a2"], 2, array_equal),
];

/// The arguments of a function that has no options.
fn operands<'t>(tracer: &'t Tracer, arguments: &Arguments<'_>) -> Result<Operands<'t>> {
    tracer.operands(arguments.values.iter().flatten().copied())
}

/// A function of real floats, which is rounded only at the end if they have 16 bits.
fn formula<const N: usize>(
    tracer: &Tracer,
    arguments: &Arguments<'_>,
    formula: for<'t> fn([Real<'t>; N]) -> Real<'t>,
) -> Result<Object> {
    let operands = operands(tracer, arguments)?;
    let storage = tracer.float_type(&operands);
    let mut reals = Vec::with_capacity(N);
    for operand in operands {
        reals.push(tracer.typed(operand, storage)?.real()?.cast(working(storage)));
    }
    Ok(tracer.object(formula(std::array::from_fn(|position| reals[position])).cast(storage)))
}

/// `log(exp(a) + exp(b))` in some base. Equal infinities have no difference, so they take the other side of the `where`.
fn log_of_sum<'t>(a: Real<'t>, b: Real<'t>, exp: Op, log_of_two: f64, log_of_e: f64) -> Real<'t> {
    let larger = a.maximum(b);
    let excess = (a.minimum(b) - larger).apply(exp, &[]).log1p();
    larger + a.equal(b).choose(log_of_two, if log_of_e == 1.0 { excess } else { excess * log_of_e })
}

fn on_floats(tracer: &Tracer, arguments: &Arguments<'_>, op: Op) -> Result<Object> {
    tracer.check_profile(op)?;
    let operands = operands(tracer, arguments)?;
    Ok(tracer.object(tracer.apply_in(op, &operands, tracer.float_type(&operands))?))
}

fn fabs(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.tensor(&arguments[0])?.real()?;
    on_floats(tracer, arguments, Op::Abs)
}

fn on_truths(tracer: &Tracer, arguments: &Arguments<'_>, op: Op) -> Result<Object> {
    let truth = |operand| tracer.typed(operand, Storage::Bool).map(Operand::Strong);
    let truths = operands(tracer, arguments)?.into_iter().map(truth).collect::<Result<Operands<'_>>>()?;
    Ok(tracer.object(tracer.apply(op, &truths)?))
}

fn positive(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    match tracer.tensor(&arguments[0])? {
        x if x.storage() == Storage::Bool => Err(tracer.error(Fault::Undefined { storage: Storage::Bool, advice: "" })),
        x => Ok(tracer.object(x)),
    }
}

fn float_power(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let operands = operands(tracer, arguments)?;
    let common = tracer.common_type(&operands);
    let storage = if common == Storage::Bf16 { common } else { promote(common, Storage::F64) };
    Ok(tracer.object(tracer.apply(Op::Power, &[Operand::Strong(tracer.typed(operands[0], storage)?), operands[1]])?))
}

fn clip(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let bound =
        |names: [&str; 2]| names.iter().find_map(|name| arguments.get(name)).map(|it| tracer.operand(it)).transpose();
    let (low, high) = (bound(["a_min", "min"])?, bound(["a_max", "max"])?);
    Ok(tracer.object(tracer.clip(tracer.operand(&arguments[0])?, low, high)?))
}

/// As NumPy does it: scaled by a power of ten, rounded, and scaled back.
fn round(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.check_profile(Op::Round)?;
    let x = tracer.tensor(&arguments[0])?;
    let decimals = arguments.get("decimals").map_or(Ok(0), |it| tracer.integer(it, "a whole number of decimals"))?;
    let storage = x.storage();
    if storage.is_integer() && decimals >= 0 {
        return Ok(tracer.object(x));
    }
    if storage == Storage::Bool {
        if decimals != 0 {
            return Err(tracer.error(Fault::Undefined { storage, advice: "" }));
        }
        return Ok(tracer.object(x.cast(Storage::F16)));
    }
    // Past this the power is infinite. Below it, repeated products give the bits that NumPy's have.
    const MOST_DECIMALS: usize = 309;
    let power = (0..decimals.unsigned_abs().min(MOST_DECIMALS)).fold(1.0, |power, _| power * 10.0);
    let floats = x.cast(inexact(storage));
    let power = tracer.tensor_from(&power.into(), Some(floats.re.storage))?.re;
    let rounded = floats.map(|part| match decimals {
        0 => part.round(),
        1.. => (part * power).round() / power,
        _ => (part / power).round() * power,
    });
    Ok(tracer.object(rounded.cast(storage)))
}

/// `isnan` is never tainted, so neither is the result by a NaN that it passes over.
fn ignoring_nan(tracer: &Tracer, arguments: &Arguments<'_>, op: Op) -> Result<Object> {
    let operands = operands(tracer, arguments)?;
    let storage = tracer.common_type(&operands);
    let (a, b) = (tracer.typed(operands[0], storage)?, tracer.typed(operands[1], storage)?);
    let sides = match a.isnan().zip(b.isnan()) {
        Some((a_is_nan, b_is_nan)) => [b.zip(a, |b, a| a_is_nan.choose(b, a)), a.zip(b, |a, b| b_is_nan.choose(a, b))],
        None => [a, b],
    };
    Ok(tracer.object(tracer.apply(op, &sides.map(Operand::Strong))?))
}

/// Whether `x` is an infinity that compares so with zero. Like `isinf`, it is never tainted.
fn is_infinite<'t>(x: Real<'t>, comparison: Op) -> Real<'t> {
    x.isinf() & x.apply(comparison, &[x.lift(0.0)]).untainted()
}

fn is_infinity(tracer: &Tracer, arguments: &Arguments<'_>, comparison: Op) -> Result<Object> {
    let x = tracer.tensor(&arguments[0])?.real()?;
    Ok(tracer.object(is_infinite(x.cast(inexact(x.storage)), comparison)))
}

fn nan_to_num(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let x = tracer.tensor(&arguments[0])?;
    let storage = x.re.storage;
    let mut mended = x;
    if storage.is_float() {
        let greatest = tracer.tensor(&tracer.attribute(&Object::Limits(storage), "max")?)?.re;
        let option = |name, default| match arguments.get(name) {
            Some(value) => tracer.tensor_from(value, Some(storage)).map(|value| value.re),
            None => Ok(default),
        };
        let (nan, high, low) =
            (option("nan", x.re.lift(0.0))?, option("posinf", greatest)?, option("neginf", -greatest)?);
        mended = x.map(|part| {
            let bound = part.greater(0.0).untainted().choose(high, low);
            part.isfinite().choose(part, part.isnan().choose(nan, bound))
        });
    }
    let result = tracer.object(mended);
    match &arguments[0] {
        Object::Array(array)
            if !array.is_scalar() && arguments.get("copy").is_some() && !tracer.flag(arguments.get("copy"))? =>
        {
            tracer.store_result(&arguments[0], &result).map(|()| arguments[0].clone())
        }
        _ => Ok(result),
    }
}

fn sinc(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let x = tracer.tensor(&arguments[0])?;
    let x = x.cast(if x.storage() == Storage::Bf16 { Storage::F32 } else { inexact(x.storage()) });
    let is_nonzero = x.truth();
    let angle = x.map(|part| is_nonzero.choose(part * PI, 1.0));
    let sine = tracer.apply(Op::Sin, &[Operand::Strong(angle)])?;
    let Tensor { re, im } = tracer.apply(Op::Divide, &[sine, angle].map(Operand::Strong))?;
    Ok(tracer.object(Tensor { re: is_nonzero.choose(re, 1.0), im: im.map(|im| is_nonzero.choose(im, 0.0)) }))
}

fn divmod(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let operands = [arguments[0].clone(), arguments[1].clone()];
    tracer.tuple([tracer.operator(Op::FloorDivide, &operands)?, tracer.operator(Op::Remainder, &operands)?])
}

/// `abs(a - b) <= atol + rtol*abs(b)` for a finite `b`, or `a == b`.
fn isclose(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let apply = |op, operands: &[&Object]| tracer.operator(op, &operands.iter().copied().cloned().collect::<Vec<_>>());
    let numbers = |object| tracer.operand(object).map(|operand| tracer.object_from(operand));
    let (a, b) = (&numbers(&arguments[0])?, &numbers(&arguments[1])?);
    let is_inexact = Category::of(tracer.operand(b)?.storage()) >= Category::Float;
    let b = &if is_inexact { b.clone() } else { apply(Op::Multiply, &[b, &1.0.into()])? };
    let (usual_rtol, usual_atol) = (Object::from(1e-5), Object::from(1e-8));
    let relative = apply(Op::Multiply, &[arguments.get("rtol").unwrap_or(&usual_rtol), &apply(Op::Abs, &[b])?])?;
    let tolerance = apply(Op::Add, &[arguments.get("atol").unwrap_or(&usual_atol), &relative])?;
    let is_near = apply(Op::LessEqual, &[&apply(Op::Abs, &[&apply(Op::Subtract, &[a, b])?])?, &tolerance])?;
    let mut is_close = apply(Op::And, &[&is_near, &apply(Op::IsFinite, &[b])?])?;
    is_close = apply(Op::Or, &[&is_close, &apply(Op::Equal, &[a, b])?])?;
    if tracer.flag(arguments.get("equal_nan"))? {
        is_close =
            apply(Op::Or, &[&is_close, &apply(Op::And, &[&apply(Op::IsNan, &[a])?, &apply(Op::IsNan, &[b])?])?])?;
    }
    Ok(tracer.object(tracer.tensor(&is_close)?))
}

/// Whether all are true, as a Python `bool`.
fn all(tracer: &Tracer, truths: Object) -> Result<Object> {
    Ok(tracer.weak(tracer.tensor(&tracer.call("all", &[truths], &[])?)?))
}

fn array_equal(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let (a, b) = (tracer.tensor(&arguments[0])?, tracer.tensor(&arguments[1])?);
    if a.shape() != b.shape() {
        return Ok(false.into());
    }
    all(tracer, tracer.object(tracer.apply(Op::Equal, &[a, b].map(Operand::Strong))?))
}
