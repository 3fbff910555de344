//! Ids, each of its own type so that one kind cannot stand for another.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

ids! {
    /// The id of a [`Domain`](crate::Domain).
    DomainId,
    /// The id of an [`Endpoint`](crate::Endpoint).
    EndpointId,
    /// The id of a [`Link`](crate::Link).
    LinkId,
    /// A part of the job, such as a rank or a stage, that a [`Placement`](crate::Placement) puts on an endpoint.
    RoleId,
}
