//! Lease sets, generated or read from files.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use surestep_resource::{Domain, DomainId, Endpoint, EndpointId, Fact, Graph, Lease, Schedule};

pub(crate) const DEVICE: EndpointId = EndpointId(0);
pub(crate) const MEMORY: DomainId = DomainId(0);

/// A schedule that is built only if a benchmark that needs it is chosen.
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) leases: Box<dyn Fn() -> Vec<Lease>>,
}

impl Input {
    /// The leases, on domains whose limits are exactly their peaks, so that no check can be skipped for want of load.
    pub(crate) fn schedule(&self) -> Schedule {
        let mut schedule = Schedule { leases: (self.leases)(), ..Schedule::default() };
        let limits = schedule.loads().into_iter().map(|(id, steps)| (id, steps.iter().map(|step| step.load).max()));
        let domains: Vec<_> = limits
            .map(|(id, peak)| Domain::memory(id, format!("pool{id}"), Fact::established(peak.unwrap() as u64, "peak")))
            .collect();
        let device = domains.iter().map(Domain::id).fold(Endpoint::new(DEVICE, "device", "any"), Endpoint::with_domain);
        schedule.graph = Graph { endpoints: vec![device], domains, links: vec![] };
        schedule
    }
}

type Shape = fn(&mut Rng, u64, u64) -> Lease;

pub(crate) fn all() -> Vec<Input> {
    let shapes: [(&str, Shape); 3] = [("scattered", scattered), ("program", program), ("cluster", cluster)];
    let generated = shapes.into_iter().flat_map(|(name, shape)| {
        [1, 10, 100, 1_000, 100_000, 1_000_000, 10_000_000].map(|count| Input {
            name: format!("{name}/{count}"),
            leases: Box::new(move || {
                let mut rng = Rng::with_seed(count);
                (0..count).map(|index| shape(&mut rng, index, count)).collect()
            }),
        })
    });
    let folders = std::env::var_os("SURESTEP_LIFETIMES").into_iter().flat_map(|root| children(root.as_ref()));
    let files = folders.filter(|path| path.is_dir()).flat_map(|folder| children(&folder));
    let read = files.filter(|path| path.extension().is_some_and(|extension| extension == "csv")).map(|path| Input {
        name: format!("file/{}", path.file_stem().unwrap().display()),
        leases: Box::new(move || read_csv(&path)),
    });
    generated.chain(read).collect()
}

/// Clock times in no order, with lengths from one tick to the whole horizon.
fn scattered(rng: &mut Rng, index: u64, _count: u64) -> Lease {
    let (begin, scale) = (rng.u64(..1 << 40), rng.u32(..=40));
    let until = begin + rng.u64(1..=1 << scale);
    Lease::memory(format_args!("lease{index}"), DEVICE, MEMORY, rng.u64(1..1 << 20), begin..until)
}

/// One tensor born at each event. Most die soon, and one in ten is kept for later.
fn program(rng: &mut Rng, index: u64, count: u64) -> Lease {
    let longest = if rng.u8(..10) == 0 { count - index } else { 8 };
    let until = index + rng.u64(1..=longest);
    Lease::memory(format_args!("tensor{index}"), DEVICE, MEMORY, rng.u64(1..1 << 20), index..until)
}

/// Jobs in order of arrival on 64 pools, with names too long to be stored inline.
fn cluster(rng: &mut Rng, index: u64, _count: u64) -> Lease {
    let begin = index * 1_000 + rng.u64(..1_000);
    let identity = format!("cluster/queue-default/job-{index}");
    let domain = DomainId(if index == 0 { 0 } else { rng.u64(..64) });
    Lease::memory(identity, DEVICE, domain, rng.u64(1..1 << 30), begin..begin + rng.u64(1..10_000_000))
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn read_csv(path: &Path) -> Vec<Lease> {
    let rows = csv::Reader::from_path(path).unwrap().into_deserialize::<(String, u64, u64, u64)>().map(Result::unwrap);
    rows.map(|(id, lower, upper, size)| Lease::memory(id, DEVICE, MEMORY, size, lower..upper)).collect()
}
