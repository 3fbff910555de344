//! Programs that run on one region of memory, a word a slot.

use std::ops::Range;

use crate::{AdmissionError, Argument, Parameter, Plan, Program, Role, Rules, RunError, Storage};

/// A program admitted to run on a state region: its slots as native-endian `f64`, together, from a byte offset.
///
/// The slots are in the order of [`Program::slots`]. Intermediate values need no scratch words in the region. Every
/// assigned slot is published and no other is written, so a NaN in memory that the program does not read passes.
///
/// ```
/// use surestep_pointwise::{Program, RegionPlan, Rules};
///
/// let program = Program::parse("total += price*count")?;
/// let plan = RegionPlan::admit(&program, Rules::default(), 8, 32)?;
/// let mut memory = [f64::NAN, 100.0, 2.5, 4.0].map(f64::to_ne_bytes);
/// plan.interpret(memory.as_flattened_mut())?;
/// assert_eq!(plan.offset_of("total"), Some(8));
/// assert_eq!(f64::from_ne_bytes(memory[1]), 110.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct RegionPlan {
    plan: Plan,
    bytes: Range<u64>,
}

impl RegionPlan {
    /// Admits `program` at byte offset `base` of a memory with `available` bytes.
    ///
    /// # Errors
    /// An operation outside the profile, a `base` that is not a multiple of 8, or a region that ends past `available`.
    pub fn admit(program: &Program, rules: Rules, base: u64, available: u64) -> Result<Self, AdmissionError> {
        let parameters = program.slots().iter().map(|slot| {
            let role = match (slot.is_input(), slot.is_assigned()) {
                (true, true) => Role::Update,
                (true, false) => Role::Input,
                (false, _) => Role::Output,
            };
            Parameter { name: slot.name().to_owned(), role, storage: Storage::F64 }
        });
        let plan = Plan::admit(program, parameters.collect(), rules)?;
        if !base.is_multiple_of(8) {
            return Err(AdmissionError::Misaligned { base });
        }
        let bytes = 8 * program.slots().len() as u64;
        let end = base.checked_add(bytes).filter(|&end| end <= available);
        Ok(Self { plan, bytes: base..end.ok_or(AdmissionError::OutOfRegion { base, bytes, available })? })
    }

    /// The plan, with a parameter for each slot in order.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The byte offset of a slot in the memory.
    pub fn offset_of(&self, name: &str) -> Option<u64> {
        self.plan.program().slot_id(name).map(|slot| self.bytes.start + 8 * slot.index() as u64)
    }

    /// The slots within `memory`.
    ///
    /// # Errors
    /// [`RunError::ShortMemory`] if they do not lie within it.
    #[inline]
    pub fn slots<'m>(&self, memory: &'m mut [u8]) -> Result<&'m mut [[u8; 8]], RunError> {
        let Range { start, end } = self.bytes;
        if end > memory.len() as u64 {
            return Err(RunError::ShortMemory { end, len: memory.len() });
        }
        Ok(memory[start as usize..end as usize].as_chunks_mut().0)
    }

    /// Runs in the reference interpreter.
    ///
    /// # Errors
    /// [`RunError::Refused`] or [`RunError::ShortMemory`]. The memory is then as it was.
    pub fn interpret(&self, memory: &mut [u8]) -> Result<(), RunError> {
        let slots = self.slots(memory)?;
        let mut values: Vec<_> = slots.iter().map(|&bytes| [f64::from_ne_bytes(bytes)]).collect();
        self.plan.interpret(&mut values.iter_mut().map(Argument::from).collect::<Vec<_>>())?;
        self.plan.published().for_each(|(port, _)| slots[port.parameter] = values[port.parameter][0].to_ne_bytes());
        Ok(())
    }
}
