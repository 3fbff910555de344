//! Compiles one stage to a native kernel.
//!
//! The parameters are the stage's inputs, its stored elementwise results, and then values that only feed a reduction, a
//! judgement or an emitted output. In a careful kernel each input and stored result is followed by its mask.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use smallvec::SmallVec;
use surestep_fusion::{self as fusion, Extent, Operations, RelativeOperation, RelativeTensor};
use surestep_native::{CompileError, Isa};
use surestep_pointwise::{
    Boolean, Builder, Node, Nonfinite, Number, Op, Parameter, Plan, ProgramError, Role, Signature, SplitProgram,
    Storage, Type,
};

use super::fuser::space_of;
use super::{Compiled, Element, Kind, Target, Term};
use crate::function::Reduction;

/// In a mask or a judgement, this marks a tainted element.
pub(crate) const TAINTED: f64 = 1.0;
/// In a judgement, this marks an element that is itself NaN or infinite.
pub(crate) const NONFINITE: f64 = 2.0;
/// In what is reduced to the mask of `any` or `all`, this marks an untainted element that settles the answer.
const DECISIVE: f64 = 2.0;

/// The kernels of one plan so far, by their nodes, the names of their slots, and their parameters.
pub(super) type Kernels = foldhash::HashMap<(Vec<Node>, String, Signature, Isa), Arc<Compiled>>;

pub(crate) struct Recipe {
    /// `None` if the stage only reduces its inputs as they are.
    pub(crate) kernel: Option<Arc<Compiled>>,
    /// The parameter that each reduction or emitted output reads. A careful kernel adds one for each reduction's mask,
    /// and one for each judgement.
    pub(crate) feeds: Vec<usize>,
}

#[derive(Clone)]
pub(crate) enum RecipeError {
    Program(ProgramError),
    Compile(Arc<CompileError>),
}

#[derive(Clone, Copy)]
struct Value<'b> {
    number: Number<'b>,
    /// Known only in a careful kernel.
    taint: Option<Boolean<'b>>,
    /// A parameter that holds it as an array of numbers.
    parameter: Option<usize>,
    is_infinite_literal: bool,
}

struct Draft<'b> {
    builder: &'b Builder,
    careful: bool,
    values: Vec<Option<Value<'b>>>,
    parameters: Vec<Parameter>,
    unpublished: usize,
}

fn is_single(tensor: RelativeTensor<Element>) -> bool {
    tensor.shape().all(|extent| extent == Extent::One)
}

impl Recipe {
    pub(super) fn compile(
        body: Operations<'_, Kind>,
        stage: &fusion::Kernel<Kind>,
        target: Target,
        known: &mut Kernels,
    ) -> Result<Self, RecipeError> {
        let builder = Builder::for_parts();
        let mut draft =
            Draft { builder: &builder, careful: target.careful, values: vec![], parameters: vec![], unpublished: 0 };
        let operations = || stage.operations().iter().filter_map(|&position| body.get(position));
        stage.inputs().iter().for_each(|input| draft.read(input.tensor()));
        let inputs = draft.parameters.len();
        for operation in operations() {
            let mut operands = operation.inputs().iter().map(|input| input.tensor());
            let value = match operation.kind() {
                Some(&Kind::Apply(op, terms)) => {
                    let terms = terms[..op.arity()].iter().map(|&term| draft.term(term, &mut operands));
                    draft.apply(op, &terms.collect::<SmallVec<[_; 3]>>())
                }
                Some(&Kind::Copy(term)) => draft.copy(draft.term(term, &mut operands), term),
                _ => continue,
            };
            operation.results().for_each(|result| draft.define(result, value));
        }
        stage.outputs().iter().for_each(|&output| draft.store(output));
        let mut feeds = vec![];
        for operation in operations() {
            match operation.kind() {
                Some(&Kind::Reduce(reduction, _)) => {
                    draft.reduce(reduction, space_of(operation), target.nonfinite, &mut feeds)
                }
                Some(Kind::Emit) => feeds.push(draft.emit(operation)),
                Some(Kind::Judge) => feeds.extend(draft.judge(space_of(operation))),
                _ => {}
            }
        }

        let Draft { parameters, unpublished, .. } = draft;
        if parameters.len() == inputs && unpublished == 0 {
            return Ok(Self { kernel: None, feeds });
        }
        // Its names and types are made here, so only its size can be at fault.
        let program = builder.finish().map_err(RecipeError::Program)?;
        let nonfinite = if target.careful { Nonfinite::Allow } else { target.nonfinite };
        // Native code would not repay its compilation on single values.
        let isa =
            if operations().all(|operation| is_single(space_of(operation))) { Isa::Interpreter } else { target.isa };
        let names = program.slots().iter().map(|slot| slot.name()).collect();
        let kernel = match known.entry((program.nodes().to_vec(), names, Signature::from_iter(parameters), isa)) {
            Entry::Occupied(same) => same.get().clone(),
            Entry::Vacant(new) => {
                let plan = Plan::admit(&program, new.key().2.clone(), nonfinite.into()).expect("the step was checked");
                new.insert(Arc::new(Compiled::new(&plan, isa).map_err(|error| RecipeError::Compile(error.into()))?))
                    .clone()
            }
        };
        Ok(Self { kernel: Some(kernel), feeds })
    }
}

impl<'b> Draft<'b> {
    fn parameter(&mut self, role: Role, storage: Storage) -> (usize, &str) {
        let position = self.parameters.len();
        self.parameters.push(Parameter { name: format!("p{position}"), role, storage });
        (position, &self.parameters[position].name)
    }

    fn output(&mut self, number: Number<'b>, storage: Storage) -> usize {
        let (builder, (position, name)) = (self.builder, self.parameter(Role::Output, storage));
        builder.assign(name, number);
        position
    }

    /// Assigns a name that is no parameter.
    fn assign(&mut self, number: Number<'b>) -> Number<'b> {
        self.unpublished += 1;
        let name = format!("u{}", self.unpublished);
        self.builder.assign(&name, number);
        self.builder.read(&name)
    }

    fn define(&mut self, tensor: RelativeTensor<Element>, value: Value<'b>) {
        self.values.resize(self.values.len().max(tensor.index() + 1), None);
        self.values[tensor.index()] = Some(value);
    }

    fn value(&self, tensor: RelativeTensor<Element>) -> Value<'b> {
        self.values[tensor.index()].expect("a stage makes or reads each operand before using it")
    }

    /// A value whose taint is `inherited`, or its own.
    fn computed(&self, number: Number<'b>, inherited: Option<Boolean<'b>>) -> Value<'b> {
        let taint = self.careful.then(|| inherited.into_iter().fold(!number.isfinite(), |own, other| own | other));
        Value { number, taint, parameter: None, is_infinite_literal: false }
    }

    fn read(&mut self, tensor: RelativeTensor<Element>) {
        let (builder, Element { kind, storage, part, .. }) = (self.builder, tensor.element());
        let role = if is_single(tensor) { Role::Scalar } else { Role::Input };
        let storage = if role == Role::Scalar && storage != Storage::Bool { Storage::F64 } else { storage };
        let (position, name) = self.parameter(role, storage);
        let stored = if storage == Storage::Complex128 {
            builder.read(&SplitProgram::part_name(name, part))
        } else {
            builder.read(name)
        };
        let number =
            if (kind, storage) == (Type::Boolean, Storage::F64) { stored.not_equal(0.0).as_number() } else { stored };
        let mask = self.careful.then(|| builder.read(self.parameter(role, Storage::F64).1).equal(TAINTED));
        let parameter = ((role, storage) == (Role::Input, Storage::F64)).then_some(position);
        self.define(tensor, Value { parameter, ..self.computed(number, mask) });
    }

    fn term(&self, term: Term, tensors: &mut impl Iterator<Item = RelativeTensor<Element>>) -> Value<'b> {
        match term {
            Term::Tensor => self.value(tensors.next().expect("an operation has an input for each such term")),
            Term::Boolean(value) => self.computed(self.builder.literal(value).as_number(), None),
            Term::Number(bits) => {
                let value = f64::from_bits(bits);
                Value { is_infinite_literal: value.is_infinite(), ..self.computed(self.builder.literal(value), None) }
            }
        }
    }

    /// A literal that has been given a name is a literal no more.
    fn copy(&mut self, value: Value<'b>, term: Term) -> Value<'b> {
        let number = if term == Term::Tensor { value.number } else { self.assign(value.number) };
        Value { number, is_infinite_literal: false, ..value }
    }

    fn apply(&self, op: Op, operands: &[Value<'b>]) -> Value<'b> {
        let numbers: SmallVec<[_; 3]> = operands.iter().map(|operand| operand.number).collect();
        let taints: SmallVec<[_; 3]> = operands.iter().filter_map(|operand| operand.taint).collect();
        let truth = |at: usize| numbers[at].not_equal(0.0);
        let inherited = match (op, &taints[..]) {
            _ if op.is_classification() => None,
            (Op::Where, &[c, a, b]) => Some(c | truth(0).choose(a, b)),
            (Op::And, &[a, b]) => Some(a & (b | truth(1)) | b & truth(0)),
            (Op::Or, &[a, b]) => Some(a & (b | !truth(1)) | b & !truth(0)),
            _ => {
                let tainting =
                    operands.iter().filter(|operand| !(operand.is_infinite_literal && op.takes_infinite_bounds()));
                tainting.filter_map(|operand| operand.taint).reduce(|all, next| all | next)
            }
        };
        self.computed(self.builder.apply(op, &numbers), inherited)
    }

    /// What is reduced or emitted is not the kernel's to store.
    fn store(&mut self, tensor: RelativeTensor<Element>) {
        let Some(&Some(value)) = self.values.get(tensor.index()) else { return };
        let storage = tensor.element().storage;
        let position = self.output(value.number, storage);
        value.taint.map(|taint| self.output(taint.as_number(), Storage::F64));
        self.define(tensor, Value { parameter: (storage == Storage::F64).then_some(position), ..value });
    }

    fn reduce(
        &mut self,
        reduction: Reduction,
        tensor: RelativeTensor<Element>,
        nonfinite: Nonfinite,
        feeds: &mut Vec<usize>,
    ) {
        let value @ Value { number, taint, parameter, .. } = self.value(tensor);
        let is_logical = matches!(reduction, Reduction::Any | Reduction::All);
        feeds.push(match parameter {
            _ if is_logical => self.output(number.not_equal(0.0).as_number(), Storage::F64),
            Some(position) => position,
            None => {
                let position = self.output(number, Storage::F64);
                self.define(tensor, Value { parameter: Some(position), ..value });
                position
            }
        });
        if let Some(taint) = taint {
            let settles = if reduction == Reduction::Any { number.not_equal(0.0) } else { number.equal(0.0) };
            let mark =
                if is_logical { taint.choose(TAINTED, settles.choose(DECISIVE, 0.0)) } else { taint.as_number() };
            feeds.push(self.output(mark, Storage::F64));
        } else if nonfinite == Nonfinite::Refuse && matches!(reduction, Reduction::Min | Reduction::Max) {
            // An infinity can vanish in these.
            self.assign(number);
        }
    }

    fn emit(&mut self, operation: RelativeOperation<'_, Kind>) -> usize {
        let numbers: SmallVec<[_; 2]> =
            operation.inputs().iter().map(|part| self.value(part.tensor()).number).collect();
        let (builder, storage) = (self.builder, space_of(operation).element().storage);
        if storage != Storage::Complex128 {
            return self.output(numbers[0], storage);
        }
        let (position, name) = self.parameter(Role::Output, storage);
        SplitProgram::part_names(name).iter().zip(numbers).for_each(|(name, number)| builder.assign(name, number));
        position
    }

    fn judge(&mut self, tensor: RelativeTensor<Element>) -> Option<usize> {
        let Value { number, taint, .. } = self.value(tensor);
        let Some(taint) = taint else {
            self.assign(number);
            return None;
        };
        Some(self.output(number.isfinite().choose(taint.as_number(), NONFINITE), Storage::F64))
    }
}
