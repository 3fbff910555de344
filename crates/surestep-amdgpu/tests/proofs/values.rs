//! In the simulator, kernels give the reference interpreter's bits and verdict.

use surestep_amdgpu::WORKGROUP_SIZE;
use surestep_pointwise::Nonfinite;

use super::*;

/// Ordinary data, and then the same with a last element that is refused, or rare, or guarded.
pub(crate) fn spoiled(workload: &Workload, len: usize) -> impl Iterator<Item = Case> {
    let case = workload.case(len);
    [f64::NAN, 1e22, 5e-324]
        .map(|value| workloads::with_element(case.clone(), len - 1, value))
        .into_iter()
        .chain([case])
}

/// In each width, `x` and `y` from the whole range, with many results near overflow, among the subnormals, and near a
/// tie.
pub(crate) fn hard_operands(text: &str) -> [Case; 2] {
    let workload = Workload::from_text(text);
    let long = [0.0, 5e-324, 2e-310, f64::MIN_POSITIVE, 1e-231, 0.1, 1.0, 2.0, 3.0, 1e22, 4.5e307, f64::MAX];
    let short = [0.0, 1e-45, 2e-40, f32::MIN_POSITIVE, 1.3e-29, 0.1, 1.0, 2.0, 3.0, 1e12, 8.6e37, f32::MAX];
    [with_hard_operands(&workload, long), with_hard_operands(&workload.in_float32(), short.map(f64::from))]
}

fn with_hard_operands(workload: &Workload, edges: [f64; 12]) -> Case {
    let (width, [_, least, _, least_normal, .., greatest]) = (workload.storage().lane(), edges);
    let beside = |edge: f64, step| width.float(width.float_bits(edge).wrapping_add_signed(step) & width.ones());
    let edges =
        edges.into_iter().chain([f64::INFINITY]).flat_map(|edge| [edge, -edge, beside(edge, 1), beside(edge, -1)]);
    let mut pairs: Vec<_> = edges.clone().flat_map(|x| edges.clone().map(move |y| (x, y))).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        let [x, y] = [(); 2].map(|()| width.float(random.u64(..=width.ones())));
        let (divisor, odd) = (1.0 + random.f64(), f64::from(random.u16(..) | 1));
        let near_tie = (divisor * odd * least_normal, divisor * 2.0 * (least_normal / least));
        pairs.extend([(x, y), (y * (4.0 * random.f64() * least_normal), y), (y * (0.6 * greatest), y), near_tie]);
    }
    let mut case = workload.case(pairs.len());
    let (x, y): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    (case.columns[0], case.columns[1]) =
        (workloads::column(workload.storage(), x), workloads::column(workload.storage(), y));
    Case { plan: case.plan.with_nonfinite(Nonfinite::Allow), ..case }
}

#[test]
fn every_workload_matches_under_every_procedure() {
    let mut refusals = 0;
    for (name, workload, kernel) in workload_kernels() {
        for case in spoiled(&workload, (kernel.elements_per_lane() * WORKGROUP_SIZE + 65) as usize) {
            assert_matches_interpreter(&name, &Launch::of(&kernel, &case), &case);
            refusals += usize::from(launch::interpret(&case).is_none());
        }
    }
    assert!(refusals >= 50, "only {refusals} refusals");
}

#[test]
fn division_and_square_root_round_correctly_over_the_whole_range() {
    for case in hard_operands("out1 = x/y; out2 = sqrt(x); out3 = -abs(x)/-y; out4 = sqrt(-abs(y)); out5 = 1/x") {
        assert_matches_interpreter("division", &Launch::of(&compile(&case.plan), &case), &case);
    }
}

#[test]
fn every_operation_matches_on_arrays_scalars_and_literals() {
    // One special value sends its whole wavefront to the rare pass, so the fast pass needs data without any.
    for numbers in [(0.1..0.9).boxed(), (-4.0..4.0).boxed(), arbitrary::numbers().boxed()] {
        for (name, case, kernel) in operations::kernels(operations::SOURCES, numbers) {
            assert_matches_interpreter(&name, &Launch { groups: vec![[0; 3]], ..Launch::of(&kernel, &case) }, &case);
        }
    }
}

#[test]
fn every_tail_is_whole_and_padding_never_refuses() {
    let workload = Workload {
        inputs: [("x".into(), [0.0; 2]), ("y".into(), [2e-310; 2])].into(),
        ..Workload::from_text("out = x/y")
    };
    let kernel = compile(&workload.plan());
    for len in [0, 1, 2, 63, 64, 65, 255, 256, 257, 767, 769, 1023, 1024, 1025, 2048] {
        let case = workload.case(len);
        assert_eq!(Launch::of(&kernel, &case).run(&case).unwrap().unwrap()[2], Column::F64(vec![0.0; len]));
    }
}

#[test]
fn one_rare_or_bad_element_is_found_in_any_stream_and_wavefront() {
    let workload = Workload::from_text("out = log(x)");
    let kernel = compile(&workload.plan());
    assert!(kernel.elements_per_lane() > 2);
    for element in (0..1024).step_by(93) {
        let [rare, bad] = [5e-324, -1.0].map(|value| workloads::with_element(workload.case(1024), element, value));
        assert_matches_interpreter("a subnormal", &Launch::of(&kernel, &rare), &rare);
        assert_eq!(Launch::of(&kernel, &bad).run(&bad), Ok(None));
    }
}

/// Only the workgroups around one place are run, and the arrays have memory only there.
#[test]
fn counts_above_2_to_the_32_work() {
    let workload = Workload::from_text("out1 = x + 1; out2 = x > 1");
    let places = [(1, (1 << 24) - 1), (3, (5 << 23) - 1), (4, 1 << 29), (1, u32::MAX - 1)];
    let workloads = [workload.clone(), workload.in_float32()];
    for (workload, (max_elements_per_lane, first_group)) in workloads.iter().flat_map(|it| places.map(|at| (it, at))) {
        let kernel =
            Kernel::compile(&workload.plan(), Options { max_elements_per_lane, ..Options::default() }).unwrap();
        let group_elements = kernel.elements_per_lane() * WORKGROUP_SIZE;
        let (case, first) =
            (workload.case(group_elements as usize + 5), u64::from(first_group) * u64::from(group_elements));
        let [width, height, _] = kernel.grid(first + launch::length(&case) as u64).unwrap();
        assert_eq!((width, height), (1 << 23, (first_group + 1) / width + 1));
        let groups = [first_group, first_group + 1].map(|group| [group % width, group / width, 0]).into();
        assert_matches_interpreter(
            "the last workgroups",
            &Launch { first, groups, ..Launch::of(&kernel, &case) },
            &case,
        );
    }
}

#[test]
fn a_workgroup_more_than_2_to_the_32_from_the_end_is_full() {
    let case = Workload::from_text("out = x + 1").case(1024);
    let kernel = compile(&case.plan);
    let launch = Launch { beyond: (1 << 32) - 1020, groups: vec![[0; 3]], ..Launch::of(&kernel, &case) };
    assert_matches_interpreter("the first workgroup", &launch, &case);
}

proptest! {
    #![proptest_config(arbitrary::seeded(400))]

    #[test]
    fn random_programs_match(
        case in prop_oneof![4 => arbitrary::typed_cases(TYPES, 60, 1..=8), 1 => arbitrary::typed_cases(TYPES, 20, 250..=1100)],
        options in options(),
    ) {
        let kernel = Kernel::compile(&case.plan, options)?;
        prop_assert_eq!(Launch::of(&kernel, &case).run(&case), Ok(launch::interpret(&case)));
    }
}
