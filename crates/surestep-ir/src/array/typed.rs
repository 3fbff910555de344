//! A program in which every value has a type and a shape.

use super::{Axes, ForeignRef, Reduction, Shape, ShapeError, ShapeErrorKind, broadcast, check_limits};
use crate::{Node, NodeId, Program, SlotId, Type};

/// A real program with the type and the shape of each node, for inputs of given types and shapes.
///
/// ```
/// use surestep_ir::{Profile, Program, Signature, Type, TypedProgram};
///
/// let program = Program::parse("y = any(x.T > 0, axis=1)")?;
/// let types = program.check(&Signature::new().input("x"), Profile::Portable)?;
/// let typed = TypedProgram::new(program.clone(), types, |_| [5, 3][..].into())?;
/// let y = program.last_value("y")?;
/// assert_eq!((typed.type_of(y), typed.shape(y)), (Type::Boolean, &[3][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TypedProgram {
    program: Program,
    types: Vec<Type>,
    shapes: Vec<Shape>,
    /// For each foreign call, the shape of each result, whether or not the program uses it.
    results: foldhash::HashMap<NodeId, Vec<Vec<usize>>>,
}

impl TypedProgram {
    /// Works out the shapes from those of the inputs. `types` comes from [`Program::check`].
    ///
    /// # Errors
    /// The first node whose operands do not suit it.
    pub fn new(program: Program, types: Vec<Type>, input: impl Fn(SlotId) -> Shape) -> Result<Self, ShapeError> {
        let shapes = Vec::with_capacity(program.nodes().len());
        let mut typed = Self { program: program.clone(), types, shapes, results: Default::default() };
        for (id, node) in program.numbered_nodes() {
            match typed.infer(id, node, &input).and_then(|shape| check_limits(&shape).map(|()| shape)) {
                Ok(shape) => typed.shapes.push(shape),
                Err(kind) => {
                    let shapes = node.operands().iter().map(|&operand| typed.shape(operand).to_vec()).collect();
                    return Err(ShapeError {
                        kind,
                        function: program.name_of(id).into(),
                        shapes,
                        place: program.place(id),
                    });
                }
            }
        }
        Ok(typed)
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The type of a node's elements.
    pub fn type_of(&self, node: NodeId) -> Type {
        self.types[node.index()]
    }

    /// The shape of a node. A [`Node::Call`] has none of its own, and counts as a single value.
    pub fn shape(&self, node: NodeId) -> &[usize] {
        &self.shapes[node.index()]
    }

    /// The shape of each result of a [`Node::Call`].
    pub fn result_shapes(&self, call: NodeId) -> &[Vec<usize>] {
        self.results.get(&call).map_or(&[], Vec::as_slice)
    }

    fn infer(&mut self, id: NodeId, node: &Node, input: impl Fn(SlotId) -> Shape) -> Result<Shape, ShapeErrorKind> {
        match *node {
            Node::Input(slot) => Ok(input(slot)),
            Node::Number(_) | Node::Boolean(_) => Ok(Shape::new()),
            Node::Assign(_, value) => Ok(self.shape(value).into()),
            Node::Apply(..) => {
                let mut shape = Shape::new();
                for other in node.operands().iter().map(|&operand| self.shape(operand)) {
                    shape = broadcast(&shape, other)
                        .ok_or_else(|| ShapeErrorKind::Broadcast(shape.to_vec(), other.into()))?;
                }
                Ok(shape)
            }
            Node::Reduce(reduction, ref axes, operand) => reduced(reduction, axes, self.shape(operand)),
            Node::View(ref view, operand) => Ok(view.resolve(self.shape(operand))?.0),
            Node::Call(ref function, ref operands) => {
                let results = self.declared_results(function, operands)?;
                self.results.insert(id, results);
                Ok(Shape::new())
            }
            Node::Result(position, call) => Ok(self.result_shapes(call)[position][..].into()),
        }
    }

    fn declared_results(&self, function: &ForeignRef, operands: &[NodeId]) -> Result<Vec<Vec<usize>>, ShapeErrorKind> {
        let given: Vec<_> = operands.iter().map(|&operand| self.shape(operand)).collect();
        let results = function.shapes(&given).filter(|results| results.len() == function.results);
        let results = results.ok_or(ShapeErrorKind::Foreign)?;
        for shape in &results {
            check_limits(shape)?;
        }
        Ok(results)
    }
}

fn reduced(reduction: Reduction, axes: &Axes, operand: &[usize]) -> Result<Shape, ShapeErrorKind> {
    let (reduced_axes, mut shape) = (axes.resolve(operand.len())?, Shape::new());
    for (axis, &extent) in operand.iter().enumerate() {
        if !reduced_axes.contains(&axis) {
            shape.push(extent);
        } else if extent == 0 && reduction.picks_an_element() {
            return Err(ShapeErrorKind::Empty);
        } else if axes.keeps_dims() {
            shape.push(1);
        }
    }
    Ok(shape)
}

