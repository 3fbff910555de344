//! The cost of scheduling an instruction, beside the plain limit: taking the same lazy streams in rotation, through the
//! same observer, with no locks and no checks.

use std::hint::black_box;
use std::time::Duration;
use std::{fmt, iter};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use surestep_scheduler::Dependency::{Branch, M0, Scc, Vcc};
use surestep_scheduler::{Cost, Effects, Instruction, Observer, Preview, Procedure, Scheduler, StreamId, Weights};

#[derive(Clone, Copy)]
struct Op {
    effects: Effects,
    /// Slots that must pass before the stream's next instruction.
    latency: u32,
    nops: u32,
}

impl Instruction for Op {
    fn effects(&self) -> Effects {
        self.effects
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.effects.fmt(f)
    }
}

struct Hazards {
    slot: u32,
    ready: Vec<u32>,
}

impl Hazards {
    fn new(streams: usize) -> Self {
        Self { slot: 0, ready: vec![0; streams] }
    }

    fn nops(&self, stream: StreamId) -> u32 {
        self.ready[stream.index()].saturating_sub(self.slot)
    }
}

impl Observer<Op> for Hazards {
    fn preview(&self, stream: StreamId, _: &Op, preview: &mut Preview) {
        preview.nops = self.nops(stream);
    }

    fn amend(&mut self, stream: StreamId, op: &mut Op) {
        op.nops = self.nops(stream);
    }

    fn record(&mut self, stream: StreamId, op: &Op) {
        self.slot += op.nops + 1;
        self.ready[stream.index()] = self.slot + op.latency;
    }
}

/// 25 instructions that take all four locks. Ten have effects, and most of the rest run under a lock.
fn body() -> Vec<Op> {
    let op = |effects, latency| Op { effects, latency, nops: 0 };
    let plain = |count| iter::repeat_n(op(Effects::NONE, 1), count);
    let mut body = Vec::from_iter(plain(4));
    for (dependency, inside) in [(Vcc, 6), (M0, 2), (Scc, 0), (Branch, 3)] {
        body.push(op(Effects::lock(dependency).writes(dependency), 4));
        body.extend(plain(inside));
        body.push(op(Effects::unlock(dependency).reads(dependency), 0));
    }
    body.extend([op(Effects::NONE.writes(Vcc), 0), op(Effects::NONE.writes(Scc), 0)]);
    body
}

#[derive(Clone, Copy)]
struct Shape {
    instructions: usize,
    streams: usize,
}

impl Shape {
    fn streams(self, body: &[Op]) -> impl Iterator<Item = impl Iterator<Item = Op>> {
        iter::repeat_n(body.iter().copied().cycle().take(self.instructions / self.streams), self.streams)
    }
}

fn scheduled(procedure: Procedure, shape: Shape, body: &[Op]) {
    let mut scheduler = Scheduler::new(procedure, Cost::Weighted(Weights::default()));
    for stream in shape.streams(body) {
        scheduler.add_stream(stream);
    }
    for issued in scheduler.run(&mut Hazards::new(shape.streams)) {
        black_box(issued.unwrap().instruction);
    }
}

fn unchecked(shape: Shape, body: &[Op]) {
    let boxed = shape.streams(body).map(|stream| Box::new(stream) as Box<dyn Iterator<Item = Op>>);
    let mut streams = black_box(Vec::from_iter(boxed));
    let mut hazards = Hazards::new(shape.streams);
    for _ in 0..shape.instructions / shape.streams {
        for (index, stream) in streams.iter_mut().enumerate() {
            let mut op = stream.next().unwrap();
            hazards.amend(StreamId::new(index), &mut op);
            hazards.record(StreamId::new(index), &op);
            black_box(op);
        }
    }
}

fn measure(criterion: &mut Criterion, name: &str, streams: impl Fn(usize) -> usize) {
    let body = body();
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    for instructions in [1_000, 32_000, 1_000_000] {
        let shape = Shape { instructions, streams: streams(instructions) };
        group.throughput(Throughput::Elements(instructions as u64));
        group.bench_function(BenchmarkId::new("unchecked", instructions), |b| b.iter(|| unchecked(shape, &body)));
        for procedure in Procedure::all(1) {
            let id = BenchmarkId::new(procedure.name(), instructions);
            group.bench_function(id, |b| b.iter(|| scheduled(procedure, shape, &body)));
        }
    }
}

fn long_streams(criterion: &mut Criterion) {
    measure(criterion, "8-streams", |_| 8);
}

/// Up to 40,000 streams, nearly all of them waiting for VCC at any time.
fn many_streams(criterion: &mut Criterion) {
    measure(criterion, "streams-of-25", |instructions| instructions / 25);
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400));
    targets = long_streams, many_streams
}
criterion_main!(benches);
