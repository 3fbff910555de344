//! Which values of a program are wanted, and how exactly.

use surestep_ir::typed::{Kind, TypedProgram, ValueId};
use surestep_ir::{Function, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// Its taint, and its value where it has none.
    Untainted,
    /// Its taint, and its value everywhere.
    Exact,
}

/// Which of the ways that a program can fail count.
#[derive(Clone, Copy)]
pub(super) struct Checks {
    pub(super) requirements: bool,
    pub(super) unread: bool,
}

impl Checks {
    /// Whether a program can fail, whatever is wanted of it.
    pub(super) fn can_fail(self, program: &TypedProgram) -> bool {
        self.requirements && !program.requirements.is_empty()
            || self.unread && !program.unread.is_empty()
            || program.values().iter().any(|value| self.can_fail_at(&value.kind))
    }

    fn can_fail_at(self, kind: &Kind) -> bool {
        match kind {
            Kind::Gather(..) | Kind::Scatter(..) => self.requirements,
            Kind::Loop(repeated, _) => self.can_fail(&repeated.body),
            _ => false,
        }
    }
}

/// The indices of a gather or a scatter.
pub(super) fn indices(kind: &Kind) -> &[ValueId] {
    match kind {
        Kind::Gather(_, operands) => &operands[1..],
        Kind::Scatter(_, _, operands) => &operands[2..],
        _ => &[],
    }
}

/// Each value that is required to be at least 0, as the bins of `bincount` are, and the truth values of that requirement.
pub(super) fn sign_checks(program: &TypedProgram, checks: Checks) -> foldhash::HashMap<ValueId, ValueId> {
    let mut found = foldhash::HashMap::default();
    for requirement in program.requirements.iter().filter(|_| checks.requirements) {
        if let Kind::Apply(operation, [value, bound, _]) = program[requirement.holds].kind
            && operation.function == Op::GreaterEqual.into()
            && matches!(program[bound].kind, Kind::Constant(0))
        {
            found.insert(value, requirement.holds);
        }
    }
    found
}

/// Whether something in a program looks at the values of tainted elements.
pub(super) fn sees_through_taint(program: &TypedProgram) -> bool {
    !program.requirements.is_empty() || program.values().iter().any(|value| needs_exact_operands(&value.kind))
}

fn asks_only_for_taint(kind: &Kind) -> bool {
    matches!(kind, Kind::Apply(operation, _) if operation.function == Function::IsTainted)
}

fn needs_exact_operands(kind: &Kind) -> bool {
    match kind {
        Kind::Apply(operation, _) => operation.sees_through_taint() && operation.function != Function::IsTainted,
        Kind::Loop(repeated, _) => sees_through_taint(&repeated.body),
        _ => false,
    }
}

/// The need of each value, from those of the `wanted` ones. A gather or a scatter that is not needed still needs its
/// indices, if those are checked.
pub(super) fn all(program: &TypedProgram, wanted: impl Iterator<Item = (ValueId, Need)>, checks: Checks) -> Vec<Need> {
    let mut needs = vec![Need::Nothing; program.values().len()];
    let raise = |needs: &mut [Need], id: ValueId, need: Need| needs[id.index()] = needs[id.index()].max(need);
    wanted.for_each(|(id, need)| raise(&mut needs, id, need));
    for requirement in program.requirements.iter().filter(|_| checks.requirements) {
        raise(&mut needs, requirement.holds, Need::Exact);
    }
    for unread in program.unread.iter().filter(|_| checks.unread) {
        raise(&mut needs, unread.value, Need::Untainted);
    }
    for (id, value) in program.numbered_values().rev() {
        if checks.can_fail_at(&value.kind) {
            indices(&value.kind).iter().for_each(|&index| raise(&mut needs, index, Need::Exact));
            if matches!(value.kind, Kind::Loop(..)) {
                raise(&mut needs, id, Need::Untainted);
            }
        }
        // Where a taint lands depends on the exact indices, even if those are tainted and nothing checks them.
        let is_unchecked = !checks.requirements && needs[id.index()] != Need::Nothing;
        if is_unchecked && (Checks { requirements: true, unread: false }).can_fail_at(&value.kind) {
            indices(&value.kind).iter().for_each(|&index| raise(&mut needs, index, Need::Exact));
            if matches!(value.kind, Kind::Loop(..)) {
                raise(&mut needs, id, Need::Exact);
            }
        }
        let need = match needs[id.index()] {
            Need::Nothing => continue,
            _ if needs_exact_operands(&value.kind) => Need::Exact,
            _ if asks_only_for_taint(&value.kind) => Need::Untainted,
            need => need,
        };
        value.kind.operands().iter().for_each(|&operand| raise(&mut needs, operand, need));
    }
    needs
}
