//! A float32 function of one argument on every input, as compiled code.
//!
//! The reference is the same function in float64. The [survey](crate::survey) holds that to MPFR, within 2^-27 of a last
//! place of float32.

use surestep_native::Kernel;
use surestep_pointwise::{Nonfinite, Op, Plan, Program, Role, Rules, Signature, Storage};

use crate::Worst;

/// Inputs that are taken at a time. Their results stay in the first-level cache.
const BLOCK: usize = 1024;
/// The number that would follow the greatest float32. It stands for infinity.
const OVERFLOW: f64 = 2.0 * (1u128 << 127) as f64;

/// The expressions in `x` alone that use `op`.
pub fn swept_expressions(op: Op) -> Vec<String> {
    let powers = |exponents: &[f64]| exponents.iter().map(|exponent| format!("x**{exponent}")).collect();
    match op {
        // One exponent for each method. All are exact in float32.
        Op::LiteralPower => powers(&[5.0, -4.0, -0.5, -63.5, 7.875]),
        Op::Cube => powers(&[3.0]),
        Op::FourthPower => powers(&[4.0]),
        _ if op.arity() == 1 => vec![format!("{op}(x)")],
        _ => Vec::new(),
    }
}

/// The worst error of an expression in `x`, on every `stride`th float32. A stride of 1 tries all 2^32.
pub fn sweep(expression: &str, stride: u32) -> Worst {
    let rounded = compile(expression, Storage::F32);
    let precise = compile(&format!("x = float64(x)\n{expression}"), Storage::F64);
    let (mut inputs, mut found, mut truth) = ([0f32; BLOCK], [0f32; BLOCK], [0f64; BLOCK]);
    let mut worst = Worst::default();
    for first in (0..=u32::MAX).step_by(BLOCK * stride as usize) {
        for (offset, input) in (0u32..).zip(&mut inputs) {
            *input = f32::from_bits(first.wrapping_add(offset * stride));
        }
        rounded.run_aside(&mut [(&inputs).into(), (&mut found).into()]).expect("nothing is refused");
        precise.run_aside(&mut [(&inputs).into(), (&mut truth).into()]).expect("nothing is refused");
        let errors = || found.iter().zip(&truth).map(|(&found, &truth)| error_in_ulps(found.into(), truth));
        // Counting takes no branch, so the compiler can use vectors for the many blocks that hold no record.
        if errors().filter(|&ulps| ulps > worst.ulps).count() == 0 {
            continue;
        }
        for (ulps, &input) in errors().zip(&inputs) {
            if ulps > worst.ulps {
                worst = Worst { ulps, at: vec![input.into()] };
            }
        }
    }
    worst
}

fn compile(text: &str, result: Storage) -> Kernel {
    let program = Program::parse(text).expect("the tables hold valid text");
    let signature = Signature::new().with("x", Role::Input, Storage::F32).with("result", Role::Output, result);
    let plan = Plan::admit(&program, signature, Rules { nonfinite: Nonfinite::Allow, ..Rules::default() });
    Kernel::compile(&plan.expect("the text is elementwise")).expect("a kernel is compiled or interpreted")
}

/// As [`oracle::error_in_ulps`](crate::oracle::error_in_ulps) defines it, but thousands of times as fast.
#[inline]
fn error_in_ulps(found: f64, truth: f64) -> f64 {
    let size = truth.abs().clamp(f32::MIN_POSITIVE.into(), f32::MAX.into());
    let last_place = f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) * f64::from(f32::EPSILON);
    let ulps = (found.clamp(-OVERFLOW, OVERFLOW) - truth.clamp(-OVERFLOW, OVERFLOW)).abs() / last_place;
    if found.is_nan() & truth.is_nan() {
        0.0
    } else if ulps.is_nan() | (found.is_sign_negative() != truth.is_sign_negative()) {
        f64::INFINITY
    } else {
        ulps
    }
}
