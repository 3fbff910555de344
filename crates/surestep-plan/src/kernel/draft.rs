//! A group of stages on its way to a kernel.

use surestep_ir::{IndexMap, count};

use super::{Context, summary};
use crate::arrays::{Arrays, Role};
use crate::formula::Body;
use crate::fuse::{self, Group};
use crate::graph::Kind;
use crate::id::ValueId;
use crate::loops::{Nests, Source};
use crate::tile::Tiler;
use crate::window::{Patch, Patches};
use crate::{Kernel, bounds, cell, region};

/// A kernel whose tiles have no size yet.
pub(crate) struct Draft<'a> {
    pub(crate) group: &'a Group,
    /// In the order that they run.
    pub(crate) stages: Vec<&'a fuse::Stage>,
    /// The cells of those stages.
    pub(crate) sources: Vec<Source>,
    pub(super) patches: Vec<Patch>,
    /// For each cell, the patch of each of its loads and then each of its stores, unless that is in scratch space.
    pub(super) patch_of: Vec<Vec<Option<usize>>>,
    /// For each cell, the patch and the map of each of its references to a streamed array.
    pub(super) windowed: Vec<Vec<(usize, IndexMap)>>,
}

impl<'a> Draft<'a> {
    /// `cells` counts those of the schedule.
    pub(super) fn new(context: &mut Context<'a>, group: &'a Group, time: usize, cells: &mut usize) -> Self {
        let fusion = context.fusion;
        let mut stages: Vec<_> = group.stages.iter().rev().map(|stage| &fusion.stages[stage.index()]).collect();
        if group.is_ordered {
            // A scatter is slow enough to hide its loads from memory, and a mere check is not.
            let is_check =
                |&(id, _): &(ValueId, _)| matches!(context.graph[id].kind, Kind::Publish { output: None, .. });
            stages.sort_by_key(|stage| stage.products.iter().all(is_check));
        }
        let (mut sources, mut patches, mut patch_of) = (Vec::new(), Patches::default(), Vec::new());
        for (position, stage) in stages.iter().enumerate() {
            let first_array = context.arrays.all.len();
            stage.products.iter().for_each(|&(id, _)| context.allocate(id));
            for array in &mut context.arrays.all[first_array..] {
                if let Role::Tile(own) = &mut array.role {
                    let uncut = region::without(own, group.cuts.uncut, &group.extents);
                    *own = region::within(&uncut, &bounds::whole(&array.layout.shape));
                }
            }
            let uncut = region::without(&stage.region, group.cuts.uncut, &group.extents);
            let region = region::within(&uncut, &bounds::whole(&stage.space));
            for cell in cell::all(context.graph, stage) {
                let own = region::within(&region, &cell.bounds);
                if own.iter().any(|span| span.high < span.low) {
                    continue;
                }
                let body = Body::new(context, stage, &cell);
                let mut source = Source {
                    chains: vec![None; body.stores.len()],
                    body,
                    stage: position,
                    number: std::mem::replace(cells, *cells + 1),
                    region: region.clone(),
                    share: bounds::volume(&cell.bounds) as f64 / count(&stage.space) as f64,
                    bounds: cell.bounds,
                    folded_axis: stage.folded_axis,
                    localities: vec![],
                    upcoming: vec![],
                };
                patch_of.push(touch(&mut source, context.arrays, &mut patches, time));
                sources.push(source);
            }
        }
        Self { group, stages, sources, patches: patches.all, patch_of, windowed: Vec::new() }
    }

    /// How many results it writes whole.
    pub(crate) fn stored(&self) -> usize {
        self.patches.iter().filter(|patch| patch.is_written).count() + usize::from(self.group.is_ordered)
    }

    /// Points each reference to a streamed array at a window instead.
    fn open_windows(&mut self, arrays: &mut Arrays) {
        for patch in &mut self.patches {
            if arrays.is_streamed(patch.buffer) {
                let array = arrays[patch.buffer].clone();
                let window = arrays.add(Role::Tile(patch.region.clone()), array.storage, array.layout, array.order);
                arrays[window].live = Some(patch.first_stage..patch.last_stage + 1);
                patch.window = Some(window);
            }
        }
        for (source, patch_of) in self.sources.iter_mut().zip(&mut self.patch_of) {
            let mut windowed = Vec::new();
            for ((reference, _), &patch) in source.body.references_mut().zip(&*patch_of) {
                if let Some((patch, window)) = patch.and_then(|patch| Some((patch, self.patches[patch].window?))) {
                    reference.buffer = window;
                    windowed.push((patch, reference.map.clone()));
                }
            }
            self.windowed.push(windowed);
            // The scalars came first.
            patch_of.drain(..patch_of.len() - source.body.loads.len() - source.body.stores.len());
        }
    }

    pub(super) fn finish(
        mut self,
        context: &mut Context<'_>,
        first_array: usize,
        scratch_limit: usize,
        threads: usize,
        nests: &mut Nests,
    ) -> Kernel {
        self.open_windows(context.arrays);
        let (arrays, extents) = (&mut *context.arrays, &self.group.extents[..]);
        let (footprints, total_ns) = (self.footprints(arrays, first_array), self.total_ns(arrays));
        let tiler = Tiler { extents, footprints: &footprints, total_ns, scratch_limit };
        let least = self.group.least_tile(self.group.cuts);
        let (tile, innermost) = match self.sources.iter().any(|source| source.body.is_product) {
            true => (tiler.cut_for_products(&least, threads), None),
            false => tiler.grow(least),
        };
        let mut cut_axes: Vec<_> =
            tile.iter().copied().enumerate().filter(|&(axis, len)| len < extents[axis]).collect();
        cut_axes.sort_by_key(|&(axis, _)| Some(axis) == innermost);
        let axes: Vec<_> = cut_axes.iter().map(|&(axis, _)| self.tile_axis(axis, &tile)).collect();
        arrays.all[first_array..].iter_mut().for_each(|array| array.fit_to(&tile));
        self.set_localities(arrays, !axes.is_empty());

        let forms = self.forms(&tile, &cut_axes, &axes, arrays, nests);
        for source in &self.sources {
            source.chains.iter().flatten().for_each(|&chains| arrays.mark_used(chains, source.stage));
        }
        let (is_ordered, stored) = (self.group.is_ordered, self.stored());
        let tiles: usize = axes.iter().map(|axis| axis.tiles()).product();
        let summaries = summary::all(context, &self.stages);
        Kernel { axes, forms, is_ordered, tile_ns: total_ns / tiles as f64, summaries, stored }
    }
}

/// Notes what a cell of the kernel at this `time` touches. Gives the patch of each of its references that has one.
fn touch(source: &mut Source, arrays: &mut Arrays, patches: &mut Patches, time: usize) -> Vec<Option<usize>> {
    if let Some(table) = &source.body.table {
        arrays.mark_used(table.buffer, time);
    }
    let (own, mut touched) = (region::within(&source.region, &source.bounds), Vec::new());
    for (reference, is_written) in source.body.references_mut() {
        if arrays[reference.buffer].is_tile() {
            arrays.mark_used(reference.buffer, source.stage);
            touched.push(None);
            continue;
        }
        arrays.mark_used(reference.buffer, time);
        // The cells of a stage write one patch between them, so its window has no holes.
        let region = region::through(if is_written { &source.region } else { &own }, &reference.map);
        touched.push(Some(patches.touch(reference.buffer, region, source.stage, is_written, source.share)));
    }
    touched
}
