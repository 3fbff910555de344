//! Text and serde keep reductions and views.

use std::num::NonZeroIsize;

use fastrand::Rng;
use surestep_ir::{Axes, Builder, Index, Program, Reduction, View, keepdims};

use crate::{infer, open};

/// Each as it is displayed, with the shape of `y` that NumPy gives for an `x` of shape `[4, 5, 6]`.
const EXAMPLES: &[(&str, &[usize])] = &[
    ("y = sum(x)", &[]),
    ("y = prod(x, axis=0)", &[5, 6]),
    ("y = x - mean(x, axis=-1, keepdims=True)", &[4, 5, 6]),
    ("y = min(x, axis=(0, 2))", &[5]),
    ("y = max(x, keepdims=True)", &[1, 1, 1]),
    ("y = any(x > 0, axis=()) & all(x < 1, axis=0)", &[4, 5, 6]),
    ("y = transpose(x)", &[6, 5, 4]),
    ("y = transpose(x, axes=(1, -1, 0))", &[5, 6, 4]),
    ("y = flip(x) + flip(x, axis=1)", &[4, 5, 6]),
    ("y = expand_dims(x, axis=(0, -1))", &[1, 4, 5, 6, 1]),
    ("y = x[1:-1, None, ..., ::-2]", &[2, 1, 5, 3]),
    ("y = (-x)[0][:, -1]", &[5]),
    ("y = x[9:, 3:0:-1]", &[0, 3, 6]),
    ("y = materialize(x + 1)[1:]**2", &[3, 5, 6]),
];

#[test]
fn examples_are_displayed_as_written_and_stored_whole() {
    for &(text, shape) in EXAMPLES {
        let program = Program::parse(text).unwrap();
        assert_eq!(program.to_string().trim_end(), text);
        assert_eq!(infer(&program, &[4, 5, 6]).unwrap().1, shape, "{text}");
        assert_eq!(open(&serde_json::to_string(&program).unwrap()), Ok(program));
    }
}

fn axis_list(random: &mut Rng) -> Vec<isize> {
    (0..random.u8(..4)).map(|_| random.isize(-3..3)).collect()
}

fn index(random: &mut Rng) -> Index {
    let mut bound = || random.choice([None, None, Some(1), Some(-2), Some(9), Some(isize::MIN), Some(isize::MAX)]);
    let (start, stop) = (bound().unwrap(), bound().unwrap());
    let step = random.choice([1, 1, 2, -1, -3, isize::MIN, isize::MAX]).and_then(NonZeroIsize::new).unwrap();
    if random.u8(..3) == 0 { Index::At(random.isize(-3..3)) } else { Index::Slice(start, stop, step) }
}

fn view(random: &mut Rng) -> View {
    let list = axis_list(random);
    match random.u8(..6) {
        0 => View::Transpose(random.bool().then_some(list)),
        1 => View::Flip(random.bool().then_some(list)),
        2 => View::ExpandDims(list),
        3 => View::Slice(random.isize(-3..3), index(random)),
        4 => {
            let mut indices: Vec<_> = (0..random.u8(..3)).map(|_| index(random)).collect();
            for extra in [Index::NewAxis, Index::Ellipsis] {
                if random.bool() {
                    indices.insert(random.usize(..=indices.len()), extra);
                }
            }
            View::Subscript(indices)
        }
        _ => View::Materialize,
    }
}

/// A few reductions, views and sums of `x`, some of them shared. The axes need not suit any shape.
pub(crate) fn program(random: &mut Rng) -> Program {
    let builder = Builder::new();
    let mut values = vec![builder.read("x")];
    for _ in 0..random.u8(1..6) {
        let newest = values[values.len() - 1];
        values.push(match random.u8(..6) {
            0 => newest + values[random.usize(..values.len())],
            1 => -newest,
            2 => {
                let axes = if random.bool() { Axes::from(..) } else { axis_list(random)[..].into() };
                let axes = if random.bool() { keepdims(axes) } else { axes };
                newest.reduce(*random.choice(Reduction::ALL).unwrap(), axes)
            }
            _ => newest.view(view(random)),
        });
    }
    builder.assign("y", values[values.len() - 1]);
    builder.finish().unwrap()
}

#[test]
fn random_programs_are_stored_exactly() {
    for seed in 0..3000 {
        let program = program(&mut Rng::with_seed(seed));
        assert_eq!(open(&serde_json::to_string(&program).unwrap()), Ok(program));
    }
}

/// Text has temporaries, and only one way to write a slice, so the first trip may change the nodes.
#[test]
fn random_programs_parse_back_with_the_same_type_and_shape() {
    let mut with_a_shape = 0;
    for seed in 0..3000 {
        let program = program(&mut Rng::with_seed(seed));
        let parsed = Program::parse(&program.to_string()).unwrap_or_else(|error| panic!("{program}{error}"));
        assert_eq!(Program::parse(&parsed.to_string()).as_ref(), Ok(&parsed));
        let expected = infer(&program, &[4, 5, 6]).ok();
        if expected.is_some() {
            with_a_shape += 1;
            assert_eq!(infer(&parsed, &[4, 5, 6]).ok(), expected, "{program}");
        }
    }
    assert!(with_a_shape > 1000, "only {with_a_shape} programs suit the shape");
}
