//! Operations that are only numbers, and a fuser made of closures.

use std::hash::{Hash, Hasher};

use surestep_fusion::{
    Call, Error, Execution, Fuser, Group, Input, Kernel, Limits, Operation, Operations, RelativeOperation, Status,
    Stream, Tensor, TensorId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token(pub(crate) u32);

/// All tokens collide, so every test shows that equality, not the hash, selects a plan.
impl Hash for Token {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Operation for Token {
    type Element = u8;
    type Scalar = u32;
    type Payload = String;
    type Recipe = ();
}

/// [`greedy`] fuses the tokens below this one.
pub(crate) const UNFUSABLE: u32 = 1000;

pub(crate) fn tensor(id: u64) -> Tensor<'static, u8> {
    Tensor { id: TensorId(id), shape: &[4], element: 0 }
}

pub(crate) fn call<'a>(token: u32, inputs: &'a [Input<'a, u8>], results: &'a [Tensor<'a, u8>]) -> Call<'a, Token> {
    Call { kind: Token(token), inputs, results, scalars: &[], payload: String::new() }
}

/// Records a chain of tokens and syncs. Gives each plan's explanation.
pub(crate) fn run_chain(stream: &mut Stream<Token>, tokens: &[u32]) -> Result<Vec<String>, Error> {
    let mut runs = Vec::new();
    let mut run = |execution: Execution<'_, Token>| runs.push(execution.to_string());
    for (id, &token) in (0..).zip(tokens) {
        stream.record(call(token, &[tensor(id).last_use()], &[tensor(id + 1)]), &mut run)?;
    }
    stream.sync(run)?;
    Ok(runs)
}

struct Scripted<S, P> {
    name: &'static str,
    offered: Vec<(usize, u32)>,
    status: S,
    groups: P,
}

/// A fuser that closes as `status` says of each token, and proposes `groups` of the positions and tokens offered.
pub(crate) fn scripted(
    name: &'static str,
    status: impl FnMut(u32) -> Status + Send,
    groups: impl FnMut(&[(usize, u32)]) -> Vec<Group> + Send,
) -> impl Fuser<Token> {
    Scripted { name, offered: Vec::new(), status, groups }
}

impl<S: FnMut(u32) -> Status + Send, P: FnMut(&[(usize, u32)]) -> Vec<Group> + Send> Fuser<Token> for Scripted<S, P> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn reset(&mut self) {
        self.offered.clear();
    }

    fn offer(&mut self, position: usize, operation: RelativeOperation<'_, Token>) -> Status {
        let &Token(token) = operation.kind().expect("drops are not offered");
        assert!(self.offered.last().is_none_or(|&(last, _)| last < position), "offered twice");
        self.offered.push((position, token));
        (self.status)(token)
    }

    fn propose(&mut self, _: Operations<'_, Token>) -> Vec<Group> {
        (self.groups)(&self.offered)
    }

    fn compile(&mut self, _: Operations<'_, Token>, _: &Kernel<Token>) {}
}

/// Fuses the leading tokens that are below `bound`.
pub(crate) fn below(name: &'static str, bound: u32) -> impl Fuser<Token> {
    let status = move |token| if token < bound { Status::Open } else { Status::Closed("too high") };
    scripted(name, status, move |offered| {
        let taken: Vec<_> = offered.iter().filter(|(_, token)| *token < bound).map(|(position, _)| *position).collect();
        if taken.is_empty() { Vec::new() } else { vec![Group::fused(taken)] }
    })
}

pub(crate) fn greedy(limits: Limits) -> Stream<Token> {
    Stream::new(limits).with_fuser(below("greedy", UNFUSABLE))
}
