//! Alone in its process, because the stagger depends on every buffer allocated before.

use surestep_cpu::{Buffer, Machine};

#[test]
fn equal_buffers_start_far_apart_within_a_page() {
    for len in [1 << 11, 1 << 15, 1 << 20] {
        let buffers = [(); 5].map(|()| Buffer::<f64>::zeroed(Machine::global().default_pool(), len).unwrap());
        let mut offsets = buffers.map(|buffer| buffer.as_ptr().addr() % 4096);
        offsets.sort();
        assert!(offsets.windows(2).all(|pair| pair[1] - pair[0] >= 512), "{offsets:?}");
    }
}
