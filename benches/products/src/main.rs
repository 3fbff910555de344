//! Times a whole step `y = a @ b`, with its checks, beside bare calls of OpenBLAS and faer into memory that is ready.
//!
//! Its arguments are the path of NumPy's OpenBLAS, and then any of the names of the [`groups`].

mod blas;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use faer::{Accum, MatMut, MatRef, Par};
use surestep::cpu::Topology;
use surestep::pointwise::Element;
use surestep::runtime::{Array, Runtime, State, parse};

use self::blas::Blas;

const ROUNDS: usize = 3;
const SAMPLE_TIME: Duration = Duration::from_millis(15);
/// The workers of each library spin for a while after a call, and would take a core from the next.
const SETTLING_TIME: Duration = Duration::from_millis(120);

/// How many products, and their rows, terms and columns.
type Case = (usize, [usize; 3]);

trait Float: Element + faer::traits::RealField + From<f32> + Into<f64> {}
impl Float for f32 {}
impl Float for f64 {}

fn groups() -> [(&'static str, Vec<Case>); 3] {
    let small = [4, 8, 16, 32, 64].into_iter().flat_map(|n| [(1, [n; 3]), (100_000 / (n * n), [n; 3])]);
    let thin = [
        [1, 256, 256],
        [1, 4096, 4096],
        [256, 256, 1],
        [4096, 4096, 1],
        [10_000, 3, 3],
        [1_000_000, 3, 3],
        [1, 10_000, 1],
        [1, 10_000_000, 1],
        [8, 1024, 1024],
        [100_000, 16, 16],
    ];
    [
        ("squares", [256, 512, 1024, 2048].map(|n| (1, [n; 3])).into()),
        ("small", small.collect()),
        ("thin", thin.map(|extents| (1, extents)).into()),
    ]
}

/// The seconds of one call.
fn seconds(work: &mut dyn FnMut()) -> f64 {
    let mut calls = 1;
    loop {
        let start = Instant::now();
        (0..calls).for_each(|_| work());
        if start.elapsed() >= SAMPLE_TIME {
            return start.elapsed().as_secs_f64() / f64::from(calls);
        }
        calls *= 2;
    }
}

/// Calls `multiply` for each product of a batch.
fn each<T>((_, [m, k, n]): Case, [a, b]: [&[T]; 2], c: &mut [T], multiply: impl Fn(&[T], &[T], &mut [T])) {
    for ((a, b), c) in a.chunks(m * k).zip(b.chunks(k * n)).zip(black_box(c).chunks_mut(m * n)) {
        multiply(a, b, c);
    }
}

/// Prints a row, and gives the speed-up over the faster peer.
fn compare<T: Float>(blas: &Blas, case: Case, threads: usize) -> f64 {
    let (batch, [m, k, n]) = case;
    let runtime = Runtime::new().with_topology(Topology::discover().with_threads(NonZeroUsize::new(threads).unwrap()));
    let array = |rows: usize, columns: usize| {
        let mut array: Array = runtime.zeros(&[batch, rows, columns], T::STORAGE).unwrap();
        for (index, element) in array.elements_mut::<T>().unwrap().iter_mut().enumerate() {
            *element = T::from((index % 101) as f32 / 64.0);
        }
        array
    };
    let (mut inputs, mut outputs) = (State::new(), State::new());
    inputs.set("a", array(m, k));
    inputs.set("b", array(k, n));
    let mut step = runtime.compile(&parse("y = a @ b").unwrap(), &inputs, &["y"]).unwrap();

    // All three read the same aligned memory. With two threads, a peer gets the better of one and two.
    let operands = ["a", "b"].map(|name| inputs.elements::<T>(name).unwrap());
    let (mut result, openblas) = (array(m, n), blas.multiplier::<T>([m, k, n]));
    let result = result.elements_mut::<T>().unwrap();
    let mut best = [f64::INFINITY; 3];
    for _ in 0..ROUNDS {
        best[0] = best[0].min(seconds(&mut || step.run_into(&inputs, &mut outputs).unwrap()));
        for threads in 1..=threads {
            let parallelism = if threads == 1 { Par::Seq } else { Par::rayon(threads) };
            let faer = |a: &[T], b: &[T], c: &mut [T]| {
                let (a, b) = (MatRef::from_row_major_slice(a, m, k), MatRef::from_row_major_slice(b, k, n));
                let c = MatMut::from_row_major_slice_mut(c, m, n);
                faer::linalg::matmul::matmul(c, Accum::Replace, a, b, T::from(1.0), parallelism);
            };
            best[2] = best[2].min(seconds(&mut || each(case, operands, result, faer)));
            blas.set_threads(threads);
            best[1] = best[1].min(seconds(&mut || each(case, operands, result, &openblas)));
        }
        if threads > 1 {
            std::thread::sleep(SETTLING_TIME);
        }
    }
    let tolerance = 1e-4 + 1e-9 * k as f64;
    let is_near = |(&ours, &theirs): (&T, &T)| (ours.into() - theirs.into()).abs() <= tolerance * theirs.into();
    assert!(outputs.elements::<T>("y").unwrap().iter().zip(&*result).all(is_near));

    let (ratio, [ours, openblas, faer]) = (best[1].min(best[2]) / best[0], best.map(|seconds| seconds * 1e6));
    let name = format!("{batch} x [{m}, {k}] @ [{k}, {n}]");
    println!("{name:36} {ours:10.2} us   OpenBLAS {openblas:10.2}   faer {faer:10.2}   {ratio:.2}x");
    ratio
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (path, chosen) = arguments.split_first().expect("the first argument is the path of OpenBLAS");
    let blas = Blas::open(path);
    println!("OpenBLAS uses its kernels for {}.\n", blas.core());
    let types: [(&str, fn(&Blas, Case, usize) -> f64); 2] = [("float32", compare::<f32>), ("float64", compare::<f64>)];
    for (group, cases) in groups().iter().filter(|(name, _)| chosen.is_empty() || chosen.contains(&name.to_string())) {
        for threads in [1, 2] {
            for (name, compare) in types {
                let ratios: Vec<_> = cases.iter().map(|&case| compare(&blas, case, threads)).collect();
                let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
                let worst = ratios.into_iter().fold(f64::INFINITY, f64::min);
                println!("{group}, {name}, threads {threads}: geometric mean {mean:.2}x, worst {worst:.2}x\n");
            }
        }
    }
}
