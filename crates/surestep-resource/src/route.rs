//! Whether one role may send to another.

use serde::Serialize;

use crate::index::Index;
use crate::{Admitted, EndpointId, Fact, Link, LinkId, Name, RoleId, Schedule};

/// A transfer between two roles over one named link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route<'a> {
    /// The sender.
    pub source: RoleId,
    /// The receiver.
    pub destination: RoleId,
    /// The link to use.
    pub link: LinkId,
    /// What the link is expected to be.
    pub realization: &'a str,
    /// The size of the transfer.
    pub bytes: u64,
}

/// Why a [`Route`] is refused. The checks run in the order of the variants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "rule", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum RouteError {
    /// `role` has no placement.
    #[error("role {role} is not placed")]
    UnplacedRole { role: RoleId },
    /// The graph has no such `link`.
    #[error("link {link} does not exist")]
    UnknownLink { link: LinkId },
    /// The link `runs` between other endpoints than those `needed`, or the other way. Both are (source, destination).
    #[error(
        "link {link} runs from endpoint {} to {}, but the roles need {} to {}", runs.0, runs.1, needed.0, needed.1
    )]
    WrongEnds { link: LinkId, runs: (EndpointId, EndpointId), needed: (EndpointId, EndpointId) },
    /// The link's realization is the one `found`, not the one `expected`.
    #[error("link {link} is {found:?}, not {expected:?}")]
    WrongRealization { link: LinkId, expected: Name, found: Name },
    /// The link's envelope is absent for this `reason`, so it carries nothing, not even zero bytes.
    #[error("link {link} has no established envelope: {reason:?}")]
    AbsentEnvelope { link: LinkId, reason: Name },
    /// `bytes` is more than the link's `limit`.
    #[error("link {link} carries at most {limit} bytes, not {bytes}")]
    TooLarge { link: LinkId, bytes: u64, limit: u64 },
}

impl Admitted {
    /// Gives the link if it allows the route, in constant time. Nothing is reserved.
    ///
    /// Only the named link counts: there is no search for a path, and sharing a domain connects nothing.
    ///
    /// ```
    /// use surestep_resource::*;
    ///
    /// let (host, gpu) = (EndpointId(0), EndpointId(1));
    /// let endpoints = vec![
    ///     Endpoint::new(host, "host", "x86-64").with_capability("compute"),
    ///     Endpoint::new(gpu, "gpu0", "gfx942").with_capability("compute"),
    /// ];
    /// let envelope = Fact::established(4096, "measured");
    /// let links = vec![Link { id: LinkId(7), source: host, destination: gpu, realization: "pcie".into(), envelope }];
    /// let place = |role, endpoint| Placement { role: RoleId(role), endpoint, capability: "compute".into() };
    /// let graph = Graph { endpoints, domains: vec![], links };
    /// let schedule = Schedule { graph, placements: vec![place(0, host), place(1, gpu)], leases: vec![] };
    /// let admitted = schedule.admit(Budget::DEFAULT)?;
    ///
    /// let upload = Route { source: RoleId(0), destination: RoleId(1), link: LinkId(7), realization: "pcie", bytes: 64 };
    /// assert!(admitted.route(upload).is_ok());
    /// let refusal = admitted.route(Route { source: RoleId(1), destination: RoleId(0), ..upload }).unwrap_err();
    /// assert_eq!(refusal.to_string(), "link 7 runs from endpoint 0 to 1, but the roles need 1 to 0");
    /// # Ok::<(), Rejected>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first condition that the route fails.
    pub fn route(&self, route: Route) -> Result<&Link, RouteError> {
        route.check(&self.schedule, &self.index)
    }
}

impl Route<'_> {
    pub(crate) fn check<'a>(self, schedule: &'a Schedule, index: &Index) -> Result<&'a Link, RouteError> {
        let Self { source, destination, link, realization, bytes } = self;
        let endpoint = |role| match index.roles.get(&role) {
            Some(position) => Ok(schedule.placements[position].endpoint),
            None => Err(RouteError::UnplacedRole { role }),
        };
        let needed = (endpoint(source)?, endpoint(destination)?);
        let Some(position) = index.links.get(&link) else { return Err(RouteError::UnknownLink { link }) };
        let hop = &schedule.graph.links[position];
        let runs = (hop.source, hop.destination);
        if runs != needed {
            return Err(RouteError::WrongEnds { link, runs, needed });
        }
        if hop.realization != realization {
            let (expected, found) = (realization.into(), hop.realization.clone());
            return Err(RouteError::WrongRealization { link, expected, found });
        }
        match hop.envelope {
            Fact::Absent { ref reason } => Err(RouteError::AbsentEnvelope { link, reason: reason.clone() }),
            Fact::Established { limit, .. } if bytes > limit => Err(RouteError::TooLarge { link, bytes, limit }),
            Fact::Established { .. } => Ok(hop),
        }
    }
}
