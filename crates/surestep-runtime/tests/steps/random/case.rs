//! One step with everything about how it is run. Its text form is short, and is all that it takes to run it again.

use std::fmt;

use serde::{Deserialize, Serialize};
use surestep_ir::{Elaborated, Given, Interface, Nonfinite, Program, Storage, Wanted};

use super::inputs::{Input, Placement};

pub(super) const GPU: &str = "cuda";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Published {
    pub(super) name: String,
    /// The name of a type.
    pub(super) narrowed: Option<String>,
    pub(super) is_streamed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Setting {
    pub(super) policy: Nonfinite,
    /// An instruction set, or [`GPU`].
    pub(super) isa: String,
    pub(super) threads: usize,
    /// If the step is refused for this, it is run again with the bytes that the refusal asks for.
    pub(super) limit: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Case {
    pub(super) setting: Setting,
    pub(super) inputs: Vec<Input>,
    pub(super) outputs: Vec<Published>,
    pub(super) lines: Vec<String>,
}

pub(super) fn storage_named(name: &str) -> Storage {
    *Storage::ALL.iter().find(|storage| storage.name() == name).unwrap()
}

/// The typed program for some lines, if they are a program. Without `outputs`, those are all the names that it changes.
pub(super) fn elaborate(
    lines: &[String],
    inputs: &[Input],
    outputs: Option<&[Published]>,
) -> Option<(Program, Elaborated)> {
    let program = Program::parse(&lines.join("\n")).ok()?;
    let inputs: Vec<_> = inputs.iter().map(given).collect();
    let wanted = outputs.unwrap_or_default().iter();
    let wanted: Vec<_> = wanted
        .map(|output| Wanted { name: &output.name, storage: output.narrowed.as_deref().map(storage_named) })
        .collect();
    let interface = Interface { inputs: &inputs, outputs: &wanted, adds_changed: outputs.is_none() };
    let elaborated = program.elaborate(&interface, Nonfinite::Refuse.into()).ok()?;
    Some((program, elaborated))
}

fn given(input: &Input) -> Given<'_> {
    let (storage, is_weak) = (input.storage(), input.placement == Placement::Weak);
    let value = (is_weak && !storage.is_complex()).then(|| input.parts()[0][0]);
    Given { name: &input.name, storage, shape: &input.shape, is_row_major: input.is_row_major(), is_weak, value }
}

impl Case {
    pub(super) fn parse(text: &str) -> Self {
        let (mut setting, mut inputs, mut outputs, mut lines) = (None, vec![], vec![], vec![]);
        for line in text.lines() {
            match line.strip_prefix("# ").and_then(|comment| comment.split_once(' ')) {
                Some(("setting", json)) => setting = Some(serde_json::from_str(json).unwrap()),
                Some(("input", json)) => inputs.push(serde_json::from_str(json).unwrap()),
                Some(("output", json)) => outputs.push(serde_json::from_str(json).unwrap()),
                _ => lines.push(line.to_owned()),
            }
        }
        Self { setting: setting.expect("a case has a setting"), inputs, outputs, lines }
    }

    /// Cases that are each simpler in one way. Some may not be programs.
    pub(super) fn simpler(&self) -> Vec<Self> {
        let mut cases = vec![];
        let mut add = |change: &dyn Fn(&mut Self)| {
            let mut case = self.clone();
            change(&mut case);
            if case != *self && !case.outputs.is_empty() {
                cases.push(case);
            }
        };
        for (position, line) in self.lines.iter().enumerate() {
            // The program ends here, and publishes what this line assigns.
            let name = line.split([' ', '[', ',']).next().unwrap();
            let output = Published { name: name.to_owned(), narrowed: None, is_streamed: self.outputs[0].is_streamed };
            if position + 1 < self.lines.len() {
                add(&|case| (case.lines, case.outputs) = (self.lines[..=position].to_vec(), vec![output.clone()]));
            }
        }
        for position in 0..self.outputs.len() {
            add(&|case| drop(case.outputs.remove(position)));
            add(&|case| case.outputs[position].is_streamed = false);
            add(&|case| case.outputs[position].narrowed = None);
        }
        for position in (0..self.lines.len()).rev() {
            add(&|case| drop(case.lines.remove(position)));
        }
        for (position, input) in self.inputs.iter().enumerate() {
            add(&|case| drop(case.inputs.remove(position)));
            add(&|case| case.inputs[position].spoiled = 0);
            if input.placement != Placement::Weak {
                add(&|case| case.inputs[position].placement = Placement::RowMajor);
            }
        }
        add(&|case| case.setting.threads = 1);
        add(&|case| case.setting.limit = None);
        add(&|case| case.setting.policy = Nonfinite::Allow);
        cases
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The program comes first, so that its lines have the numbers that messages give them.
        writeln!(formatter, "{}", self.lines.join("\n"))?;
        for input in &self.inputs {
            writeln!(formatter, "# input {}", serde_json::to_string(input).unwrap())?;
        }
        for output in &self.outputs {
            writeln!(formatter, "# output {}", serde_json::to_string(output).unwrap())?;
        }
        writeln!(formatter, "# setting {}", serde_json::to_string(&self.setting).unwrap())
    }
}
