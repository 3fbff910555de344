//! The serde form: a flat list of nodes, which is checked like any other way of making a program.

use std::borrow::Cow;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use surestep_float::with_default_mode;

use crate::draft::Draft;
use crate::node::{Call, Literal, Node, NodeId, Target};
use crate::place::Site;
use crate::{Axes, Op, Program, ProgramErrorKind, Reduction, Storage, View};

/// Version 2 adds reductions and views to version 1. Version 3 adds whole numbers, calls by name and statements.
const VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredProgram<'a> {
    version: u32,
    nodes: Vec<StoredNode<'a>>,
}

type Text<'a> = Cow<'a, str>;

/// Operands are positions of earlier nodes. Some formats store a variant by its position, so new ones go last.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredNode<'a> {
    /// Any read of a name.
    Input(Text<'a>),
    /// A float. JSON has no infinity.
    Bits(u64),
    Boolean(bool),
    Apply(Op, Vec<u32>),
    Assign(Text<'a>, u32),
    // Only version 2 writes these two.
    Reduce(Reduction, Axes, u32),
    View(View, u32),
    /// In decimal digits, since many formats have no integer that is wide enough.
    Integer(Text<'a>),
    Imaginary(u64),
    None,
    Ellipsis,
    String(Text<'a>),
    Type(Text<'a>),
    Positive(u32),
    /// The name, the arguments, and the keywords of the last of those.
    Function(Text<'a>, Vec<u32>, Vec<Text<'a>>),
    Method(Text<'a>, Vec<u32>, Vec<Text<'a>>),
    Attribute(Text<'a>, u32),
    Tuple(Vec<u32>),
    List(Vec<u32>),
    Slice(u32, u32, u32),
    Subscript(u32, u32),
    Bind(Vec<StoredTarget<'a>>, Vec<u32>),
    Update(Op, Text<'a>, u32),
    UpdateItem(Op, u32, u32, u32),
    Evaluate(u32),
    For(Text<'a>, u32),
    End,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredTarget<'a> {
    Name(Text<'a>),
    Item,
    Tuple(usize),
}

impl Serialize for Program {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let nodes = self.nodes().iter().map(|node| store(self, node)).collect::<Result<_, _>>();
        StoredProgram { version: VERSION, nodes: nodes.map_err(serde::ser::Error::custom)? }.serialize(serializer)
    }
}

fn store<'a>(program: &'a Program, node: &'a Node) -> Result<StoredNode<'a>, String> {
    let name = |slot| Text::from(program.name(slot));
    let operands = || node.operands().iter().map(|operand| operand.0).collect();
    let keywords = |call: &'a Call| call.keywords.iter().map(|keyword| Text::from(&**keyword)).collect();
    let target = |target: &Target| match *target {
        Target::Name(slot) => StoredTarget::Name(name(slot)),
        Target::Item => StoredTarget::Item,
        Target::Tuple(len) => StoredTarget::Tuple(len),
    };
    Ok(match *node {
        Node::Input(slot) | Node::Read(slot) => StoredNode::Input(name(slot)),
        Node::Literal(Literal::None) => StoredNode::None,
        Node::Literal(Literal::Ellipsis) => StoredNode::Ellipsis,
        Node::Literal(Literal::Boolean(value)) => StoredNode::Boolean(value),
        Node::Literal(Literal::Integer(value)) => StoredNode::Integer(value.to_string().into()),
        Node::Literal(Literal::Float(bits)) => StoredNode::Bits(bits),
        Node::Literal(Literal::Imaginary(bits)) => StoredNode::Imaginary(bits),
        Node::Literal(Literal::String(ref text)) => StoredNode::String(Text::from(&**text)),
        Node::Literal(Literal::Type(storage)) => StoredNode::Type(storage.name().into()),
        Node::Positive(operand) => StoredNode::Positive(operand.0),
        Node::Operator(op, _) => StoredNode::Apply(op, operands()),
        Node::Function(ref call) => StoredNode::Function(Text::from(&*call.name), operands(), keywords(call)),
        Node::Method(ref call) => StoredNode::Method(Text::from(&*call.name), operands(), keywords(call)),
        Node::Attribute(ref name, operand) => StoredNode::Attribute(Text::from(&**name), operand.0),
        Node::Tuple(_) => StoredNode::Tuple(operands()),
        Node::List(_) => StoredNode::List(operands()),
        Node::Slice([start, stop, step]) => StoredNode::Slice(start.0, stop.0, step.0),
        Node::Subscript([array, index]) => StoredNode::Subscript(array.0, index.0),
        Node::Foreign(ref function, _) => {
            return Err(format!("`{}` is a foreign function, which cannot be stored", function.name()));
        }
        Node::Assign(slot, value) => StoredNode::Assign(name(slot), value.0),
        Node::Bind(ref targets, _) => StoredNode::Bind(targets.iter().map(target).collect(), operands()),
        Node::Update(op, slot, value) => StoredNode::Update(op, name(slot), value.0),
        Node::UpdateItem(op, [array, index, value]) => StoredNode::UpdateItem(op, array.0, index.0, value.0),
        Node::Evaluate(call) => StoredNode::Evaluate(call.0),
        Node::For(slot, values) => StoredNode::For(name(slot), values.0),
        Node::End => StoredNode::End,
    })
}

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredProgram { version, nodes } = StoredProgram::deserialize(deserializer)?;
        if !(1..=VERSION).contains(&version) {
            return Err(D::Error::custom(format!("program format {version} is unknown; this reads 1 to {VERSION}")));
        }
        let (mut draft, mut made) = (Draft::default(), Vec::new());
        for (index, node) in nodes.iter().enumerate() {
            let added = with_default_mode(|| add(&mut draft, &made, node));
            made.push(added.map_err(|fault| D::Error::custom(format!("node {index}: {fault}")))?);
        }
        draft.finish(None).map_err(D::Error::custom)
    }
}

fn add(draft: &mut Draft, earlier: &[NodeId], node: &StoredNode<'_>) -> Result<NodeId, ProgramErrorKind> {
    let find = |&operand: &u32| earlier.get(operand as usize).copied().ok_or(ProgramErrorKind::ForeignOperand);
    let all = |operands: &[u32]| operands.iter().map(find).collect::<Result<Vec<_>, _>>();
    let site = Site::Unknown;
    match node {
        StoredNode::Input(name) => draft.read(name, site),
        StoredNode::Bits(bits) => draft.literal(Literal::Float(*bits), site),
        StoredNode::Boolean(value) => draft.literal(Literal::Boolean(*value), site),
        StoredNode::Apply(op, operands) => match (op, &all(operands)?[..]) {
            // Versions 1 and 2 hold `x**2` and `x**-1` so. NumPy's functions of these names differ on integers.
            (Op::Square, &[base]) => draft.power(base, Literal::float(2.0), site),
            (Op::Reciprocal, &[base]) => draft.power(base, Literal::float(-1.0), site),
            (_, operands) => draft.apply(*op, operands, site),
        },
        StoredNode::Assign(name, value) => draft.assign(name, find(value)?, site),
        StoredNode::Reduce(reduction, axes, operand) => draft.reduce(reduction.name(), axes, find(operand)?, site),
        StoredNode::View(view, operand) => draft.view(view, find(operand)?, site),
        StoredNode::Integer(digits) => {
            let value = digits.parse().map_err(|_| ProgramErrorKind::Number(digits.to_string()))?;
            draft.literal(Literal::Integer(value), site)
        }
        StoredNode::Imaginary(bits) => draft.literal(Literal::Imaginary(*bits), site),
        StoredNode::None => draft.literal(Literal::None, site),
        StoredNode::Ellipsis => draft.literal(Literal::Ellipsis, site),
        StoredNode::String(text) => draft.literal(Literal::String(Box::from(&**text)), site),
        StoredNode::Type(name) => {
            let storage = Storage::ALL.iter().find(|storage| storage.name() == name);
            draft.literal(Literal::Type(*storage.ok_or(ProgramErrorKind::Expected("the name of a type"))?), site)
        }
        StoredNode::Positive(operand) => draft.positive(find(operand)?, site),
        StoredNode::Function(name, operands, keywords) => draft.function(name, &all(operands)?, &strs(keywords), site),
        StoredNode::Method(name, operands, keywords) => draft.method(name, &all(operands)?, &strs(keywords), site),
        StoredNode::Attribute(name, operand) => draft.attribute(name, find(operand)?, site),
        StoredNode::Tuple(items) => draft.tuple(&all(items)?, site),
        StoredNode::List(items) => draft.list(&all(items)?, site),
        StoredNode::Slice(start, stop, step) => draft.slice([find(start)?, find(stop)?, find(step)?], site),
        StoredNode::Subscript(array, index) => draft.subscript(find(array)?, find(index)?, site),
        StoredNode::Bind(targets, operands) => {
            let targets = targets.iter().map(|target| match *target {
                StoredTarget::Name(ref name) => Target::Name(&**name),
                StoredTarget::Item => Target::Item,
                StoredTarget::Tuple(len) => Target::Tuple(len),
            });
            draft.bind(&targets.collect::<Vec<_>>(), &all(operands)?, site)
        }
        StoredNode::Update(op, name, value) => draft.update(*op, name, find(value)?, site),
        StoredNode::UpdateItem(op, array, index, value) => {
            draft.update_item(*op, [find(array)?, find(index)?, find(value)?], site)
        }
        StoredNode::Evaluate(call) => draft.evaluate(find(call)?, site),
        StoredNode::For(name, values) => draft.begin_loop(name, find(values)?, site),
        StoredNode::End => draft.end_loop(),
    }
}

fn strs<'a>(texts: &'a [Text<'_>]) -> Vec<&'a str> {
    texts.iter().map(|text| &**text).collect()
}
