//! Exact scaling that lets two parts be multiplied without overflow or underflow.

use crate::primitive::word::power_of_two;
use crate::trace::real::Real;
use crate::{Scalar, Storage};

/// Which third of the range a magnitude is in. Scaled, it is zero or lies from 2^-400 to 2^500. In float32, that is
/// from 2^-50 to 2^60.
#[derive(Clone, Copy)]
pub(super) struct Range<'t> {
    tiny: Real<'t>,
    huge: Real<'t>,
    storage: Storage,
    /// A tiny magnitude is multiplied by two to this power, and a huge one divided.
    pub(super) shift: i32,
}

impl<'t> Range<'t> {
    pub(super) fn of(magnitude: Real<'t>) -> Self {
        let storage = magnitude.storage;
        let (least, greatest, shift) = if storage == Storage::F32 { (-50, 60, 100) } else { (-400, 500, 700) };
        Self {
            tiny: magnitude.less(power_of_two(least)),
            huge: magnitude.greater(power_of_two(greatest)),
            storage,
            shift,
        }
    }

    pub(super) fn pick(self, tiny: f64, ordinary: f64, huge: f64) -> Real<'t> {
        let ordinary = self.tiny.tracer.constant(Scalar::from_f64(self.storage, ordinary));
        self.tiny.choose(tiny, self.huge.choose(huge, ordinary))
    }

    /// The factor that scales the magnitude.
    pub(super) fn factor(self) -> Real<'t> {
        self.power_of_two(self.shift)
    }

    /// The square root of the factor.
    pub(super) fn root(self) -> Real<'t> {
        self.power_of_two(self.shift / 2)
    }

    /// One over the square root of the factor.
    pub(super) fn inverse_root(self) -> Real<'t> {
        self.power_of_two(-self.shift / 2)
    }

    fn power_of_two(self, if_tiny: i32) -> Real<'t> {
        self.pick(power_of_two(if_tiny), 1.0, power_of_two(-if_tiny))
    }
}
