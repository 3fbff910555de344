//! Admission: a program, its parameters and its rules, checked against each other.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::nearest;
use crate::program::{Node, NodeId, SlotId};
use crate::{
    AdmissionError, Nonfinite, Op, Parameter, Part, Port, Profile, Program, Role, Rules, Signature, Slot, SplitProgram,
    Storage, Type,
};

/// A program that has been admitted with a signature and rules. Only a plan can run or be compiled.
#[derive(Clone, Debug)]
pub struct Plan {
    binding: Arc<Binding>,
    rules: Rules,
}

#[derive(Debug)]
struct Binding {
    program: Program,
    parameters: Vec<Parameter>,
    /// For each input slot, the port that gives its value.
    sources: Vec<Option<Port>>,
    /// Each written port, and the node that it receives.
    published: Vec<(Port, NodeId)>,
    /// The published nodes, then the assignments that nothing reads.
    judged: Vec<NodeId>,
    types: Vec<Type>,
    /// The arrays of 64-bit integers that the program reads.
    wide_integers: Vec<usize>,
}

impl Plan {
    /// Checks that `rules` admit every operation, and that `signature` gives every input a value. A parameter that
    /// the program never reads is allowed. A complex input or output `z` is one array of [`Storage::Complex128`], or two
    /// parameters named `z.real` and `z.imag`.
    /// The plan's program is [narrowed](Program::narrowed) to suit the outputs.
    ///
    /// # Errors
    /// The first fault found, with names before the profile.
    pub fn admit(program: &Program, signature: Signature, rules: Rules) -> Result<Self, AdmissionError> {
        signature.0.iter().try_for_each(check_storage)?;
        let (parameters, ports) = in_parts(&signature.0);
        let program = &*program.split_for(&parameters)?;
        let sources = find_sources(program, &parameters, |_| true)?;
        let mut types = infer_types(program, |slot| sources[slot.index()].map(|index| &parameters[index]))?;
        let written = || parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_written());
        let mut published = Vec::new();
        for (index, Parameter { name, storage, .. }) in written() {
            let node = last_value(program, name)?;
            if *storage == Storage::Bool && types[node.index()] != Type::Boolean {
                return Err(AdmissionError::NotStorable(name.clone()));
            }
            published.push((index, node));
        }
        check_profile(program, rules.profile)?;
        let mut program = program.clone();
        if written().any(|(_, parameter)| parameter.storage.rounding().is_some()) {
            program = program.narrowed(&written().map(|(_, p)| (&*p.name, p.storage)).collect::<Vec<_>>())?;
            types.resize(program.nodes().len(), Type::Number);
            for (index, node) in &mut published {
                *node = last_value(&program, &parameters[*index].name)?;
            }
        }
        let is_wide = |p: &Parameter| p.role == Role::Input && matches!(p.storage, Storage::I64 | Storage::U64);
        let read = program.slots().iter().zip(&sources).filter_map(|(slot, source)| source.filter(|_| slot.is_input()));
        let wide = read.filter(|&index| is_wide(&parameters[index]));
        let mut wide_integers: Vec<_> = wide.map(|index| ports[index].parameter).collect();
        wide_integers.sort_unstable();
        let mut uses = program.use_counts();
        published.iter().for_each(|(_, node)| uses[node.index()] += 1);
        let unread =
            program.numbered_nodes().filter(|(id, node)| matches!(node, Node::Assign(..)) && uses[id.index()] == 0);
        let judged = published.iter().map(|&(_, node)| node).chain(unread.map(|(id, _)| id)).collect();
        let sources = sources.into_iter().map(|source| Some(ports[source?])).collect();
        let published = published.into_iter().map(|(index, node)| (ports[index], node)).collect();
        let binding = Binding { program, parameters: signature.0, sources, published, judged, types, wide_integers };
        Ok(Self { binding: Arc::new(binding), rules })
    }

    /// The same plan under another policy.
    pub fn with_nonfinite(&self, nonfinite: Nonfinite) -> Self {
        Self { binding: self.binding.clone(), rules: Rules { nonfinite, ..self.rules } }
    }

    /// The program, with any complex values [split](Program::split_complex).
    pub fn program(&self) -> &Program {
        &self.binding.program
    }

    /// The parameters, in the order of the signature.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.binding.parameters
    }

    /// The rules.
    #[inline]
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// Whether any data can refuse a run. Under [`Nonfinite::Allow`], only a 64-bit integer can.
    #[inline]
    pub fn can_refuse(&self) -> bool {
        self.rules.nonfinite != Nonfinite::Allow || !self.binding.wide_integers.is_empty()
    }

    /// The type of the last value of `name`.
    pub fn type_of_name(&self, name: &str) -> Option<Type> {
        last_value(self.program(), name).ok().map(|node| self.type_of(node))
    }

    pub(crate) fn source(&self, slot: SlotId) -> Port {
        self.binding.sources[slot.index()].expect("admission binds every input")
    }

    /// How an input's values are stored.
    pub(crate) fn stored_as(&self, slot: SlotId) -> Storage {
        let Parameter { role, storage, .. } = self.parameters()[self.source(slot).parameter];
        if role == Role::Scalar || storage == Storage::Complex128 { Storage::F64 } else { storage }
    }

    pub(crate) fn wide_integers(&self) -> impl Iterator<Item = usize> {
        self.binding.wide_integers.iter().copied()
    }

    pub(crate) fn published(&self) -> impl Iterator<Item = (Port, NodeId)> {
        self.binding.published.iter().copied()
    }

    /// The nodes that the policy looks at.
    pub(crate) fn judged(&self) -> &[NodeId] {
        let Binding { judged, published, .. } = &*self.binding;
        match self.rules.nonfinite {
            Nonfinite::Refuse => judged,
            Nonfinite::Outputs => &judged[..published.len()],
            Nonfinite::Allow => &[],
        }
    }

    pub(crate) fn type_of(&self, node: NodeId) -> Type {
        self.binding.types[node.index()]
    }
}

impl Program {
    /// Checks names, types and the profile as [`Plan::admit`] does, but lets outer calls be. Gives each node's type.
    /// A complex program must be [split](Self::split_complex) first.
    ///
    /// # Errors
    /// The first fault found, with names before the profile.
    pub fn check(&self, signature: &Signature, profile: Profile) -> Result<Vec<Type>, AdmissionError> {
        let sources = find_sources(self, &signature.0, Slot::is_input)?;
        let types = infer_types(self, |slot| sources[slot.index()].map(|index| &signature.0[index]))?;
        for output in signature.0.iter().filter(|parameter| parameter.role.is_written()) {
            last_value(self, &output.name)?;
        }
        check_profile(self, profile).map(|()| types)
    }
}

/// The parameters with each complex one as two real ones, and the port that each stands for.
fn in_parts(parameters: &[Parameter]) -> (Cow<'_, [Parameter]>, Vec<Port>) {
    let ports = parameters.iter().enumerate().flat_map(|(parameter, Parameter { storage, .. })| {
        let count = if *storage == Storage::Complex128 { 2 } else { 1 };
        Part::BOTH.into_iter().take(count).map(move |part| Port { parameter, part })
    });
    let ports: Vec<_> = ports.collect();
    let real = |&Port { parameter, part }: &Port| match parameters[parameter] {
        Parameter { ref name, role, storage: Storage::Complex128 } => {
            Parameter { name: SplitProgram::part_name(name, part), role, storage: Storage::F64 }
        }
        ref other => other.clone(),
    };
    (if ports.len() == parameters.len() { parameters.into() } else { ports.iter().map(real).collect() }, ports)
}

fn check_storage(&Parameter { ref name, role, storage }: &Parameter) -> Result<(), AdmissionError> {
    match storage {
        Storage::Complex128 if role == Role::Scalar => Err(AdmissionError::ComplexScalar(name.clone())),
        _ if role.is_written() && !storage.is_writable() => {
            Err(AdmissionError::NotWritable { name: name.clone(), storage })
        }
        _ => Ok(()),
    }
}

fn check_profile(program: &Program, profile: Profile) -> Result<(), AdmissionError> {
    if let (Profile::Exact, Some(site)) = (profile, program.0.first_complex) {
        return Err(AdmissionError::ComplexInexact { place: site.place(program.0.text.as_ref()) });
    }
    program.numbered_nodes().try_for_each(|(id, node)| match *node {
        Node::Apply(Op::Complex, _) => Err(AdmissionError::Unsplit { place: program.place(id) }),
        Node::Apply(op, _) if !profile.admits(op) => {
            Err(AdmissionError::Profile { op, profile, place: program.place(id) })
        }
        _ => Ok(()),
    })
}

pub(crate) fn last_value(program: &Program, name: &str) -> Result<NodeId, AdmissionError> {
    program.slot(name).and_then(Slot::last_value).ok_or_else(|| {
        let assigned = program.slots().iter().filter(|slot| slot.is_assigned()).map(Slot::name);
        AdmissionError::UnknownOutput { name: name.to_owned(), nearest: nearest(name, assigned) }
    })
}

fn find_sources(
    program: &Program,
    parameters: &[Parameter],
    needs_source: fn(&Slot) -> bool,
) -> Result<Vec<Option<usize>>, AdmissionError> {
    let readable = || parameters.iter().enumerate().filter(|(_, parameter)| parameter.role.is_read());
    let mut sources = vec![None; program.slots().len()];
    for (index, parameter) in readable() {
        if let Some(slot) = program.slot_id(&parameter.name)
            && sources[slot.index()].replace(index).is_some()
        {
            return Err(AdmissionError::Repeated(parameter.name.clone()));
        }
    }
    for (slot, source) in program.slots().iter().zip(&sources) {
        if let (Some(node), None) = (slot.input, source)
            && needs_source(slot)
        {
            // A given name that the program never mentions is the likeliest slip.
            let given = readable().map(|(_, parameter)| parameter.name.as_str());
            let (used, unused): (Vec<_>, Vec<_>) = given.partition(|name| program.slot(name).is_some());
            let assigned = program.slots().iter().filter(|other| other.input.is_none()).map(Slot::name);
            let known = unused.into_iter().chain(used).chain(assigned).chain(["pi", "inf", "nan", "True", "False"]);
            // Any one letter is a single edit from any other.
            let similar =
                |known: &&str| slot.name.chars().count() > 1 || known.to_lowercase() == slot.name.to_lowercase();
            let nearest =
                if &*slot.name == "e" { Some("np.e".into()) } else { nearest(&slot.name, known.filter(similar)) };
            return Err(AdmissionError::Unbound { name: slot.name.to_string(), nearest, place: program.place(node) });
        }
    }
    Ok(sources)
}

fn infer_types<'a>(
    program: &Program,
    source: impl Fn(SlotId) -> Option<&'a Parameter>,
) -> Result<Vec<Type>, AdmissionError> {
    let mut types = Vec::with_capacity(program.nodes().len());
    // A scalar number may stand for a truth value, as 0 or 1 on a command line does.
    let mut is_scalar_input = Vec::with_capacity(types.capacity());
    for (id, node) in program.numbered_nodes() {
        let (kind, scalar) = match *node {
            Node::Input(slot) => match (program.outer_call(id), source(slot)) {
                (Some(call), _) => (call.function.result_type.unwrap_or(types[call.operands[0].index()]), false),
                (_, Some(Parameter { storage: Storage::Bool, .. })) => (Type::Boolean, false),
                (_, Some(Parameter { role: Role::Scalar, .. })) => (Type::Number, true),
                _ => (Type::Number, false),
            },
            Node::Number(_) => (Type::Number, false),
            Node::Boolean(_) => (Type::Boolean, false),
            Node::Assign(_, value) => (types[value.index()], is_scalar_input[value.index()]),
            Node::Apply(op, operands) => {
                let is_number =
                    |operand: &NodeId| types[operand.index()] == Type::Number && !is_scalar_input[operand.index()];
                if op.is_logical() && node.operands().iter().any(is_number) {
                    return Err(AdmissionError::NotBoolean { place: program.place(id) });
                }
                (op.result_type(&operands.map(|operand| types[operand.index()])), false)
            }
        };
        types.push(kind);
        is_scalar_input.push(scalar);
    }
    Ok(types)
}
