//! The lifetimes of a trace, and the ways from them to leases and offsets.

use surestep_resource::{DomainId, EndpointId, Lease, Name};

use crate::{Buffer, Lifetime, PackError, Packing, TensorId, pack};

/// The result of [`Trace::analyze`](crate::Trace::analyze).
///
/// Admission bounds the sum of live bytes, and alignment and fragmentation can need more. So if you allocate an arena,
/// admit [`arena_leases`](Self::arena_leases) and not [`leases`](Self::leases).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Liveness {
    /// Those in the arena first, so that they have the indices of their buffers.
    pub(crate) lifetimes: Vec<Lifetime>,
    pub(crate) names: Vec<Name>,
    pub(crate) in_arena: usize,
    pub(crate) lifetime_of_tensor: Vec<Option<u32>>,
}

impl Liveness {
    /// One lifetime for each stretch of memory: those in the arena and then the external ones, each by tensor id.
    pub fn lifetimes(&self) -> &[Lifetime] {
        &self.lifetimes
    }

    /// The lifetime of the memory that a tensor uses. `None` for a temporary that is never written.
    pub fn lifetime(&self, tensor: TensorId) -> Option<&Lifetime> {
        self.position(tensor).map(|position| &self.lifetimes[position])
    }

    /// A lease for each lifetime that is not empty, with its tensor's name as the identity.
    pub fn leases(&self, endpoint: EndpointId, domain: DomainId) -> impl Iterator<Item = Lease> {
        self.leases_from(0, endpoint, domain)
    }

    /// One lease of the packing's peak, from the arena's first use to its last, and then the external tensors' leases.
    pub fn arena_leases(
        &self,
        identity: impl Into<Name>,
        packing: &Packing,
        endpoint: EndpointId,
        domain: DomainId,
    ) -> impl Iterator<Item = Lease> {
        let used = self.lifetimes[..self.in_arena].iter().filter(|lifetime| lifetime.bytes > 0).copied();
        let whole =
            used.reduce(|all, next| Lifetime { first: all.first.min(next.first), ..all.extended_to(next.last) });
        let arena = whole.and_then(|all| Lifetime { bytes: packing.peak(), ..all }.lease(identity, endpoint, domain));
        arena.into_iter().chain(self.leases_from(self.in_arena, endpoint, domain))
    }

    /// A buffer for each lifetime in the arena, in the order of [`lifetimes`](Self::lifetimes).
    pub fn buffers(&self) -> Vec<Buffer> {
        self.lifetimes[..self.in_arena].iter().map(Buffer::from).collect()
    }

    /// Calls [`pack`] on the [`buffers`](Self::buffers).
    ///
    /// # Errors
    ///
    /// If an alignment is 0 or the sizes overflow.
    pub fn pack(&self) -> Result<Packing, PackError> {
        pack(&self.buffers())
    }

    /// Where a packing of the [`buffers`](Self::buffers) puts a tensor, or the base of a view. `None` for a tensor that
    /// is external or has no lifetime.
    pub fn offset(&self, packing: &Packing, tensor: TensorId) -> Option<u64> {
        packing.offsets().get(self.position(tensor).filter(|&position| position < self.in_arena)?).copied()
    }

    fn position(&self, tensor: TensorId) -> Option<usize> {
        self.lifetime_of_tensor.get(tensor.index())?.map(|position| position as usize)
    }

    fn leases_from(&self, start: usize, endpoint: EndpointId, domain: DomainId) -> impl Iterator<Item = Lease> {
        let named = self.lifetimes[start..].iter().zip(&self.names[start..]);
        named.filter_map(move |(lifetime, name)| lifetime.lease(name.clone(), endpoint, domain))
    }
}
