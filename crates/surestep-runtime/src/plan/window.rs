//! Pieces of operands and outputs that each thread keeps in row-major order, in its scratch space.

use surestep_pointwise::Storage;

use super::{BLOCK, Buffer, Drain, Home, LINE_BYTES, Loop};
use crate::layout::Walk;

/// A window this size stays in a core's cache from being filled to being read.
const CACHED_BYTES: usize = 256 << 10;
/// The most that a window takes in order to reach its source in fewer, longer pieces.
const LARGEST_BYTES: usize = 64 << 20;
/// Transposing from memory is worth a window of up to this size.
const LARGEST_TRANSPOSED_BYTES: usize = 4 << 20;
/// An operand of this size is in the nearest cache, in whatever order it is read.
const SMALL_BYTES: usize = 8 << 10;
/// A window out of order should take this much at a time from memory, and this much from a source.
const MEMORY_RUN_BYTES: usize = 512;
const SOURCE_RUN_BYTES: usize = 16 << 10;
/// What is read from a source in one go, before it is put in order.
const STAGING_BYTES: usize = 256 << 10;

/// For an operand that is not in memory, or that would take a cache line for each element if read in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) room: Room,
    /// Whether it comes from a source out of order.
    is_staged: bool,
    /// The bytes that it takes from a source in all.
    streamed_bytes: u64,
}

/// Collects the blocks of a streamed output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outbox {
    pub(crate) sink: usize,
    pub(crate) room: Room,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Room {
    pub(crate) storage: Storage,
    pub(crate) len: usize,
}

impl Room {
    /// About `bytes`, but at least a block, and no more than `elements`.
    fn new(storage: Storage, bytes: usize, elements: usize) -> Self {
        Self { storage, len: (bytes / storage.width()).max(BLOCK).min(elements) }
    }

    /// The `f64`s that it takes, in whole cache lines.
    pub(crate) fn words(self) -> usize {
        (self.len * self.storage.width()).next_multiple_of(LINE_BYTES) / 8
    }
}

/// If the walk comes back for the neighbour of each element only later, how many elements later.
fn revisit_distance(walk: &Walk, width: usize) -> Option<usize> {
    let is_near = |stride: isize| stride.unsigned_abs() * width < LINE_BYTES;
    let near = walk.axes.iter().position(|&(_, stride)| stride != 0 && is_near(stride))?;
    let inner = &walk.axes[..near];
    inner.iter().any(|axis| axis.1 != 0).then(|| inner.iter().map(|axis| axis.0).product())
}

impl Loop {
    /// Opens a window for each operand and an outbox for each output that needs one, in about `budget` bytes together.
    pub(super) fn open_windows(&mut self, buffers: &[Buffer], budget: usize) {
        let is_streamed = |buffer: usize| matches!(buffers[buffer].home, Home::Source(_) | Home::Sink(_));
        let streamed = |stage: &super::Stage| {
            let read = stage.operands.iter().map(|operand| operand.buffer);
            read.chain(stage.written().map(|written| written.0)).filter(|&buffer| is_streamed(buffer)).count()
        };
        let share = budget / self.stages.iter().map(streamed).sum::<usize>().max(1);
        let mut opened = foldhash::HashMap::default();
        for stage in &mut self.stages {
            let elements = stage.space.len();
            for operand in &mut stage.operands {
                let (Some(walk), width) = (&operand.walk, operand.storage.width()) else { continue };
                let bytes = match (is_streamed(operand.buffer), revisit_distance(walk, width)) {
                    (true, None) => CACHED_BYTES.min(share),
                    (true, Some(distance)) => {
                        distance.saturating_mul(SOURCE_RUN_BYTES).clamp(CACHED_BYTES, LARGEST_BYTES).min(share)
                    }
                    (false, Some(distance))
                        if walk.axes[0].0 >= 16
                            && buffers[operand.buffer].len * width > SMALL_BYTES
                            && distance <= LARGEST_TRANSPOSED_BYTES / LINE_BYTES =>
                    {
                        (distance * MEMORY_RUN_BYTES).min(LARGEST_TRANSPOSED_BYTES)
                    }
                    _ => continue,
                };
                // The parts of a complex input are two buffers in one memory.
                let memory = match buffers[operand.buffer].home {
                    Home::Input(input) | Home::Source(input) => Ok(input),
                    _ => Err(operand.buffer),
                };
                operand.window = Some(*opened.entry((memory, walk.clone())).or_insert_with(|| {
                    let is_staged = is_streamed(operand.buffer) && !walk.is_contiguous();
                    let room = Room::new(operand.storage, bytes, elements);
                    let streamed_bytes =
                        if is_streamed(operand.buffer) { buffers[operand.buffer].len.min(elements) * width } else { 0 };
                    self.windows.push(Window { room, is_staged, streamed_bytes: streamed_bytes as u64 });
                    self.windows.len() - 1
                }));
            }
            for (_, drain) in &mut stage.drains {
                let Drain::Emit { buffer, outbox } = drain else { continue };
                let Buffer { home: Home::Sink(sink), storage, .. } = buffers[*buffer] else { continue };
                *outbox = self.outboxes.len();
                self.outboxes.push(Outbox { sink, room: Room::new(storage, CACHED_BYTES.min(share), elements) });
            }
        }
        let reads_source = |stage: &super::Stage| stage.operands.iter().any(|operand| is_streamed(operand.buffer));
        self.is_whole = matches!(&self.stages[..], [stage] if stage.is_direct() && !reads_source(stage));
    }

    /// About how many bytes it reads from sources.
    pub(crate) fn streamed_bytes(&self) -> u64 {
        self.windows.iter().map(|window| window.streamed_bytes).fold(0, u64::saturating_add)
    }

    /// The `f64`s of staging that one thread needs.
    pub(crate) fn staging_words(&self) -> usize {
        let staged = self.windows.iter().filter(|window| window.is_staged);
        staged.map(|window| (2 * window.room.words()).min(STAGING_BYTES / 8)).max().unwrap_or(0)
    }

    /// The `f64`s in one thread's windows, outboxes and staging.
    pub(crate) fn window_words(&self) -> usize {
        let rooms = self.windows.iter().map(|window| window.room).chain(self.outboxes.iter().map(|outbox| outbox.room));
        rooms.map(Room::words).sum::<usize>() + self.staging_words()
    }
}
