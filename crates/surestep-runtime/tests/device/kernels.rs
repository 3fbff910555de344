//! Each way that a kernel can share out its work, at sizes that choose it.

use surestep_ir::Nonfinite;
use surestep_runtime::{Runtime, State};

use crate::{assert_agrees, device, random};

/// Each program makes `y` from `a` and `b`, which have these shapes.
fn check(policy: Nonfinite, cases: &[(&str, &[usize], &[usize])]) {
    let (host, device) = (Runtime::new().with_rules(policy), device::device(true));
    for &(text, a, b) in cases {
        let mut state = State::new();
        state.set("a", random(a, 1));
        state.set("b", random(b, 2));
        assert!(assert_agrees(&host, &device, text, &state, &["y"]), "`{text}` is refused");
    }
}

#[test]
fn products_of_every_form_have_the_hosts_bits() {
    let single = "y = a.astype(float32) @ b.astype(float32)";
    check(
        Nonfinite::Refuse,
        &[
            ("y = a @ b", &[33, 600], &[600, 21]),
            ("y = a.T @ b.T", &[257, 20], &[35, 257]),
            (single, &[128, 70, 3], &[3, 70]),
            ("y = a @ b[::-1]", &[130, 70, 2], &[2, 35]),
            ("y = a.astype(float16) @ b.astype(bfloat16)", &[2, 1, 17, 40], &[3, 40, 18]),
            (single, &[70, 1000], &[1000]),
            ("y = a @ b", &[300], &[300, 70]),
            ("y = a @ b", &[20_000], &[20_000]),
            ("y = a @ b", &[300, 5, 7], &[300, 7, 5]),
            // Every term underflows to -0, and so does the sum.
            ("y = (abs(a)*1e-200) @ (abs(b)*-1e-200)", &[10, 300], &[300, 10]),
            ("y = (abs(a)*1e-200) @ (abs(b)*-1e-200)", &[3, 300], &[300]),
        ],
    );
}

#[test]
fn stores_through_repeated_indices_keep_their_order() {
    check(
        Nonfinite::Refuse,
        &[
            ("y = a.copy(); y[(b*20).astype(int64)] = b", &[50], &[3000]),
            ("y = a.copy(); y[(b[:, 0]*9).astype(int64)] = b", &[20, 40], &[300, 40]),
            ("y = a.copy(); y[(b*4).astype(int64), (b*99).astype(int64) % 7] = b", &[9, 7], &[100]),
            ("y = a.copy(); add.at(y, (b*9).astype(int64), b*1e10)", &[20], &[1000]),
            ("y = a.astype(float32); add.at(y, (b[:, 0]*4).astype(int64), b)", &[9, 70], &[50, 70]),
            ("y = (a*9).astype(int16); add.at(y, (b*4).astype(int64), (b*9).astype(int16))", &[9], &[300]),
            ("y = bincount((abs(b)*9).astype(int64), minlength=20)", &[], &[5000]),
        ],
    );
}

#[test]
fn large_tiles_have_the_hosts_bits() {
    let softmax =
        "f = a.astype(float32); e = exp(f - f.max(axis=1, keepdims=True)); y = e/e.sum(axis=1, keepdims=True)";
    let sweeps =
        "y = a.copy()\nfor _ in range(3):\n y[1:-1, 1:-1] = (y[2:, 1:-1] + y[:-2, 1:-1])*(y[1:-1, 2:] - y[1:-1, :-2])";
    check(
        Nonfinite::Refuse,
        &[
            (softmax, &[530, 600], &[]),
            ("y = a/sum(a*a)", &[9000], &[]),
            ("y = sum(a, axis=0)", &[1030, 1100], &[]),
            ("y = argmin(a, axis=1)", &[5000, 40], &[]),
            ("y = roll(a, 1, 0) - roll(a, -3, 1)*b", &[270, 1100], &[1100]),
            (sweeps, &[500, 530], &[]),
        ],
    );
}

#[test]
fn the_least_of_zeros_and_of_nan_is_the_hosts() {
    let text =
        "z = where(b > 1.99, nan, 0*a).astype(float32); y = stack([z.min(axis=1), z.max(axis=1), abs(z).min(axis=1)])";
    check(Nonfinite::Allow, &[(text, &[30, 70], &[30, 70])]);
}
