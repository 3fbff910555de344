//! Numbers tensors by first appearance, and remembers the id and extents behind each number.

use crate::relative::MAX_TENSORS;
use crate::{Error, MAX_RANK, RelativeTensor, Tensor, TensorId};

#[derive(Clone, Copy)]
pub(crate) struct Binding<E> {
    pub(crate) id: TensorId,
    pub(crate) name: RelativeTensor<E>,
    first_extent: usize,
}

impl<E: Copy> Binding<E> {
    #[inline]
    pub(crate) fn shape<'a>(&self, extents: &'a [usize]) -> &'a [usize] {
        &extents[self.first_extent..][..self.name.rank()]
    }
}

pub(crate) struct Bindings<E> {
    pub(crate) tensors: Vec<Binding<E>>,
    pub(crate) extents: Vec<usize>,
    /// An open-addressed table from id to `base` plus index. It is emptied after every plan, which a general hash
    /// map does in time proportional to its capacity. Here raising `base` past all entries does it.
    slots: Vec<u64>,
    base: u64,
    /// Takes a 64-bit hash to a slot.
    shift: u32,
}

/// Keeps the table sparse enough that the first probe nearly always settles a look-up.
const SLOTS_PER_TENSOR: usize = 4;
const FIRST_SLOTS: usize = 256;

/// A tensor that cannot be bound. Kept apart from [`Error`] so that the result fits in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Refusal {
    Rank,
    Count,
    Inconsistent,
}

impl Refusal {
    pub(crate) fn of<E>(self, tensor: &Tensor<'_, E>) -> Error {
        match self {
            Self::Rank => Error::RankTooHigh { tensor: tensor.id, rank: tensor.shape.len() },
            Self::Count => Error::TooManyTensors,
            Self::Inconsistent => Error::Inconsistent(tensor.id),
        }
    }
}

impl<E: Copy + Eq> Bindings<E> {
    pub(crate) fn new() -> Self {
        let shift = u64::BITS - FIRST_SLOTS.ilog2();
        Self { tensors: Vec::new(), extents: Vec::new(), slots: vec![0; FIRST_SLOTS], base: 1, shift }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.base += self.tensors.len() as u64;
        self.tensors.clear();
        self.extents.clear();
    }

    /// The tensor's binding, or else the free slot where it belongs.
    #[inline(always)]
    pub(crate) fn find(&self, id: TensorId) -> Result<&Binding<E>, usize> {
        // Fibonacci hashing: counters and addresses, the usual ids, spread almost without collisions.
        let mut slot = (id.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize;
        loop {
            let index = self.slots[slot].wrapping_sub(self.base);
            match usize::try_from(index).ok().and_then(|index| self.tensors.get(index)) {
                None => return Err(slot),
                Some(binding) if binding.id == id => return Ok(binding),
                Some(_) => slot = (slot + 1) & (self.slots.len() - 1),
            }
        }
    }

    /// The tensor's relative name, which is the next number if it is new.
    #[inline(always)]
    pub(crate) fn bind(&mut self, tensor: &Tensor<'_, E>) -> Result<RelativeTensor<E>, Refusal> {
        match self.find(tensor.id) {
            Ok(binding) => {
                let same = binding.name.element() == tensor.element && same(binding.shape(&self.extents), tensor.shape);
                if same { Ok(binding.name) } else { Err(Refusal::Inconsistent) }
            }
            Err(_) if tensor.shape.len() > MAX_RANK => Err(Refusal::Rank),
            Err(slot) if self.tensors.len() * SLOTS_PER_TENSOR < self.slots.len() => Ok(self.insert(slot, tensor)),
            Err(_) => self.grow_and_bind(*tensor),
        }
    }

    #[inline(always)]
    fn insert(&mut self, slot: usize, tensor: &Tensor<'_, E>) -> RelativeTensor<E> {
        let (index, first_extent) = (self.tensors.len(), self.extents.len());
        self.slots[slot] = self.base + index as u64;
        let mut ones = 0;
        for (axis, &extent) in tensor.shape.iter().enumerate() {
            ones |= u32::from(extent == 1) << axis;
            self.extents.push(extent);
        }
        let name = RelativeTensor::new(index, tensor.shape.len(), ones, tensor.element);
        self.tensors.push(Binding { id: tensor.id, name, first_extent });
        name
    }

    #[cold]
    #[inline(never)]
    fn grow_and_bind(&mut self, tensor: Tensor<'_, E>) -> Result<RelativeTensor<E>, Refusal> {
        if self.tensors.len() == MAX_TENSORS {
            return Err(Refusal::Count);
        }
        self.slots = vec![0; self.slots.len() * 2];
        self.shift -= 1;
        for index in 0..self.tensors.len() {
            if let Err(slot) = self.find(self.tensors[index].id) {
                self.slots[slot] = self.base + index as u64;
            }
        }
        self.bind(&tensor)
    }
}

/// Slice equality without the call to `memcmp`, which costs more than comparing a few words.
#[inline(always)]
pub(crate) fn same<T: PartialEq>(left: &[T], right: &[T]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left == right)
}
