//! The order in which a matrix product adds its terms.

use surestep_float::with_default_mode;

use crate::primitive::Primitive;
use crate::{Scalar, Storage};

/// The most terms of a matrix product that make one chain of fused multiply-adds. See [`inner_product`].
pub const PRODUCT_BLOCK: usize = 256;
/// The most terms of a matrix product whose blocks are added one after another. See [`inner_product`].
pub const PRODUCT_RUN: usize = 64 * PRODUCT_BLOCK;

/// One element of a [`Kind::Product`](crate::typed::Kind::Product), from the pairs of factors along a row and a column.
/// `storage` is float32 or float64, and each factor is first widened to that.
///
/// The order is part of the language:
///
/// 1. The terms are cut into blocks of [`PRODUCT_BLOCK`].
/// 2. A block's total starts at +0, and takes each term in ascending order: `total = fma(a, b, total)`.
/// 3. The result starts as the first block's total, and each later one is added to it in ascending order.
///
/// A longer product than [`PRODUCT_RUN`] is cut into runs of that many terms when it is traced. Each is computed as
/// above, and their totals are added as a [sum](crate::Fold).
pub fn inner_product(storage: Storage, factors: impl IntoIterator<Item = [Scalar; 2]>) -> Scalar {
    let (width, mut factors) = (storage.lane(), factors.into_iter().peekable());
    let mut result = None;
    with_default_mode(|| {
        while factors.peek().is_some() {
            let mut total = 0;
            for pair in factors.by_ref().take(PRODUCT_BLOCK) {
                let [a, b] = pair.map(|factor| factor.cast(storage).bits);
                total = Primitive::MultiplyAdd.evaluate_unguarded(width, [a, b, total]);
            }
            result = Some(result.map_or(total, |so_far| Primitive::Add.evaluate_unguarded(width, [so_far, total, 0])));
        }
    });
    Scalar { storage, bits: result.unwrap_or(0) }
}
