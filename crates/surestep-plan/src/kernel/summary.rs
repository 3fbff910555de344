//! What each stage does, for a report.

use super::Context;
use crate::Summary;
use crate::fuse::Stage;
use crate::graph::{Graph, Kind};
use crate::id::ValueId;

/// For the stages of the next kernel.
pub(crate) fn all(context: &mut Context<'_>, stages: &[&Stage]) -> Vec<Summary> {
    let (graph, mut summaries) = (context.graph, Vec::new());
    for stage in stages {
        let (mut labels, only_combines) = (labels(graph, stage), only_combines(graph, stage));
        // Such as the division that ends a mean.
        let only_finishes = only_combines || labels.iter().all(|label| context.begun_reductions.contains(label));
        labels.retain(|_| !only_combines);
        summaries.push(Summary {
            shape: stage.space.clone(),
            operations: labels.iter().map(|&label| graph.labels[label].name.clone()).collect(),
            is_minor: stage.space.is_empty() || only_finishes,
            ended_by: stage.ended_by,
        });
    }
    let products = stages.iter().flat_map(|stage| &stage.products).map(|(id, _)| &graph[*id]);
    context.begun_reductions.extend(products.filter(|value| value.folded_axis().is_some()).map(|value| value.label));
    summaries
}

fn labels(graph: &Graph, stage: &Stage) -> Vec<usize> {
    let values = stage.computed.iter().chain(&stage.products).map(|(id, _)| &graph[*id]);
    let mut labels: Vec<_> =
        values.filter(|value| !matches!(value.kind, Kind::Publish { .. })).map(|value| value.label).collect();
    // A stage that only copies or judges is named by what it publishes.
    if labels.is_empty() {
        labels = stage.products.iter().map(|(id, _)| graph[*id].label).collect();
    }
    labels.sort_unstable();
    labels.dedup();
    labels
}

/// Whether all that it does is combine the results of blocks.
fn only_combines(graph: &Graph, stage: &Stage) -> bool {
    let is_fold_for = |id: ValueId, label: usize| graph[id].folded_axis().is_some() && graph[id].label == label;
    stage.products.iter().all(|&(id, _)| {
        graph[id].folded_axis().is_some() && graph.sources(id).all(|source| is_fold_for(source, graph[id].label))
    })
}
