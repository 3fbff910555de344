//! The resolver against a plain model, and logical bytes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use surestep_cpu::{DomainId, ElementType, Input, Policy, Reason, Resolution, ResolveError, SizeError, resolve};

const DEFAULT: DomainId = DomainId(77);
const POLICIES: [Policy; 2] = [Policy::DominantInputBytes, Policy::RequireSingleDomain];

fn model(policy: Policy, inputs: &[Input]) -> Result<Resolution, ResolveError> {
    let mut domains = Vec::from_iter(inputs.iter().filter_map(|input| input.domain));
    domains.sort();
    domains.dedup();
    let mut answer = Resolution { domain: DEFAULT, reason: Reason::DefaultDomain };
    if policy == Policy::RequireSingleDomain {
        return match domains[..] {
            [] => Ok(answer),
            [domain] => Ok(Resolution { domain, reason: Reason::SingleInputDomain }),
            [first, second, ..] => Err(ResolveError::MixedDomains { first, second }),
        };
    }
    let mut most = 0;
    for domain in domains {
        let mut here = inputs.iter().filter(|input| input.domain == Some(domain));
        let total = here.try_fold(0_usize, |total, input| total.checked_add(input.bytes));
        let total = total.ok_or(ResolveError::ByteOverflow { domain })?;
        if total > most {
            (most, answer) = (total, Resolution { domain, reason: Reason::DominantInputBytes });
        }
    }
    Ok(answer)
}

/// Few or many domains, with dense or scattered ids, and sizes that tie or overflow.
fn inputs(max_len: usize) -> impl Strategy<Value = Vec<Input>> {
    let id_steps = prop::sample::select(vec![1, 3, 16, 64, u32::MAX / 20]);
    (1..=20_u32, id_steps, 0..3_u32).prop_flat_map(move |(domains, id_step, huge_share)| {
        let domain = prop::option::weighted(0.85, (0..domains).prop_map(move |id| DomainId(id * id_step)));
        let huge =
            (prop_oneof![0..2_u32, 0..30_u32], 0..3_usize).prop_map(|(shift, less)| (usize::MAX >> shift) - less);
        let bytes = (0..4_u32, huge, 0..4_usize)
            .prop_map(move |(draw, huge, small)| if draw < huge_share { huge } else { small });
        prop::collection::vec((domain, bytes).prop_map(|(domain, bytes)| Input::new(domain, bytes)), 0..=max_len)
    })
}

fn each_order(inputs: &mut [Input], settled: usize, check: &impl Fn(&[Input])) {
    if settled == inputs.len() {
        check(inputs);
    }
    for next in settled..inputs.len() {
        inputs.swap(settled, next);
        each_order(inputs, settled + 1, check);
        inputs.swap(settled, next);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_the_model(inputs in inputs(40)) {
        for policy in POLICIES {
            prop_assert_eq!(resolve(policy, &inputs, DEFAULT, None), model(policy, &inputs));
        }
    }

    #[test]
    fn agrees_in_every_order(mut inputs in inputs(6)) {
        for policy in POLICIES {
            let expected = model(policy, &inputs);
            each_order(&mut inputs, 0, &|inputs| assert_eq!(resolve(policy, inputs, DEFAULT, None), expected));
        }
    }

    #[test]
    fn an_override_comes_before_every_check(inputs in inputs(20)) {
        let expected = Resolution { domain: DomainId(5), reason: Reason::ExplicitOverride };
        for policy in POLICIES {
            prop_assert_eq!(resolve(policy, &inputs, DEFAULT, Some(DomainId(5))), Ok(expected));
        }
    }
}

#[test]
fn eight_domains_need_no_allocation() {
    for (id_step, bytes) in [(1, 8), (1000, 8), (1, usize::MAX)] {
        let inputs = Vec::from_iter((0..100).map(|i| Input::new(Some(DomainId(i % 8 * id_step)), bytes)));
        for policy in POLICIES {
            let expected = model(policy, &inputs);
            let counted = allocation_counter::measure(|| assert_eq!(resolve(policy, &inputs, DEFAULT, None), expected));
            assert_eq!(counted.count_total, 0);
        }
    }
}

#[test]
fn very_many_domains_resolve() {
    let inputs = Vec::from_iter((0..300_000).map(|id| Input::new(Some(DomainId(id)), id as usize % 1000)));
    assert_eq!(resolve(Policy::DominantInputBytes, &inputs, DEFAULT, None).unwrap().domain, DomainId(999));
}

fn bytes(shape: &[usize], element: ElementType) -> Result<usize, SizeError> {
    Input::from_parts(None, shape, element).map(|input| input.bytes)
}

#[test]
fn every_element_type_has_its_width() {
    use ElementType::*;
    let widths = [(Bool, 1), (F32, 4), (I32, 4), (F64, 8), (I64, 8), (Complex32, 8), (Complex64, 16), (External, 0)];
    for (element, width) in widths {
        assert_eq!(bytes(&[], element), Ok(width));
        assert_eq!(bytes(&[2, 3], element), Ok(6 * width));
    }
}

#[test]
fn a_zero_extent_hides_overflow_wherever_it_is() {
    for shape in [[0, usize::MAX, 2], [usize::MAX, 0, 2], [usize::MAX, 2, 0]] {
        assert_eq!(bytes(&shape, ElementType::F64), Ok(0));
    }
}

#[test]
fn the_two_overflows_differ() {
    assert_eq!(bytes(&[usize::MAX], ElementType::Bool), Ok(usize::MAX));
    assert_eq!(bytes(&[usize::MAX, 2], ElementType::Bool), Err(SizeError::ElementCount));
    assert_eq!(bytes(&[usize::MAX, 2], ElementType::External), Err(SizeError::ElementCount));
    assert_eq!(bytes(&[usize::MAX], ElementType::I32), Err(SizeError::ByteCount { elements: usize::MAX, width: 4 }));
}
