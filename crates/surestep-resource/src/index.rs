//! Checks a graph and its placements, and in doing so indexes them.

use crate::positions::Positions;
use crate::violation::{require, require_text};
use crate::{
    AdmissionError, Domain, DomainId, Endpoint, EndpointId, Entry, Fact, Graph, Link, LinkId, Name, Placement, RoleId,
    Rule, Violation,
};

/// Where each id is in its list. Only a well-formed graph with valid placements has one.
#[derive(Clone, Debug)]
pub(crate) struct Index {
    pub(crate) domains: Positions<DomainId>,
    pub(crate) endpoints: Positions<EndpointId>,
    /// The domain's position, for each domain that an endpoint lists.
    pub(crate) memberships: Positions<(EndpointId, DomainId)>,
    pub(crate) links: Positions<LinkId>,
    pub(crate) roles: Positions<RoleId>,
}

type Capabilities<'a> = Positions<(EndpointId, &'a Name)>;

impl Index {
    pub(crate) fn new(graph: &Graph, placements: &[Placement]) -> Result<Self, AdmissionError> {
        let listed = |count: fn(&Endpoint) -> usize| graph.endpoints.iter().map(count).sum();
        let mut capabilities = Positions::for_keys(listed(|endpoint| endpoint.capabilities.len()));
        let mut index = Self {
            domains: Positions::for_keys(graph.domains.len()),
            endpoints: Positions::for_keys(graph.endpoints.len()),
            memberships: Positions::for_keys(listed(|endpoint| endpoint.domains.len())),
            links: Positions::for_keys(graph.links.len()),
            roles: Positions::for_keys(placements.len()),
        };
        index.add_graph(graph, &mut capabilities).map_err(AdmissionError::MalformedGraph)?;
        for (position, placement) in placements.iter().enumerate() {
            index.add_placement(placement, position, &capabilities).map_err(|rule| {
                AdmissionError::InvalidPlacement(
                    Entry::Placement { index: position, role: placement.role }.breaks(rule),
                )
            })?;
        }
        Ok(index)
    }

    pub(crate) fn domain(&self, domain: DomainId) -> Result<usize, Rule> {
        self.domains.get(&domain).ok_or(Rule::UnknownDomain { domain })
    }

    pub(crate) fn endpoint(&self, endpoint: EndpointId) -> Result<usize, Rule> {
        self.endpoints.get(&endpoint).ok_or(Rule::UnknownEndpoint { endpoint })
    }

    fn add_graph<'a>(&mut self, graph: &'a Graph, capabilities: &mut Capabilities<'a>) -> Result<(), Violation> {
        require(!graph.endpoints.is_empty(), || Rule::NoEndpoint).map_err(|rule| Entry::Graph.breaks(rule))?;
        let mut names = Positions::for_keys(graph.domains.len());
        for (index, domain) in graph.domains.iter().enumerate() {
            self.add_domain(domain, index, &mut names)
                .map_err(|rule| Entry::Domain { index, id: domain.id() }.breaks(rule))?;
        }
        let mut identities = Positions::for_keys(graph.endpoints.len());
        for (index, endpoint) in graph.endpoints.iter().enumerate() {
            self.add_endpoint(endpoint, index, &mut identities, capabilities)
                .map_err(|rule| Entry::Endpoint { index, id: endpoint.id }.breaks(rule))?;
        }
        for (index, link) in graph.links.iter().enumerate() {
            self.add_link(link, index).map_err(|rule| Entry::Link { index, id: link.id }.breaks(rule))?;
        }
        Ok(())
    }

    fn add_domain<'a>(
        &mut self,
        domain: &'a Domain,
        position: usize,
        names: &mut Positions<&'a Name>,
    ) -> Result<(), Rule> {
        self.domains.claim("id", domain.id(), position)?;
        require_text("name", domain.name())?;
        names.claim("name", domain.name(), position)?;
        match domain {
            Domain::Capacity { fact, .. } => check_fact(fact),
            Domain::Relation { .. } => Ok(()),
        }
    }

    fn add_endpoint<'a>(
        &mut self,
        endpoint: &'a Endpoint,
        position: usize,
        identities: &mut Positions<&'a Name>,
        capabilities: &mut Capabilities<'a>,
    ) -> Result<(), Rule> {
        self.endpoints.claim("id", endpoint.id, position)?;
        require_text("identity", &endpoint.identity)?;
        identities.claim("identity", &endpoint.identity, position)?;
        require_text("realization", &endpoint.realization)?;
        for capability in &endpoint.capabilities {
            require_text("capability", capability)?;
            capabilities
                .insert((endpoint.id, capability), position)
                .map_err(|_| Rule::RepeatedCapability { capability: capability.clone() })?;
        }
        for &domain in &endpoint.domains {
            let found = self.domain(domain)?;
            self.memberships.insert((endpoint.id, domain), found).map_err(|_| Rule::RepeatedDomain { domain })?;
        }
        Ok(())
    }

    fn add_link(&mut self, link: &Link, position: usize) -> Result<(), Rule> {
        self.links.claim("id", link.id, position)?;
        let (source, destination) = (self.endpoint(link.source)?, self.endpoint(link.destination)?);
        require(source != destination, || Rule::SelfLink { endpoint: link.source })?;
        require_text("realization", &link.realization)?;
        check_fact(&link.envelope)
    }

    fn add_placement<'a>(
        &mut self,
        placement: &'a Placement,
        position: usize,
        listed: &Capabilities<'a>,
    ) -> Result<(), Rule> {
        let &Placement { role, endpoint, ref capability } = placement;
        self.roles.claim("role", role, position)?;
        self.endpoint(endpoint)?;
        require(listed.get(&(endpoint, capability)).is_some(), || Rule::UnlistedCapability {
            endpoint,
            capability: capability.clone(),
        })
    }
}

fn check_fact(fact: &Fact) -> Result<(), Rule> {
    match fact {
        Fact::Established { reference, .. } => require_text("reference", reference),
        Fact::Absent { reason } => require_text("reason", reason),
    }
}
