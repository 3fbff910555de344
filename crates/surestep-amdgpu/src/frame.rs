//! The code around the two passes, and the registers that it keeps for itself. Each pass finds its elements from them.
//!
//! A branch reaches only 128 KiB, so every forward one skips a single `s_endpgm`.

use surestep_scheduler::Dependency::{Branch, Scc};

use crate::WORKGROUP_SIZE;
use crate::isa::Opcode::*;
use crate::isa::{File, Instruction, Label, Operand, Register, instruction};
use crate::launch::ROW_BITS;

pub(crate) const ARGUMENTS: Register = Register::machine(File::Scalar, 0);
/// The workgroup's first element. It arrives as the workgroup's x and y.
pub(crate) const FIRST: Register = Register::machine(File::Scalar, 1);
/// Its offset in an array of binary64.
pub(crate) const FIRST_BYTE: Register = Register::machine(File::Scalar, 2);
const REMAINING: Register = Register::machine(File::Scalar, 3);
/// The last element of all, counted from [`FIRST`], and saturated.
pub(crate) const LAST: Register = REMAINING.low();
const ROUNDS_LEFT: Register = REMAINING.high();
/// The lanes that have raised the alarm in this pass.
pub(crate) const ALARM: Register = Register::machine(File::Scalar, 4);
/// The lane's first element, counted from [`FIRST`]. It arrives as the work-item's id.
pub(crate) const LANE: Register = Register::machine(File::Vector, 0).low();
/// The pairs taken above, for each [`File`].
pub(crate) const RESERVED_PAIRS: [u32; 2] = [1, 5];

/// The longest pass that a loop can hold: an instruction with its wait and its nop takes 16 bytes at most.
pub(crate) const MAX_LOOP_INSTRUCTIONS: usize = (128 << 10) / 16 - 8;

/// Finds the workgroup's elements, and ends one that has none.
pub(crate) fn enter(count_offset: u32, elements: u32) -> Vec<Instruction> {
    let (group, row, group_elements) = (FIRST.low(), FIRST.high(), elements * WORKGROUP_SIZE);
    let mut code = vec![
        instruction!(LoadArgument, REMAINING, ARGUMENTS, count_offset),
        instruction!(ScalarShiftLeft32, row, row, ROW_BITS),
        instruction!(ScalarAdd, group, group, row),
        instruction!(ScalarMulHigh, FIRST.high(), group, group_elements),
        instruction!(ScalarMul, FIRST.low(), group, group_elements),
        // `count + !first` is `count - first - 1`, with a carry exactly if `first < count`.
        instruction!(ScalarNot, FIRST_BYTE, FIRST).lock(Branch),
        instruction!(ScalarAdd, REMAINING.low(), REMAINING.low(), FIRST_BYTE.low()).lock(Scc),
        instruction!(ScalarAddCarry, REMAINING.high(), REMAINING.high(), FIRST_BYTE.high()),
    ];
    code.extend(end_unless_condition(Label::Screen));
    code.extend([
        instruction!(ScalarNotEqual32, REMAINING.high(), 0).lock(Scc),
        instruction!(ScalarSelect, LAST, u32::MAX, LAST).unlock(Scc),
        instruction!(ScalarShiftLeft64, FIRST_BYTE, FIRST, 3),
    ]);
    code
}

/// Ends a wavefront without an alarm, and starts a loop over the elements of any other.
pub(crate) fn begin_complete_pass(elements: u32) -> Vec<Instruction> {
    let mut code = end_unless_alarmed(Label::Alarm);
    code.push(clear_alarm());
    if elements > 1 {
        code.push(instruction!(ScalarMove32, ROUNDS_LEFT, elements - 1).lock(Branch));
        code.push(instruction!(Label, Operand::Label(Label::Complete)).unlock(Branch));
    }
    code
}

/// Closes that loop, and raises `status` on an alarm.
pub(crate) fn end_complete_pass(status_offset: u32, elements: u32) -> Vec<Instruction> {
    let mut code = Vec::new();
    if elements > 1 {
        code.extend([
            instruction!(Add32, LANE, WORKGROUP_SIZE, LANE).lock(Branch),
            // Adding -1 carries unless there was 0.
            instruction!(ScalarAdd, ROUNDS_LEFT, ROUNDS_LEFT, u32::MAX).lock(Scc),
            instruction!(BranchIf, Operand::Label(Label::Complete)).unlock(Scc),
            instruction!(Marker).unlock(Branch),
        ]);
    }
    code.extend(end_unless_alarmed(Label::Refuse));
    let (status, zero, one) = (FIRST_BYTE, LANE, LANE.high());
    code.extend([
        instruction!(LoadArgument, status, ARGUMENTS, status_offset),
        instruction!(Move32, zero, 0),
        instruction!(Move32, one, 1),
        instruction!(Store32, zero, one, status),
    ]);
    code
}

pub(crate) fn clear_alarm() -> Instruction {
    instruction!(ScalarMove64, ALARM, 0)
}

pub(crate) fn leave() -> [Instruction; 2] {
    [instruction!(Marker).lock(Branch), instruction!(End).unlock(Branch)]
}

fn end_unless_alarmed(label: Label) -> Vec<Instruction> {
    let test = [instruction!(Marker).lock(Branch), instruction!(ScalarNotEqual64, ALARM, 0).lock(Scc)];
    test.into_iter().chain(end_unless_condition(label)).collect()
}

/// Releases SCC and Branch.
fn end_unless_condition(label: Label) -> [Instruction; 3] {
    let label = Operand::Label(label);
    [instruction!(BranchIf, label).unlock(Scc), instruction!(End), instruction!(Label, label).unlock(Branch)]
}
