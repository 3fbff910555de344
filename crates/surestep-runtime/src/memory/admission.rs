//! Whether a step could fit the runtime's limit if it had all of that to itself.

use surestep_resource::{AdmissionError, Budget, Domain, DomainId, Endpoint, EndpointId, Fact, Graph, Lease, Schedule};

use crate::StepError;

const HOST: EndpointId = EndpointId(0);
pub(super) const MEMORY: DomainId = DomainId(0);

/// The host, with `limit` bytes of memory.
pub(super) fn host(limit: u64) -> Graph {
    Graph {
        endpoints: vec![Endpoint::new(HOST, "host", "cpu").with_domain(MEMORY)],
        domains: vec![Domain::memory(MEMORY, "memory", Fact::established(limit, "the runtime's limit"))],
        links: vec![],
    }
}

/// Nobody knows how long a step will take, so all leases are for the same moment.
pub(super) fn lease(name: String, bytes: u64) -> Lease {
    Lease::memory(name, HOST, MEMORY, bytes, 0..1)
}

/// Admits named buffers that are all held for the whole of a step.
pub(crate) fn admit(buffers: impl Iterator<Item = (String, u64)>, limit: u64) -> Result<(), StepError> {
    let leases = buffers.filter(|buffer| buffer.1 > 0).map(|(name, bytes)| lease(name, bytes)).collect();
    match (Schedule { graph: host(limit), placements: vec![], leases }).check(Budget::DEFAULT) {
        Ok(_) => Ok(()),
        Err(AdmissionError::CapacityExceeded(excess)) => {
            let largest = excess.largest.iter().map(|lease| (lease.identity.to_string(), lease.amount)).collect();
            Err(StepError::OverLimit { needed: excess.peak, limit, largest })
        }
        Err(other) => Err(StepError::Resources(Box::new(other))),
    }
}
