//! The loops of one plan. Only the usual one is compiled up front.

use std::sync::OnceLock;

use surestep_pointwise::Plan;
use surestep_pointwise::primitive::Pass;

use crate::codegen::Stores;
use crate::routine::Routine;
use crate::{CompileError, Isa};

#[derive(Debug)]
pub(crate) struct Variants {
    pub(crate) plan: Plan,
    pub(crate) isa: Isa,
    passes: &'static [Pass],
    /// By level and kind of store. `None` if compiling failed, which leaves those elements to the next level.
    routines: [[OnceLock<Option<Box<Routine>>>; 5]; 3],
}

impl Variants {
    pub(crate) fn new(plan: &Plan, isa: Isa) -> Result<Self, CompileError> {
        let mut variants = Self::interpreted(plan);
        if isa != Isa::Interpreter {
            let (dataflow, routine) = Routine::compile(plan, isa, Pass::Screen, Stores::Plain)?;
            variants.routines[0][Stores::Plain as usize] = OnceLock::from(Some(Box::new(routine)));
            (variants.isa, variants.passes) = (isa, plan.passes(&dataflow));
        }
        Ok(variants)
    }

    pub(crate) fn interpreted(plan: &Plan) -> Self {
        Self { plan: plan.clone(), isa: Isa::Interpreter, passes: &[], routines: Default::default() }
    }

    /// The levels of native code. Elements that raise the alarm in all of them go to the interpreter.
    #[inline]
    pub(crate) fn levels(&self) -> usize {
        self.passes.len()
    }

    #[inline]
    pub(crate) fn routine(&self, level: usize, stores: Stores) -> Option<&Routine> {
        let pass = *self.passes.get(level)?;
        let compile =
            || Routine::compile(&self.plan, self.isa, pass, stores).ok().map(|(_, routine)| Box::new(routine));
        self.routines[level][stores as usize].get_or_init(compile).as_deref()
    }
}
