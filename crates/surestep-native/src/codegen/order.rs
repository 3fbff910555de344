//! Puts the tasks for one element in an order that keeps few values live.
//!
//! Each result is computed depth first, with its longest chain before the others. A task comes sooner if it ends the life
//! of an operand, or if it only serves the checks.

use super::work::Work;

struct Orderer<'a> {
    work: &'a Work,
    /// Whether a stored value needs it.
    is_stored: Vec<bool>,
    is_placed: Vec<bool>,
    users_left: Vec<u32>,
    order: Vec<u32>,
    /// Tasks that are worth another look, since one next to them has been placed.
    woken: Vec<usize>,
}

/// The position of each task, in the order to take them in. `depths` has the longest chain that ends in each.
pub(super) fn order(work: &Work, depths: &[u32]) -> Vec<u32> {
    let len = work.tasks.len();
    let mut is_stored: Vec<_> = work.tasks.iter().map(|task| task.is_stored).collect();
    for (position, task) in work.tasks.iter().enumerate().rev() {
        if is_stored[position] {
            task.operands().for_each(|operand| is_stored[operand] = true);
        }
    }
    let mut orderer = Orderer {
        work,
        is_stored,
        is_placed: vec![false; len],
        users_left: work.tasks.iter().map(|task| task.user_count + u32::from(task.is_held)).collect(),
        order: Vec::with_capacity(len),
        woken: vec![],
    };
    let mut stack = Vec::new();
    let stored = (0..len).filter(|&task| work.tasks[task].is_stored);
    for root in stored.chain((0..len).filter(|&task| work.tasks[task].user_count == 0)) {
        stack.push(root);
        while let Some(&task) = stack.last() {
            let waiting = work.tasks[task].operands().filter(|&operand| !orderer.is_placed[operand]);
            match waiting.min_by_key(|&operand| (u32::MAX - depths[operand], operand)) {
                Some(operand) => stack.push(operand),
                None => {
                    stack.pop();
                    orderer.place_with_followers(task);
                }
            }
        }
    }
    orderer.order
}

impl Orderer<'_> {
    fn place_with_followers(&mut self, task: usize) {
        if !self.is_placed[task] {
            self.place(task);
        }
        while let Some(task) = self.woken.pop() {
            if self.is_worth_placing(task) {
                self.place(task);
            }
        }
    }

    fn is_worth_placing(&self, task: usize) -> bool {
        let operands = || self.work.tasks[task].operands();
        !self.is_placed[task]
            && operands().all(|operand| self.is_placed[operand])
            && (!self.is_stored[task] || operands().any(|operand| self.users_left[operand] == 1))
    }

    fn place(&mut self, task: usize) {
        self.is_placed[task] = true;
        self.order.push(task as u32);
        self.woken.extend(self.work.users(task));
        for operand in self.work.tasks[task].operands() {
            self.users_left[operand] -= 1;
            if self.users_left[operand] == 1 {
                self.woken.extend(self.work.users(operand).find(|&user| !self.is_placed[user]));
            }
        }
    }
}
