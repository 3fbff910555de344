//! One element whose type is known only at run time.

use std::fmt;

use half::{bf16, f16};
use surestep_float::with_default_mode;

use crate::{Part, Storage};

/// One real number or truth value. `into()` makes one from a Rust number.
///
/// Two are equal if their types and bits are. No method depends on the caller's floating-point mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// Its type, which is not complex.
    pub storage: Storage,
    /// Its bits as they lie in memory, with zeros above them. A truth value is 0 or 1.
    pub bits: u64,
}

impl Scalar {
    /// Zero, or false.
    pub const fn zero(storage: Storage) -> Self {
        Self { storage, bits: 0 }
    }

    /// `number` as a real type, rounded once. For an integer type it is rounded toward zero and then to the nearest
    /// value that fits, and NaN is 0.
    pub fn from_f64(storage: Storage, number: f64) -> Self {
        let bits = with_default_mode(|| match storage {
            Storage::F64 | Storage::Complex128 => number.to_bits(),
            Storage::F32 | Storage::Complex64 => (number as f32).to_bits().into(),
            Storage::F16 => f16::from_f32(round_to_odd(number)).to_bits().into(),
            Storage::Bf16 => bf16::from_f32(round_to_odd(number)).to_bits().into(),
            Storage::Bool => (number != 0.0).into(),
            _ => (number as i128).clamp(storage.limits().0, storage.limits().1) as u64 & storage.lane().ones(),
        });
        Self { storage: storage.part(), bits }
    }

    /// `integer` as a real type. It wraps to an integer type, and is rounded once to a float.
    pub fn from_integer(storage: Storage, integer: i128) -> Self {
        match storage.part() {
            Storage::Bool => (integer != 0).into(),
            Storage::F64 => with_default_mode(|| integer as f64).into(),
            Storage::F32 | Storage::F16 | Storage::Bf16 => {
                // Bits that binary64 cannot hold are gathered in the last one that it can, so no tie is made.
                let magnitude = integer.unsigned_abs();
                let lost = (128 - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
                let odd = (magnitude >> lost | u128::from(magnitude.trailing_zeros() < lost)) << lost;
                Self::from_f64(storage, if integer < 0 { -(odd as f64) } else { odd as f64 })
            }
            _ => Self { storage, bits: integer as u64 & storage.lane().ones() },
        }
    }

    /// One part of the element in `bytes`. Any bool byte but zero is true.
    ///
    /// # Panics
    /// If `bytes` is shorter than an element.
    #[inline]
    pub fn read(storage: Storage, bytes: &[u8], part: Part) -> Self {
        let width = storage.part().width();
        let mut lane = [0; 8];
        lane[..width].copy_from_slice(&bytes[if storage.is_complex() { width * part as usize } else { 0 }..][..width]);
        let bits = u64::from_ne_bytes(lane) >> if cfg!(target_endian = "big") { 64 - 8 * width } else { 0 };
        Self { storage: storage.part(), bits: if storage == Storage::Bool { bits.min(1) } else { bits } }
    }

    /// Stores it as one part of the element in `bytes`.
    ///
    /// # Panics
    /// If `bytes` has no such part.
    #[inline]
    pub fn write(self, bytes: &mut [u8], part: Part) {
        let width = self.storage.width();
        let lane = self.bits << if cfg!(target_endian = "big") { 64 - 8 * width } else { 0 };
        bytes[width * part as usize..][..width].copy_from_slice(&lane.to_ne_bytes()[..width]);
    }

    /// Its value, which is rounded only if it is a large 64-bit integer.
    pub fn to_f64(self) -> f64 {
        match self.storage {
            Storage::F64 => f64::from_bits(self.bits),
            Storage::F32 => with_default_mode(|| f32::from_bits(self.bits as u32).into()),
            Storage::F16 => with_default_mode(|| f16::from_bits(self.bits as u16).into()),
            Storage::Bf16 => with_default_mode(|| bf16::from_bits(self.bits as u16).into()),
            _ => with_default_mode(|| self.storage.lane().integer(self.storage.sign(), self.bits) as f64),
        }
    }

    /// Its value, unless it is a float. A truth value is 0 or 1.
    #[inline]
    pub fn to_integer(self) -> Option<i128> {
        (!self.storage.is_float()).then(|| self.storage.lane().integer(self.storage.sign(), self.bits))
    }

    /// It as another real type, by [`from_integer`](Self::from_integer) or [`from_f64`](Self::from_f64).
    pub fn cast(self, storage: Storage) -> Self {
        match self.to_integer() {
            _ if storage == self.storage => self,
            Some(integer) => Self::from_integer(storage, integer),
            None => Self::from_f64(storage, self.to_f64()),
        }
    }

    /// Whether it is nonzero, as NaN is.
    #[inline]
    pub fn is_true(self) -> bool {
        if self.storage.is_float() { self.magnitude() != 0 } else { self.bits != 0 }
    }

    /// Whether it is neither NaN nor infinite.
    #[inline]
    pub fn is_finite(self) -> bool {
        self.infinity().is_none_or(|infinity| self.magnitude() < infinity)
    }

    /// Whether it is plus or minus infinity.
    #[inline]
    pub fn is_infinite(self) -> bool {
        self.infinity() == Some(self.magnitude())
    }

    /// Whether it is NaN.
    #[inline]
    pub fn is_nan(self) -> bool {
        !self.is_finite() && !self.is_infinite()
    }

    /// Whether they are equal, or are NaNs of one type. Back ends agree only this far.
    pub fn is_same(self, other: Self) -> bool {
        self == other || self.storage == other.storage && self.is_nan() && other.is_nan()
    }

    #[inline]
    fn magnitude(self) -> u64 {
        self.bits & !self.storage.lane().sign_bit()
    }

    #[inline]
    fn infinity(self) -> Option<u64> {
        match self.storage {
            Storage::F64 => Some(f64::INFINITY.to_bits()),
            Storage::F32 => Some(f32::INFINITY.to_bits().into()),
            Storage::F16 => Some(f16::INFINITY.to_bits().into()),
            Storage::Bf16 => Some(bf16::INFINITY.to_bits().into()),
            _ => None,
        }
    }
}

/// The neighbour with an odd last bit, unless `number` is a float32. Rounding that to 16 bits is like rounding
/// `number`.
fn round_to_odd(number: f64) -> f32 {
    let nearest = number as f32;
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > number.abs());
    f32::from_bits(toward_zero | u32::from(f64::from(nearest) != number))
}

macro_rules! conversions {
    ($($element:ty),*) => {$(
        impl From<$element> for Scalar {
            #[inline]
            fn from(element: $element) -> Self {
                Self::read(<$element as crate::Element>::STORAGE, bytemuck::bytes_of(&element), Part::Real)
            }
        }
    )*};
}

conversions!(f64, f32, f16, bf16, bool, i8, i16, i32, i64, u8, u16, u32, u64);

/// As Python shows it, but for `NaN`. A float has the fewest digits that tell it from the others of its type, where
/// the 16-bit ones count as float32.
impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_default_mode(|| match self.to_integer() {
            _ if self.storage == Storage::Bool => formatter.write_str(if self.is_true() { "True" } else { "False" }),
            Some(integer) => write!(formatter, "{integer}"),
            None if self.storage == Storage::F64 => write!(formatter, "{:?}", self.to_f64()),
            None => write!(formatter, "{:?}", self.to_f64() as f32),
        })
    }
}
