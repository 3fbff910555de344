//! The two formats that functions are computed in. A number of either is held as an `f64`.

use rug::Float;
use surestep_pointwise::Storage;

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// float32, and the parts of complex64.
    Single,
    /// float64, and the parts of complex128.
    Double,
}

impl Format {
    /// Both of them.
    pub const BOTH: [Self; 2] = [Self::Single, Self::Double];

    /// Its name in program text.
    pub fn name(self) -> &'static str {
        self.pick("float32", "float64")
    }

    pub(crate) fn pick<T>(self, single: T, double: T) -> T {
        if self == Self::Single { single } else { double }
    }

    pub(crate) fn storage(self) -> Storage {
        self.pick(Storage::F32, Storage::F64)
    }

    pub(crate) fn digits(self) -> i32 {
        self.pick(24, 53)
    }

    /// The least positive number is 2 to this power.
    pub(crate) fn least_exponent(self) -> i32 {
        self.pick(-149, -1074)
    }

    /// Every finite number is below 2 to this power.
    pub(crate) fn overflow_exponent(self) -> i32 {
        self.pick(128, 1024)
    }

    pub(crate) fn greatest(self) -> f64 {
        self.pick(f32::MAX.into(), f64::MAX)
    }

    pub(crate) fn round(self, number: f64) -> f64 {
        self.pick((number as f32).into(), number)
    }

    pub(crate) fn nearest(self, number: &Float) -> f64 {
        self.pick(number.to_f32().into(), number.to_f64())
    }

    /// The nearest number, between its two neighbours.
    pub(crate) fn around(self, number: f64) -> [f64; 3] {
        let single = number as f32;
        self.pick(
            [single.next_down(), single, single.next_up()].map(f64::from),
            [number.next_down(), number, number.next_up()],
        )
    }

    /// The last place of a number of this size is 2 to this power.
    pub(crate) fn last_place(self, size: &Float) -> i32 {
        let exponent = size.get_exp().unwrap_or(self.least_exponent()).min(self.overflow_exponent());
        (exponent - self.digits()).max(self.least_exponent())
    }
}
