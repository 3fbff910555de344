//! A toy instruction set, and a notation for programs in it.
//!
//! `|` separates streams and parentheses nest a scheduler. `#x` is a comment. After a name, `+D` locks, `-D` unlocks by
//! name, `-` unlocks the top, `?D` reads, `!D` writes and `@n` costs n nops, where D is B, M, V or S.

use std::borrow::Borrow;
use std::fmt;

use surestep_scheduler::{
    Cost, Dependency, Effects, Instruction, LockOp, Observer, Preview, Procedure, ScheduleError, Scheduler, StreamId,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Op {
    pub(crate) name: String,
    pub(crate) lock: Option<LockOp>,
    pub(crate) reads: Vec<Dependency>,
    pub(crate) writes: Vec<Dependency>,
    pub(crate) nops: u32,
}

impl Op {
    pub(crate) fn parse(text: &str) -> Self {
        let starts: Vec<_> =
            text.match_indices(['+', '-', '?', '!', '@']).map(|(at, _)| at).chain([text.len()]).collect();
        let mut op = Self { name: text[..starts[0]].into(), ..Self::default() };
        for span in starts.windows(2) {
            let (sign, operand) = text[span[0]..span[1]].split_at(1);
            let dependency = || Dependency::ALL["BMVS".find(operand).unwrap()];
            match sign {
                "+" => op.lock = Some(LockOp::Lock(dependency())),
                "-" if operand.is_empty() => op.lock = Some(LockOp::UnlockTop),
                "-" => op.lock = Some(LockOp::Unlock(dependency())),
                "?" => op.reads.push(dependency()),
                "!" => op.writes.push(dependency()),
                _ => op.nops = operand.parse().unwrap(),
            }
        }
        op
    }
}

impl Instruction for Op {
    fn effects(&self) -> Effects {
        let reads = self.reads.iter().copied().fold(Effects::new(self.lock), Effects::reads);
        self.writes.iter().copied().fold(reads, Effects::writes)
    }

    fn is_comment(&self) -> bool {
        self.name.starts_with('#')
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Previews the `@n` of each instruction.
pub(crate) struct StatedNops;

impl<I: Borrow<Op>> Observer<I> for StatedNops {
    fn preview(&self, _: StreamId, op: &I, preview: &mut Preview) {
        preview.nops = op.borrow().nops;
    }

    fn record(&mut self, _: StreamId, _: &I) {}
}

#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) procedure: Procedure,
    pub(crate) cost: Cost,
    pub(crate) members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub(crate) enum Member {
    Stream(Vec<Op>),
    Nested(Program),
}

/// What a scheduler issued, each item with the number of its stream.
pub(crate) type Trace = Vec<(usize, Op)>;

impl Program {
    pub(crate) fn parse(procedure: Procedure, text: &str) -> Self {
        let mut depth = 0;
        let splits_here = |character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            character == '|' && depth == 0
        };
        let member = |text: &str| match text.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(inner) => Member::Nested(Self::parse(procedure, inner)),
            None => Member::Stream(stream(text)),
        };
        Self { procedure, cost: Cost::Nops, members: text.split(splits_here).map(member).collect() }
    }

    pub(crate) fn streams(&self) -> Vec<&[Op]> {
        let streams = self.members.iter().flat_map(|member| match member {
            Member::Stream(ops) => vec![ops.as_slice()],
            Member::Nested(inner) => inner.streams(),
        });
        streams.collect()
    }

    pub(crate) fn scheduler(&self) -> Scheduler<'static, Op> {
        let mut scheduler = Scheduler::new(self.procedure, self.cost);
        for member in &self.members {
            match member {
                Member::Stream(ops) => scheduler.add_stream(ops.clone()),
                Member::Nested(inner) => scheduler.add_scheduler(inner.scheduler()).unwrap(),
            };
        }
        scheduler
    }

    pub(crate) fn run(&self) -> Result<Trace, ScheduleError> {
        trace(&mut self.scheduler())
    }
}

pub(crate) fn stream(text: &str) -> Vec<Op> {
    text.split_whitespace().map(Op::parse).collect()
}

pub(crate) fn trace(scheduler: &mut Scheduler<Op>) -> Result<Trace, ScheduleError> {
    scheduler.run(&mut StatedNops).map(|step| step.map(|issued| (issued.stream.index(), issued.instruction))).collect()
}

/// The names that the rest of the run issues, or its error.
pub(crate) fn outcome(scheduler: &mut Scheduler<Op>) -> String {
    match trace(scheduler) {
        Ok(trace) => trace.iter().map(|(_, op)| op.name.as_str()).collect::<Vec<_>>().join(" "),
        Err(error) => error.to_string(),
    }
}

pub(crate) fn schedule(procedure: Procedure, text: &str) -> String {
    outcome(&mut Program::parse(procedure, text).scheduler())
}
