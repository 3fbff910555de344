//! An assembly generator for a made-up machine, with this crate as its only dependency.
//!
//! It writes `out[i] = min(1 / x[i], y[i])` once for each of three elements. The scheduler interleaves the copies, and
//! two observers insert the waits and nops that each order needs. Pass a procedure's name to see its listing.

use std::error::Error;
use std::{env, fmt};

use surestep_scheduler::{
    Cost, Dependency::Vcc, Effects, Instruction, Observer, Preview, Procedure, ScheduleError, Scheduler, StreamId,
};

const ELEMENTS: usize = 3;
/// The vector registers, and then VCC.
const REGISTERS: usize = 2 * ELEMENTS + 1;
const VCC: usize = REGISTERS - 1;

#[derive(Clone, Copy)]
enum Operation {
    Load { to: usize, array: char, element: usize },
    Reciprocal { of: usize },
    Compare { left: usize, right: usize },
    Select { to: usize, other: usize },
    Store { from: usize, element: usize },
}

impl Operation {
    fn reads(self) -> impl Iterator<Item = usize> {
        let registers = match self {
            Self::Load { .. } => [None; 3],
            Self::Reciprocal { of: source } | Self::Store { from: source, .. } => [Some(source), None, None],
            Self::Compare { left, right } => [Some(left), Some(right), None],
            Self::Select { to, other } => [Some(to), Some(other), Some(VCC)],
        };
        registers.into_iter().flatten()
    }
}

/// An operation, with room for what the observers put in front of it.
struct Line {
    operation: Operation,
    /// Wait until at most so many loads are in flight.
    wait: Option<u32>,
    nops: u32,
}

impl Instruction for Line {
    fn effects(&self) -> Effects {
        match self.operation {
            Operation::Compare { .. } => Effects::lock(Vcc).writes(Vcc),
            Operation::Select { .. } => Effects::unlock(Vcc).reads(Vcc),
            _ => Effects::NONE,
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(loads) = self.wait {
            writeln!(f, "wait {loads}")?;
        }
        (0..self.nops).try_for_each(|_| writeln!(f, "nop"))?;
        match self.operation {
            Operation::Load { to, array, element } => write!(f, "load v{to}, {array}[{element}]"),
            Operation::Reciprocal { of } => write!(f, "rcp v{of}, v{of}"),
            Operation::Compare { left, right } => write!(f, "less vcc, v{left}, v{right}"),
            Operation::Select { to, other } => write!(f, "select v{to}, vcc, v{to}, v{other}"),
            Operation::Store { from, element } => write!(f, "store out[{element}], v{from}"),
        }
    }
}

/// Loads finish in order, so a reader waits until only younger loads are in flight.
#[derive(Default)]
struct Loads {
    issued: u32,
    finished: u32,
    /// For each register, how many loads must have finished for it to be valid.
    valid_after: [u32; REGISTERS],
}

impl Loads {
    fn must_finish(&self, line: &Line) -> u32 {
        line.operation.reads().map(|register| self.valid_after[register]).fold(self.finished, u32::max)
    }
}

impl Observer<Line> for Loads {
    fn preview(&self, _: StreamId, line: &Line, preview: &mut Preview) {
        preview.wait_strictness += self.must_finish(line) - self.finished;
    }

    fn amend(&mut self, _: StreamId, line: &mut Line) {
        let must_finish = self.must_finish(line);
        line.wait = (must_finish > self.finished).then(|| self.issued - must_finish);
    }

    fn record(&mut self, _: StreamId, line: &Line) {
        self.finished = self.must_finish(line);
        if let Operation::Load { to, .. } = line.operation {
            self.issued += 1;
            self.valid_after[to] = self.issued;
        }
    }
}

/// A reciprocal is readable one slot late, and a comparison two.
#[derive(Default)]
struct Hazards {
    slot: u32,
    readable_in: [u32; REGISTERS],
}

impl Hazards {
    fn nops(&self, line: &Line, waits: bool) -> u32 {
        let readable_in = line.operation.reads().map(|register| self.readable_in[register]).fold(0, u32::max);
        readable_in.saturating_sub(self.slot + u32::from(waits))
    }
}

impl Observer<Line> for Hazards {
    fn preview(&self, _: StreamId, line: &Line, preview: &mut Preview) {
        preview.nops = self.nops(line, preview.wait_strictness > 0);
    }

    fn amend(&mut self, _: StreamId, line: &mut Line) {
        line.nops = self.nops(line, line.wait.is_some());
    }

    fn record(&mut self, _: StreamId, line: &Line) {
        self.slot += u32::from(line.wait.is_some()) + line.nops + 1;
        match line.operation {
            Operation::Reciprocal { of } => self.readable_in[of] = self.slot + 1,
            Operation::Compare { .. } => self.readable_in[VCC] = self.slot + 2,
            _ => {}
        }
    }
}

fn element_stream(element: usize) -> impl Iterator<Item = Line> {
    let (x, y) = (2 * element, 2 * element + 1);
    let operations = [
        Operation::Load { to: x, array: 'x', element },
        Operation::Load { to: y, array: 'y', element },
        Operation::Reciprocal { of: x },
        Operation::Compare { left: x, right: y },
        Operation::Select { to: x, other: y },
        Operation::Store { from: x, element },
    ];
    operations.into_iter().map(|operation| Line { operation, wait: None, nops: 0 })
}

fn kernel(procedure: Procedure) -> Result<Vec<Line>, ScheduleError> {
    let mut scheduler = Scheduler::new(procedure, Cost::NopsAndWaits);
    for element in 0..ELEMENTS {
        scheduler.add_stream(element_stream(element));
    }
    let mut machine = (Loads::default(), Hazards::default());
    scheduler.run(&mut machine).map(|issued| Ok(issued?.instruction)).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let procedures = Procedure::all(1);
    if let Some(name) = env::args().nth(1) {
        let procedure = procedures.into_iter().find(|procedure| procedure.name() == name);
        let procedure =
            procedure.ok_or_else(|| format!("choose one of {}", procedures.map(Procedure::name).join(", ")))?;
        kernel(procedure)?.iter().for_each(|line| println!("{line}"));
        return Ok(());
    }
    println!("procedure    waits  nops");
    for procedure in procedures {
        let lines = kernel(procedure)?;
        let waits = lines.iter().filter(|line| line.wait.is_some()).count();
        let nops: u32 = lines.iter().map(|line| line.nops).sum();
        println!("{procedure:<12} {waits:>5} {nops:>5}");
    }
    Ok(())
}

#[test]
fn other_elements_fill_the_gaps() {
    let listing: Vec<_> = kernel(Procedure::Priority).unwrap().iter().map(Line::to_string).collect();
    insta::assert_snapshot!(listing.join("\n"), @"
    load v0, x[0]
    load v1, y[0]
    load v2, x[1]
    load v3, y[1]
    load v4, x[2]
    load v5, y[2]
    wait 5
    rcp v0, v0
    wait 4
    less vcc, v0, v1
    wait 3
    rcp v2, v2
    select v0, vcc, v0, v1
    store out[0], v0
    wait 2
    less vcc, v2, v3
    wait 1
    rcp v4, v4
    select v2, vcc, v2, v3
    store out[1], v2
    wait 0
    less vcc, v4, v5
    nop
    nop
    select v4, vcc, v4, v5
    store out[2], v4
    ");
}
