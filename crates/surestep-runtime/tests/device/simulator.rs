//! The simulator finds what is wrong with a kernel. Without that, the other tests would show little.

use surestep_cuda::simulator::Simulator;
use surestep_runtime::device::Device;
use surestep_runtime::{Runtime, State, StepError};

use crate::{bits, random, run};

const SOFTMAX: &str = "e = exp(x - max(x, axis=1, keepdims=True)); y = e/sum(e, axis=1, keepdims=True)";

/// Whether a step has the host's bits once its text has been changed.
fn agrees(text: &str, change: impl Fn(&str) -> String + Send + Sync + 'static) -> Result<bool, StepError> {
    let mut state = State::new();
    state.set("x", random(&[21, 700], 1));
    let device = Device::new(Simulator::new().with_rewrite(change).open(), u64::MAX)?;
    let found = run(&Runtime::new().with_device(device), text, &state, &["y"])?;
    Ok(bits(found.get("y").unwrap()) == bits(run(&Runtime::new(), text, &state, &["y"])?.get("y").unwrap()))
}

fn fault(text: &str, change: impl Fn(&str) -> String + Send + Sync + 'static) -> String {
    agrees(text, change).expect_err("the simulator let it through").to_string()
}

#[test]
fn it_catches_a_wrong_rounding() {
    assert!(agrees(SOFTMAX, str::to_owned).unwrap());
    for instruction in ["add", "mul"] {
        let toward_zero = move |ptx: &str| ptx.replace(&format!("{instruction}.rn"), &format!("{instruction}.rz"));
        assert!(!agrees("y = sum(x*x, axis=1)*3", toward_zero).unwrap(), "{instruction}");
    }
    // The assembler may fuse the first, and the others are not correctly rounded.
    for (right, wrong) in [("mul.rn", "mul"), ("div.rn.f64", "div.approx.f64"), ("add.rn", "add.rn.ftz")] {
        assert!(fault(SOFTMAX, move |ptx| ptx.replacen(right, wrong, 1)).contains("not known to be exact"), "{wrong}");
    }
}

#[test]
fn it_catches_each_missing_barrier() {
    for text in [SOFTMAX, "y = x @ x.T", "y = x @ x[0]"] {
        let (sender, counts) = std::sync::mpsc::channel();
        let count = move |ptx: &str| sender.send(ptx.matches("bar.sync").count()).map(|()| ptx.to_owned()).unwrap();
        assert!(agrees(text, count).unwrap());
        let barriers = counts.recv().unwrap();
        assert!(barriers > 0, "`{text}` has no barrier");
        for missing in 0..barriers {
            let without = move |ptx: &str| {
                let (start, found) = ptx.match_indices("bar.sync 0;").nth(missing).expect("it has that many");
                [&ptx[..start], &ptx[start + found.len()..]].concat()
            };
            let fault = fault(text, without);
            assert!(fault.contains("a race") || fault.contains("nothing has written"), "{fault}");
        }
    }
}

#[test]
fn it_catches_an_access_out_of_bounds() {
    let one_further = |ptx: &str| ptx.replace("+0]", "+8]");
    let fault = fault("y = x + 1", one_further);
    assert!(fault.contains("are outside"), "{fault}");
}

#[test]
fn it_catches_an_element_that_is_not_stored() {
    let no_store = |ptx: &str| ptx.replacen("st.global.u64", "// st.global.u64", 1).replace(" // st", " ret; //");
    let mut state = State::new();
    state.set("x", random(&[100], 1));
    let runtime =
        Runtime::new().with_device(Device::new(Simulator::new().with_rewrite(no_store).open(), u64::MAX).unwrap());
    let results = run(&runtime, "y = x + 1", &state, &["y"]).unwrap();
    assert!(runtime.download(results.get("y").unwrap().device_array().unwrap()).is_err());
}
