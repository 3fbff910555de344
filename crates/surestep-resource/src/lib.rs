//! Resource graphs, admission of leases with reasons, routes and a live ledger.

#![forbid(unsafe_code)]

mod id;
mod model;
mod name;

pub use crate::id::{DomainId, EndpointId, LinkId, RoleId};
pub use crate::model::{Domain, Endpoint, Fact, Graph, Lease, Link, Placement, Schedule, Unit};
pub use crate::name::Name;
