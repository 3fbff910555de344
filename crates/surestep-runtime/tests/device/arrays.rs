//! Where arrays are, what they take, and what a device refuses.

use std::sync::{Arc, Mutex};

use surestep_cuda::Error;
use surestep_cuda::simulator::Simulator;
use surestep_ir::Storage;
use surestep_resource::{Budget, Unit};
use surestep_runtime::device::{Device, DeviceArray};
use surestep_runtime::{Foreign, Program, Runtime, State, StepError, Value, View};

use crate::{bits, device, random, run};

fn array<'a>(state: &'a State<'_>, name: &str) -> &'a DeviceArray {
    state.get(name).unwrap().device_array().unwrap()
}

fn numbers(array: &DeviceArray) -> Vec<f64> {
    Runtime::new().download(array).unwrap().view().unwrap().iter().collect()
}

#[test]
fn arrays_stay_on_the_device_and_a_refusal_changes_none() {
    let device = device::device(false);
    let mut state = State::new();
    state.set("x", device.upload(vec![9.0, 2.5]).unwrap());
    state.set("n", 0);
    let program = Program::parse("x = x - 1; total = sum(log(x)); n = n + 1").unwrap();
    let mut step = Runtime::new().with_device(device.clone()).compile(&program, &state, &["x", "total", "n"]).unwrap();
    step.run(&mut state).unwrap();
    let (first, in_use) = (array(&state, "x").clone(), device.memory_in_use());
    step.run(&mut state).unwrap();
    assert_eq!((numbers(&first), numbers(array(&state, "x"))), (vec![8.0, 1.5], vec![7.0, 0.5]));
    drop(first);

    let total = state.number("total").unwrap();
    assert!(matches!(step.run(&mut state), Err(StepError::Refused(why)) if why.origin_index == [1]));
    assert_eq!((numbers(array(&state, "x")), state.number("total")), (vec![7.0, 0.5], Some(total)));
    assert!(matches!(state.get("n"), Some(Value::Integer(2))));
    assert_eq!(device.memory_in_use(), in_use);
}

#[test]
fn a_step_that_repeats_takes_turns_with_two_buffers() {
    let device = device::device(false);
    let mut state = State::new();
    state.set("x", device.upload(random(&[1000], 1)).unwrap());
    let mut step = Runtime::new()
        .with_device(device.clone())
        .compile(&Program::parse("x = x/2").unwrap(), &state, &["x"])
        .unwrap();
    let addresses = [(); 4].map(|()| step.run(&mut state).map(|()| array(&state, "x").address()).unwrap());
    assert!(addresses[0] != addresses[1] && addresses[..2] == addresses[2..]);

    let leased = |device: &Device| device.resources().leases.iter().map(|lease| lease.amount).sum::<u64>();
    assert_eq!((leased(&device), device.memory_in_use()), (16_000, 8000));
    device.release_spare_memory();
    assert_eq!(leased(&device), 8000);
}

#[test]
fn the_resource_graph_has_both_ends_and_measured_links() {
    let schedule = device::device(false).resources();
    let ends: Vec<_> = schedule.graph.endpoints.iter().map(|end| end.identity.to_string()).collect();
    assert_eq!((ends, schedule.graph.links.len()), (vec!["host".to_owned(), "cuda:0".to_owned()], 2));
    let is_bandwidth = |domain: &&_| matches!(domain, surestep_resource::Domain::Capacity { unit: Unit::BandwidthBytesPerSecond, fact, .. } if fact.limit() > Some(1000));
    assert_eq!(schedule.graph.domains.iter().filter(is_bandwidth).count(), 2);
    schedule.admit(Budget::DEFAULT).unwrap();
}

#[test]
fn memory_is_admitted_before_anything_runs() {
    let on_device = |limit| {
        let device = Device::new(device::gpu(false), limit).unwrap();
        let mut state = State::new();
        state.set("x", device.upload(random(&[40, 100], 1))?);
        run(&Runtime::new().with_device(device), "y = (x @ x.T)[0]*2", &state, &["y"])
    };
    assert!(matches!(on_device(31_999), Err(StepError::OverLimit { needed: 32_000, .. })));
    let Err(StepError::OverLimit { needed, largest, .. }) = on_device(33_000) else { panic!("the arena does not fit") };
    assert!(largest.iter().any(|(name, _)| name == "the arena of intermediates"), "{largest:?}");
    assert!(on_device(needed as u64 - 1).is_err() && on_device(needed as u64).is_ok());
}

#[test]
fn spare_memory_gives_way_to_other_users_of_the_device() {
    let gpu = Simulator::new().with_memory(40_000).open();
    let device = Device::new(gpu.clone(), u64::MAX).unwrap();
    drop(device.upload(random(&[1000], 1)).unwrap());
    let _other = gpu.allocate(20_000).unwrap();
    let _own = device.upload(random(&[2000], 1)).unwrap();
    assert!(matches!(device.upload(random(&[1000], 1)), Err(StepError::Device(Error::OutOfMemory { bytes: 8000 }))));
}

#[test]
fn uploads_of_any_layout_and_size_come_back_the_same() {
    let (device, elements) = (device::device(false), Vec::from_iter((0..1_100_000).map(f64::from)));
    let views = [
        (0, [1100, 1000], [1000, 1]),
        (50, [3, 4], [-1, 3]),
        (7, [3, 4], [20, 2]),
        (7, [3, 4], [0, 1]),
        (0, [0, 4], [4, 1]),
    ];
    for (offset, shape, strides) in views {
        let view = Value::from(View::strided(&elements, offset, &shape, &strides).unwrap());
        assert!(bits(&device.upload_value(&view).unwrap().into()) == bits(&view), "{strides:?}");
    }
}

#[test]
fn borrowed_memory_is_read_in_place_and_given_back() {
    let (gpu, lender) = (device::gpu(false), Arc::new(()));
    let (device, mut memory) = (Device::new(gpu.clone(), u64::MAX).unwrap(), gpu.allocate(48).unwrap());
    memory.write(0, bytemuck::cast_slice(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0])).unwrap();
    // SAFETY: the elements are in `memory`, which outlives every array here.
    let borrow =
        |offset| unsafe { device.borrow(memory.address() + offset, Storage::F64, &[2, 2], &[-3, 2], lender.clone()) };
    assert!(matches!(borrow(25), Err(StepError::Device(Error::Memory(_)))));

    let mut state = State::new();
    state.set("x", borrow(24).unwrap());
    assert_eq!((array(&state, "x").address(), device.memory_in_use()), (memory.address() + 24, 0));
    let runtime = Runtime::new().with_device(device.clone());
    assert!(matches!(run(&runtime, "y = 1/x", &state, &["y"]), Err(StepError::Refused(why)) if why.index == [1, 0]));
    runtime.compile(&Program::parse("x += 1").unwrap(), &state, &["x"]).unwrap().run(&mut state).unwrap();
    assert_eq!((numbers(array(&state, "x")), Arc::strong_count(&lender)), (vec![4.0, 6.0, 1.0, 3.0], 1));
    assert_eq!(numbers(&borrow(24).unwrap()), [3.0, 5.0, 0.0, 2.0]);
}

#[test]
fn nothing_falls_back_to_the_host() {
    let device = device::device(false);
    let (runtime, mut state) = (Runtime::new().with_device(device.clone()), State::new());
    state.set("x", device.upload(vec![1.0, 2.0]).unwrap());
    assert!(
        matches!(run(&Runtime::new(), "y = x + 1", &state, &["y"]), Err(StepError::OnDevice { name }) if name == "x")
    );
    let elsewhere = Runtime::new().with_device(device::device(false));
    assert!(matches!(run(&elsewhere, "y = x + 1", &state, &["y"]), Err(StepError::Device(Error::Memory(_)))));

    let own = Foreign::new("own", |shapes| Some(vec![shapes[0].to_vec()]), |_, _| Ok(()));
    let outcome = runtime.step(&state, |step| step.assign("y", own.call([step.read("x")])));
    assert!(matches!(outcome, Err(StepError::Device(Error::Foreign { function })) if function == "own"));
    let shared = runtime.share(&Program::parse("x += 1").unwrap(), ["x"]).and_then(|step| step.call((&mut [1.0],)));
    assert!(matches!(shared, Err(StepError::HostOnly)));
}

#[test]
fn a_later_pass_is_compiled_only_when_it_is_needed() {
    let modules = Arc::new(Mutex::new(0));
    let counter = modules.clone();
    let count = move |ptx: &str| {
        *counter.lock().unwrap() += 1;
        ptx.to_owned()
    };
    let runtime =
        Runtime::new().with_device(Device::new(Simulator::new().with_rewrite(count).open(), u64::MAX).unwrap());
    let mut state = State::new();
    state.set("x", vec![1.0, 2.0]);
    let mut step = runtime.compile(&Program::parse("y = sin(x)").unwrap(), &state, &["y"]).unwrap();
    for (x, loaded) in [(2.0, 1), (1e300, 2), (3.0, 2)] {
        state.set("x", vec![1.0, x]);
        step.run(&mut state).unwrap();
        assert_eq!(
            bits(state.get("y").unwrap()),
            bits(run(&Runtime::new(), "y = sin(x)", &state, &["y"]).unwrap().get("y").unwrap())
        );
        assert_eq!(*modules.lock().unwrap(), loaded);
    }
    let explanation = step.explain(&state).unwrap();
    assert_eq!(
        (explanation.kernels, explanation.peak_bytes, explanation.device.as_deref()),
        (1, 32, Some("simulator"))
    );
}

#[test]
fn a_device_that_is_not_there_is_an_error() {
    let error = Device::cuda(999).unwrap_err();
    assert!(
        matches!(error, StepError::Device(Error::NoDriver { .. } | Error::NoDevice { ordinal: 999, .. })),
        "{error}"
    );
}
