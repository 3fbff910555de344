//! A whole program gives what its operations give one at a time, with taint followed on whole values.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use surestep_pointwise::arbitrary::{numbers, seeded};
use surestep_pointwise::{Complex64, Nonfinite};

use super::{c, evaluate};
use crate::same;

/// Each is complex, whichever of `z` and `w` it reads.
#[rustfmt::skip]
const STEPS: &[&str] = &[
    "z + w", "z - w", "z*w", "z/w", "-z", "z**2", "1/z", "z**-3", "z**0", "conj(z)", "exp(z)", "log(z)", "sqrt(z)",
    "complex(z.real, w.imag)", "complex(abs(z), angle(w))", "(z == w) + 0j", GUARDED,
];
const GUARDED: &str = "where(isfinite(z), z, w)";

#[derive(Clone, Copy)]
struct Value {
    number: Complex64,
    is_tainted: bool,
    is_read: bool,
}

fn value(number: Complex64, inherits_taint: bool) -> Value {
    Value { number, is_tainted: inherits_taint || !number.is_finite(), is_read: false }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn parts_keep_values_and_verdicts(
        steps in prop::collection::vec((select(STEPS), any::<[Index; 2]>()), 1..6),
        parts in prop::array::uniform4(numbers()),
    ) {
        let (z, w) = (c(parts[0], parts[1]), c(parts[2], parts[3]));
        let mut values = [z, w].map(|number| Value { is_read: true, ..value(number, false) }).to_vec();
        let (mut names, mut text) = (vec!["z".to_owned(), "w".to_owned()], String::new());
        for (step, picks) in steps {
            // The `w` of `where` is no operand.
            let is_binary = step.replace("where", "").contains('w');
            let [first, second] = [picks[0], picks[usize::from(is_binary)]].map(|pick| pick.index(values.len()));
            let (a, b) = (values[first], values[second]);
            let inherits = match step {
                GUARDED if a.number.is_finite() => a.is_tainted,
                GUARDED => b.is_tainted,
                _ => a.is_tainted || b.is_tainted,
            };
            (values[first].is_read, values[second].is_read) = (true, true);
            values.push(value(evaluate(step, a.number, b.number, Nonfinite::Allow).unwrap(), inherits));

            let marked = step.replace("where", "@").replace('z', "<").replace('w', ">").replace('@', "where");
            names.push(format!("v{}", names.len()));
            let step = marked.replace('<', &names[first]).replace('>', &names[second]);
            writeln!(text, "{} = {step}", names[names.len() - 1]).unwrap();
        }
        let (found, expected) = (evaluate(&text, z, w, Nonfinite::Allow).unwrap(), values[values.len() - 1].number);
        prop_assert!(same(found.re, expected.re) && same(found.im, expected.im), "{text} gave {found}");
        let passes = values.iter().all(|value| value.is_read || !value.is_tainted);
        prop_assert_eq!(evaluate(&text, z, w, Nonfinite::Refuse).is_ok(), passes, "{}", text);
    }
}
