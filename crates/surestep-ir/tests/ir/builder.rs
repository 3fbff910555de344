//! The builder makes the programs that text does.

use surestep_ir::{Builder, Index, Lazy, Op, Program, ProgramErrorKind, Storage, keepdims};

use crate::{elaborate, parse};

fn built(write: impl FnOnce(&Builder)) -> Program {
    let builder = Builder::new();
    write(&builder);
    builder.finish().unwrap_or_else(|error| panic!("{error}"))
}

/// Rust evaluates literals in another order than Python, so the two are compared as text.
fn check(text: &str, write: impl FnOnce(&Builder)) {
    assert_eq!(built(write).to_string(), parse(text).to_string());
}

#[test]
fn reductions_and_views() {
    check("y = max(materialize(expand_dims(flip(transpose(x), axis=0), axis=1)), axis=(0, -1), keepdims=True)", |b| {
        b.assign("y", b.read("x").transpose().flip(0).expand_dims(1).materialize().max(keepdims([0, -1])));
    });
}

#[test]
fn integers_and_bits() {
    check("y = ~(2*k + 18446744073709551615 >> 3 & 255 ^ 1 << k | k).astype(uint8)", |b| {
        let k = b.read("k");
        b.assign("y", !((2 * k + u64::MAX) >> 3 & 255 ^ 1 << k | k).astype(Storage::U8));
    });
}

#[test]
fn subscripts_stores_and_loops() {
    let text = "
        for i in range(1, u.shape[0]):
            u[i, 1:] = u[i - 1, :-1]
            u[[0, 2], None] -= 1.5
            t += i
        u[...] *= 2
        np.add.at(u, k, 1)";
    check(text, |b| {
        let mut u = b.read("u");
        b.for_range("i", b.integer(1)..u.extent(0), |i| {
            u.set((i, 1..), u.at((i - 1, ..-1)));
            u.update(([0, 2], Index::NewAxis), Op::Subtract, 1.5);
            b.update("t", Op::Add, i);
        });
        u *= 2;
        u.add_at(b.read("k"), 1);
    });
}

#[test]
fn a_value_is_named_if_a_statement_could_change_it() {
    check("_2 = x + 1\nx[0] = 0\ny = _2", |b| {
        let x = b.read("x");
        let before = x + 1;
        x.set(0, 0);
        b.assign("y", before);
    });
    check("__0 = x\nfor _ in range(3):\n    y = x + __0\n    x = y", |b| {
        let first = b.read("x");
        b.repeat(3, || {
            let sum = b.read("x") + first;
            b.assign("y", sum);
            b.assign("x", sum);
        });
    });
}

#[test]
fn a_value_cannot_leave_its_loop_but_by_a_name() {
    let builder = Builder::new();
    let mut x = builder.read("x");
    builder.repeat(3, || x = x.sqrt());
    builder.assign("y", x);
    assert_eq!(builder.finish().unwrap_err().kind, ProgramErrorKind::OutsideLoop);
}

#[test]
fn each_typed_function_is_in_the_table() {
    let program = built(|b| {
        let (x, k) = (b.read("x"), b.arange(2));
        #[rustfmt::skip]
        let cases = [
            (b.zeros([2, 3], Storage::F32), "2, 3"), (b.ones(2, Storage::I8), "2"), (b.full((1, 2), 7), "1, 2"),
            (b.linspace(0, 1, 5), "5"), (b.eye(2), "2, 2"), (b.array([1.0, 2.0]), "2"), (b.concatenate([x, x], 1), "3, 8"),
            (b.stack((x, x), 0), "2, 3, 4"), (x.copy().zeros_like().ones_like(), "3, 4"), (x.reshape((2, -1)), "2, 6"),
            (x.ravel(), "12"), (x.at(..1).squeeze(0), "4"), (x.swapaxes(0, 1), "4, 3"), (x.moveaxis(0, -1), "4, 3"),
            (x.broadcast_to([2, 3, 4]), "2, 3, 4"), (x.repeat(2, 0), "6, 4"), (x.tile(2), "3, 8"), (x.roll(1, 0), "3, 4"),
            (x.pad(1, "wrap"), "5, 6"), (x.diff(2, 1), "3, 2"), (x.sliding_window_view(2, 1), "3, 3, 2"),
            (x.take(k, 1), "3, 2"), (x.take_along_axis(k.expand_dims(0), 1), "3, 2"), (x.cumsum(0).cumprod(1), "3, 4"),
            (x.var(0) + x.std(0) + x.argmin(0) + x.argmax(0) + x.count_nonzero(0) + x.norm(0), "4"),
            (x.nansum(1) + x.nanmean(1) + x.nanmin(1) + x.nanmax(1) + x.nanstd(1), "3"),
            (x.logaddexp(1).fmin(x).fmax(0).nan_to_num().isclose(x).as_number(), "3, 4"),
        ];
        for (position, (value, shape)) in cases.into_iter().enumerate() {
            b.assign(&format!("y{position}_{}", shape.replace(", ", "_")), value);
        }
    });
    let names: Vec<_> = program.slots()[1..].iter().map(|slot| slot.name()).collect();
    for (name, outcome) in names.iter().zip(elaborate(&program, &[3, 4], &names).unwrap().outputs) {
        let expected: Vec<usize> = name.split('_').skip(1).map(|extent| extent.parse().unwrap()).collect();
        assert_eq!(outcome.shape[..], expected, "{name}");
    }
}
