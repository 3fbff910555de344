//! Reads an assembly file, this crate's or LLVM's.

use std::collections::HashMap;

pub(crate) const VCC: usize = 106;
pub(crate) const EXEC: usize = 126;

#[derive(Clone, Debug)]
pub(crate) struct Assembly {
    pub(crate) lines: Vec<Line>,
    /// The position in `lines` of each label.
    pub(crate) labels: HashMap<String, usize>,
    /// The kernel descriptor's fields, without `.amdhsa_`.
    pub(crate) descriptor: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(crate) text: String,
    pub(crate) mnemonic: String,
    pub(crate) operands: Vec<Operand>,
    /// Such as `offset:8` or `vmcnt(1)`.
    modifiers: Vec<(String, i64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operand {
    Registers(Registers),
    Integer(i64),
    Float(f64),
    Name(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Registers {
    pub(crate) is_vector: bool,
    pub(crate) first: usize,
    pub(crate) count: usize,
    pub(crate) negated: bool,
    pub(crate) absolute: bool,
}

impl Registers {
    pub(crate) fn numbers(self) -> std::ops::Range<usize> {
        self.first..self.first + self.count
    }
}

impl Assembly {
    pub(crate) fn parse(text: &str) -> Self {
        let mut assembly = Self { lines: Vec::new(), labels: HashMap::new(), descriptor: HashMap::new() };
        let statements = text.lines().map(|line| line.split(';').next().unwrap().trim());
        for statement in statements.take_while(|&line| line != ".amdgpu_metadata").filter(|line| !line.is_empty()) {
            if let Some(label) = statement.strip_suffix(':') {
                assembly.labels.insert(label.into(), assembly.lines.len());
            } else if let Some((field, value)) = statement.strip_prefix(".amdhsa_").and_then(|it| it.split_once(' ')) {
                assembly.descriptor.extend(value.parse().map(|value| (field.into(), value)));
            } else if !statement.starts_with('.') {
                assembly.lines.push(Line::parse(statement));
            }
        }
        assembly
    }

    /// A descriptor field, where an absent one is 0.
    pub(crate) fn field(&self, name: &str) -> usize {
        self.descriptor.get(name).copied().unwrap_or(0)
    }

    /// The same file without one instruction.
    pub(crate) fn without(&self, position: usize) -> Self {
        let mut rest = self.clone();
        rest.lines.remove(position);
        rest.labels.values_mut().for_each(|label| *label -= usize::from(*label > position));
        rest
    }

    pub(crate) fn positions_of(&self, mnemonic: &str) -> Vec<usize> {
        (0..self.lines.len()).filter(|&position| self.lines[position].mnemonic == mnemonic).collect()
    }
}

impl Line {
    pub(crate) fn parse(text: &str) -> Self {
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let (mnemonic, mut operands, mut modifiers) = (words.next().unwrap().into(), Vec::new(), Vec::new());
        for word in words {
            match word.trim_end_matches(')').split_once([':', '(']).filter(|_| !word.contains('[')) {
                Some((name, value)) => {
                    modifiers.push((name.into(), integer(value).unwrap_or_else(|| panic!("{text}"))))
                }
                None => operands.push(operand(word)),
            }
        }
        Self { text: text.into(), mnemonic, operands, modifiers }
    }

    /// The mnemonic without its encoding.
    pub(crate) fn operation(&self) -> &str {
        self.mnemonic.trim_end_matches("_e32").trim_end_matches("_e64")
    }

    pub(crate) fn modifier(&self, name: &str) -> Option<i64> {
        self.modifiers.iter().find(|(found, _)| found == name).map(|&(_, value)| value)
    }
}

impl Operand {
    pub(crate) fn registers(&self) -> Option<Registers> {
        if let Self::Registers(registers) = *self { Some(registers) } else { None }
    }
}

fn integer(word: &str) -> Option<i64> {
    word.strip_prefix("0x").map_or(word.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok().map(|bits| bits as i64))
}

fn operand(word: &str) -> Operand {
    let number = || integer(word).map(Operand::Integer).or(word.parse().ok().map(Operand::Float));
    registers(word).map(Operand::Registers).or_else(number).unwrap_or_else(|| Operand::Name(word.into()))
}

fn registers(word: &str) -> Option<Registers> {
    let name = word.trim_matches(['-', '|']);
    let (first, last) = match name {
        "vcc" => (VCC, VCC + 1),
        "vcc_lo" => (VCC, VCC),
        "vcc_hi" => (VCC + 1, VCC + 1),
        "exec" => (EXEC, EXEC + 1),
        _ => {
            let numbers = name.strip_prefix(['v', 's'])?.trim_matches(['[', ']']);
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            (first.parse().ok()?, last.parse().ok()?)
        }
    };
    let is_vector = name.starts_with('v') && !name.starts_with("vcc");
    Some(Registers {
        is_vector,
        first,
        count: last - first + 1,
        negated: word.starts_with('-'),
        absolute: word.contains('|'),
    })
}
