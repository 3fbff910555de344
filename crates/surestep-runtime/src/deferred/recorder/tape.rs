//! All that a transaction did to memory, to be done again on other arrays without the program that recorded it.

#![allow(unsafe_code)]

use smallvec::SmallVec;
use surestep_ir::{Layout, Storage};

use super::blocks::{Address, BlockId, Blocks, Host, Kernels, Wiring};
use super::eager::{Job, Routine};
use super::judge::is_finite;
use super::straight::Runs;
use super::{Exposed, Owner, Recorder};
use crate::StepError;
use crate::prepared::Failure;

/// A transaction with more commands than this gets no tape. Each takes some tens of bytes.
const MOST_COMMANDS: usize = 1 << 19;
/// The same for the number of distinct segments.
const MOST_KERNELS: usize = 1 << 12;

pub(super) enum Command {
    Allocate {
        bytes: usize,
    },
    /// Takes the next of the caller's arrays.
    Lend {
        layout: Layout,
        width: usize,
    },
    Borrow {
        start: usize,
        owner: Owner,
    },
    Free(BlockId),
    Run {
        kernels: usize,
        wiring: Wiring,
    },
    /// The last run, which stores in the caller's arrays. Nothing may stop the tape after it.
    Straight(Box<(Runs, Wiring)>),
    Eager {
        routine: usize,
        job: Box<Job>,
    },
    /// The width of an element, the source and the target.
    Copy(Box<(usize, BlockId, Layout, BlockId, Layout)>),
    Write {
        to: Address,
        bytes: SmallVec<[u8; 16]>,
    },
    /// Fails unless these elements are finite.
    Check(Box<(BlockId, Layout, Storage)>),
    Commit,
    /// Hands out the next result.
    Give(Address),
}

/// What a transaction did, from [`Recorder::take_tape`]. It holds on to the arrays that were
/// [borrowed](Recorder::borrow), and has copies of those that were [copied in](Recorder::copy_in).
#[derive(Default)]
pub struct Tape {
    commands: Vec<Command>,
    kernels: Vec<Kernels>,
    routines: Vec<Routine>,
}

#[derive(Default)]
pub(super) struct Taping {
    tape: Tape,
    /// For the serial number of each segment, its place on the tape.
    positions: foldhash::HashMap<u64, usize>,
    /// The same for routines.
    routine_positions: foldhash::HashMap<u64, usize>,
}

impl Taping {
    /// Tells whether there was room.
    pub(super) fn push(&mut self, command: Command) -> bool {
        self.tape.commands.push(command);
        self.tape.commands.len() <= MOST_COMMANDS
    }

    /// The tape gets kernels of its own, since the transaction's may be evicted or in use on another thread.
    pub(super) fn push_run(&mut self, host: Host<'_>, serial: u64, kernels: &Kernels, wiring: &Wiring) -> bool {
        let position = *self.positions.entry(serial).or_insert(self.tape.kernels.len());
        if position == self.tape.kernels.len() {
            match kernels.duplicate(host.runtime) {
                Ok(own) if position < MOST_KERNELS => self.tape.kernels.push(own),
                _ => return false,
            }
        }
        self.push(Command::Run { kernels: position, wiring: wiring.clone() })
    }

    pub(super) fn push_straight(&mut self, host: Host<'_>, runs: &Runs, wiring: &Wiring) -> bool {
        runs.duplicate(host.runtime).is_ok_and(|own| self.push(Command::Straight(Box::new((own, wiring.clone())))))
    }

    #[cold]
    pub(super) fn push_eager(&mut self, serial: u64, routine: &Routine, job: &Job) -> bool {
        let position = *self.routine_positions.entry(serial).or_insert(self.tape.routines.len());
        if position == self.tape.routines.len() {
            self.tape.routines.push(routine.duplicate());
        }
        self.push(Command::Eager { routine: position, job: Box::new(job.clone()) })
    }
}

impl Tape {
    /// Tells whether every check passed.
    fn play(
        &mut self,
        host: Host<'_>,
        blocks: &mut Blocks,
        mut firsts: impl Iterator<Item = *mut u8>,
        mut goes_on: impl FnMut() -> bool,
        results: &mut impl FnMut(Exposed<'_>),
    ) -> Result<bool, StepError> {
        let mut has_stored_straight = false;
        for command in &mut self.commands {
            match command {
                &mut Command::Allocate { bytes } => _ = blocks.allocate(host, bytes)?,
                &mut Command::Lend { ref layout, width } => {
                    let first = firsts.next().expect("there is an array for each that was lent");
                    blocks.lend(first.wrapping_sub(layout.offset * width), layout, width, None);
                }
                Command::Borrow { start, owner } => {
                    blocks.borrow(std::ptr::with_exposed_provenance_mut(*start), owner.clone());
                }
                &mut Command::Free(block) => blocks.free(block),
                Command::Run { .. } | Command::Straight(_) | Command::Eager { .. } | Command::Commit
                    if !has_stored_straight && !goes_on() =>
                {
                    return Ok(false);
                }
                Command::Run { kernels, wiring } => {
                    if !has_passed(blocks.run(host, &mut self.kernels[*kernels], wiring))? {
                        return Ok(false);
                    }
                }
                Command::Straight(straight) => {
                    has_stored_straight = has_passed(blocks.run_straight(host, &mut straight.0, &straight.1))?;
                    if !has_stored_straight {
                        return Ok(false);
                    }
                }
                Command::Eager { routine, job } => {
                    if !blocks.run_eagerly(host, &mut self.routines[*routine], job)? {
                        return Ok(false);
                    }
                }
                Command::Copy(copy) => blocks.copy(host, copy.0, (copy.1, &copy.2), (copy.3, &copy.4))?,
                Command::Write { to, bytes } => blocks.write(host, *to, bytes)?,
                Command::Check(check) if !is_finite(blocks, check.0, &check.1, check.2) => return Ok(false),
                Command::Check(_) => {}
                Command::Commit => blocks.commit(),
                &mut Command::Give(address) => {
                    results(Exposed { first: blocks.pointer(address), owner: blocks.owner(address.block) })
                }
            }
        }
        Ok(true)
    }
}

#[inline]
fn has_passed(outcome: Result<(), Failure>) -> Result<bool, StepError> {
    match outcome {
        Ok(()) => Ok(true),
        Err(Failure::Element) => Ok(false),
        Err(Failure::Other(error)) => Err(error),
    }
}

impl Recorder {
    /// Starts a tape. This must come before any array is lent or made.
    pub fn start_tape(&mut self) {
        let blocks = &mut self.engine.machine.blocks;
        if blocks.all.next_from(0).is_none() {
            blocks.taping = Some(Taping::default());
        }
    }

    /// Whether a tape is being made. That ends when a value is asked for, or a NaN or an infinity has to be kept.
    #[inline]
    pub fn is_taping(&self) -> bool {
        self.engine.machine.blocks.taping.is_some()
    }

    /// The tape, after [`commit`](Self::commit) and each [`give`](Self::give).
    pub fn take_tape(&mut self) -> Option<Tape> {
        let is_committed = self.is_committed;
        self.engine.machine.blocks.taping.take().filter(|_| is_committed).map(|taping| taping.tape)
    }

    /// Does all that a tape's transaction did, in place of anything else, and commits. It calls `results` for each that
    /// was [given](Self::give). Those that lie in the caller's arrays have no owner.
    ///
    /// It asks `goes_on` before each segment and before it commits. It gives false if that did or if a check failed, and
    /// then nothing has changed. To learn why a check failed, record the transaction again.
    ///
    /// # Errors
    /// If memory is short.
    ///
    /// # Safety
    /// The tape comes from the same runtime. `firsts` has the first element of an array for each that was
    /// [lent](Self::lend), with the same type, shape and strides, and on the same terms. Those that overlap were lent as such.
    pub unsafe fn replay(
        mut self,
        tape: &mut Tape,
        firsts: impl Iterator<Item = *mut u8>,
        goes_on: impl FnMut() -> bool,
        mut results: impl FnMut(Exposed<'_>),
    ) -> Result<bool, StepError> {
        let (host, engine) = self.parts();
        assert!(engine.machine.blocks.all.next_from(0).is_none(), "a replay is a transaction of its own");
        tape.play(host, &mut engine.machine.blocks, firsts, goes_on, &mut results)
    }
}
