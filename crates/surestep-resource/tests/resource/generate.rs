//! Valid schedules that are often nearly full, and small edits that may break them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use surestep_resource::{
    Domain, DomainId, Endpoint, EndpointId, Fact, Graph, Lease, Link, LinkId, Name, Placement, RoleId, Schedule, Unit,
};

/// Limits on both sides of every width that the crate might choose to add in.
const LIMITS: [u64; 7] = [0, 12, 1000, (1 << 62) - 1, 1 << 62, u64::MAX - 1, u64::MAX];

/// `count` capacity domains with the same `limit`, then an absent one, then a relation. Odd domains are bandwidth.
/// The endpoints form a ring. The first lists every domain, and the others list only domain 0.
pub(crate) fn graph(count: u64, limit: u64) -> Graph {
    let fact = |id| if id < count { Fact::established(limit, "datasheet") } else { Fact::absent("not measured") };
    let pool = |id| Domain::Capacity { id: DomainId(id), name: name("pool", id), unit: unit(id), fact: fact(id) };
    let endpoint = |id| Endpoint {
        capabilities: vec!["compute".into(), name("skill", id)],
        domains: (0..if id == 0 { count + 2 } else { 1 }).map(DomainId).collect(),
        ..Endpoint::new(EndpointId(id), name("device", id), "gfx942")
    };
    let link = |id| Link {
        id: LinkId(id),
        source: EndpointId(id),
        destination: EndpointId((id + 1) % (count + 1)),
        realization: "pcie".into(),
        envelope: fact(id),
    };
    // Reversed, so that an id is not its position.
    Graph {
        endpoints: (0..=count).rev().map(endpoint).collect(),
        domains: (0..=count).map(pool).chain([Domain::relation(DomainId(count + 1), "rack")]).rev().collect(),
        links: (0..=count).rev().map(link).collect(),
    }
}

pub(crate) fn name(kind: &str, id: u64) -> Name {
    format_args!("{kind}{id}").into()
}

fn unit(domain: u64) -> Unit {
    [Unit::MemoryBytes, Unit::BandwidthBytesPerSecond][domain as usize % 2]
}

/// The numbers that the leases of one case are drawn from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub(crate) domains: u64,
    pub(crate) limit: u64,
    /// Times are among `ticks + 1` evenly spaced values, so intervals often touch.
    pub(crate) ticks: u64,
    spacing: u64,
    end: u64,
}

impl Scale {
    pub(crate) fn any(ticks: u64) -> impl Strategy<Value = Self> {
        let shape = (select(&[1, 2, 6]), select(&LIMITS), select(vec![1, 1000, u64::MAX / ticks]), any::<bool>());
        shape.prop_map(move |(domains, limit, spacing, late)| Self {
            domains,
            limit,
            ticks,
            spacing,
            end: if late { u64::MAX } else { ticks * spacing },
        })
    }

    pub(crate) fn time(self, tick: u64) -> u64 {
        self.end - (self.ticks - tick) * self.spacing
    }

    /// Amounts that add up to the limit exactly, or miss it by one.
    pub(crate) fn amount(self) -> impl Strategy<Value = u64> {
        let limit = self.limit;
        let amounts =
            vec![1, 1, 2, limit / 64, limit / 4, limit / 2, limit.div_ceil(2), limit.saturating_sub(1), limit];
        select(amounts).prop_map(|amount| amount.max(1))
    }

    /// A valid lease on an established domain. Its identity is one of `identities`.
    pub(crate) fn lease(self, identities: u64) -> impl Strategy<Value = Lease> {
        let length = prop_oneof![3 => 1..3_u64, 1 => 1..=self.ticks];
        (0..identities, 0..self.domains, 0..2_u64, self.amount(), 0..self.ticks, length).prop_map(
            move |(identity, domain, holder, amount, begin, length)| Lease {
                identity: name("lease", identity),
                endpoint: EndpointId(if domain == 0 { holder } else { 0 }),
                domain: DomainId(domain),
                unit: unit(domain),
                amount,
                begin: self.time(begin),
                until: self.time((begin + length).min(self.ticks)),
            },
        )
    }
}

/// A schedule that passes every stage but perhaps the last.
pub(crate) fn valid() -> impl Strategy<Value = Schedule> {
    let leases = |scale: Scale| prop_oneof![4 => vec(scale.lease(1), 0..8), 1 => vec(scale.lease(1), 8..70)];
    let parts = Scale::any(12).prop_flat_map(move |scale| (Just(scale), leases(scale), vec(0..=scale.domains, 0..7)));
    parts.prop_map(|(scale, leases, hosts)| {
        let place = |(host, role)| Placement {
            role: RoleId(role),
            endpoint: EndpointId(host),
            capability: name("skill", host),
        };
        Schedule {
            graph: graph(scale.domains, scale.limit),
            placements: hosts.into_iter().zip(0..).map(place).collect(),
            leases: leases
                .into_iter()
                .zip(0..)
                .map(|(lease, id)| Lease { identity: name("lease", id), ..lease })
                .collect(),
        }
    })
}

/// Overwrites one `field` of one entry with a small `value`, which may or may not break a rule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edit {
    list: u8,
    entry: usize,
    field: u8,
    value: u64,
}

impl Edit {
    pub(crate) fn any() -> impl Strategy<Value = Self> {
        let value = prop_oneof![0..3_u64, 0..9_u64];
        (0..7_u8, 0..420_usize, 0..7_u8, value).prop_map(|(list, entry, field, value)| Self {
            list,
            entry,
            field,
            value,
        })
    }

    pub(crate) fn apply(self, Schedule { graph, placements, leases }: &mut Schedule) {
        match self.list {
            0 if self.field == 6 => graph.endpoints.clear(),
            0 => self.on_one(&mut graph.endpoints, Self::endpoint),
            1 => self.on_one(&mut graph.domains, Self::domain),
            2 => self.on_one(&mut graph.links, Self::link),
            3 => self.on_one(placements, Self::placement),
            _ => self.on_one(leases, Self::lease),
        }
    }

    fn on_one<T>(self, list: &mut [T], edit: fn(Self, &mut T)) {
        if let Some(position) = self.entry.checked_rem(list.len()) {
            edit(self, &mut list[position]);
        }
    }

    fn text(self, kind: &str) -> Name {
        if self.value == 2 { Name::default() } else { name(kind, self.value) }
    }

    fn endpoint(self, endpoint: &mut Endpoint) {
        match self.field {
            0 => endpoint.id = EndpointId(self.value),
            1 => endpoint.identity = self.text("device"),
            2 => endpoint.realization = self.text("model"),
            3 => endpoint.capabilities.push(self.text("skill")),
            4 => endpoint.domains.push(DomainId(self.value)),
            _ => _ = endpoint.domains.pop(),
        }
    }

    fn domain(self, domain: &mut Domain) {
        match (self.field, domain) {
            (0 | 1, Domain::Capacity { id, .. } | Domain::Relation { id, .. }) => *id = DomainId(self.value),
            (4.., Domain::Capacity { fact, .. }) => *fact = self.fact(),
            (_, Domain::Capacity { name, .. } | Domain::Relation { name, .. }) => *name = self.text("pool"),
        }
    }

    fn fact(self) -> Fact {
        if self.field == 5 {
            Fact::established(self.value, self.text("source"))
        } else {
            Fact::absent(self.text("why"))
        }
    }

    fn link(self, link: &mut Link) {
        match self.field {
            0 => link.id = LinkId(self.value),
            1 => link.source = EndpointId(self.value),
            2 => link.destination = EndpointId(self.value),
            3 => link.realization = self.text("bus"),
            _ => link.envelope = self.fact(),
        }
    }

    fn placement(self, placement: &mut Placement) {
        match self.field {
            0 | 1 => placement.role = RoleId(self.value),
            2 | 3 => placement.endpoint = EndpointId(self.value),
            _ => placement.capability = self.text("skill"),
        }
    }

    pub(crate) fn lease(self, lease: &mut Lease) {
        match self.field {
            0 => lease.identity = self.text("lease"),
            1 => lease.endpoint = EndpointId(self.value),
            2 => (lease.domain, lease.unit) = (DomainId(self.value), unit(self.value)),
            3 => lease.unit = unit(self.value),
            4 => lease.amount = self.value,
            5 => lease.until = lease.begin.saturating_sub(self.value),
            _ => lease.domain = DomainId(self.value),
        }
    }
}
