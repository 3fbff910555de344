use num_complex::Complex64;
use surestep_cpu::{AllocError, Buffer, DomainId, Input, Machine, Tensor, Topology, memory_limit};

#[test]
fn every_size_is_zeroed_aligned_and_placed() {
    let nodes = [(DomainId(3), [1]), (DomainId(0), [0])];
    for domains in [1, 2] {
        let machine = Machine::new(Topology::from_nodes(nodes.into_iter().take(domains)).unwrap());
        let pool = machine.pool(DomainId(3)).unwrap();
        let lens = [0, 1, 63, 16_383, 16_384, (2 << 20) - 1, 2 << 20, 5_000_001, 32 << 20];
        // Twice each, so that a block is used again after it was written.
        for len in lens.into_iter().flat_map(|len| [len; 2]) {
            let mut buffer = Buffer::<u8>::zeroed(pool, len).unwrap();
            assert_eq!((buffer.len(), buffer.as_ptr().addr() % 64, buffer.domain()), (len, 0, DomainId(3)));
            assert!(buffer.iter().all(|&byte| byte == 0));
            buffer.fill(0xff);
        }
    }
}

#[test]
fn a_buffer_is_a_tensor_that_threads_can_share() {
    fn shared(buffer: &(impl Tensor + Send + Sync)) -> Input {
        Input::of(buffer).unwrap()
    }
    let pool = Machine::global().default_pool();
    let buffer = Buffer::from_slice(pool, &[Complex64::I; 3]).unwrap();
    assert_eq!(*buffer, [Complex64::I; 3]);
    assert_eq!(shared(&buffer), Input::new(Some(pool.domain().id()), 48));
}

#[test]
fn impossible_sizes_are_errors() {
    let error = |len| Buffer::<f64>::zeroed(Machine::global().default_pool(), len).unwrap_err();
    for elements in [usize::MAX, usize::MAX / 8] {
        assert_eq!(error(elements), AllocError::TooLarge { elements, width: 8 });
    }
    let limit = memory_limit().unwrap();
    let len = limit as usize / 8 + 1;
    assert_eq!(error(len), AllocError::OverLimit { bytes: 8 * len, limit });
}
