//! What the resolver knows of a tensor: where it lives and how large it is.

use num_complex::{Complex32, Complex64};

use crate::DomainId;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ElementType {
    /// `bool`
    Bool,
    /// `f32`
    F32,
    /// `i32`
    I32,
    /// `f64`
    F64,
    /// `i64`
    I64,
    /// [`num_complex::Complex32`]
    Complex32,
    /// [`num_complex::Complex64`]
    Complex64,
    /// A type defined elsewhere. Its width is unknown and counts as 0.
    External,
}

impl ElementType {
    /// The bytes in one element.
    pub const fn width(self) -> usize {
        match self {
            Self::Bool => size_of::<bool>(),
            Self::F32 | Self::I32 => size_of::<f32>(),
            Self::F64 | Self::I64 => size_of::<f64>(),
            Self::Complex32 => size_of::<Complex32>(),
            Self::Complex64 => size_of::<Complex64>(),
            Self::External => 0,
        }
    }
}

/// A Rust type that has an [`ElementType`].
pub trait Element {
    /// The element type.
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($rust:ty => $variant:ident),*) => {
        $(impl Element for $rust {
            const TYPE: ElementType = ElementType::$variant;
        })*
    };
}

elements!(bool => Bool, f32 => F32, i32 => I32, f64 => F64, i64 => I64, Complex32 => Complex32, Complex64 => Complex64);

/// A tensor's size does not fit in `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeError {
    /// The product of the extents overflows.
    #[error("the product of the shape's extents overflows usize")]
    ElementCount,
    /// The elements can be counted, but their bytes cannot.
    #[error("{elements} elements of {width} bytes each overflow usize")]
    ByteCount {
        /// The product of the extents.
        elements: usize,
        /// The bytes in one element.
        width: usize,
    },
}

/// The product of `shape` times the element's width. An empty shape is one element, and any zero extent gives 0.
///
/// # Errors
/// [`SizeError`] if the element count or the byte count overflows.
pub fn logical_bytes(shape: impl IntoIterator<Item = usize>, element: ElementType) -> Result<usize, SizeError> {
    let mut product = Some(1_usize);
    for extent in shape {
        if extent == 0 {
            return Ok(0);
        }
        product = product.and_then(|product| product.checked_mul(extent));
    }
    let elements = product.ok_or(SizeError::ElementCount)?;
    let width = element.width();
    elements.checked_mul(width).ok_or(SizeError::ByteCount { elements, width })
}

/// A tensor that can be an [`Input`].
///
/// ```
/// use surestep_cpu::{DomainId, ElementType, Input, Tensor};
///
/// struct Matrix { rows: usize, columns: usize, home: DomainId }
///
/// impl Tensor for Matrix {
///     fn placement(&self) -> Option<DomainId> { Some(self.home) }
///     fn extents(&self) -> impl IntoIterator<Item = usize> { [self.rows, self.columns] }
///     fn element_type(&self) -> ElementType { ElementType::F32 }
/// }
///
/// let input = Input::of(&Matrix { rows: 3, columns: 5, home: DomainId(1) })?;
/// assert_eq!(input, Input::new(Some(DomainId(1)), 60));
/// # Ok::<(), surestep_cpu::SizeError>(())
/// ```
pub trait Tensor {
    /// The domain that holds its memory, if known.
    fn placement(&self) -> Option<DomainId>;
    /// Its shape.
    fn extents(&self) -> impl IntoIterator<Item = usize>;
    /// The type of its elements.
    fn element_type(&self) -> ElementType;
}

/// One input of an operation, as [`resolve`](crate::resolve()) sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// The domain that holds it, if known.
    pub domain: Option<DomainId>,
    /// Its [`logical_bytes`].
    pub bytes: usize,
}

impl Input {
    /// An input of known size.
    pub const fn new(domain: Option<DomainId>, bytes: usize) -> Self {
        Self { domain, bytes }
    }

    /// An input with this shape and element type.
    ///
    /// # Errors
    /// [`SizeError`] if its size overflows.
    pub fn from_parts(domain: Option<DomainId>, shape: &[usize], element: ElementType) -> Result<Self, SizeError> {
        Ok(Self::new(domain, logical_bytes(shape.iter().copied(), element)?))
    }

    /// The input that stands for `tensor`.
    ///
    /// # Errors
    /// [`SizeError`] if its size overflows.
    pub fn of(tensor: &(impl Tensor + ?Sized)) -> Result<Self, SizeError> {
        Ok(Self::new(tensor.placement(), logical_bytes(tensor.extents(), tensor.element_type())?))
    }
}
