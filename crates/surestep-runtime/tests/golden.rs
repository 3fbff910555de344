//! The bits of whole steps are part of the language: each has one hash on every back end, thread count and layout.
//!
//! `cargo xtask cross` runs this on other CPUs too. A change of any hash belongs in the changelog.

#[path = "support/device.rs"]
mod device;

use std::io;
use std::num::NonZeroUsize;

use ndarray::{ArrayD, Axis, IxDyn};
use surestep_cpu::Topology;
use surestep_ir::{Element, ElementVisitor, Slice, Storage};
use surestep_native::Isa;
use surestep_runtime::{Order, Program, Runtime, Source, State, Value, View};

/// A program that makes `y`, the shape of its input `x`, and the hash of `y`.
const STEPS: &[(&str, &[usize], u64)] = &[
    ("y = sum(x)", &[270_001], 0xd285_ccec_4886_fb90),
    ("y = sum(x)", &[37, 600], 0xfd3f_9b3e_9d8b_5412),
    ("y = sum(x, axis=0)", &[1100, 37], 0xf7be_d516_d315_5f36),
    ("y = sum(x, axis=1)", &[37, 1100], 0x27ed_72ff_5a8d_1384),
    ("y = sum(x, axis=1)", &[9, 40, 70], 0x2142_e7b7_eebe_d0a7),
    ("y = mean(x, axis=(0, 2))", &[13, 21, 70], 0x51ad_f143_ee23_965c),
    ("y = sqrt(sum(x*x, axis=-1))", &[3001, 3], 0xe8f5_d0b7_b340_5412),
    ("y = sum(x, axis=0) + sum(x, axis=1)[5]", &[13, 1030], 0x2ccb_495b_4003_d458),
    ("p = 1 + x/16; y = prod(p, axis=0)*prod(p, axis=1, keepdims=True)", &[19, 530], 0xeadd_fe3a_8cee_8507),
    ("y = max(x, axis=0) - min(x, axis=1, keepdims=True)", &[19, 530], 0xe0d8_a754_3f33_2e3c),
    ("y = any(x > 1.99, axis=1, keepdims=True) & all(x > -1.9, axis=0)", &[45, 130], 0xa087_59c2_d9c9_278a),
    // Softmax, along rows and along columns.
    (
        "e = exp(x - max(x, axis=1, keepdims=True)); y = e/sum(e, axis=1, keepdims=True)",
        &[11, 700],
        0xf691_fdf5_03af_06c1,
    ),
    ("e = exp(x - max(x, axis=0)); y = e/sum(e, axis=0)", &[530, 11], 0x98e8_a889_3868_5f4e),
    // Layer norm.
    (
        "d = x - mean(x, axis=-1, keepdims=True); y = d/sqrt(mean(d*d, axis=-1, keepdims=True) + 1e-5)",
        &[3, 7, 770],
        0x9974_00f4_1ec4_8cba,
    ),
    ("m = max(x); y = m + log(sum(exp(x - m)))", &[5000], 0x536e_d34f_b890_a440),
    (
        "y = x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4*x[1:-1, 1:-1]",
        &[90, 301],
        0xcb09_cae2_833d_8e5c,
    ),
    ("f = tanh(x[1:] - x[:-1]); y = x[1:-1] + 0.1*(f[1:] - f[:-1])", &[70, 101], 0x325d_0d4c_5631_37a5),
    ("y = (x + x.T)/3", &[150, 150], 0xba0d_ee8b_8825_37c0),
    ("t = transpose(x*x + 1, (2, 0, 1)); y = sum(t[::-1, :, 1::2], axis=2)", &[7, 67, 35], 0xc0e0_d98a_42ce_734a),
    (
        "d = x[:, None, :] - x[None, :, :]; y = sum(1/sqrt(sum(d*d, axis=2) + 0.01), axis=1)",
        &[90, 3],
        0x0f03_65a5_f2ec_0038,
    ),
    ("r = sqrt(x); y = mean(where(isnan(r), 0, r), axis=0)", &[600, 21], 0x19e6_5b79_b6bd_8f8a),
    ("z = complex(x, flip(x)); y = sum(z*z/(z + 3), axis=0)", &[530, 9], 0x24d3_3f3c_0b58_6d70),
    ("z = exp(1j*x); y = z*conj(mean(z, axis=1, keepdims=True))", &[9, 530], 0x8d3f_dbd6_9656_010b),
    // float32.
    ("y = sum(x.astype(float32), axis=0)", &[1100, 37], 0x8294_0733_4688_2ff8),
    (
        "f = x.astype(float32); e = exp(f - max(f, axis=1, keepdims=True)); y = e/sum(e, axis=1, keepdims=True)",
        &[11, 700],
        0x5dc4_d92e_b5ca_7710,
    ),
    (
        "f = x.astype(float32); y = tanh(f)*sin(3*f) + log1p(abs(f))**2.5 - erf(f)/var(f)",
        &[37, 130],
        0x7268_8332_6da4_fcc8,
    ),
    (
        "h = x.astype(float16); y = (h*h + h/3).astype(bfloat16)*mean(h, axis=0).astype(bfloat16)",
        &[70, 33],
        0xb494_8fc0_1204_51c6,
    ),
    // Integers.
    (
        "i = (x*1e15).astype(int64); y = sum(i // 1000003 % 977 - (i >> 40 ^ 5), axis=1)",
        &[37, 600],
        0xcc2d_1505_e2c8_fdb1,
    ),
    ("b = (abs(x)*60).astype(uint8); y = (b[1:] + b[:-1])//2 | b[1:] << 7", &[45, 130], 0x4519_87d9_4acc_52e3),
    (
        "y = argmax(x, axis=0) + bincount((abs(x)*9).astype(int32).ravel(), minlength=21)",
        &[600, 21],
        0x4483_3700_c2cd_33c7,
    ),
    // complex64.
    ("f = x.astype(float32); z = f + 1j*flip(f); y = sum(exp(z)*z/(z + 3), axis=0)", &[530, 9], 0xb809_2355_9558_a9ba),
    // Scans.
    ("y = cumsum(x, axis=1)", &[3, 5000], 0x4549_71c1_ed75_affa),
    (
        "y = cumsum(x.astype(float32), axis=0)*cumprod(1 + x/64, axis=1) + maximum.accumulate(x)",
        &[300, 37],
        0x1380_f7ed_2619_6068,
    ),
    // Joins and gathers.
    (
        "y = concatenate([roll(x, 7, axis=1), pad(x, 1, mode='reflect')[2:, :-2]/3]).reshape(-1, 90)",
        &[90, 101],
        0x7ff6_a409_1b04_6be2,
    ),
    (
        "i = (x[0]*20).astype(int64); y = x[i]/3; add.at(y, i, x[:70]); y[:, i[:9]] = x[:70, :9]",
        &[90, 70],
        0x976a_80eb_fbef_9757,
    ),
    // Matrix products.
    ("y = x @ x.T", &[19, 300], 0x6bfa_53dd_3b3b_c859),
    ("f = x.astype(float32); y = tanh(f.T @ f[:, :9]) @ f[0, :9]", &[270, 21], 0x3f74_d4cf_ce1e_cbbe),
    (
        "h = x.astype(float16); y = vdot(x, flip(x) + 1j) + einsum('ij,ij->i', h, h[::-1])",
        &[60, 300],
        0x2e7c_1da4_abc6_6491,
    ),
    // Loops.
    (
        "y = x.copy()\nfor _ in range(9):\n    y[1:-1, 1:-1] = 0.25*(y[2:, 1:-1] + y[:-2, 1:-1] + y[1:-1, 2:] + y[1:-1, :-2])",
        &[60, 101],
        0x6582_2c11_9ca2_5a78,
    ),
    (
        "y = x.astype(float32)\nfor k in range(50):\n    y = y/2 + roll(y, 1, axis=0)/(k + 3) - mean(y)",
        &[19, 30],
        0xb924_8213_eb35_d412,
    ),
];

/// Numbers from -2 to 2 that use all their bits. Nothing rounds on the way, so they are the same on any machine.
fn input(shape: &[usize]) -> ArrayD<f64> {
    let mut seed = 1_u64;
    ArrayD::from_shape_simple_fn(IxDyn(shape), || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed as i64 >> 10) as f64 / (1_u64 << 52) as f64
    })
}

/// Gives the bits of each part of each element.
struct Bits<'a>(&'a Value<'a>);

impl ElementVisitor for Bits<'_> {
    type Output = Vec<u64>;

    fn visit<T: Element>(self) -> Vec<u64> {
        let elements = Slice::new(self.0.elements::<T>().unwrap());
        let parts = |element| T::STORAGE.parts().iter().map(move |&part| elements.scalar(element, part).bits);
        (0..elements.len()).flat_map(parts).collect()
    }
}

/// FNV-1a over the extents and the bits of the elements.
fn hash(value: &Value<'_>) -> u64 {
    let mut words: Vec<_> = value.shape().iter().map(|&extent| extent as u64).collect();
    words.extend(value.storage().visit(Bits(value)));
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for byte in words.into_iter().flat_map(u64::to_le_bytes) {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    hash
}

struct File(Vec<f64>);

impl Source for File {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        bytes.copy_from_slice(&bytemuck::cast_slice(&self.0)[offset as usize..][..bytes.len()]);
        Ok(())
    }
}

/// The same input in several layouts.
struct Copies {
    by_rows: ArrayD<f64>,
    by_columns: File,
    /// Backward, with a gap after each element.
    scattered: Vec<f64>,
}

impl Copies {
    fn new(by_rows: ArrayD<f64>) -> Self {
        let by_columns = File(by_rows.t().iter().copied().collect());
        let scattered = by_rows.as_slice().unwrap().iter().rev().flat_map(|&number| [number, f64::NAN]).collect();
        Self { by_rows, by_columns, scattered }
    }

    fn values(&self) -> [(&'static str, Value<'_>); 4] {
        let shape = self.by_rows.shape();
        let column_strides: Vec<isize> =
            (0..shape.len()).map(|axis| shape[..axis].iter().product::<usize>() as isize).collect();
        let backward: Vec<_> = (0..shape.len()).map(|axis| -2 * self.by_rows.stride_of(Axis(axis))).collect();
        [
            ("row-major", self.by_rows.view().into()),
            ("column-major", View::strided(&self.by_columns.0, 0, shape, &column_strides).unwrap().into()),
            ("scattered", View::strided(&self.scattered, self.scattered.len() - 2, shape, &backward).unwrap().into()),
            ("streamed", Value::streamed(&self.by_columns, Storage::F64, shape, Order::ColumnMajor).unwrap()),
        ]
    }
}

#[test]
fn whole_steps_have_their_golden_hashes() {
    let mut runtimes = vec![];
    for threads in [1, 2] {
        let topology = Topology::discover().with_threads(NonZeroUsize::new(threads).unwrap());
        let runtime = Runtime::new().with_topology(topology);
        runtimes.extend(Isa::available().map(|isa| (isa, threads, runtime.clone().with_isa(isa))));
    }
    let mut mismatches = vec![];
    for &(text, shape, golden) in STEPS {
        let (program, copies) = (Program::parse(text).unwrap(), Copies::new(input(shape)));
        for (isa, threads, runtime) in &runtimes {
            for (layout, x) in copies.values() {
                let mut state = State::new();
                state.set("x", x);
                runtime.compile(&program, &state, &["y"]).unwrap().run(&mut state).unwrap();
                let found = hash(state.get("y").unwrap());
                if found != golden {
                    mismatches.push(format!("{found:#018x} for `{text}`, {layout} {shape:?}, {isa} on {threads}"));
                }
            }
        }
    }
    assert!(mismatches.is_empty(), "these are not the golden hashes:\n{}", mismatches.join("\n"));
}

#[test]
fn whole_steps_have_their_golden_hashes_on_a_gpu() {
    // Once they are uploaded, the last two layouts are the first two again.
    let runtimes = [true, false].map(|assembles| Runtime::new().with_device(device::device(assembles)));
    let mut mismatches = vec![];
    for &(text, shape, golden) in STEPS {
        let (program, copies) = (Program::parse(text).unwrap(), Copies::new(input(shape)));
        for ((layout, x), runtime) in copies.values().into_iter().zip(&runtimes) {
            let mut state = State::new();
            state.set("x", x);
            let outcome = runtime.compile(&program, &state, &["y"]).and_then(|mut step| step.run(&mut state));
            let found = outcome.map(|()| hash(&device::downloaded(state.get("y").unwrap()).unwrap()));
            if found.as_ref().ok() != Some(&golden) {
                mismatches.push(format!("{found:#x?} for `{text}`, {layout} {shape:?}"));
            }
        }
    }
    assert!(mismatches.is_empty(), "these are not the golden hashes:\n{}", mismatches.join("\n"));
}
