//! The order in which values are placed.

use crate::graph::{Graph, Kind};
use crate::id::ValueId;

/// The values, each after those that it uses. Those behind equally many folds and passes come together, so that
/// independent work can share a kernel in whatever order it was written. An output comes right after its value, and a
/// store in place after all that was written before it.
pub(super) fn in_order_of_depth(graph: &Graph) -> Vec<ValueId> {
    let (mut keys, mut deepest) = (Vec::<(u32, ValueId, ValueId)>::with_capacity(graph.values.len()), 0);
    for (index, value) in graph.values.iter().enumerate() {
        let id = ValueId::new(index);
        let behind = |source: ValueId| {
            let kind = &graph[source].kind;
            keys[source.index()].0 + u32::from(graph[source].folded_axis().is_some() || kind.ends_a_pass())
        };
        keys.push(match &value.kind {
            Kind::Publish { .. } => {
                let (depth, last, _) = graph.sources(id).map(|part| keys[part.index()]).max().expect("it has a part");
                (depth, last, id)
            }
            Kind::Result(call) => (keys[call.index()].0, id, id),
            kind => {
                let floor = if kind.base().is_some() { deepest } else { 0 };
                (graph.sources(id).map(behind).fold(floor, u32::max), id, id)
            }
        });
        deepest = deepest.max(keys[index].0);
    }
    keys.sort_unstable();
    keys.into_iter().map(|(.., id)| id).collect()
}
