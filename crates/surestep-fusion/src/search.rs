//! Exploration: shows the fusers the queue, and picks the best of their proposals.

use std::cmp::Reverse;

use crate::plan::body_length;
use crate::{Error, Fuser, Group, Operation, Operations, Plan, PlanId, Status};

pub(crate) struct Search<O: Operation> {
    fusers: Vec<(Box<dyn Fuser<O>>, Status)>,
    /// How many queued operations the fusers have been shown.
    seen: usize,
    pub(crate) offers: u64,
}

/// How a search ended.
pub(crate) struct Outcome {
    fuser: Option<usize>,
    groups: Vec<Group>,
    pub(crate) body: usize,
    pub(crate) seen: usize,
    /// Why it ended, or `None` if a flush cut it short.
    pub(crate) reason: Option<&'static str>,
}

impl<O: Operation> Search<O> {
    pub(crate) fn new() -> Self {
        Self { fusers: Vec::new(), seen: 0, offers: 0 }
    }

    pub(crate) fn add(&mut self, fuser: Box<dyn Fuser<O>>) {
        self.fusers.push((fuser, Status::Open));
        self.restart();
    }

    #[inline]
    pub(crate) fn restart(&mut self) {
        self.seen = 0;
    }

    /// Offers the operations not yet seen. Gives `None` while a fuser is open and the queue may wait.
    pub(crate) fn advance(&mut self, queued: Operations<'_, O>, flush: bool) -> Result<Option<Outcome>, Error> {
        // Taken, so that after an error or a fuser's panic the search starts afresh.
        let mut seen = std::mem::take(&mut self.seen);
        if queued.at(0).kind().is_none() {
            let reason = Some("nothing queued before the drop needs the tensor");
            return Ok(Some(Outcome { fuser: None, groups: Vec::new(), body: 1, seen: 1, reason }));
        }
        if seen == 0 {
            for (fuser, status) in &mut self.fusers {
                fuser.reset();
                *status = Status::Open;
            }
        }
        let mut open = true;
        while open && let Some(operation) = queued.get(seen) {
            if operation.kind().is_some() {
                open = false;
                for (fuser, status) in self.fusers.iter_mut().filter(|(_, status)| *status == Status::Open) {
                    self.offers += 1;
                    *status = fuser.offer(seen, operation);
                    open |= *status == Status::Open;
                }
            }
            seen += 1;
        }
        if open && !flush {
            self.seen = seen;
            return Ok(None);
        }
        self.conclude(queued.slice(0..seen), open).map(Some)
    }

    fn conclude(&mut self, seen: Operations<'_, O>, cut_short: bool) -> Result<Outcome, Error> {
        let mut proposals = Vec::new();
        for (index, (fuser, status)) in self.fusers.iter_mut().enumerate() {
            let groups = fuser.propose(seen);
            if !groups.is_empty() {
                let body =
                    body_length(seen, &groups).map_err(|fault| Error::Proposal { fuser: fuser.name(), fault })?;
                let reason = match *status {
                    Status::Closed(reason) if !cut_short => Some(reason),
                    _ => None,
                };
                proposals.push(Outcome { fuser: Some(index), groups, body, seen: seen.len(), reason });
            }
        }
        let best = proposals.into_iter().min_by_key(|outcome| {
            let covered: usize = outcome.groups.iter().map(|group| group.operations.len()).sum();
            Reverse((covered - outcome.groups.len(), covered))
        });
        Ok(best.unwrap_or_else(|| {
            let body = 1 + seen.iter().skip(1).take_while(|operation| operation.kind().is_none()).count();
            let reason = (!cut_short).then_some("no fuser takes it");
            Outcome { fuser: None, groups: vec![Group::unfused(0)], body, seen: seen.len(), reason }
        }))
    }

    pub(crate) fn compile(&mut self, id: PlanId, body: Operations<'_, O>, outcome: &Outcome) -> Plan<O> {
        let fuser = outcome.fuser.map(|index| &mut self.fusers[index].0);
        let mut plan = Plan::new(id, fuser.as_ref().map(|fuser| fuser.name()), body, &outcome.groups);
        if let Some(fuser) = fuser {
            for (kernel, _) in plan.kernels.iter_mut().zip(&outcome.groups).filter(|(_, group)| group.fused) {
                kernel.recipe = Some(fuser.compile(body, kernel));
            }
        }
        plan
    }
}
