//! Route queries on rings of growing size, beside one look-up in a `HashMap` of that size.

use std::cell::LazyCell;
use std::collections::HashMap;

use criterion::Criterion;
use fastrand::Rng;
use surestep_resource::{
    Admitted, Budget, Endpoint, EndpointId, Fact, Graph, Link, LinkId, Placement, RoleId, Route, Schedule,
};

pub(crate) fn bench(criterion: &mut Criterion) {
    for size in [10, 1_000, 1_000_000] {
        let mut rng = Rng::with_seed(size);
        let mut group = criterion.benchmark_group(format!("route/{size}"));
        let admitted = LazyCell::new(|| ring(size));
        group.bench_function("route", |bencher| {
            let admitted = &*admitted;
            bencher.iter(|| {
                let hop = rng.u64(..size);
                let (source, destination) = (RoleId(hop), RoleId((hop + 1) % size));
                admitted
                    .route(Route { source, destination, link: LinkId(hop), realization: "xgmi", bytes: 64 })
                    .unwrap()
            });
        });
        let map = LazyCell::new(|| (0..size).map(|key| (key, key)).collect::<HashMap<_, _>>());
        group.bench_function("hashmap_get", |bencher| {
            let map = &*map;
            bencher.iter(|| map[&rng.u64(..size)]);
        });
    }
}

fn ring(size: u64) -> Admitted {
    let endpoint = |id| Endpoint::new(EndpointId(id), format!("gpu{id}"), "gfx942").with_capability("compute");
    let link = |id| Link {
        id: LinkId(id),
        source: EndpointId(id),
        destination: EndpointId((id + 1) % size),
        realization: "xgmi".into(),
        envelope: Fact::established(4096, "measured"),
    };
    let placement = |id| Placement { role: RoleId(id), endpoint: EndpointId(id), capability: "compute".into() };
    let (endpoints, links) = ((0..size).map(endpoint).collect(), (0..size).map(link).collect());
    let graph = Graph { endpoints, domains: vec![], links };
    Schedule { graph, placements: (0..size).map(placement).collect(), leases: vec![] }.admit(Budget::DEFAULT).unwrap()
}
