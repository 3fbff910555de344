//! A vector that lasts from one iteration to the next.

use super::body::Action;
use super::{Address, Body, Target, Virtual};

#[derive(Clone, Copy)]
pub(super) enum Accumulator {
    Register(Virtual),
    Frame(Address),
}

impl Accumulator {
    /// It gets a register unless `most_reserved` of those are taken.
    pub(super) fn new<T: Target>(body: &mut Body<T>, most_reserved: usize) -> Self {
        if body.reserved.len() < most_reserved {
            Self::Register(body.reserve_register())
        } else {
            Self::Frame(Address::Frame(8 * body.reserve_words(T::BYTES / 8) as u32))
        }
    }

    pub(super) fn read<T: Target>(self, body: &mut Body<T>) -> Virtual {
        match self {
            Self::Register(value) => value,
            Self::Frame(address) => body.value(false, Some(address)),
        }
    }

    pub(super) fn write<T: Target>(self, body: &mut Body<T>, value: Virtual) {
        match self {
            Self::Register(own) => body.assign(own, value),
            Self::Frame(address) => body.step(Action::Store { address, streaming: false }, &[value]),
        }
    }
}
