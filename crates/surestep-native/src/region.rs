//! A compiled plan whose values are the slots of one block of state.

use surestep_float::with_default_mode;
use surestep_pointwise::{RegionPlan, RunError};

use crate::run::Arrays;
use crate::{CompileError, Isa, Kernel, OneThread};

/// A [`RegionPlan`] as native code.
#[derive(Debug)]
pub struct RegionKernel {
    region: RegionPlan,
    kernel: Kernel,
}

impl RegionKernel {
    /// Compiles for one instruction set, such as [`Isa::best`].
    ///
    /// # Errors
    /// As for [`Kernel::compile_for`].
    pub fn compile_for(region: &RegionPlan, isa: Isa) -> Result<Self, CompileError> {
        Ok(Self { region: region.clone(), kernel: Kernel::compile_for(region.plan(), isa)? })
    }

    /// Publishes every assigned slot, or none.
    ///
    /// # Errors
    /// [`RunError::Refused`] or [`RunError::ShortMemory`].
    pub fn run(&self, memory: &mut [u8]) -> Result<(), RunError> {
        // One element is judged before anything is stored, so it needs no log.
        with_default_mode(|| Arrays::with_region(&self.region, memory, |arrays| self.kernel.write(&arrays, &OneThread)))
    }
}
