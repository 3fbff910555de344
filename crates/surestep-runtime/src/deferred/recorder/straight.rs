//! Has the last segment of a transaction store straight in the caller's arrays, which spares the commit its copy.
//!
//! There is no way back from that. So the segment is [checked first](crate::check_first), and it is only done if nothing
//! that a commit does afterwards could fail.

use surestep_ir::Nonfinite;
use surestep_plan::Overlap;

use super::Loan;
use super::blocks::{BlockId, Host, Kernels};
use super::graph::{BufferId, NodeId};
use super::machine::Machine;
use crate::cache::Slot;
use crate::check_first::{CheckFirst, FEWEST_BYTES_IN_PLACE};
use crate::execute::List;
use crate::prepared::Failure;
use crate::{Runtime, StepError};

/// What the commit that follows a segment will do.
#[derive(Clone, Copy)]
pub(super) struct Ending<'a> {
    pub(super) loans: &'a [Loan],
    /// The other buffers that it judges.
    pub(super) results: &'a [BufferId],
    /// As for [`Recorder::commit`](super::Recorder::commit).
    pub(super) scans_the_rest: bool,
}

/// Where the outputs of a segment go.
#[derive(PartialEq, Eq)]
struct Routes {
    /// For each output, whether it goes to a loan.
    are_straight: Vec<bool>,
    overlaps: Vec<Overlap>,
}

/// What has been planned for a segment with some routes.
pub(super) struct Straight {
    routes: Routes,
    /// `None` if a copy is quicker, or the only safe way.
    runs: Option<Runs>,
}

/// A [`CheckFirst`], ready to run on blocks.
pub(super) struct Runs {
    pub(super) check: Option<Kernels>,
    pub(super) write: Kernels,
}

impl Runs {
    pub(super) fn duplicate(&self, runtime: &Runtime) -> Result<Self, StepError> {
        let check = self.check.as_ref().map(|check| check.duplicate(runtime)).transpose()?;
        Ok(Self { check, write: self.write.duplicate(runtime)? })
    }
}

/// Where a buffer's elements are, or will come from.
#[derive(PartialEq, Eq, Hash)]
enum Elements {
    Block(usize),
    Pending(usize),
}

impl Machine {
    /// Runs the segment that has been surveyed, whose plan is at `slot`. If it gives false, nothing has changed.
    #[inline(never)]
    pub(super) fn run_straight(&mut self, host: Host<'_>, slot: Slot, ending: Ending<'_>) -> Result<bool, StepError> {
        let targets: List<_> = self.outputs.iter().map(|&output| self.large_loan_of(output, ending)).collect();
        if targets.iter().all(Option::is_none) || self.report.is_some() || !self.is_sure_to_commit(host, ending) {
            return Ok(false);
        }
        let routes = self.routes(slot, &targets);
        let plan = &mut self.plans[slot];
        if plan.straight.as_ref().is_none_or(|known| known.routes != routes) {
            let whole = &plan.clean.kernels.prepared;
            let saved = whole.binding.outputs.iter().zip(&targets).filter(|(_, target)| target.is_some());
            let saved_bytes = saved.map(|(port, _)| port.form.bytes() as u64).sum();
            let plan_runs = || CheckFirst::new(host.runtime, whole, saved_bytes, &routes.overlaps);
            let runs = surestep_float::with_default_mode(plan_runs)?
                .map(|CheckFirst { check, write }| Runs { check: check.map(Kernels::new), write: Kernels::new(write) });
            plan.straight = Some(Box::new(Straight { routes, runs }));
        }
        let Some(runs) = plan.straight.as_mut().and_then(|straight| straight.runs.as_mut()) else { return Ok(false) };

        let mut wiring = self.wiring.clone();
        for (&output, &target) in self.outputs.iter().zip(&targets) {
            let bytes = self.graph.nodes[output].bytes();
            wiring.outputs.push(target.map_or_else(|| self.blocks.allocate(host, bytes), Ok)?);
        }
        match self.blocks.run_straight(host, runs, &wiring) {
            Ok(()) => {}
            Err(Failure::Other(error)) => return Err(error),
            Err(Failure::Element) => {
                let new = wiring.outputs.iter().zip(&targets).filter(|(_, target)| target.is_none());
                new.for_each(|(&block, _)| self.blocks.free(block));
                return Ok(false);
            }
        }
        self.blocks.taping.take_if(|taping| !taping.push_straight(host, runs, &wiring));
        let is_checked = host.runtime.rules.nonfinite == Nonfinite::Refuse;
        for ((&output, &block), target) in self.outputs.iter().zip(&wiring.outputs).zip(&targets) {
            self.graph.nodes[output].block = Some(block);
            let others = target.map_or(0, |loan| self.graph.contents(loan).references);
            self.graph.add_block(block, is_checked).references += others;
        }
        self.has_stored_straight = true;
        Ok(true)
    }

    /// The block of the lent array whose new value is this node, unless it is small enough to copy.
    fn large_loan_of(&self, output: NodeId, ending: Ending<'_>) -> Option<BlockId> {
        if self.graph.nodes[output].bytes() < FEWEST_BYTES_IN_PLACE {
            return None;
        }
        ending.loans.iter().find(|loan| self.graph.buffers[loan.buffer].node == output).map(|loan| loan.block)
    }

    fn routes(&self, slot: Slot, targets: &[Option<BlockId>]) -> Routes {
        let (mut overlaps, kernels) = (vec![], &self.plans[slot].clean.kernels);
        for (input, address) in self.wiring.arrays.iter().enumerate() {
            if let Some(output) = targets.iter().position(|&target| target == Some(address.block)) {
                overlaps.push(Overlap { input, output, offset: address.offset - kernels.leads[input] });
            }
        }
        Routes { are_straight: targets.iter().map(Option::is_some).collect(), overlaps }
    }

    /// Whether a commit would have nothing to scan or to allocate once this segment has passed, and nothing else needs the
    /// old elements of a loan.
    fn is_sure_to_commit(&self, host: Host<'_>, ending: Ending<'_>) -> bool {
        let (graph, policy) = (&self.graph, host.runtime.rules.nonfinite);
        let mut seen = foldhash::HashSet::default();
        for id in graph.buffers.ids() {
            let (buffer, loan) = (&graph.buffers[id], ending.loans.iter().find(|loan| loan.buffer == id));
            let Some(block) = graph.nodes[buffer.node].block else {
                if policy == Nonfinite::Outputs || !seen.insert(Elements::Pending(buffer.node.index())) {
                    return false;
                }
                continue;
            };
            let contents = graph.contents(block);
            let is_judged =
                ending.results.contains(&id) || loan.is_some_and(|&loan| self.is_scanned(loan, ending.scans_the_rest));
            let needs_scan = is_judged && policy != Nonfinite::Allow && !contents.is_checked;
            // A borrowed array may be one of the caller's under another name.
            let is_borrowed = buffer.is_fixed && loan.is_none();
            let is_on_another_loan = contents.lent_for.is_some_and(|owner| owner != id);
            let is_shared = !seen.insert(Elements::Block(block.index()));
            if needs_scan || contents.taint.is_some() || is_borrowed || is_on_another_loan || is_shared {
                return false;
            }
        }
        true
    }

    /// Whether a commit holds a lent array to the policy. It must be in memory.
    pub(super) fn is_scanned(&self, loan: Loan, scans_the_rest: bool) -> bool {
        let block = self.graph.whole(loan.buffer).address().block;
        let contents = self.graph.contents(block);
        let is_judged_by_stores =
            block == loan.block && !scans_the_rest && !contents.has_unchecked_stores && contents.taint.is_none();
        self.graph.buffers[loan.buffer].version > 0 && !is_judged_by_stores
    }
}
