use surestep_cpu::{DomainId, Machine, Topology, TopologyError};

/// Out of order, with gaps in the ids and a memory-only node.
fn described() -> Topology {
    Topology::from_nodes([(DomainId(8), 4..6), (DomainId(0), 0..0), (DomainId(2), 0..4)]).unwrap()
}

#[test]
fn an_unknown_domain_is_an_error() {
    let machine = Machine::new(described());
    assert_eq!(machine.default_pool().domain().id(), DomainId(2));
    assert_eq!(machine.pool(DomainId(8)).unwrap().domain().cpus(), [4, 5]);
    let error = machine.pool(DomainId(0)).unwrap_err();
    assert_eq!(error.to_string(), "there is no CPU domain 0; this process can use 2,8");
}

#[test]
fn pools_keep_within_the_thread_count_and_their_cpus() {
    let threads_of = |threads: usize| {
        let machine = Machine::new(described().with_threads(threads.try_into().unwrap()));
        [2, 8].map(|id| machine.pool(DomainId(id)).unwrap().threads())
    };
    assert_eq!([1, 3, 6, 7, usize::MAX].map(threads_of), [[1, 1], [3, 2], [4, 2], [7, 7], [Topology::MAX_THREADS; 2]]);
}

#[test]
fn impossible_hardware_is_refused() {
    let (first, second) = (DomainId(0), DomainId(1));
    assert_eq!(Topology::from_nodes([(first, 0..0)]), Err(TopologyError::NoCpus));
    assert_eq!(Topology::from_nodes([(first, 0..1), (first, 1..2)]), Err(TopologyError::RepeatedDomain(first)));
    let shared = TopologyError::SharedCpu { cpu: 1, first, second };
    assert_eq!(Topology::from_nodes([(first, 0..2), (second, 1..3)]), Err(shared));
}

#[test]
fn cpus_that_do_not_exist_still_run_jobs() {
    let machine =
        Machine::new(Topology::from_nodes([(DomainId(0), [5000, 5001]), (DomainId(1), [6000, 6001])]).unwrap());
    let mut xs = [0_u8; 1000];
    crate::on_all(machine.default_pool(), 2, |_| ());
    machine.default_pool().for_each_chunk(&mut xs, 1e6, |_, chunk| chunk.fill(1));
    assert_eq!(xs, [1; 1000]);
}
