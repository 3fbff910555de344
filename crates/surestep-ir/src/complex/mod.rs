//! Complex numbers, as pairs of real ones. Nothing after admission knows of them.

mod arithmetic;
mod division;
mod functions;
mod range;
mod split;

use std::borrow::Cow;

use surestep_float::with_default_mode;

use crate::{AdmissionError, MAX_COMPLEX_POWER, Node, NodeId, Op, Parameter, Part, Program, Slot, syntax};

const SUFFIXES: [&str; 2] = [".real", ".imag"];

/// A program with complex values, rewritten to work on their parts.
///
/// Where the name `z` holds a complex value, the real program has the slots `z.real` and `z.imag`. Where it holds a
/// real one, the slot is still `z`. One name may do both in turn.
///
/// ```
/// use surestep_ir::Program;
///
/// let program = Program::parse("w = -z")?;
/// let split = program.split_complex(|name| name == "z")?.expect("`z` is complex");
/// assert!(split.starts_complex("z") && split.ends_complex("w"));
/// assert_eq!(split.program().to_string(), "w.real = -z.real\nw.imag = -z.imag\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SplitProgram {
    original: Program,
    real: Program,
    /// For each node of the original.
    is_complex: Vec<bool>,
}

impl SplitProgram {
    /// The real program. Its places are those of the original. The `exact` profile and serde refuse it, and its
    /// `Display` does not parse back.
    pub fn program(&self) -> &Program {
        &self.real
    }

    /// Whether `name` is a complex input.
    pub fn starts_complex(&self, name: &str) -> bool {
        self.holds_complex(name, Slot::first_value)
    }

    /// Whether the last value of `name` is complex.
    pub fn ends_complex(&self, name: &str) -> bool {
        self.holds_complex(name, Slot::last_value)
    }

    /// The slot for one part of `name`.
    pub fn part_name(name: &str, part: Part) -> String {
        [name, SUFFIXES[part as usize]].concat()
    }

    /// The slots for the real and the imaginary part of `name`.
    pub fn part_names(name: &str) -> [String; 2] {
        Part::BOTH.map(|part| Self::part_name(name, part))
    }

    fn holds_complex(&self, name: &str, value: fn(&Slot) -> Option<NodeId>) -> bool {
        self.original.slot(name).and_then(value).is_some_and(|node| self.is_complex[node.index()])
    }
}

/// `z`, for `z.real` or `z.imag`.
pub(crate) fn whole_name(part: &str) -> Option<&str> {
    SUFFIXES.iter().find_map(|suffix| part.strip_suffix(suffix))
}

impl Program {
    /// Rewrites complex values as pairs of real ones, given which inputs are complex. Gives `None` if nothing is.
    ///
    /// # Errors
    /// [`AdmissionError::NotComplex`] or [`AdmissionError::ComplexPower`] for an operation that takes no complex value,
    /// and [`AdmissionError::Expansion`] if the real program is too long.
    pub fn split_complex(&self, is_complex: impl Fn(&str) -> bool) -> Result<Option<SplitProgram>, AdmissionError> {
        let reads_complex = || self.slots().iter().any(|slot| slot.is_input() && is_complex(slot.name()));
        let makes_complex = || self.nodes().iter().any(|node| matches!(node, Node::Apply(Op::Complex, _)));
        let is_needed = self.0.first_complex.is_none() && (makes_complex() || reads_complex());
        is_needed.then(|| with_default_mode(|| split::split(self, &is_complex))).transpose()
    }

    /// The real program for these parameters, where an input is complex if they give a part of it.
    ///
    /// # Errors
    /// As for [`split_complex`](Self::split_complex), or if an output is not given in the parts that it has.
    pub fn split_for(&self, parameters: &[Parameter]) -> Result<Cow<'_, Self>, AdmissionError> {
        let read = parameters.iter().filter(|parameter| parameter.role.is_read());
        let in_parts: foldhash::HashSet<_> = read.filter_map(|p| whole_name(&p.name)).map(syntax::normalize).collect();
        let Some(split) = self.split_complex(|name| in_parts.contains(name))? else { return Ok(Cow::Borrowed(self)) };
        // The real program may have such a slot from an earlier value of the name.
        for Parameter { name, .. } in parameters.iter().filter(|parameter| parameter.role.is_written()) {
            match whole_name(name) {
                None if split.ends_complex(name) => return Err(AdmissionError::ComplexOutput(name.clone())),
                Some(whole) if !split.ends_complex(whole) => {
                    let nearest = self.slot(whole).map(|_| whole.to_owned());
                    return Err(AdmissionError::UnknownOutput { name: name.clone(), nearest });
                }
                _ => {}
            }
        }
        Ok(Cow::Owned(split.real))
    }
}
