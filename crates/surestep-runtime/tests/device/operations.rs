//! Every operation on every type, beside the host.

use surestep_ir::{Element, ElementVisitor, Nonfinite, Op, Part, Scalar, SliceMut, Storage};
use surestep_pointwise::arbitrary::{REAL, edges};
use surestep_runtime::{Array, Program, Runtime, State};

use crate::{assert_agrees, device};

/// Makes an array of scalars.
struct Collect(Vec<Scalar>);

impl ElementVisitor for Collect {
    type Output = Array;

    fn visit<T: Element>(self) -> Array {
        let mut elements = vec![T::zeroed(); self.0.len()];
        for (position, &scalar) in self.0.iter().enumerate() {
            SliceMut::new(&mut elements).set_scalar(position, Part::Real, scalar);
        }
        Array::from_vec(elements, &[self.0.len()]).unwrap()
    }
}

/// `a`, `b` and `c`. Those that are not wild stay in the first pass of nearly every operation.
fn operands(storage: Storage, are_wild: bool) -> State<'static> {
    let (mut rng, mut state, edges) = (fastrand::Rng::with_seed(1), State::new(), edges(storage));
    let len = if device::is_hardware() { 1 << 18 } else { edges.len() + 100 };
    for name in ["a", "b", "c"] {
        let element = |position: usize| match rng.u8(..4) {
            _ if !are_wild => {
                Scalar::from_f64(storage, if storage.is_float() { 0.1 + 0.8 * rng.f64() } else { rng.u8(1..4).into() })
            }
            _ if name == "a" && position < edges.len() => edges[position],
            0 if storage != Storage::Bool => Scalar { storage, bits: rng.u64(..) & storage.lane().ones() },
            1 => Scalar::from_f64(storage, 20.0 * rng.f64() - 10.0),
            _ => *rng.choice(&edges).unwrap(),
        };
        state.set(name, storage.visit(Collect((0..len).map(element).collect())));
    }
    state
}

/// Those that a type has. One that NumPy computes in another type is tested on that, but for the conversion.
fn expressions(storage: Storage) -> Vec<String> {
    let is_own = |op: &&Op| surestep_ir::Operation::new(**op, storage).is_defined();
    let calls = Op::ALL.iter().filter(is_own).map(|op| format!("{op}({})", ["a", "b", "c"][..op.arity()].join(", ")));
    let casts = REAL.iter().map(|to| format!("a.astype({to})"));
    let literals = ["a**2.4", "a**3", "a//7", "a % 10", "a << 3", "a >> 2", "a*3 + 1"].map(str::to_owned);
    let (host, state) = (Runtime::new(), operands(storage, false));
    let is_program =
        |text: &String| Program::parse(text).is_ok_and(|program| host.compile(&program, &state, &["result"]).is_ok());
    calls.chain(casts).chain(literals).filter(is_program).collect()
}

fn check(storages: &[Storage]) {
    let device = device::device(true);
    for &storage in storages {
        let (expressions, [tame, wild]) = (expressions(storage), [false, true].map(|own| operands(storage, own)));
        assert!(expressions.len() > 30, "{storage} has only {expressions:?}");
        // An alarm sends the whole step to the next pass, so hardware has the time to take each alone.
        for together in expressions.chunks(if device::is_hardware() { 1 } else { 16 }) {
            let names: Vec<_> = (0..together.len()).map(|number| format!("y{number}")).collect();
            let lines: Vec<_> = names.iter().zip(together).map(|(name, text)| format!("{name} = {text}")).collect();
            let (text, names) = (lines.join("\n"), Vec::from_iter(names.iter().map(String::as_str)));
            for (policy, inputs) in [(Nonfinite::Allow, &wild), (Nonfinite::Refuse, &tame)] {
                assert_agrees(&Runtime::new().with_rules(policy), &device, &text, inputs, &names);
            }
        }
    }
}

#[test]
fn float64_has_the_hosts_bits() {
    check(&[Storage::F64]);
}

#[test]
fn float32_has_the_hosts_bits() {
    check(&[Storage::F32]);
}

#[test]
fn short_floats_have_the_hosts_bits() {
    check(&[Storage::F16, Storage::Bf16]);
}

#[test]
fn signed_integers_have_the_hosts_bits() {
    check(&[Storage::I8, Storage::I16, Storage::I32, Storage::I64]);
}

#[test]
fn unsigned_integers_and_truth_values_have_the_hosts_bits() {
    check(&[Storage::Bool, Storage::U8, Storage::U16, Storage::U32, Storage::U64]);
}
