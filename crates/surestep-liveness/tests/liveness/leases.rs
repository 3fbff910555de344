//! From lifetimes to admission.

use surestep_liveness::{Lifetime, Tensor, TensorId, Trace};
use surestep_resource::{AdmissionError, Budget, Domain, DomainId, Endpoint, EndpointId, Fact, Graph, Lease, Schedule};

const GPU: EndpointId = EndpointId(0);
const HBM: DomainId = DomainId(0);

fn fits(leases: impl IntoIterator<Item = Lease>, limit: u64) -> bool {
    let endpoints = vec![Endpoint::new(GPU, "gpu0", "gfx942").with_domain(HBM)];
    let domains = vec![Domain::memory(HBM, "hbm0", Fact::established(limit, "test"))];
    let graph = Graph { endpoints, domains, links: vec![] };
    match (Schedule { graph, placements: vec![], leases: Vec::from_iter(leases) }).check(Budget::DEFAULT) {
        Ok(_) => true,
        Err(AdmissionError::CapacityExceeded(_)) => false,
        Err(error) => panic!("{error}"),
    }
}

fn admits(trace: &Trace, limit: u64) -> bool {
    fits(trace.analyze().unwrap().leases(GPU, HBM), limit)
}

fn lease(first: u32, last: u32, bytes: u64) -> Option<Lease> {
    Lifetime { tensor: TensorId(0), first, last, bytes, alignment: 1 }.lease(format_args!("from {first}"), GPU, HBM)
}

#[test]
fn the_last_event_is_widened_before_it_is_passed() {
    assert_eq!(lease(7, u32::MAX, 8).unwrap().interval(), 7..1 << 32);
    assert!(!fits([lease(7, u32::MAX, 8), lease(u32::MAX, u32::MAX, 8)].into_iter().flatten(), 15));

    let mut trace = Trace::new();
    let x = trace.input(Tensor::new("x", 8));
    trace.transfer(x, u32::MAX);
    assert_eq!(
        Vec::from_iter(trace.analyze().unwrap().leases(GPU, HBM)),
        [Lease::memory("x", GPU, HBM, 8, 0..1 << 32)]
    );
}

#[test]
fn a_lifetime_of_one_event_holds_just_that_event() {
    assert!(fits([lease(3, 3, 8), lease(4, 4, 8)].into_iter().flatten(), 8));
    assert!(!fits([lease(3, 3, 8), lease(2, 3, 8)].into_iter().flatten(), 15));
}

#[test]
fn an_empty_tensor_needs_no_lease() {
    assert_eq!(lease(0, 9, 0), None);
    let mut trace = Trace::new();
    trace.state(Tensor::unnamed(0));
    let liveness = trace.analyze().unwrap();
    assert_eq!(liveness.leases(GPU, HBM).count(), 0);
    assert_eq!(liveness.arena_leases("arena", &liveness.pack().unwrap(), GPU, HBM).count(), 0);
}

#[test]
fn a_transfer_turns_an_admitted_schedule_into_a_refused_one() {
    let mut trace = Trace::new();
    let [a, b, c] = [100; 3].map(|bytes| trace.temporary(Tensor::unnamed(bytes)));
    trace.operation([], [a]);
    trace.operation([a], [b]);
    trace.operation([b], [c]);
    trace.transfer(a, 1);
    assert!(admits(&trace, 200));
    trace.transfer(a, 2);
    assert!(!admits(&trace, 299) && admits(&trace, 300));
}

#[test]
fn an_operand_overlaps_the_result_unless_it_is_in_place() {
    for in_place in [false, true] {
        let mut trace = Trace::new();
        let (x, y) = (trace.input(Tensor::new("x", 100)), trace.output(Tensor::new("y", 100)));
        let mut operation = trace.operation([x], [y]);
        if in_place {
            operation.in_place(x, y);
        }
        assert_eq!(admits(&trace, 199), in_place);
    }
}

#[test]
fn an_arena_is_admitted_at_its_packed_size() {
    let mut trace = Trace::new();
    let x = trace.input(Tensor::new("x", 5).external());
    let [a, b] = ["a", "b"].map(|name| trace.temporary(Tensor::new(name, 10).aligned(64)));
    trace.operation([x], []);
    trace.operation([x], [a]);
    trace.operation([a], [b]);
    let liveness = trace.analyze().unwrap();
    let leases = Vec::from_iter(liveness.arena_leases("arena", &liveness.pack().unwrap(), GPU, HBM));
    assert_eq!(leases, [Lease::memory("arena", GPU, HBM, 74, 1..3), Lease::memory("x", GPU, HBM, 5, 0..2)]);
    assert!(admits(&trace, 20) && !fits(leases, 78));
}
