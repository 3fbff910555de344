//! One formula through each interface, beside the same loop from rustc.

use std::hint::black_box;

use ndarray::{Array1, s};
use surestep_native::{Isa, Kernel, RegionKernel, Staging};
use surestep_pointwise::{Plan, RegionPlan, Rules, Signature};
use surestep_runtime::{Lazy, Program, State, Value};

use crate::{nanoseconds, one_thread};

const TEXT: &str = "y = sqrt(x*x + 1)/(x + 3)";

fn formula(x: f64) -> f64 {
    (x * x + 1.0).sqrt() / (x + 3.0)
}

pub(crate) fn run() {
    let (runtime, program) = (one_thread(), Program::parse(TEXT).unwrap());
    let plan = Plan::admit(&program, Signature::new().input("x").output("y"), Rules::default()).unwrap();
    let (kernel, mut staging) = (Kernel::compile(&plan).unwrap(), Staging::new());
    for len in [5, 3001, 300_007, 80_000_021] {
        let twice = Array1::from_shape_fn(2 * len, |index| (index % 1000) as f64);
        let (x, mut y) = (&twice.as_slice().unwrap()[..len], vec![0.0; len]);
        let plain = nanoseconds(|| black_box(&mut y).iter_mut().zip(black_box(x)).for_each(|(y, &x)| *y = formula(x)));
        let aside = nanoseconds(|| kernel.run_aside(&mut [x.into(), (&mut y).into()]).unwrap());
        let in_place = nanoseconds(|| kernel.run(&mut [x.into(), (&mut y).into()], &mut staging).unwrap());
        let step = |x: Value<'_>, is_text: bool| {
            let mut state = State::new();
            state.set("x", x);
            let lazy = || {
                runtime.step(&state, |step| {
                    let x = step.read("x");
                    step.assign("y", (x * x + 1.0).sqrt() / (x + 3.0));
                })
            };
            let mut step = if is_text { runtime.compile(&program, &state, &["y"]) } else { lazy() }.unwrap();
            nanoseconds(|| step.run(&mut state).unwrap())
        };
        let steps = [
            step(x.into(), true),
            step(twice.slice(s![..len]).into(), false),
            step(twice.slice(s![..;2]).into(), false),
        ];
        let [text, lazy, gapped] = steps.map(|ours| plain / ours);
        println!(
            "{len} elements, over rustc's loop: slices {:.2}x, in place {:.2}x, text {text:.2}x, lazy on ndarray {lazy:.2}x, with gaps {gapped:.2}x",
            plain / aside,
            plain / in_place
        );
    }

    let region = RegionPlan::admit(&program, Rules::default(), 0, 16).unwrap();
    let (region, mut memory) = (RegionKernel::compile_for(&region, Isa::best()).unwrap(), [0; 16]);
    println!("a state region: {:.0} ns", nanoseconds(|| region.run(black_box(&mut memory)).unwrap()));

    let (x, mut state, mut len) = (vec![1.0; 64], State::new(), 0);
    state.set("x", &x[..]);
    let mut step =
        runtime.step(&state, |step| step.assign("y", step.read("x") / step.read("x").square().sum(..))).unwrap();
    let changing = nanoseconds(|| {
        len = (len + 1) % 32;
        state.set("x", &x[..32 + len]);
        step.run(&mut state).unwrap();
    });
    println!("a step of two kernels whose shape has changed: {:.1} us", changing / 1e3);
}
