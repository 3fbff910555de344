//! Random and extreme elements of every real type.

use proptest::prelude::*;
use proptest::sample::select;

use crate::{Scalar, Storage};

#[rustfmt::skip]
const SPECIAL: &[f64] = &[
    0.0, 5e-324, 2e-310, f64::MIN_POSITIVE, 1e-200, 0.5, 1.0, 2.0, 3.0, 709.5, 750.0, 1e12, 1e22, 1e200, f64::MAX,
    f64::INFINITY, f64::NAN,
];
/// Where the shorter floats and their functions underflow and overflow.
const SPECIAL_WHEN_SHORT: &[f64] = &[1.4e-45, 1e-40, 1.2e-38, 6e-8, 6.1e-5, 88.5, 105.0, 65504.0, 65520.0, 3.39e38];

/// Ordinary numbers, and special ones such as zeros, subnormals, overflow and NaN.
pub fn numbers() -> impl Strategy<Value = f64> {
    let special = (select(SPECIAL), any::<bool>()).prop_map(|(value, negative)| if negative { -value } else { value });
    prop_oneof![2 => -4.0..4.0, 2 => special, 1 => any::<u64>().prop_map(f64::from_bits)]
}

/// The values of a real type at which operations change their ways: the limits of every type, and their neighbours.
pub fn edges(storage: Storage) -> Vec<Scalar> {
    let powers = [0, 1, 2, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64].map(|exponent| 1_i128 << exponent);
    let integers = powers.into_iter().flat_map(|power| [power - 1, power, power + 1, 1 - power, -power, -power - 1]);
    let mut edges: Vec<_> = integers.map(|integer| Scalar::from_integer(storage, integer)).collect();
    if storage.is_float() {
        let numbers = SPECIAL.iter().chain(SPECIAL_WHEN_SHORT).chain(&[0.999, 127.5, 128.5, 255.5, 2147483648.5]);
        edges.extend(numbers.flat_map(|&number| [number, -number]).map(|number| Scalar::from_f64(storage, number)));
    }
    edges.sort_by_key(|edge| edge.bits);
    edges.dedup();
    edges
}

/// A source of elements. Some give only ordinary ones, some a few special ones, and some many.
#[derive(Debug)]
pub struct Elements {
    random: fastrand::Rng,
    one_special_in: u32,
    low: f64,
    edges: Vec<Vec<Scalar>>,
}

impl Elements {
    /// A source for arrays of about `len` elements.
    pub fn new(seed: u64, len: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let one_special_in = [u32::MAX, 2 * len as u32 + 1, 3][random.usize(..3)];
        let low = [-2.0, 0.1][random.usize(..2)];
        Self { random, one_special_in, low, edges: vec![Vec::new(); Storage::ALL.len()] }
    }

    /// The next element of a real type.
    pub fn next(&mut self, storage: Storage) -> Scalar {
        if self.random.u32(..self.one_special_in) == 0 {
            return self.special(storage);
        }
        let number = self.low + (1.0 - self.low) * self.random.f64();
        match storage {
            Storage::Bool => (number > 0.3).into(),
            _ if storage.is_float() => Scalar::from_f64(storage, number),
            _ => Scalar::from_f64(storage, 10.0 * number),
        }
    }

    /// One of the [`edges`], or any bits. As an integer, it is of any size.
    pub fn special(&mut self, storage: Storage) -> Scalar {
        if self.random.bool() {
            let known = &mut self.edges[storage as usize];
            if known.is_empty() {
                *known = edges(storage);
            }
            return known[self.random.usize(..known.len())];
        }
        let (bits, width) = (self.random.u64(..), storage.lane());
        if storage.is_float() {
            return Scalar { storage, bits: bits & width.ones() };
        }
        Scalar::from_integer(storage, width.integer(storage.sign(), bits) >> self.random.u8(..width.bits()))
    }
}
