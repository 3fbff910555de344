//! One stretch of memory over time, as a lease or as a buffer to place.

use std::ops::Range;

use surestep_resource::{DomainId, EndpointId, Lease, Name};

use crate::{Buffer, TensorId};

/// The events during which a tensor's memory is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    /// The first tensor to use the memory. Its views, and results written over it, share this lifetime.
    pub tensor: TensorId,
    /// The first event.
    pub first: u32,
    /// The last event, inclusive.
    pub last: u32,
    /// How much memory.
    pub bytes: u64,
    /// What its offset must be a multiple of.
    pub alignment: u64,
}

impl Lifetime {
    /// The events as a half-open range, which is wide enough for `last == u32::MAX`.
    pub fn interval(&self) -> Range<u64> {
        u64::from(self.first)..u64::from(self.last) + 1
    }

    /// The lifetime with a transfer that reads it up to and including event `last`. It never gets shorter.
    #[must_use]
    pub fn extended_to(self, last: u32) -> Self {
        Self { last: self.last.max(last), ..self }
    }

    /// A memory lease over [`interval`](Self::interval). An empty tensor needs none.
    pub fn lease(&self, identity: impl Into<Name>, endpoint: EndpointId, domain: DomainId) -> Option<Lease> {
        (self.bytes > 0).then(|| Lease::memory(identity, endpoint, domain, self.bytes, self.interval()))
    }
}

impl From<&Lifetime> for Buffer {
    fn from(lifetime: &Lifetime) -> Self {
        Self::new(lifetime.interval(), lifetime.bytes).aligned(lifetime.alignment)
    }
}
