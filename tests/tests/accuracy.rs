//! The quick part of the accuracy survey.

use surestep_tests::{BOUNDS, COMPLEX_BOUNDS, survey};

#[test]
fn every_function_keeps_its_bound() {
    for &(bound, ops) in BOUNDS {
        for &op in ops {
            let worst = survey(op, 20_000, 7);
            assert!(worst.ulps <= bound, "{op} is over {bound} ulp: {worst:?}");
        }
    }
}

#[test]
fn every_complex_operation_keeps_its_bound_and_its_verdict() {
    for bound in COMPLEX_BOUNDS {
        let worst = bound.survey(20_000, 7);
        assert!(worst.ulps <= bound.ulps, "{} is over {} ulp: {worst:?}", bound.text, bound.ulps);
    }
}
