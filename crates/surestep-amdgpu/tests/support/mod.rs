//! What the tests and the benchmark share. None of it uses the crate's own idea of an instruction: it reads the text.

pub(crate) mod assembly;
pub(crate) mod launch;
pub(crate) mod llvm;
pub(crate) mod llvm_ir;
mod llvm_primitives;
pub(crate) mod mir;
pub(crate) mod simulator;
pub(crate) mod workloads;
