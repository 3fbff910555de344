//! Replays a trace against its program, sharing no logic with the scheduler.
//!
//! A trace that passes has every item once and in its stream's order, breaks no lock rule, lets no stream touch a
//! register that another holds, has its comments and turns in place, and gives each turn to a stream
//! that the procedures could have chosen.

use std::collections::HashMap;

use surestep_scheduler::{Cost, Dependency, Procedure};

use crate::notation::{Member, Op, Program, Trace};
use crate::rules::{self, Stack};

#[derive(Debug, PartialEq)]
pub(crate) enum Violation {
    /// The trace ends early, goes on too long, or has another item where this one is due.
    WrongItem {
        at: usize,
    },
    BreaksLock {
        at: usize,
    },
    WrongChoice {
        at: usize,
    },
}

pub(crate) fn verify(program: &Program, trace: &Trace) -> Result<(), Violation> {
    let rest = program.streams();
    let mut replay = Replay { stacks: vec![Stack::new(); rest.len()], rest, trace, at: 0, last_turn: HashMap::new() };
    for stream in 0..replay.rest.len() {
        replay.comments(stream)?;
    }
    while let Some(&(stream, _)) = trace.get(replay.at) {
        replay.turn(program, stream)?;
    }
    if replay.rest.iter().all(|ops| ops.is_empty()) { Ok(()) } else { Err(Violation::WrongItem { at: replay.at }) }
}

struct Replay<'a> {
    rest: Vec<&'a [Op]>,
    stacks: Vec<Stack>,
    trace: &'a Trace,
    at: usize,
    /// For each scheduler, the member that had the last turn.
    last_turn: HashMap<*const Program, usize>,
}

impl Replay<'_> {
    fn turn(&mut self, program: &Program, stream: usize) -> Result<(), Violation> {
        let (at, choices) = (self.at, self.choices(program, 0));
        self.item(stream)?;
        if !choices.contains(&stream) {
            return Err(Violation::WrongChoice { at });
        }
        self.note_turn(program, stream);
        self.comments(stream)?;
        while rules::is_non_preemptible(&self.stacks[stream]) {
            self.item(stream)?;
            self.comments(stream)?;
        }
        Ok(())
    }

    fn comments(&mut self, stream: usize) -> Result<(), Violation> {
        while self.rest[stream].first().is_some_and(rules::is_comment) {
            self.item(stream)?;
        }
        Ok(())
    }

    /// Takes the next item of the trace, which must be the head of `stream`.
    fn item(&mut self, stream: usize) -> Result<(), Violation> {
        let at = self.at;
        let (op, rest) = self.rest[stream].split_first().ok_or(Violation::WrongItem { at })?;
        if self.trace.get(at) != Some(&(stream, op.clone())) {
            return Err(Violation::WrongItem { at });
        }
        // What the locks are for, stated apart from the rules that are meant to ensure it.
        let held_elsewhere = |dependency: &Dependency| {
            self.stacks.iter().enumerate().any(|(other, stack)| other != stream && stack.contains(dependency))
        };
        if !self.is_allowed(stream) || op.reads.iter().chain(&op.writes).any(held_elsewhere) {
            return Err(Violation::BreaksLock { at });
        }
        rules::apply(&mut self.stacks[stream], op);
        self.rest[stream] = rest;
        self.at += 1;
        Ok(())
    }

    fn is_allowed(&self, stream: usize) -> bool {
        let allowed =
            |op| rules::fault(&self.stacks[stream], op).is_none() && rules::may_issue(&self.stacks, stream, op);
        self.rest[stream].first().is_some_and(allowed)
    }

    /// The streams that `program`, whose first stream is `first`, could give the turn to. Only chance makes it several.
    fn choices(&self, program: &Program, mut first: usize) -> Vec<usize> {
        let mut offers = Vec::new();
        for member in &program.members {
            offers.push(match member {
                Member::Stream(_) => Vec::from_iter(self.is_allowed(first).then_some(first)),
                Member::Nested(inner) => self.choices(inner, first),
            });
            first += width(member);
        }
        let last = self.last_turn.get(&std::ptr::from_ref(program)).copied();
        offers.rotate_left(match program.procedure {
            Procedure::Sequential | Procedure::Cooperative => last.unwrap_or(0),
            Procedure::RoundRobin => last.map_or(0, |last| last + 1),
            Procedure::Priority | Procedure::Random { .. } => 0,
        });
        offers.retain(|offer| !offer.is_empty());
        match program.procedure {
            Procedure::Random { .. } => offers.concat(),
            Procedure::Sequential | Procedure::RoundRobin => offers.into_iter().next().unwrap_or_default(),
            Procedure::Priority | Procedure::Cooperative => {
                let cost = |stream: usize| if program.cost == Cost::Uniform { 0 } else { self.rest[stream][0].nops };
                let can_win = |place: usize, stream: usize| {
                    offers.iter().enumerate().all(|(rival_place, rivals)| {
                        rivals.iter().any(|&rival| (cost(stream), place) <= (cost(rival), rival_place))
                    })
                };
                let placed =
                    offers.iter().enumerate().flat_map(|(place, offer)| offer.iter().map(move |&s| (place, s)));
                placed.filter(|&(place, stream)| can_win(place, stream)).map(|(_, stream)| stream).collect()
            }
        }
    }

    fn note_turn(&mut self, program: &Program, mut stream: usize) {
        for (index, member) in program.members.iter().enumerate() {
            if stream < width(member) {
                self.last_turn.insert(program, index);
                if let Member::Nested(inner) = member {
                    self.note_turn(inner, stream);
                }
                return;
            }
            stream -= width(member);
        }
    }
}

fn width(member: &Member) -> usize {
    match member {
        Member::Stream(_) => 1,
        Member::Nested(inner) => inner.members.iter().map(width).sum(),
    }
}

#[test]
fn rejects_each_kind_of_wrong_trace() {
    let program = Program::parse(Procedure::RoundRobin, "a1+V #a a2- | b1!V | c1+S c2-");
    let check = |order: &str| {
        let items =
            program.streams().into_iter().enumerate().flat_map(|(s, ops)| ops.iter().map(move |op| (s, op.clone())));
        let find = |name| items.clone().find(|(_, op)| op.name == name).unwrap();
        verify(&program, &order.split(' ').map(find).collect())
    };
    assert_eq!(check("a1 #a c1 c2 a2 b1"), Ok(()));
    assert_eq!(check("a1 #a c1 c2 a2"), Err(Violation::WrongItem { at: 5 }), "dropped");
    assert_eq!(check("a1 #a c1 c2 a2 b1 b1"), Err(Violation::WrongItem { at: 6 }), "repeated");
    assert_eq!(check("a2 #a c1 c2 a1 b1"), Err(Violation::WrongItem { at: 0 }), "reordered");
    assert_eq!(check("a1 c1 c2 #a a2 b1"), Err(Violation::WrongItem { at: 1 }), "stray comment");
    assert_eq!(check("a1 #a c1 a2 c2 b1"), Err(Violation::WrongItem { at: 3 }), "preempted");
    assert_eq!(check("a1 #a b1 c1 c2 a2"), Err(Violation::BreaksLock { at: 2 }));
    assert_eq!(check("a1 #a a2 b1 c1 c2"), Err(Violation::WrongChoice { at: 2 }));
}
