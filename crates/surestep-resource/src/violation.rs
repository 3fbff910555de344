//! Which entry broke which rule.

use std::fmt;

use serde::Serialize;

use crate::{DomainId, EndpointId, LinkId, Name, RoleId, Unit};

/// An entry, and the rule that it breaks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{entry}: {rule}")]
pub struct Violation {
    /// The entry at fault. Of two that clash, the later one.
    pub entry: Entry,
    /// What is wrong with it.
    #[serde(flatten)]
    pub rule: Rule,
}

/// A place in a schedule. `index` counts from zero in the entry's own list.
///
/// For a [`Ledger`](crate::Ledger), that list is the leases given to the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are the entry's own")]
pub enum Entry {
    /// The graph as a whole.
    Graph,
    /// A [`Domain`](crate::Domain).
    Domain { index: usize, id: DomainId },
    /// An [`Endpoint`](crate::Endpoint).
    Endpoint { index: usize, id: EndpointId },
    /// A [`Link`](crate::Link).
    Link { index: usize, id: LinkId },
    /// A [`Placement`](crate::Placement).
    Placement { index: usize, role: RoleId },
    /// A [`Lease`](crate::Lease).
    Lease { index: usize, identity: Name },
}

impl Entry {
    pub(crate) fn breaks(self, rule: Rule) -> Violation {
        Violation { entry: self, rule }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Graph => formatter.write_str("graph"),
            Self::Domain { index, id } => write!(formatter, "graph.domains[{index}] (id {id})"),
            Self::Endpoint { index, id } => write!(formatter, "graph.endpoints[{index}] (id {id})"),
            Self::Link { index, id } => write!(formatter, "graph.links[{index}] (id {id})"),
            Self::Placement { index, role } => write!(formatter, "placements[{index}] (role {role})"),
            Self::Lease { index, identity } => write!(formatter, "leases[{index}] ({identity:?})"),
        }
    }
}

/// A broken rule. `field` is spelt as in the JSON form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "rule", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Rule {
    /// A graph needs an endpoint.
    #[error("there must be at least one endpoint")]
    NoEndpoint,
    /// The text in `field` must not be empty.
    #[error("`{field}` must not be empty")]
    EmptyText { field: &'static str },
    /// `field` must be distinct within its list, and the entry at index `first` has the same value.
    #[error("`{field}` must be distinct, but index {first} has the same one")]
    Duplicate { field: &'static str, first: usize },
    /// An endpoint lists `capability` more than once.
    #[error("capability {capability:?} is listed twice")]
    RepeatedCapability { capability: Name },
    /// An endpoint lists `domain` more than once.
    #[error("domain {domain} is listed twice")]
    RepeatedDomain { domain: DomainId },
    /// The graph has no such `domain`.
    #[error("domain {domain} does not exist")]
    UnknownDomain { domain: DomainId },
    /// The graph has no such `endpoint`.
    #[error("endpoint {endpoint} does not exist")]
    UnknownEndpoint { endpoint: EndpointId },
    /// A link runs from `endpoint` back to it.
    #[error("the ends must differ, but both are endpoint {endpoint}")]
    SelfLink { endpoint: EndpointId },
    /// A placement asks `endpoint` for a `capability` that it lacks.
    #[error("endpoint {endpoint} does not list capability {capability:?}")]
    UnlistedCapability { endpoint: EndpointId, capability: Name },
    /// An amount must be positive.
    #[error("the amount must be more than zero")]
    ZeroAmount,
    /// `begin` must come before `until`.
    #[error("begin ({begin}) must come before until ({until})")]
    EmptyInterval { begin: u64, until: u64 },
    /// A lease's `endpoint` does not belong to its `domain`.
    #[error("endpoint {endpoint} does not list domain {domain}")]
    UnlistedDomain { endpoint: EndpointId, domain: DomainId },
    /// `domain` is a relation.
    #[error("domain {domain} is a relation, which has no capacity")]
    NotCapacity { domain: DomainId },
    /// `domain` counts in the `expected` unit, and the lease in the one `found`.
    #[error("domain {domain} counts {expected}, not {found}")]
    WrongUnit { domain: DomainId, expected: Unit, found: Unit },
    /// The ledger already holds a lease with this identity.
    #[error("a lease with this identity is already held")]
    AlreadyHeld,
    /// The limit of `domain`, called `name`, is absent for this `reason`.
    #[error("domain {domain} ({name:?}) has no established limit: {reason:?}")]
    AbsentLimit { domain: DomainId, name: Name, reason: Name },
}

/// `Ok` when a rule `holds`.
#[inline]
pub(crate) fn require(holds: bool, broken: impl FnOnce() -> Rule) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(broken()) }
}

#[inline]
pub(crate) fn require_text(field: &'static str, text: &Name) -> Result<(), Rule> {
    require(!text.is_empty(), || Rule::EmptyText { field })
}

#[inline]
pub(crate) fn require_interval(begin: u64, until: u64) -> Result<(), Rule> {
    require(begin < until, || Rule::EmptyInterval { begin, until })
}
