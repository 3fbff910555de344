//! The loops of one plan. Only the usual one is compiled up front.

use std::sync::OnceLock;

use surestep_fork::get_or_init;
use surestep_pointwise::Plan;
use surestep_pointwise::primitive::Pass;

use crate::codegen::{Layout, Pace, Stores, Variant};
use crate::routine::Routine;
use crate::{CompileError, Isa};

/// With fewer lanes than this, a run that is shorter than a vector goes an element at a time.
const FEWEST_QUARTERED: usize = 16;

/// `None` if compiling failed, which leaves those elements to the next level.
type Lazy = OnceLock<Option<Box<Routine>>>;

#[derive(Debug)]
pub(crate) struct Variants {
    pub(crate) plan: Plan,
    pub(crate) isa: Isa,
    passes: &'static [Pass],
    /// The shortest runs at the first three paces.
    shortest: [usize; 3],
    /// By pace, level and kind of store.
    routines: [[[Lazy; 6]; 3]; Pace::ALL.len()],
}

impl Variants {
    pub(crate) fn new(plan: &Plan, isa: Isa) -> Result<Self, CompileError> {
        let mut variants = Self::interpreted(plan);
        if isa != Isa::Interpreter {
            let (dataflow, routine) = Routine::compile(plan, isa, Variant::usual(Pass::Screen))?;
            (variants.isa, variants.passes) = (isa, plan.passes(&dataflow));
            let Layout { stride, lanes, .. } = routine.layout;
            variants.shortest = [2 * stride, lanes, if lanes >= FEWEST_QUARTERED { lanes / 4 } else { lanes }];
            variants.routines[Pace::Interleaved as usize][0][Stores::Plain as usize] = Some(Box::new(routine)).into();
        }
        Ok(variants)
    }

    pub(crate) fn interpreted(plan: &Plan) -> Self {
        Self { plan: plan.clone(), isa: Isa::Interpreter, passes: &[], shortest: [0; 3], routines: Default::default() }
    }

    /// The levels of native code. Elements that raise the alarm in all of them go to the interpreter.
    #[inline]
    pub(crate) fn levels(&self) -> usize {
        self.passes.len()
    }

    #[inline]
    fn pace(&self, len: usize) -> Pace {
        match self.shortest {
            [interleaved, ..] if len >= interleaved => Pace::Interleaved,
            [_, vector, _] if len >= vector => Pace::Vector,
            [.., quarter] if len >= quarter => Pace::Quarter,
            _ => Pace::Element,
        }
    }

    /// How many elements a run costs as much as, if it takes whole strides and then single elements. `None` if it is empty
    /// or interleaved.
    #[inline]
    pub(crate) fn short_lanes(&self, len: usize) -> Option<usize> {
        let [interleaved, lanes, quarter] = self.shortest;
        let stride = if len >= lanes { lanes } else { quarter };
        (1..interleaved).contains(&len).then(|| ((len >> stride.trailing_zeros()) + (len & (stride - 1))) * lanes)
    }

    /// The loop that suits a run of `len` elements. Each variant has a stride of its own, which may be longer.
    #[inline]
    pub(crate) fn routine(&self, level: usize, stores: Stores, len: usize) -> Option<&Routine> {
        let pace = self.pace(len);
        let compile = || {
            let variant = Variant { pass: *self.passes.get(level)?, stores, pace };
            Routine::compile(&self.plan, self.isa, variant).ok().map(|(_, routine)| Box::new(routine))
        };
        get_or_init(&self.routines[pace as usize][level][stores as usize], compile).as_deref()
    }
}
