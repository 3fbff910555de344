//! The real forms of random complex programs agree with the interpreter too.

use proptest::prelude::*;
use surestep_pointwise::arbitrary::{complex_cases, seeded};

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn on_complex_programs(case in complex_cases(6)) {
        crate::agreement::agrees(&case);
    }
}
