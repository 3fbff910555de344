//! What the accuracy survey does not see of complex numbers: signs of zero, order, taint, products and scans.

use surestep_pointwise::Complex64 as Complex;
use surestep_runtime::{Runtime, State, StepError, View, parse};

const TYPES: [&str; 2] = ["complex64", "complex128"];

#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "sqrt", "sign", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh",
    "arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh",
];

/// The elements of an expression in `z`, which is first cast to `dtype`.
fn try_evaluate(expression: &str, dtype: &str, z: &[Complex], shape: &[usize]) -> Result<Vec<Complex>, StepError> {
    let mut state = State::new();
    state.set("given", View::new(z, shape).unwrap());
    let program = parse(&format!("z = {dtype}(given); y = complex128({expression})")).unwrap();
    Runtime::new().compile(&program, &state, &["y"])?.run(&mut state)?;
    Ok(state.elements("y").unwrap().to_vec())
}

#[track_caller]
fn evaluate(expression: &str, dtype: &str, z: &[Complex]) -> Vec<Complex> {
    try_evaluate(expression, dtype, z, &[z.len()]).unwrap()
}

fn numbers<const N: usize>(parts: [(f64, f64); N]) -> [Complex; N] {
    parts.map(|(re, im)| Complex::new(re, im))
}

#[test]
fn a_signed_zero_gives_the_limit_from_its_side() {
    let beside_axes = |distance: f64| {
        let on_real_axis = [-2.0, -0.5, 0.5, 2.0].map(|x| [Complex::new(x, distance), Complex::new(x, -distance)]);
        on_real_axis.as_flattened().iter().flat_map(|&z| [z, Complex::new(z.im, z.re)]).collect::<Vec<_>>()
    };
    let points = [beside_axes(0.0), beside_axes(1e-30)].concat();
    let agree = |a: f64, b: f64| (a - b).abs() < 1e-5 && a.is_sign_negative() == b.is_sign_negative();
    for function in FUNCTIONS {
        for dtype in TYPES {
            let values = evaluate(&format!("{function}(z)"), dtype, &points);
            let (on_axes, limits) = values.split_at(points.len() / 2);
            for ((value, limit), z) in on_axes.iter().zip(limits).zip(&points) {
                assert!(
                    agree(value.re, limit.re) && agree(value.im, limit.im),
                    "{function}({z:?}) in {dtype}: {value:?}"
                );
            }
        }
    }
}

#[test]
fn either_part_of_an_operand_taints_the_result() {
    let others =
        ["z**(1.5 + 1j)", "z**(0*z[:1])", "z[:1]**z", "(0*z[:1])**z", "z < 9", "minimum(z, -9)", "max(z)", "prod(z)"];
    for expression in FUNCTIONS.iter().map(|function| format!("{function}(z)")).chain(others.map(String::from)) {
        for bad in numbers([(f64::NEG_INFINITY, 1.0), (1.0, f64::INFINITY), (1.0, f64::NAN)]) {
            let outcome = try_evaluate(&expression, "complex64", &[Complex::new(2.0, 1.0), bad], &[2]);
            assert!(matches!(outcome, Err(StepError::Refused(_))), "{expression} of {bad}: {outcome:?}");
        }
    }
}

#[test]
fn powers_of_zero_and_zeroth_powers_are_numpys() {
    let z = numbers([(0.0, 0.0), (2.0, -3.0)]);
    for dtype in TYPES {
        assert_eq!(evaluate("z[0]**z", dtype, &z), numbers([(1.0, 0.0), (0.0, 0.0)]));
        assert_eq!(evaluate("z**z[0]", dtype, &z), [Complex::ONE; 2]);
        assert!(matches!(try_evaluate("z[0]**-z", dtype, &z, &[2]), Err(StepError::Refused(_))));
    }
}

#[test]
fn the_real_part_orders_first() {
    let z = numbers([(1.0, 5.0), (2.0, -7.0), (2.0, -3.0), (1.0, 4.0), (2.0, -3.0)]);
    let truths = |truths: [f64; 5]| truths.map(Complex::from);
    for dtype in TYPES {
        let evaluate = |expression| evaluate(expression, dtype, &z);
        assert_eq!(evaluate("z < z[2]"), truths([1.0, 1.0, 0.0, 1.0, 0.0]));
        assert_eq!(evaluate("z >= z[0]"), truths([1.0, 1.0, 1.0, 0.0, 1.0]));
        assert_eq!(evaluate("clip(z, z[0], z[1])"), [z[0], z[1], z[1], z[0], z[1]]);
        assert_eq!(evaluate("maximum.accumulate(z)"), [z[0], z[1], z[2], z[2], z[2]]);
        assert_eq!(evaluate("stack([min(z), max(z), argmin(z), argmax(z)])"), [z[3], z[2], 3.0.into(), 2.0.into()]);
        assert_eq!(evaluate("max(z[z.imag > 0])"), [z[0]]);
    }
}

/// Products of a few small whole numbers are exact, in any order.
#[test]
fn products_and_running_products_take_every_element_once() {
    let factors = numbers([(1.0, 1.0), (0.0, -1.0), (2.0, -1.0), (-1.0, 0.0), (1.0, -1.0), (0.0, 1.0)]);
    let mut random = fastrand::Rng::with_seed(3);
    for columns in [0, 1, 2, 3, 4, 7, 12, 21] {
        let z: Vec<_> = (0..2 * columns).map(|_| factors[random.usize(..factors.len())]).collect();
        let (first, second) = z.split_at(columns);
        let running =
            |row: &[Complex]| (1..=row.len()).map(|end| row[..end].iter().product()).collect::<Vec<Complex>>();
        let evaluate = |expression| try_evaluate(expression, "complex128", &z, &[2, columns]).unwrap();
        assert_eq!(evaluate("prod(z)"), [z.iter().product::<Complex>()]);
        assert_eq!(evaluate("prod(z.T, axis=0)"), [first, second].map(|row| row.iter().product::<Complex>()));
        assert_eq!(evaluate("cumprod(z)"), running(&z));
        assert_eq!(evaluate("cumprod(z, axis=1)"), [running(first), running(second)].concat());
    }
}
