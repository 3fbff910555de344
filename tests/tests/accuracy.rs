//! The quick part of the accuracy survey.

use surestep_tests::{BOUNDS, survey};

#[test]
fn every_function_keeps_its_bound() {
    for &(bound, ops) in BOUNDS {
        for &op in ops {
            let worst = survey(op, 20_000, 7);
            assert!(worst.ulps <= bound, "{op} is over {bound} ulp: {worst:?}");
        }
    }
}
