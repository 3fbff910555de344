//! Admission: a program, its parameters and its rules, checked against each other.

mod ports;
mod translate;
mod unroll;

use std::sync::Arc;

pub(crate) use ports::passed_as;

use crate::formula::{Formula, Term, TermId};
use crate::{AdmissionError, Nonfinite, Parameter, Part, Place, Port, Program, Rules, Signature};

/// A program that has been admitted with a signature and rules. Only a plan can run or be compiled.
#[derive(Clone, Debug)]
pub struct Plan {
    binding: Arc<Binding>,
    formula: Arc<Formula>,
    rules: Rules,
    can_refuse: bool,
}

/// What does not depend on the policy.
#[derive(Debug)]
struct Binding {
    program: Program,
    signature: Signature,
    /// For each term.
    places: Vec<Place>,
    /// Each written port, in the order of the formula's stores.
    published: Vec<Port>,
    /// The published values, and then the assignments that nothing reads.
    judged: Vec<Judged>,
    required: Vec<Required>,
}

/// A value that the policy looks at.
#[derive(Debug)]
pub(crate) struct Judged {
    pub(crate) term: TermId,
    pub(crate) name: Arc<str>,
}

/// A [`Requirement`](surestep_ir::typed::Requirement) on terms.
#[derive(Debug)]
pub(crate) struct Required {
    pub(crate) holds: TermId,
    pub(crate) subject: TermId,
    pub(crate) fault: Arc<str>,
    /// Whether it depends on an array.
    pub(crate) varies: bool,
}

impl Binding {
    fn judged(&self, policy: Nonfinite) -> &[Judged] {
        match policy {
            Nonfinite::Refuse => &self.judged,
            Nonfinite::Outputs => &self.judged[..self.published.len()],
            Nonfinite::Allow => &[],
        }
    }
}

impl Plan {
    /// Checks that `rules` admit every operation, and that `signature` gives every input a value. A parameter that
    /// the program never reads is allowed.
    ///
    /// Types are NumPy's, for arrays of one axis and for scalars that are Python numbers. A result is cast to its
    /// output if that is of the same kind or a higher one, and loops are written out. A complex input or output `z` is
    /// one complex parameter, or two real ones named `z.real` and `z.imag`, unless the program has those names itself.
    ///
    /// # Errors
    /// The first fault found. [`AdmissionError::NotElementwise`] for a reduction, a view or a use of an array's length.
    pub fn admit(program: &Program, signature: Signature, rules: Rules) -> Result<Self, AdmissionError> {
        let (binding, formula) = translate::translate(program, signature, rules)?;
        Ok(Self::new(Arc::new(binding), formula, rules))
    }

    fn new(binding: Arc<Binding>, mut formula: Formula, rules: Rules) -> Self {
        formula.nonfinite = rules.nonfinite;
        formula.judged = binding.judged(rules.nonfinite).iter().map(|judged| judged.term).collect();
        let can_offend = |&term: &TermId| match rules.nonfinite {
            Nonfinite::Refuse => formula.facts(term).can_be_tainted(),
            _ => formula.facts(term).can_be_nonfinite,
        };
        let can_refuse = !formula.required.is_empty() || formula.judged.iter().any(can_offend);
        Self { binding, formula: Arc::new(formula), rules, can_refuse }
    }

    /// The same plan under another policy.
    pub fn with_nonfinite(&self, nonfinite: Nonfinite) -> Self {
        Self::new(self.binding.clone(), Formula::clone(&self.formula), Rules { nonfinite, ..self.rules })
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.binding.program
    }

    /// The parameters, in the order of the signature.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        self.binding.signature.parameters()
    }

    /// The rules.
    #[inline]
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// Whether any data can stop a run.
    #[inline]
    pub fn can_refuse(&self) -> bool {
        self.can_refuse
    }

    /// Its formula. An array has the position of its [parameter](Self::parameters), and a scalar is found by
    /// [`scalar_port`](Self::scalar_port).
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// What a scalar of the formula stands for. It has the position of its parameter, but an imaginary part comes as
    /// many places later as there are parameters.
    #[inline]
    pub fn scalar_port(&self, scalar: usize) -> Port {
        match scalar.checked_sub(self.parameters().len()) {
            Some(parameter) => Port { parameter, part: Part::Imaginary },
            None => Port { parameter: scalar, part: Part::Real },
        }
    }

    /// The port that a load or a scalar reads.
    pub(crate) fn source(&self, term: Term) -> Port {
        match term {
            Term::Load(array, part, _) => Port { parameter: array as usize, part },
            Term::Scalar(scalar, _) => self.scalar_port(scalar as usize),
            _ => unreachable!("only loads and scalars are read"),
        }
    }

    pub(crate) fn name_of(&self, port: Port) -> String {
        ports::name_of(&self.parameters()[port.parameter], port.part)
    }

    pub(crate) fn place(&self, term: TermId) -> Place {
        self.binding.places[term.index()].clone()
    }

    pub(crate) fn published(&self) -> impl Iterator<Item = (Port, TermId)> {
        self.binding.published.iter().zip(&self.formula.stores).map(|(&port, store)| (port, store.term))
    }

    pub(crate) fn judged(&self) -> &[Judged] {
        self.binding.judged(self.rules.nonfinite)
    }

    pub(crate) fn required(&self) -> &[Required] {
        &self.binding.required
    }
}
