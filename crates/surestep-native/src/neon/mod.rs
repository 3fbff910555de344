//! AArch64 with NEON. Each instruction is written as bits and as text, and a test has LLVM assemble the text to the
//! same bits.

mod assembler;
mod control;
mod form;
mod select;
mod shuffle;

pub(crate) use assembler::Neon;
