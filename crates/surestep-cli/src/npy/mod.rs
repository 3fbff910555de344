//! NumPy's `.npy` files.

mod input;
mod output;

use npyz::{Endianness, TypeChar, TypeStr};
use surestep::pointwise::Storage;

pub(crate) use input::Input;
pub(crate) use output::{Output, header};

/// The letter for a storage in a header. NumPy has no bfloat16, and `ml_dtypes` saves its own as two raw bytes.
fn type_char(storage: Storage) -> TypeChar {
    use Storage::*;
    match storage {
        F64 | F32 | F16 => TypeChar::Float,
        Bf16 => TypeChar::RawData,
        Bool => TypeChar::Bool,
        I8 | I16 | I32 | I64 => TypeChar::Int,
        U8 | U16 | U32 | U64 => TypeChar::Uint,
        Complex128 => TypeChar::Complex,
    }
}

fn storage_of(kind: &TypeStr) -> Option<Storage> {
    let is_it =
        |storage: &Storage| (type_char(*storage), Some(storage.width())) == (kind.type_char(), kind.num_bytes());
    // NumPy's own raw bytes have no byte order, and could be anything.
    let is_opaque = kind.type_char() == TypeChar::RawData && kind.endianness() == Endianness::Irrelevant;
    Storage::ALL.iter().copied().find(is_it).filter(|_| !is_opaque)
}
