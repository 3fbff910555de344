//! All that a plan depends on in an argument.

#![allow(unsafe_code)]

use std::hash::{Hash, Hasher};

use surestep_ir::{Layout, Part, Scalar, Shape, Slice, Storage, Strides};

use super::argument::{Argument, Kind};
use crate::region::{Reach, Region};
use crate::same;
use crate::value::Form;

#[derive(Debug)]
pub(super) enum Signature {
    Number { storage: Storage, pinned: Option<u64> },
    Lent(LentSignature),
    New,
}

#[derive(Debug)]
pub(super) struct LentSignature {
    pub(super) storage: Storage,
    pub(super) is_writable: bool,
    pub(super) is_flat: bool,
    /// As they were given.
    shape: Shape,
    strides: Strides,
    /// In the region that `reach` gives.
    pub(super) layout: Layout,
    reach: Reach,
}

impl Signature {
    pub(super) fn of(argument: &Argument<'_>) -> Self {
        match &argument.0 {
            &Kind::Number(storage, _) => Self::Number { storage, pinned: None },
            Kind::New(_) => Self::New,
            Kind::Lent(lent) => {
                let layout = lent.layout();
                let reach = Reach::of(&layout.shape, &layout.strides);
                Self::Lent(LentSignature {
                    storage: lent.storage,
                    is_writable: lent.is_writable,
                    is_flat: lent.is_flat(),
                    shape: lent.shape().into(),
                    strides: lent.strides().into(),
                    layout: Layout { offset: reach.before, ..layout },
                    reach,
                })
            }
        }
    }

    #[inline]
    pub(super) fn matches(&self, argument: &Argument<'_>) -> bool {
        match (self, &argument.0) {
            (Self::Lent(own), Kind::Lent(lent)) => {
                (own.storage, own.is_writable, own.is_flat) == (lent.storage, lent.is_writable, lent.is_flat())
                    && same(&own.shape, lent.shape())
                    && same(&own.strides, lent.strides())
            }
            (Self::Number { storage, pinned }, Kind::Number(given, bits)) => {
                storage == given && pinned.is_none_or(|pinned| pinned == bits[0])
            }
            (Self::New, Kind::New(_)) => true,
            _ => false,
        }
    }

    /// The form of an argument as an input. `None` if it cannot be one.
    pub(super) fn form(&self) -> Option<Form> {
        match self {
            &Self::Number { storage, .. } => {
                Some(Form { is_weak: true, ..Form::in_memory(Layout::default(), storage) })
            }
            Self::Lent(lent) => Some(Form::in_memory(lent.layout.clone(), lent.storage)),
            Self::New => None,
        }
    }

    /// Where the region of an argument that [matches](Self::matches) begins.
    #[inline]
    pub(super) fn start(&self, argument: &Argument<'_>) -> *mut u8 {
        match (self, &argument.0) {
            (Self::Lent(own), Kind::Lent(lent)) => lent.first.wrapping_sub(own.reach.before * own.storage.width()),
            (_, Kind::Number(_, bits)) => bits.as_ptr().cast_mut().cast(),
            _ => std::ptr::null_mut(),
        }
    }

    /// The memory of an input.
    ///
    /// # Safety
    /// The argument [matches](Self::matches), and nothing writes it while the region is in use.
    #[inline]
    pub(super) unsafe fn region<'a>(&self, argument: &'a Argument<'_>) -> Region<'a> {
        match (self, &argument.0) {
            // SAFETY: the reach is that of this shape and these strides, and the argument has borrowed those elements.
            (Self::Lent(own), Kind::Lent(lent)) => unsafe { Region::around(lent.first, lent.storage, own.reach) },
            (_, Kind::Number(storage, bits)) => Slice::from_bytes(*storage, bytemuck::bytes_of(bits)).into(),
            _ => unreachable!("an input is a number or is lent"),
        }
    }
}

/// The value of a plain real number.
pub(super) fn plain(argument: &Argument<'_>) -> Option<Scalar> {
    match &argument.0 {
        Kind::Number(storage, bits) if !storage.is_complex() => {
            Some(Scalar::read(*storage, &bytemuck::bytes_of(bits)[..storage.width()], Part::Real))
        }
        _ => None,
    }
}

/// Equal for arguments that match one signature.
#[inline]
pub(super) fn hash(argument: &Argument<'_>, state: &mut impl Hasher) {
    if let Kind::Lent(lent) = &argument.0 {
        lent.storage.hash(state);
        lent.shape().iter().for_each(|&extent| state.write_usize(extent));
        lent.strides().iter().for_each(|&stride| state.write_isize(stride));
    }
}
