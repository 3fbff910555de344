//! Matrix products.

use std::sync::Arc;

use surestep_native::{CompileError, Matrices, ProductBlock, ProductKernel};
use surestep_plan::{Product, Schedule, Stage, Walk};

use crate::Runtime;

/// The kernels for a schedule's products. There is one for each pair of types, so they are few.
#[derive(Debug)]
pub(super) struct ProductKernels(pub(super) Vec<Arc<ProductKernel>>);

impl ProductKernels {
    /// Compiles all that the products will need.
    pub(super) fn new(runtime: &Runtime, schedule: &Schedule) -> Result<Self, CompileError> {
        let mut kernels = Self(vec![]);
        for stage in schedule.kernels().iter().flat_map(|(kernel, _)| &kernel.forms).flatten() {
            let Stage::Product(product) = stage else { continue };
            let position = kernels.position(product);
            if position == kernels.0.len() {
                kernels.0.push(runtime.store.product_kernel([product.storages[0], product.storages[1]], runtime.isa)?);
            }
            kernels.0[position].compile_for(&block(product, |_| std::ptr::null_mut()))?;
        }
        Ok(kernels)
    }

    /// Where a product's kernel is, or would go.
    #[inline]
    pub(super) fn position(&self, product: &Product) -> usize {
        self.0.iter().take_while(|kernel| kernel.operands() != product.storages[..2]).count()
    }
}

/// The arguments of one call, where each of the three starts at the `address` of its walk.
#[inline]
pub(super) fn block(product: &Product, address: impl Fn(&Walk) -> *mut u8) -> ProductBlock {
    let &Product { batch, rows, columns, depth, .. } = product;
    let [left, right, result] =
        product.matrices.each_ref().map(|&(ref walk, [batch_stride, row_stride, column_stride])| Matrices {
            address: address(walk),
            batch_stride,
            row_stride,
            column_stride,
        });
    ProductBlock { batch, rows, columns, depth, left, right, result }
}
