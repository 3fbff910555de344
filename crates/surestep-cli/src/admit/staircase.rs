//! The outline of a load over time, with no more corners than a chart can show.

use surestep::resource::Step;

/// The times that a chart shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Horizon {
    /// Subtracted from every time. Clock times are too long for a label, and too close together for an `f64`.
    pub(super) origin: u64,
    pub(super) first: u64,
    pub(super) last: u64,
}

impl Horizon {
    /// Covers every step, except that a lease held to the end of time runs off the edge and does not squash the rest.
    pub(super) fn of<'a>(loads: impl Iterator<Item = &'a [Step]> + Clone) -> Self {
        let times = loads.flatten().map(|step| step.at);
        let first = times.clone().min().unwrap_or(0);
        let last = times.filter(|&at| at < u64::MAX).max().unwrap_or(0);
        let last = last.saturating_add(((last - first) / 20).max(1));
        let round = 10_u64.checked_pow((last - first).ilog10() + 1);
        let origin = round.filter(|_| first >= 1_000_000).map_or(0, |round| first - first % round);
        Self { origin, first, last }
    }

    pub(super) fn position(self, time: u64) -> f64 {
        (time.min(self.last) - self.origin) as f64
    }

    /// The corners of the load, as (position, load), from zero to zero.
    ///
    /// Steps that share one of `columns` are drawn at the highest of their loads, so that no spike is lost.
    pub(super) fn outline(self, steps: &[Step], columns: u32) -> Vec<(f64, f64)> {
        let column_width = (self.last - self.first).div_ceil(columns.into());
        let column = |step: &Step| (step.at - self.first) / column_width;
        let mut corners = Vec::new();
        let mut before = 0;
        for run in steps.chunk_by(|a, b| column(a) == column(b)) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let highest = run.iter().fold(0, |highest, step| step.load.max(highest));
            let turns = [(first.at, before), (first.at, highest), (last.at, highest), (last.at, last.load)];
            corners.extend(turns.map(|(at, load)| (self.position(at), load as f64)));
            before = last.load;
        }
        corners.dedup();
        corners
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(steps: impl IntoIterator<Item = (u64, u128)>) -> (Horizon, Vec<(f64, f64)>) {
        let steps = Vec::from_iter(steps.into_iter().map(|(at, load)| Step { at, load }));
        let horizon = Horizon::of([&steps[..]].into_iter());
        (horizon, horizon.outline(&steps, 100))
    }

    #[test]
    fn few_steps_are_drawn_exactly() {
        let corners = [(2.0, 0.0), (2.0, 5.0), (4.0, 5.0), (4.0, 3.0), (9.0, 3.0), (9.0, 0.0)];
        assert_eq!(outline([(2, 5), (4, 3), (9, 0)]).1, corners);
    }

    #[test]
    fn many_steps_make_few_corners_and_keep_a_spike() {
        let load = |at| if at == 54_321 { 900 } else { u128::from(at % 2) };
        let (_, corners) = outline((1..=100_000).map(|at| (at, load(at))));
        assert!(corners.len() <= 404 && corners.iter().any(|&(_, load)| load == 900.0));
    }

    #[test]
    fn clock_times_stay_apart_and_an_endless_lease_runs_off_the_edge() {
        const NOW: u64 = 1_800_000_000_000_000_300;
        let (horizon, corners) = outline([(NOW, 1), (NOW + 100, 2), (u64::MAX, 0)]);
        assert_eq!(horizon.origin, NOW - 300);
        assert_eq!(corners, [(300.0, 0.0), (300.0, 1.0), (400.0, 1.0), (400.0, 2.0), (405.0, 2.0), (405.0, 0.0)]);
    }

    #[test]
    fn the_extremes_of_time_have_a_horizon() {
        assert_eq!(outline([]).0, Horizon { origin: 0, first: 0, last: 1 });
        assert_eq!(outline([(u64::MAX - 1, 1), (u64::MAX, 0)]).0.last, u64::MAX);
        assert_eq!(outline([(0, 1), (u64::MAX - 1, 0)]).0, Horizon { origin: 0, first: 0, last: u64::MAX });
    }
}
