//! Arrays that the library owns.

use std::ops::Range;

use surestep_cpu::{Buffer, DomainId, ElementType, Input, Pool, logical_bytes};
use surestep_pointwise::{Argument, Storage};

use crate::layout::Shape;
use crate::{StepError, View};

/// Numbers or truth values in row-major order, in the memory of one CPU domain.
#[derive(Debug)]
pub struct Array {
    shape: Shape,
    elements: Elements,
}

#[derive(Debug)]
enum Elements {
    F64(Buffer<f64>),
    Bool(Buffer<bool>),
    /// Part of a vector that the caller gave up.
    Adopted(Vec<f64>, Range<usize>),
}

impl Array {
    /// An array of zeros in the domain of `pool`.
    ///
    /// # Errors
    /// If its size overflows, or there is not that much memory.
    pub fn zeroed(pool: &Pool, shape: &[usize], storage: Storage) -> Result<Self, StepError> {
        let len = logical_bytes(shape.iter().copied(), ElementType::Bool)?;
        let elements = match storage {
            Storage::F64 => Elements::F64(Buffer::zeroed(pool, len)?),
            Storage::Bool => Elements::Bool(Buffer::zeroed(pool, len)?),
        };
        Ok(Self { shape: shape.into(), elements })
    }

    /// Takes over `numbers`, in row-major order, without a copy.
    ///
    /// # Errors
    /// [`StepError::Extent`] unless the shape has exactly that many elements.
    pub fn from_vec(numbers: Vec<f64>, shape: &[usize]) -> Result<Self, StepError> {
        let len = View::new(&numbers, shape)?.layout.len();
        Ok(Self::adopted(shape.into(), numbers, 0..len))
    }

    pub(crate) fn adopted(shape: Shape, numbers: Vec<f64>, used: Range<usize>) -> Self {
        Self { shape, elements: Elements::Adopted(numbers, used) }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How its elements are stored.
    pub fn storage(&self) -> Storage {
        match self.elements {
            Elements::F64(_) | Elements::Adopted(..) => Storage::F64,
            Elements::Bool(_) => Storage::Bool,
        }
    }

    /// The domain that its memory lies in. That of a vector which it took over is unknown.
    pub fn domain(&self) -> Option<DomainId> {
        match &self.elements {
            Elements::F64(buffer) => Some(buffer.domain()),
            Elements::Bool(buffer) => Some(buffer.domain()),
            Elements::Adopted(..) => None,
        }
    }

    /// The bytes in its elements.
    pub fn bytes(&self) -> usize {
        self.read().length().unwrap_or(0) * self.storage().width()
    }

    /// Its elements, if they are numbers.
    pub fn numbers(&self) -> Option<&[f64]> {
        if let Argument::F64(numbers) = self.read() { Some(numbers) } else { None }
    }

    /// Its elements, if they are numbers.
    pub fn numbers_mut(&mut self) -> Option<&mut [f64]> {
        if let Argument::F64Mut(numbers) = self.write() { Some(numbers) } else { None }
    }

    /// Its elements, if they are truth values.
    pub fn booleans(&self) -> Option<&[bool]> {
        if let Elements::Bool(buffer) = &self.elements { Some(buffer) } else { None }
    }

    /// Its elements, if they are truth values.
    pub fn booleans_mut(&mut self) -> Option<&mut [bool]> {
        if let Elements::Bool(buffer) = &mut self.elements { Some(buffer) } else { None }
    }

    pub(crate) fn placement(&self) -> Input {
        Input::new(self.domain(), self.bytes())
    }

    pub(crate) fn read(&self) -> Argument<'_> {
        match &self.elements {
            Elements::F64(buffer) => Argument::F64(buffer),
            Elements::Bool(buffer) => Argument::Bool(buffer),
            Elements::Adopted(numbers, used) => Argument::F64(&numbers[used.clone()]),
        }
    }

    pub(crate) fn write(&mut self) -> Argument<'_> {
        match &mut self.elements {
            Elements::F64(buffer) => Argument::F64Mut(buffer),
            Elements::Bool(buffer) => Argument::BoolMut(buffer),
            Elements::Adopted(numbers, used) => Argument::F64Mut(&mut numbers[used.clone()]),
        }
    }
}
