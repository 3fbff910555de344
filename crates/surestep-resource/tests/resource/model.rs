//! The rules, written out as plainly as possible. Nothing here sorts, hashes, or calls the crate's logic.

use surestep_resource::{Budget, Domain, DomainId, Fact, Graph, Lease, Route, Schedule, Unit};

/// The name of the first stage that fails.
pub(crate) fn failure(schedule: &Schedule, budget: Budget) -> Option<&'static str> {
    let Schedule { graph, leases, .. } = schedule;
    let n = entries(schedule);
    if !(n <= budget.entries && n <= budget.pairs / n.max(1)) {
        Some("budget_exceeded")
    } else if !well_formed(graph) {
        Some("malformed_graph")
    } else if !valid_placements(schedule) {
        Some("invalid_placement")
    } else if !(distinct(leases, |lease| &lease.identity) && leases.iter().all(|lease| valid_lease(graph, lease))) {
        Some("invalid_lease")
    } else if leases.iter().any(|lease| limit(graph, lease.domain).is_none()) {
        Some("capacity_unavailable")
    } else if leases.iter().any(|lease| over(schedule, lease.domain, lease.begin)) {
        Some("capacity_exceeded")
    } else {
        None
    }
}

pub(crate) fn entries(Schedule { graph, placements, leases }: &Schedule) -> u64 {
    let mut n = graph.domains.len() + graph.links.len() + placements.len() + leases.len();
    for endpoint in &graph.endpoints {
        n += 1 + endpoint.capabilities.len() + endpoint.domains.len();
    }
    n as u64
}

pub(crate) fn live(leases: &[Lease], domain: DomainId, at: u64) -> impl Iterator<Item = &Lease> {
    leases.iter().filter(move |lease| lease.domain == domain && lease.begin <= at && at < lease.until)
}

pub(crate) fn load(leases: &[Lease], domain: DomainId, at: u64) -> u128 {
    live(leases, domain, at).map(|lease| u128::from(lease.amount)).sum()
}

pub(crate) fn over(schedule: &Schedule, domain: DomainId, at: u64) -> bool {
    let mut amounts = live(&schedule.leases, domain, at).map(|lease| lease.amount);
    amounts.try_fold(0, u64::checked_add).is_none_or(|sum| sum > limit(&schedule.graph, domain).unwrap_or(0))
}

pub(crate) fn limit(graph: &Graph, domain: DomainId) -> Option<u64> {
    match capacity(graph, domain)? {
        (_, Fact::Established { limit, .. }) => Some(*limit),
        (_, Fact::Absent { .. }) => None,
    }
}

pub(crate) fn allows(schedule: &Schedule, route: Route) -> bool {
    let placed = |role, endpoint| schedule.placements.iter().any(|at| at.role == role && at.endpoint == endpoint);
    schedule.graph.links.iter().any(|link| {
        link.id == route.link
            && placed(route.source, link.source)
            && placed(route.destination, link.destination)
            && link.realization == route.realization
            && matches!(link.envelope, Fact::Established { limit, .. } if route.bytes <= limit)
    })
}

fn distinct<'a, T, K: PartialEq>(items: &'a [T], key: impl Fn(&'a T) -> K) -> bool {
    (0..items.len()).all(|later| (0..later).all(|earlier| key(&items[earlier]) != key(&items[later])))
}

fn capacity(graph: &Graph, wanted: DomainId) -> Option<(Unit, &Fact)> {
    graph.domains.iter().find_map(|domain| match domain {
        Domain::Capacity { id, unit, fact, .. } if *id == wanted => Some((*unit, fact)),
        _ => None,
    })
}

fn well_formed(Graph { endpoints, domains, links }: &Graph) -> bool {
    let sourced = |(Fact::Established { reference: text, .. } | Fact::Absent { reason: text }): &Fact| !text.is_empty();
    let exists = |id| endpoints.iter().any(|endpoint| endpoint.id == id);
    !endpoints.is_empty()
        && distinct(endpoints, |endpoint| endpoint.id)
        && distinct(endpoints, |endpoint| &endpoint.identity)
        && distinct(domains, Domain::id)
        && distinct(domains, Domain::name)
        && distinct(links, |link| link.id)
        && domains.iter().all(|domain| match domain {
            Domain::Capacity { name, fact, .. } => !name.is_empty() && sourced(fact),
            Domain::Relation { name, .. } => !name.is_empty(),
        })
        && endpoints.iter().all(|endpoint| {
            !endpoint.identity.is_empty()
                && !endpoint.realization.is_empty()
                && endpoint.capabilities.iter().all(|capability| !capability.is_empty())
                && distinct(&endpoint.capabilities, |capability| capability)
                && distinct(&endpoint.domains, |id| id)
                && endpoint.domains.iter().all(|&id| domains.iter().any(|domain| domain.id() == id))
        })
        && links.iter().all(|link| {
            !link.realization.is_empty()
                && sourced(&link.envelope)
                && exists(link.source)
                && exists(link.destination)
                && link.source != link.destination
        })
}

fn valid_placements(Schedule { graph, placements, .. }: &Schedule) -> bool {
    distinct(placements, |placement| placement.role)
        && placements.iter().all(|placement| {
            let mut named = graph.endpoints.iter().filter(|endpoint| endpoint.id == placement.endpoint);
            named.any(|endpoint| endpoint.capabilities.contains(&placement.capability))
        })
}

fn valid_lease(graph: &Graph, lease: &Lease) -> bool {
    !lease.identity.is_empty()
        && lease.amount > 0
        && lease.begin < lease.until
        && graph.endpoints.iter().any(|holder| holder.id == lease.endpoint && holder.domains.contains(&lease.domain))
        && capacity(graph, lease.domain).is_some_and(|(unit, _)| unit == lease.unit)
}
