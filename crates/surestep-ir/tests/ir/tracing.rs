//! The types, the messages and the form of traced programs. The command's tests compare their values with NumPy's.

use surestep_ir::trace::{Fault, Object, Tracer, check_call, check_method, dtype_named};
use surestep_ir::typed::{Kind, TypedProgram};
use surestep_ir::{AdmissionError, Op, Profile, Program, Storage};

use crate::{elaborate, infer, parse};

/// The type of `a + b` in NumPy 2.2 with `ml_dtypes`. The first column has `a`, and the first row `b`.
const PROMOTIONS: &str = "
        ?   i1  u1  i2  u2  i4  u4  i8  u8  f2  bf  f4  f8  c8  c16 1   1.0
    ?   ?   i1  u1  i2  u2  i4  u4  i8  u8  f2  bf  f4  f8  c8  c16 i8  f8
    i1  i1  i1  i2  i2  i4  i4  i8  i8  f8  f2  bf  f4  f8  c8  c16 i1  f8
    u1  u1  i2  u1  i2  u2  i4  u4  i8  u8  f2  bf  f4  f8  c8  c16 u1  f8
    i2  i2  i2  i2  i2  i4  i4  i8  i8  f8  f4  f4  f4  f8  c8  c16 i2  f8
    u2  u2  i4  u2  i4  u2  i4  u4  i8  u8  f4  f4  f4  f8  c8  c16 u2  f8
    i4  i4  i4  i4  i4  i4  i4  i8  i8  f8  f8  f8  f8  f8  c16 c16 i4  f8
    u4  u4  i8  u4  i8  u4  i8  u4  i8  u8  f8  f8  f8  f8  c16 c16 u4  f8
    i8  i8  i8  i8  i8  i8  i8  i8  i8  f8  f8  f8  f8  f8  c16 c16 i8  f8
    u8  u8  f8  u8  f8  u8  f8  u8  f8  u8  f8  f8  f8  f8  c16 c16 u8  f8
    f2  f2  f2  f2  f4  f4  f8  f8  f8  f8  f2  f4  f4  f8  c8  c16 f2  f2
    bf  bf  bf  bf  f4  f4  f8  f8  f8  f8  f4  bf  f4  f8  c8  c16 bf  bf
    f4  f4  f4  f4  f4  f4  f8  f8  f8  f8  f4  f4  f4  f8  c8  c16 f4  f4
    f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  f8  c16 c16 f8  f8
    c8  c8  c8  c8  c8  c8  c16 c16 c16 c16 c8  c8  c8  c16 c8  c16 c8  c8
    c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16 c16";

fn storage_named(name: &str) -> Storage {
    dtype_named(if name == "bf" { "bfloat16" } else { name }).unwrap()
}

fn program_of(text: &str) -> TypedProgram {
    elaborate(&parse(text), &[6, 6], &["y"]).unwrap_or_else(|error| panic!("{error}")).program
}

fn message_of(text: &str) -> String {
    match Program::parse(text) {
        Ok(program) => elaborate(&program, &[6, 6], &["y"]).expect_err(text).to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn every_pair_of_types_promotes_as_in_numpy() {
    let mut rows = PROMOTIONS.trim().lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let columns = rows.next().unwrap();
    let tracer = Tracer::new(Profile::Portable);
    let operand = |name: &str| match name {
        "1" => Object::from(1),
        "1.0" => Object::from(1.0),
        _ => tracer.input(0, name, storage_named(name), &[2], false).unwrap(),
    };
    for row in rows {
        assert_eq!(row.len(), 1 + columns.len());
        for (column, expected) in columns.iter().zip(&row[1..]) {
            let sum = tracer.operator(Op::Add, &[operand(row[0]), operand(column)]).unwrap();
            assert_eq!(tracer.result(&sum, None).unwrap().storage, storage_named(expected), "{} + {column}", row[0]);
        }
    }
}

#[test]
fn results_have_numpys_types_and_shapes() {
    for (expression, storage, shape) in [
        ("sqrt(x.astype(uint8))", "float16", &[6, 6][..]),
        ("x.astype(int8)/2", "float64", &[6, 6]),
        ("x.astype(float32)*math.sqrt(2)", "float32", &[6, 6]),
        ("x.astype(float32)*np.sqrt(2)", "float64", &[6, 6]),
        ("x.astype(float32)/len(x)", "float32", &[6, 6]),
        ("x.astype(uint8).sum(0)", "uint64", &[6]),
        ("x.astype(float16).var(1, keepdims=True)", "float16", &[6, 1]),
        ("x[x > 0].mean()", "float64", &[]),
        ("x.reshape(2, 3, 6)[:, [0, 1], [1, 2]]", "float64", &[2, 2]),
        ("x.reshape(2, 3, 6)[0, :, [1, 2, 3, 4]]", "float64", &[4, 3]),
        ("x.reshape(prod(x.shape)//4, -1)", "float64", &[9, 4]),
        ("less.outer(x[0], x[1:, 0])", "bool", &[6, 5]),
        ("(2**70 + 1) % 2**64", "int64", &[]),
    ] {
        let found = infer(&parse(&format!("y = {expression}")), &[6, 6]);
        assert_eq!(found, Ok((storage_named(storage), shape.to_vec())), "{expression}");
    }
}

#[test]
fn what_numpy_refuses_or_this_cannot_do_is_explained() {
    for (text, expected) in [
        ("y = x ^ 2", "a power is written `**`"),
        ("y = x.astype(uint8) + 300", "300, which does not fit uint8"),
        ("y = x.astype(int32)**-1", "a float as the base"),
        ("y = x.astype(int32); y += x", "cannot store float64 in an array of int32"),
        ("y = x[0]; y += x", "cannot store shape [6, 6] in shape [6]"),
        ("y = broadcast_to(x, (2, 6, 6)); y[0] = 1", "read-only"),
        ("y = x[x > 0]", "whose length depends on the data"),
        ("y = x[x > 0] + x[x < 0]", "different masks"),
        ("y = x[:argmax(x[0])]", "known when the step is compiled"),
        ("y = x.reshape(5, -1)", "cannot give the shape [5, -1]"),
        ("y = bincount(x[0].astype(int))", "`minlength`"),
        ("y = 2*x.T; flat = y.reshape(-1); flat[0] = 1", "use `.copy()` before the `reshape`"),
        ("y = 3**100 % 7", "more than 128 bits"),
    ] {
        let message = message_of(text);
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn a_hint_mends_a_spelling_but_never_offers_another_function() {
    for name in ["median", "sort", "softmax", "linalg.inv", "fft.fft", "maximum.at", "math.gamma", "mode"] {
        assert_eq!(check_call(name, 1, &[]), Err(Fault::UnsupportedFunction), "{name}");
    }
    assert_eq!(check_method("argsort", 0, &[]), Err(Fault::UnsupportedFunction));
    for (name, nearest) in [("sqr", Some("sqrt")), ("Exp", Some("exp")), ("cumsun", Some("cumsum")), ("medain", None)] {
        let nearest = nearest.map(String::from);
        assert_eq!(check_call(name, 1, &[]), Err(Fault::UnknownFunction { nearest }), "{name}");
    }
}

#[test]
fn the_exact_profile_computes_in_float64_and_admits_little() {
    let tracer = Tracer::new(Profile::Exact);
    let x = tracer.input(0, "x", Storage::U8, &[3], false).unwrap();
    let square = tracer.operator(Op::Power, &[x.clone(), Object::from(2)]).unwrap();
    assert_eq!(tracer.result(&square, None).unwrap().storage, Storage::F64);
    let cube = tracer.operator(Op::Power, &[x.clone(), Object::from(3)]);
    assert!(matches!(cube, Err(AdmissionError::Profile { op: Op::Cube, .. })));
    assert!(
        matches!(tracer.call("cumsum", &[x], &[]), Err(AdmissionError::Call { fault, .. }) if *fault == Fault::Inexact)
    );
}

#[test]
fn work_is_not_done_twice() {
    let count = |text, is_counted: fn(&Kind) -> bool| {
        program_of(text).values().iter().filter(|value| is_counted(&value.kind)).count()
    };
    assert_eq!(count("y = (x - x.mean(0))/x.std(0)", |kind| matches!(kind, Kind::Reduce(..))), 2);
    assert_eq!(count("x[1:-1] += 1; y = x", |kind| matches!(kind, Kind::Update(..))), 1);
    assert_eq!(count("x[:] = 1; y = x", |kind| matches!(kind, Kind::Update(..))), 0);
}

#[test]
fn a_loop_is_rolled_once_its_rounds_are_alike() {
    for (body, expected) in [
        ("y[1:] = y[:-1]", Some((0, 99))),
        ("y[1:] = z[:-1]; y, z = z, y", Some((0, 99))),
        ("y[t % 6] += t", Some((0, 99))),
        ("s += 0.5; y = s*y.T.copy()", Some((0, 99))),
        // The plain number becomes an array in the first round.
        ("s = s + y[::-1]; y = y - s", Some((1, 98))),
        // `y` outlives the loop, so its last round comes after it.
        ("y = z[::-1] + 1; z = y*y", Some((0, 98))),
        ("y[:t] += 1", None),
        // These fuse into one pass.
        ("y = 0.5*(y + z/y)", None),
    ] {
        let program = program_of(&format!("y = 2*x; z = 3*x; s = 0.0\nfor t in range(99): {body}"));
        let rolled = program.values().iter().find_map(|value| match &value.kind {
            Kind::Loop(repeated, _) => Some((repeated.first, repeated.count)),
            _ => None,
        });
        assert_eq!(rolled, expected, "{body}");
    }
}
