//! Models of the machine, which price each instruction and complete it with registers, a wait and nops.

mod allocator;
mod hazards;
mod waits;

pub(crate) use allocator::Allocator;
pub(crate) use hazards::Hazards;
pub(crate) use waits::Waits;

use crate::isa::{File, Register};

const VECTOR_PAIRS: usize = 128;
/// Vector pairs, then scalar pairs up to VCC.
const MACHINE_PAIRS: usize = VECTOR_PAIRS + Register::VCC.pair as usize + 1;

/// A machine register's place in a table of [`MACHINE_PAIRS`] entries.
fn slot(register: Register) -> usize {
    register.pair as usize + if register.file == File::Scalar { VECTOR_PAIRS } else { 0 }
}
