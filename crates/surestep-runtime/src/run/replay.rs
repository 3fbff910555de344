//! Reads any buffer after a careful run. For one that was only ever held a few rows at a time, it runs a row again.

use foldhash::HashMap;

use super::held::{self, List};
use super::{Context, Workspace, task};
use crate::Value;
use crate::plan::{Home, Work};

#[derive(Clone, Copy)]
struct Tile {
    pass: usize,
    /// Where it starts in a task's scratch space.
    start: usize,
    row_len: usize,
}

pub(crate) struct Replay<'a> {
    context: &'a Context<'a>,
    outputs: &'a mut [Value<'static>],
    workspace: &'a mut Workspace,
    tiles: HashMap<usize, Tile>,
    /// The pass and row that the scratch space holds.
    current: Option<(usize, usize)>,
}

impl<'a> Replay<'a> {
    /// `context` has just been run on `outputs` and `workspace`.
    pub(crate) fn new(
        context: &'a Context<'a>,
        outputs: &'a mut [Value<'static>],
        workspace: &'a mut Workspace,
    ) -> Self {
        let (schedule, mut tiles) = (context.schedule, HashMap::default());
        for (position, pass) in schedule.passes.iter().enumerate() {
            let (Work::Loop(work), mut start) = (&pass.work, 0) else { continue };
            for used in &pass.uses {
                let (Home::Tile(len), Some(writer)) = (schedule.buffers[used.buffer].home, used.writer) else {
                    continue;
                };
                tiles.insert(used.buffer, Tile { pass: position, start, row_len: work.offset_at(writer, 1) });
                start += len;
            }
        }
        Self { context, outputs, workspace, tiles, current: None }
    }

    /// `None` if a source or a sink fails this time.
    pub(crate) fn read(&mut self, buffer: usize, position: usize) -> Option<f64> {
        let schedule = self.context.schedule;
        let elements = match schedule.buffers[buffer].home {
            Home::Input(input) | Home::Source(input) => self.context.inputs[input],
            Home::Output(output) => self.outputs[output].read(),
            Home::Arena(offset) => return Some(self.workspace.stored[offset + position]),
            Home::Tile(_) => {
                let Tile { pass, start, row_len } = self.tiles[&buffer];
                self.run_row(pass, position / row_len)?;
                return Some(self.workspace.scratch[start + position % row_len]);
            }
            Home::Sink(_) | Home::Nowhere => unreachable!("a careful run keeps what its kernels read"),
        };
        elements.get(position, schedule.graph.tensors[buffer].part).ok()?.ok()
    }

    /// It writes what it wrote before.
    fn run_row(&mut self, position: usize, row: usize) -> Option<()> {
        let (context, pass) = (self.context, &self.context.schedule.passes[position]);
        let Work::Loop(work) = &pass.work else { unreachable!("only a loop has tiles") };
        if self.current.take() != Some((position, row)) {
            let mut held = List::new();
            held::hold(context.schedule, pass, context.inputs, self.outputs, &mut self.workspace.stored, &mut held);
            task::run(context, (pass, work), row..row + 1, &mut held, &mut self.workspace.scratch).ok()?;
        }
        self.current = Some((position, row));
        Some(())
    }
}
