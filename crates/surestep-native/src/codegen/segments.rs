//! Orders long chains of work on many vectors so that few values are spilled.
//!
//! In lock step, every temporary of a polynomial would be live for all eight vectors at once, and a store takes as long
//! as a multiply-add or two. So the tasks are cut into *segments* where few values are live, and a group of vectors goes
//! through a whole segment before the next group does. Segments are short enough for the core to overlap several.

use std::ops::Range;

use surestep_pointwise::primitive::Primitive;

use super::schedule::{Schedule, busiest_unit};
use super::work::Work;

const LONGEST_SEGMENT: usize = 24;

/// What suits a core, by how far it looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// A segment costs the square of its length, and this for each value that it leaves to a later one.
    live_value: usize,
    /// And this for each task that waits in it for the divider, since those fill the core's queues.
    waiting_task: usize,
    /// Each group is this many turns behind the one before, so that they are not all at the divider at once.
    lag: usize,
}

impl Window {
    /// Cores with AVX-512, tuned on Zen 5.
    pub(super) const LONG: Self = Self { live_value: 72, waiting_task: 50, lag: 3 };
    /// Cores with only AVX2, tuned on Zen 3.
    pub(super) const SHORT: Self = Self { live_value: 44, waiting_task: 100, lag: 1 };
}

/// Each of the `groups` has this many `vectors` of the widest values.
pub(super) fn schedule(work: &Work, groups: usize, vectors: usize, window: Window) -> Schedule {
    let segments = cut(work, window);
    let mut turns: Vec<_> = (0..segments.len()).flat_map(|at| (0..groups).map(move |group| (at, group))).collect();
    turns.sort_unstable_by_key(|&(segment, group)| (segment * groups + group * window.lag, group));
    let mut order = Vec::with_capacity(work.tasks.len() * groups);
    for (segment, group) in turns {
        order.extend(segments[segment].clone().map(|task| (task as u32, group as u8)));
    }
    let pressure = groups * vectors * work.peak_registers(|_| 1);
    Schedule { order, pressure, cycles: groups * vectors * busiest_unit(work) / 3 }
}

/// The segments with the least cost in all.
fn cut(work: &Work, Window { live_value, waiting_task, .. }: Window) -> Vec<Range<usize>> {
    let len = work.tasks.len();
    let last_use = |task: usize| if work.tasks[task].is_held { len } else { work.users(task).max().unwrap_or(task) };
    let first_wait = |task: usize| match work.tasks[task].primitive {
        Primitive::Divide | Primitive::Sqrt => work.users(task).min().unwrap_or(len),
        _ => len,
    };
    let uses: Vec<_> = (0..len).map(|task| (last_use(task), first_wait(task))).collect();

    // For each count of tasks, the least cost of that many, and where their last segment starts.
    let mut best = vec![(0, 0)];
    for end in 1..=len {
        let (mut least, mut penalties) = ((usize::MAX, 0), 0);
        for start in (end.saturating_sub(LONGEST_SEGMENT)..end).rev() {
            let (last_use, first_wait) = uses[start];
            penalties += live_value * usize::from(last_use >= end) + waiting_task * end.saturating_sub(first_wait);
            least = least.min((best[start].0 + penalties + (end - start).pow(2), start));
        }
        best.push(least);
    }
    let (mut segments, mut end) = (Vec::new(), len);
    while end > 0 {
        segments.push(best[end].1..end);
        end = best[end].1;
    }
    segments.reverse();
    segments
}
