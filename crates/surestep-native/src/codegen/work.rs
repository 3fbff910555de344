//! The primitives that a loop computes for each vector, and how they depend on each other.

use surestep_pointwise::primitive::{Dataflow, Definition, Primitive, ValueId, Width};

const NONE: u32 = u32::MAX;

pub(super) struct Task {
    pub(super) id: ValueId,
    pub(super) primitive: Primitive,
    /// That of its result.
    pub(super) width: Width,
    /// It is one of the masks whose union is the alarm.
    pub(super) raises_alarm: bool,
    /// Its value is wanted at the end of the iteration.
    pub(super) is_result: bool,
    operands: [u32; 3],
    first_user: u32,
    pub(super) user_count: u32,
}

impl Task {
    /// The tasks that it waits for, each once.
    pub(super) fn operands(&self) -> impl Iterator<Item = usize> + use<> {
        self.operands.into_iter().filter(|&operand| operand != NONE).map(|operand| operand as usize)
    }
}

pub(super) struct Work {
    /// In an order that keeps few values live: as written, but with each mask just before its first use.
    pub(super) tasks: Vec<Task>,
    users: Vec<u32>,
    /// Terms of the alarm that are the same for all elements.
    pub(super) uniform_alarms: Vec<ValueId>,
    /// How many loads, tasks and stores there are of each width.
    pub(super) counts: [usize; 4],
}

impl Work {
    /// The work for these stores and for the checks.
    pub(super) fn of(dataflow: &Dataflow, stores: &[(u32, ValueId)]) -> Self {
        let results = stores.iter().map(|store| &store.1).chain(&dataflow.watched);
        let len = dataflow.definitions.len();
        let [mut is_result, mut is_operand, mut raises_alarm] = [(); 3].map(|()| vec![false; len]);
        results.for_each(|value| is_result[value.index()] = true);
        dataflow.alarm.iter().for_each(|alarm| raises_alarm[alarm.index()] = true);
        for (id, definition) in dataflow.values().rev().filter(|(id, _)| !dataflow.uniform[id.index()]) {
            let (index, is_used) = (id.index(), is_result[id.index()] || is_operand[id.index()]);
            if matches!(definition, Definition::Apply(Primitive::Either, _)) && raises_alarm[index] && !is_used {
                raises_alarm[index] = false;
                definition.operands().iter().for_each(|operand| raises_alarm[operand.index()] = true);
            } else if raises_alarm[index] || is_used {
                definition.operands().iter().for_each(|operand| is_operand[operand.index()] = true);
            }
        }

        let mut work = Self { tasks: Vec::with_capacity(len), users: vec![], uniform_alarms: vec![], counts: [0; 4] };
        let (mut positions, mut stack) = (vec![NONE; len], vec![]);
        let primitive = |id: ValueId| match dataflow.definitions[id.index()] {
            Definition::Apply(primitive, _) if !dataflow.uniform[id.index()] => Some(primitive),
            _ => None,
        };
        for (id, definition) in dataflow.values() {
            let index = id.index();
            work.uniform_alarms.extend((raises_alarm[index] && dataflow.uniform[index]).then_some(id));
            stack.extend(
                (is_result[index] || raises_alarm[index] || is_operand[index] && !definition.is_mask()).then_some(id),
            );
            while let Some(&id) = stack.last() {
                let used = dataflow.definitions[id.index()].operands();
                let is_waiting = |id: &ValueId| positions[id.index()] == NONE && primitive(*id).is_some();
                if let Some(mask) = used.iter().copied().find(is_waiting) {
                    stack.push(mask);
                } else if let Some(primitive) = stack.pop().filter(is_waiting).and_then(primitive) {
                    let position = |i: usize| {
                        used.get(i).filter(|id| !used[..i].contains(id)).map_or(NONE, |id| positions[id.index()])
                    };
                    let (raises_alarm, is_result, operands) =
                        (raises_alarm[id.index()], is_result[id.index()], [0, 1, 2].map(position));
                    positions[id.index()] = work.tasks.len() as u32;
                    work.tasks.push(Task {
                        id,
                        primitive,
                        width: dataflow.widths[id.index()],
                        raises_alarm,
                        is_result,
                        operands,
                        first_user: 0,
                        user_count: 0,
                    });
                }
            }
        }
        work.link_users();
        let varying = dataflow.values().map(|(id, _)| id).filter(|id| !dataflow.uniform[id.index()]);
        for id in varying.chain(dataflow.stores.iter().map(|&(_, id)| id)) {
            work.counts[dataflow.widths[id.index()] as usize] += 1;
        }
        work
    }

    /// The widest value that is not the same for all elements, or that is stored.
    pub(super) fn widest(&self) -> Width {
        Width::ALL.into_iter().rfind(|&width| self.counts[width as usize] > 0).unwrap_or(Width::Bits64)
    }

    /// The most registers that the tasks need at once if they run in order, given those that a value of each width takes.
    pub(super) fn peak_registers(&self, registers: impl Fn(Width) -> usize) -> usize {
        let mut users_left: Vec<_> =
            self.tasks.iter().map(|task| task.user_count + u32::from(task.is_result)).collect();
        let (mut live, mut peak) = (0, 0);
        for (position, task) in self.tasks.iter().enumerate() {
            for operand in task.operands() {
                users_left[operand] -= 1;
                if users_left[operand] == 0 {
                    live -= registers(self.tasks[operand].width);
                }
            }
            if users_left[position] > 0 {
                live += registers(task.width);
            }
            peak = live.max(peak);
        }
        peak
    }

    pub(super) fn users(&self, task: usize) -> impl Iterator<Item = usize> {
        let Task { first_user, user_count, .. } = self.tasks[task];
        self.users[first_user as usize..][..user_count as usize].iter().map(|&user| user as usize)
    }

    /// The most tasks that must run one after another.
    pub(super) fn longest_chain(&self) -> usize {
        let mut chains: Vec<usize> = Vec::with_capacity(self.tasks.len());
        for task in &self.tasks {
            chains.push(1 + task.operands().map(|operand| chains[operand]).max().unwrap_or(0));
        }
        chains.into_iter().max().unwrap_or(0)
    }

    fn link_users(&mut self) {
        for user in 0..self.tasks.len() {
            self.tasks[user].operands().for_each(|operand| self.tasks[operand].user_count += 1);
        }
        let mut end = 0;
        for task in &mut self.tasks {
            end += task.user_count;
            task.first_user = end;
        }
        self.users = vec![0; end as usize];
        for user in (0..self.tasks.len()).rev() {
            for operand in self.tasks[user].operands() {
                self.tasks[operand].first_user -= 1;
                self.users[self.tasks[operand].first_user as usize] = user as u32;
            }
        }
    }
}
