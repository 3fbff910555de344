//! A program with shapes: the tensors and operations that go into the fusion stream.

use std::ops::Range;

use smallvec::SmallVec;
use surestep_cpu::{ElementType, logical_bytes};
use surestep_fusion::MAX_RANK;
use surestep_pointwise::{Node, NodeId, Nonfinite, Op, OuterCall, Profile, Program, Rules, Storage, Type};

use crate::StepError;
use crate::function::{Function, Rearrangement, Reduction};
use crate::fuse::{Kind, Term};
use crate::layout::{Layout, Shape, broadcast};

/// What a step is planned for: a name that it reads, and the form of its value.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) node: NodeId,
    pub(crate) layout: Layout,
    pub(crate) storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Input(usize),
    Output(usize),
    Step,
}

#[derive(Debug)]
pub(crate) struct Tensor {
    pub(crate) layout: Layout,
    /// The tensor whose memory it uses: itself, unless it is a view.
    pub(crate) base: usize,
    pub(crate) node: NodeId,
    pub(crate) kind: Type,
    /// Of a base. Only inputs and outputs are ever stored as `bool`.
    pub(crate) storage: Storage,
    pub(crate) owner: Owner,
}

#[derive(Debug)]
pub(crate) struct Operation {
    pub(crate) kind: Kind,
    pub(crate) inputs: SmallVec<[usize; 3]>,
    pub(crate) results: Range<usize>,
    pub(crate) node: NodeId,
}

#[derive(Debug)]
pub(crate) struct Graph {
    pub(crate) program: Program,
    pub(crate) tensors: Vec<Tensor>,
    pub(crate) operations: Vec<Operation>,
    /// How many operations come before each sync.
    pub(crate) syncs: Vec<usize>,
    /// `None` for a literal, or a node that nothing needs.
    pub(crate) of_node: Vec<Option<usize>>,
    /// The tensor of each output.
    pub(crate) outputs: Vec<usize>,
}

pub(crate) fn function_of(call: &OuterCall) -> Option<&Function> {
    call.function.meaning.downcast_ref()
}

impl Graph {
    /// In a `careful` graph every judged value has an operation of its own. In any other, a kernel judges its outputs.
    pub(crate) fn new(
        program: &Program,
        types: &[Type],
        inputs: &[Input],
        outputs: &[NodeId],
        rules: Rules,
        careful: bool,
    ) -> Result<Self, StepError> {
        let len = program.nodes().len();
        let (tensors, operations) = (Vec::with_capacity(len), Vec::with_capacity(len));
        let (of_node, syncs) = (vec![None; len], vec![]);
        let mut graph =
            Self { program: program.clone(), tensors, operations, syncs, of_node, outputs: vec![0; outputs.len()] };
        for (position, Input { node, layout, storage }) in inputs.iter().enumerate() {
            let tensor = graph.add_tensor(layout.clone(), *node, types[node.index()])?;
            (graph.tensors[tensor].owner, graph.tensors[tensor].storage) = (Owner::Input(position), *storage);
            graph.of_node[node.index()] = Some(tensor);
        }
        let mut published = vec![None; len];
        outputs.iter().enumerate().for_each(|(position, node)| published[node.index()] = Some(position));
        let (needed, unread) = survey(program, &published, rules.nonfinite);
        for (id, node) in program.numbered_nodes().filter(|(id, _)| needed[id.index()]) {
            match (*node, program.outer_call(id)) {
                (Node::Apply(op, _), _) => graph.apply(id, op, node.operands(), types[id.index()])?,
                (Node::Assign(_, value), _) => graph.of_node[id.index()] = Some(graph.tensor_for(value, types)?),
                (_, Some(call)) if graph.of_node[id.index()].is_none() => graph.call(call, types, rules.profile)?,
                _ => {}
            }
            let Some(tensor) = graph.of_node[id.index()] else { continue };
            if let Some(position) = published[id.index()] {
                graph.publish(tensor, position, id)?;
            }
            if unread[id.index()] || careful && published[id.index()].is_some() {
                graph.operations.push(Operation {
                    kind: Kind::Judge,
                    inputs: [tensor][..].into(),
                    results: 0..0,
                    node: id,
                });
            }
        }
        Ok(graph)
    }

    pub(crate) fn shape(&self, tensor: usize) -> &[usize] {
        &self.tensors[tensor].layout.shape
    }

    fn add_tensor(&mut self, layout: Layout, node: NodeId, kind: Type) -> Result<usize, StepError> {
        if layout.shape.len() > MAX_RANK {
            return Err(StepError::Rank { rank: layout.shape.len(), place: self.program.place(node) });
        }
        logical_bytes(layout.shape.iter().copied(), ElementType::F64)?;
        let base = self.tensors.len();
        self.tensors.push(Tensor { layout, base, node, kind, storage: Storage::F64, owner: Owner::Step });
        Ok(base)
    }

    fn add(
        &mut self,
        kind: Kind,
        inputs: &[usize],
        shape: &[usize],
        node: NodeId,
        result: Type,
    ) -> Result<usize, StepError> {
        let tensor = self.add_tensor(Layout::row_major(shape), node, result)?;
        self.operations.push(Operation { kind, inputs: inputs.into(), results: tensor..tensor + 1, node });
        Ok(tensor)
    }

    fn term(&self, node: NodeId) -> Term {
        match self.program.nodes()[node.index()] {
            Node::Number(bits) => Term::Number(bits),
            Node::Boolean(value) => Term::Boolean(value),
            _ => Term::Tensor,
        }
    }

    /// A literal becomes a tensor here.
    fn tensor_for(&mut self, node: NodeId, types: &[Type]) -> Result<usize, StepError> {
        let known = self.of_node[node.index()];
        known.map_or_else(|| self.add(Kind::Copy(self.term(node)), &[], &[], node, types[node.index()]), Ok)
    }

    fn copy(&mut self, tensor: usize, node: NodeId) -> Result<usize, StepError> {
        self.add(Kind::Copy(Term::Tensor), &[tensor], &Shape::from(self.shape(tensor)), node, self.tensors[tensor].kind)
    }

    fn apply(&mut self, node: NodeId, op: Op, operands: &[NodeId], result: Type) -> Result<(), StepError> {
        let inputs: SmallVec<[_; 3]> = operands.iter().filter_map(|operand| self.of_node[operand.index()]).collect();
        let mut shape = Shape::new();
        for other in inputs.iter().map(|&input| self.shape(input)) {
            let clash =
                || StepError::Shapes { left: shape.to_vec(), right: other.into(), place: self.program.place(node) };
            shape = broadcast(&shape, other).ok_or_else(clash)?;
        }
        let terms = std::array::from_fn(|at| operands.get(at).map_or(Term::Tensor, |&operand| self.term(operand)));
        self.of_node[node.index()] = Some(self.add(Kind::Apply(op, terms), &inputs, &shape, node, result)?);
        Ok(())
    }

    fn call(&mut self, call: &OuterCall, types: &[Type], profile: Profile) -> Result<(), StepError> {
        let (node, name) = (call.results[0], || call.function.name.clone());
        let (place, kind) = (self.program.place(node), types[node.index()]);
        let mut inputs = call
            .operands
            .iter()
            .map(|&operand| self.tensor_for(operand, types))
            .collect::<Result<SmallVec<[_; 3]>, _>>()?;
        let Tensor { layout, base, .. } = &self.tensors[inputs[0]];
        let (shape, base) = (layout.shape.clone(), *base);
        let no_axis = |axis| StepError::Axis { axis, shape: shape.to_vec(), place: place.clone() };
        let first = match function_of(call) {
            None => return Err(StepError::Unknown { function: name(), place }),
            Some(Function::Reduce(..)) if profile == Profile::Exact => {
                return Err(StepError::Inexact { function: name(), place });
            }
            Some(&Function::Reduce(reduction, axes)) => {
                let (axis, result) = axes.apply(&shape).map_err(no_axis)?;
                if matches!(reduction, Reduction::Min | Reduction::Max)
                    && axis.map_or(shape.contains(&0), |axis| shape[axis] == 0)
                {
                    return Err(StepError::Operands { function: name(), shapes: vec![shape.to_vec()], place });
                }
                self.add(Kind::Reduce(reduction, axis), &inputs, &result, node, kind)?
            }
            Some(Function::View(rearrangement)) => {
                let view = self.add_tensor(rearrangement.apply(layout.clone()).map_err(no_axis)?, node, kind)?;
                self.tensors[view].base = base;
                // A view of an input waits for nothing.
                if !matches!(self.tensors[base].owner, Owner::Input(_)) {
                    self.operations.push(Operation { kind: Kind::View, inputs, results: view..view + 1, node });
                }
                self.syncs.extend(matches!(rearrangement, Rearrangement::Materialize).then_some(self.operations.len()));
                view
            }
            Some(Function::Foreign(foreign)) => {
                for input in &mut inputs {
                    if self.tensors[*input].kind == Type::Boolean {
                        *input = self.copy(*input, node)?;
                    }
                }
                let given: Vec<_> = inputs.iter().map(|&input| self.shape(input)).collect();
                let Some(shapes) = (foreign.shapes)(&given).filter(|shapes| shapes.len() == call.results.len()) else {
                    return Err(StepError::Operands {
                        function: name(),
                        shapes: given.into_iter().map(Vec::from).collect(),
                        place,
                    });
                };
                let first = self.tensors.len();
                for (shape, &result) in shapes.iter().zip(&call.results) {
                    self.add_tensor(Layout::row_major(shape), result, kind)?;
                }
                self.operations.push(Operation {
                    kind: Kind::Foreign,
                    inputs,
                    results: first..self.tensors.len(),
                    node,
                });
                first
            }
        };
        call.results.iter().zip(first..).for_each(|(result, tensor)| self.of_node[result.index()] = Some(tensor));
        Ok(())
    }

    /// Has the tensor made in the output's own memory, or else copied there.
    fn publish(&mut self, tensor: usize, position: usize, node: NodeId) -> Result<(), StepError> {
        let Tensor { base, owner, kind, node: maker, .. } = self.tensors[tensor];
        // Reductions give truth values as numbers.
        let wants_narrowing = kind == Type::Boolean && self.program.outer_call(maker).is_some();
        let tensor =
            if base == tensor && owner == Owner::Step && !wants_narrowing { tensor } else { self.copy(tensor, node)? };
        self.tensors[tensor].owner = Owner::Output(position);
        self.tensors[tensor].storage = if kind == Type::Boolean { Storage::Bool } else { Storage::F64 };
        self.outputs[position] = tensor;
        Ok(())
    }
}

/// Which nodes the step needs, and which are assignments that are judged only because nothing reads them.
fn survey(program: &Program, published: &[Option<usize>], nonfinite: Nonfinite) -> (Vec<bool>, Vec<bool>) {
    let mut needed: Vec<_> = published.iter().map(Option::is_some).collect();
    let mut unread = vec![false; needed.len()];
    for (id, node) in program.numbered_nodes().rev() {
        unread[id.index()] = nonfinite == Nonfinite::Refuse && matches!(node, Node::Assign(..)) && !needed[id.index()];
        needed[id.index()] |= unread[id.index()];
        if needed[id.index()] {
            let operands = program.outer_call(id).map_or(node.operands(), |call| &call.operands);
            operands.iter().for_each(|operand| needed[operand.index()] = true);
        }
    }
    (needed, unread)
}
