//! Orders the work of several groups of vectors, so that a core finds independent instructions close together.
//!
//! A core looks ahead too little to overlap one long polynomial with the next. This is a list scheduler on a rough
//! model of a recent core, in quarters of a cycle. Of the tasks that can start, it takes the one with the longest way
//! still to go. It runs ahead of program order only while registers are free.

use surestep_pointwise::primitive::Primitive;

use super::work::Work;

/// How far ahead of its oldest waiting task a group may run.
const WINDOW: usize = 96;
/// The same where masks have registers of their own. Those are few and slow to spill, so such work keeps near its order.
const WINDOW_WITH_MASKS: usize = 16;

#[derive(Clone, Copy)]
enum Unit {
    Multiplier,
    Adder,
    Divider,
    Any,
}

/// The unit that a primitive needs, for how long, and when its result is ready.
fn cost(primitive: Primitive) -> (Unit, u32, u32) {
    use Primitive::*;
    match primitive {
        Multiply => (Unit::Multiplier, 2, 12),
        MultiplyAdd | MultiplySubtract | NegatedMultiplyAdd => (Unit::Multiplier, 2, 16),
        Lesser | Greater => (Unit::Multiplier, 2, 8),
        IntegerMultiply | MultiplyHigh(_) | MultiplyLowHalves => (Unit::Multiplier, 2, 16),
        WidenFloat | NarrowFloat | Widen(..) | Narrow(_) => (Unit::Adder, 3, 24),
        ToFloat | ToInteger => (Unit::Adder, 2, 16),
        Scale => (Unit::Multiplier, 4, 16),
        Add | Subtract | Round(_) | Both | Either | Not | ResizeMask(_) => (Unit::Adder, 2, 8),
        ShiftLeft(_) | ShiftRight(_) | ShiftRightSigned(_) | ShiftLeftBy | ShiftRightBy(_) => (Unit::Adder, 2, 8),
        SaturatingAdd(_) | SaturatingSubtract(_) | IntegerLesser(_) | IntegerGreater(_) => (Unit::Any, 2, 8),
        Compare(_) | IntegerCompare(..) | TestBit | NonFinite => (Unit::Multiplier, 2, 20),
        Divide => (Unit::Divider, 16, 52),
        Sqrt => (Unit::Divider, 30, 80),
        And | Or | Xor | Blend | XorAnd | IntegerAdd | IntegerSubtract | Select => (Unit::Any, 1, 8),
    }
}

/// For how long one vector's work needs the unit that it needs most.
pub(super) fn busiest_unit(work: &Work) -> usize {
    let mut busy = [0; 4];
    for (unit, time, _) in work.tasks.iter().map(|task| cost(task.primitive)) {
        busy[unit as usize] += time as usize;
    }
    busy.into_iter().fold(work.tasks.len(), usize::max)
}

pub(super) struct Schedule {
    /// Each task and the group that it is for.
    pub(super) order: Vec<(u32, u8)>,
    /// The most vector registers that computed values need at once.
    pub(super) pressure: usize,
    pub(super) cycles: usize,
}

/// One task in one group.
#[derive(Clone, Copy)]
struct Instance {
    ready_at: u32,
    users_left: u32,
    /// Its operands that are not yet computed, and one more while it is beyond the window.
    blockers: u8,
    done: bool,
}

/// A task whose operands have been issued.
#[derive(Clone, Copy)]
struct Candidate {
    task: u32,
    group: u8,
    unit: Unit,
    ready_at: u32,
}

struct Scheduler<'a> {
    work: &'a Work,
    /// The vectors that a value of each width takes in a group.
    vectors: [u32; 4],
    has_masks: bool,
    window: usize,
    /// For each task. Of two that can start, the lower goes first.
    priorities: Vec<u32>,
    instances: Vec<Instance>,
    candidates: Vec<Candidate>,
    /// Each group's oldest task that is not done.
    fronts: Vec<usize>,
    now: u32,
    free_at: [u32; 4],
    /// The vector and mask registers that are free, which can be fewer than none.
    room: [i32; 2],
}

/// `registers` counts vector and mask registers. In a group, a value of each width takes some `vectors`, which are issued
/// together.
pub(super) fn schedule(work: &Work, groups: usize, vectors: [u32; 4], registers: [usize; 2]) -> Schedule {
    let len = work.tasks.len();
    let instances = work.tasks.iter().map(|task| {
        let users_left = task.user_count + u32::from(task.is_held);
        Instance { ready_at: 0, users_left, blockers: task.operands().count() as u8 + 1, done: false }
    });
    let has_masks = registers[1] > 0 && work.tasks.iter().any(|task| task.primitive.gives_mask());
    let (window, priorities) =
        if has_masks { (WINDOW_WITH_MASKS, (0..len as u32).collect()) } else { (WINDOW, latest_starts(work)) };
    let mut scheduler = Scheduler {
        work,
        vectors,
        has_masks,
        window,
        priorities,
        instances: instances.collect::<Vec<_>>().repeat(groups),
        candidates: Vec::with_capacity(64),
        fronts: vec![0; groups],
        now: 0,
        free_at: [0; 4],
        room: registers.map(|count| count as i32),
    };
    (0..len.min(window)).for_each(|task| (0..groups).for_each(|group| scheduler.unblock(task, group, 0)));
    let (mut order, mut least_room) = (Vec::with_capacity(len * groups), scheduler.room[0]);
    while let Some(Candidate { task, group, .. }) = scheduler.issue() {
        order.push((task, group));
        least_room = least_room.min(scheduler.room[0]);
    }
    let end = scheduler.free_at.into_iter().fold(scheduler.now, u32::max);
    Schedule { order, pressure: (registers[0] as i32 - least_room) as usize, cycles: end as usize / 4 }
}

/// For each task, how late it could start without holding up the end, if no unit were ever busy.
fn latest_starts(work: &Work) -> Vec<u32> {
    let mut to_go = vec![0; work.tasks.len()];
    for (position, task) in work.tasks.iter().enumerate().rev() {
        to_go[position] = cost(task.primitive).2 + work.users(position).map(|user| to_go[user]).max().unwrap_or(0);
    }
    let longest = to_go.iter().copied().max().unwrap_or(0);
    to_go.into_iter().map(|own| longest - own).collect()
}

impl Scheduler<'_> {
    fn class(&self, task: usize) -> usize {
        usize::from(self.has_masks && self.work.tasks[task].primitive.gives_mask())
    }

    /// The registers that a task's result takes in a group.
    fn registers(&self, task: usize) -> i32 {
        self.vectors[self.work.tasks[task].width as usize] as i32
    }

    fn instance(&mut self, task: usize, group: usize) -> &mut Instance {
        &mut self.instances[group * self.work.tasks.len() + task]
    }

    fn unblock(&mut self, task: usize, group: usize, ready_at: u32) {
        let instance = self.instance(task, group);
        (instance.blockers, instance.ready_at) = (instance.blockers - 1, instance.ready_at.max(ready_at));
        if let Instance { blockers: 0, ready_at, .. } = *instance {
            let unit = cost(self.work.tasks[task].primitive).0;
            self.candidates.push(Candidate { task: task as u32, group: group as u8, unit, ready_at });
        }
    }

    fn start(&self, candidate: &Candidate) -> u32 {
        candidate.ready_at.max(self.free_at[candidate.unit as usize]).max(self.now)
    }

    /// Lower is better: a task that would spill comes last, then one that would stall, then a less urgent one.
    /// Only ranks below `to_beat` are exact.
    #[inline(always)]
    fn rank(&self, candidate: &Candidate, to_beat: u64) -> u64 {
        let (task, group) = (candidate.task as usize, usize::from(candidate.group));
        let unless_spilling =
            u64::from(self.start(candidate)) << 32 | u64::from(self.priorities[task]) << 4 | group as u64;
        if unless_spilling >= to_beat {
            return unless_spilling;
        }
        let (class, is_front) = (self.class(task), task == self.fronts[group]);
        let frees_a_register = || {
            let is_last_use = |operand: usize| self.instances[group * self.work.tasks.len() + operand].users_left == 1;
            self.work.tasks[task].operands().any(|operand| self.class(operand) == class && is_last_use(operand))
        };
        // Running ahead must leave room for the tasks that cannot wait.
        let wanted = self.registers(task) * if is_front { 1 } else { 3 };
        let spills = self.room[class] < wanted && !frees_a_register();
        match (spills, is_front, class) {
            (true, false, _) => u64::MAX,
            // A spilled mask is slow, so the group that is furthest on goes first and frees its own.
            (true, true, 1) => u64::MAX - 1 - task as u64,
            _ => unless_spilling,
        }
    }

    fn issue(&mut self) -> Option<Candidate> {
        let (mut best, mut lowest) = (0, self.rank(self.candidates.first()?, u64::MAX));
        for (index, candidate) in self.candidates.iter().enumerate().skip(1) {
            let rank = self.rank(candidate, lowest);
            (best, lowest) = if rank < lowest { (index, rank) } else { (best, lowest) };
        }
        let candidate = self.candidates.swap_remove(best);
        let (work, task, group) = (self.work, candidate.task as usize, usize::from(candidate.group));
        let vectors = self.vectors[work.tasks[task].width as usize];
        let (start, (unit, busy, latency)) = (self.start(&candidate), cost(work.tasks[task].primitive));
        (self.now, self.free_at[unit as usize]) = (start + vectors, start + busy * vectors);

        for operand in work.tasks[task].operands() {
            self.instance(operand, group).users_left -= 1;
            if self.instance(operand, group).users_left == 0 {
                self.room[self.class(operand)] += self.registers(operand);
            }
        }
        if self.instance(task, group).users_left > 0 {
            self.room[self.class(task)] -= self.registers(task);
        }
        // The first results of a division are of little use while the divider holds back the last.
        let ready_at = start + latency + if matches!(unit, Unit::Divider) { busy * (vectors - 1) } else { 0 };
        work.users(task).for_each(|user| self.unblock(user, group, ready_at));

        self.instance(task, group).done = true;
        while self.fronts[group] < work.tasks.len() && self.instance(self.fronts[group], group).done {
            if self.fronts[group] + self.window < work.tasks.len() {
                self.unblock(self.fronts[group] + self.window, group, 0);
            }
            self.fronts[group] += 1;
        }
        Some(candidate)
    }
}
