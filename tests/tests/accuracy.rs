//! The quick part of the accuracy survey.

use surestep_tests::{BOUNDS, COMPLEX_BOUNDS, Format, survey, sweep, swept_expressions};

#[test]
fn every_function_keeps_its_bound() {
    for &(bound, ops) in BOUNDS {
        for &op in ops {
            for format in Format::BOTH {
                let worst = survey(op, format, 20_000, 7);
                assert!(worst.ulps <= bound, "{op} is over {bound} ulp in {format:?}: {worst:?}");
            }
        }
    }
}

#[test]
fn compiled_float32_keeps_its_bound_all_over_the_range() {
    for &(bound, ops) in BOUNDS {
        for expression in ops.iter().flat_map(|&op| swept_expressions(op)) {
            let worst = sweep(&expression, 4099);
            assert!(worst.ulps <= bound, "{expression} is over {bound} ulp: {worst:?}");
        }
    }
}

#[test]
fn every_complex_operation_keeps_its_bound_and_its_verdict() {
    for bound in COMPLEX_BOUNDS {
        for format in Format::BOTH {
            let worst = bound.survey(format, 4000, 7);
            assert!(worst.ulps <= bound.ulps, "{} is over {} ulp in {format:?}: {worst:?}", bound.text, bound.ulps);
        }
    }
}
