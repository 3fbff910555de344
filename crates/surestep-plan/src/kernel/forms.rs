//! Sorts the tiles of a kernel into forms, and makes the stages of each. Tiles of one form differ only in their addresses.

use surestep_ir::{Shape, count, unravel};

use super::draft::Draft;
use crate::arrays::Arrays;
use crate::loops::{Frame, Nests};
use crate::region::{self, Region, Span};
use crate::{Stage, TileAxis};

impl Draft<'_> {
    /// The runs of tiles that are alike along one of the kernel's axes, for tiles of these lengths.
    pub(super) fn tile_axis(&self, axis: usize, tile: &[usize]) -> TileAxis {
        let (extent, len) = (self.group.extents[axis], tile[axis]);
        let tiles = extent.div_ceil(len);
        let mut ends: Shape = [extent / len, tiles].into_iter().collect();
        for source in &self.sources {
            let moving =
                source.region.iter().zip(&source.bounds).filter(|(span, _)| span.step != 0 && span.axis == axis);
            for (&span, range) in moving {
                for boundary in [range.start, range.end] {
                    // Each tile that has indices on both sides of it is cut in a place of its own.
                    let [first, last] =
                        crossing(span, tile, boundary).map(|place| place.clamp(0, tiles as isize) as usize);
                    ends.extend((first..=last).filter(|&end| end > 0));
                }
            }
        }
        ends.sort_unstable();
        ends.dedup();
        TileAxis { ends }
    }

    /// The stages for each form.
    pub(super) fn forms(
        &mut self,
        tile: &[usize],
        cut_axes: &[(usize, usize)],
        axes: &[TileAxis],
        arrays: &mut Arrays,
        nests: &mut Nests,
    ) -> Vec<Vec<Stage>> {
        let (runs, mut forms) = (axes.iter().map(|axis| axis.ends.len()).collect::<Shape>(), Vec::new());
        for form in 0..count(&runs) {
            let first_tile: Shape =
                axes.iter().zip(unravel(form, &runs)).map(|(axis, run)| axis.run(run).start).collect();
            let mut lengths = Shape::from(tile);
            for (&(axis, len), place) in cut_axes.iter().zip(&first_tile) {
                lengths[axis] = len.min(self.group.extents[axis] - place * len);
            }
            forms.push(self.stages_for(&Frame { lengths: &lengths, cut_axes, first_tile: &first_tile }, arrays, nests));
        }
        forms
    }

    fn stages_for(&mut self, frame: &Frame<'_>, arrays: &mut Arrays, nests: &mut Nests) -> Vec<Stage> {
        // Sorted by these keys, a window is read just before its first stage, and written just after its last.
        let mut stages = Vec::new();
        let mut touched: Vec<Option<Region>> = vec![None; self.patches.len()];
        for (source, windowed) in self.sources.iter_mut().zip(&self.windowed) {
            let Some(region) = frame.clip(&source.region, &source.bounds) else { continue };
            stages.push(((source.stage, 1), source.stage(&region, frame, arrays, nests), source.only_checks()));
            for (patch, map) in windowed {
                let mut part = region::through(&region, map);
                for (span, earlier) in part.iter_mut().zip(touched[*patch].iter().flatten()) {
                    *span = span.hull(*earlier).expect("the parts of a patch move together");
                }
                touched[*patch] = Some(part);
            }
        }
        for (patch, part) in self.patches.iter().zip(touched) {
            let Some((window, part)) = patch.window.zip(part) else { continue };
            let transfer = patch.transfer(window, &part, arrays, frame);
            stages.push(if patch.is_written {
                ((patch.last_stage, 2), Stage::Write(transfer), None)
            } else {
                ((patch.first_stage, 0), Stage::Read(transfer), None)
            });
        }
        stages.sort_by_key(|stage| stage.0);
        for next in 1..stages.len() {
            // Unless tiles are in order, none reads what another has stored.
            let checked = stages[next].2.filter(|_| !self.group.is_ordered);
            if let Stage::Product(product) = &mut stages[next - 1].1 {
                product.is_checked_next = checked == Some(product.matrices[2].0.buffer);
            }
        }
        stages.into_iter().map(|stage| stage.1).collect()
    }
}

/// The place of the first tile whose span has gone partly past a boundary between two indices, and of the first whose span
/// has gone wholly past it.
fn crossing(span: Span, tile: &[usize], boundary: usize) -> [isize; 2] {
    let (first, step) = (span.first(tile), span.step * tile[span.axis] as isize);
    let (last, boundary) = (first + span.len(tile) as isize - 1, boundary as isize);
    let distances =
        if step > 0 { [boundary - last, boundary - first] } else { [first + 1 - boundary, last + 1 - boundary] };
    distances.map(|distance| -(-distance).div_euclid(step.abs()))
}
