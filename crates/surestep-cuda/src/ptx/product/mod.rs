//! Matrix products, in the order of [`inner_product`](surestep_plan::ir::inner_product).
//!
//! Each element's chain of `fma` stays in one thread, so the matrix units, whose order is their own, go unused. Past the
//! end of the sum, the left factor is -0 and the right one +0. Adding their product changes nothing, not even a -0.

mod square;
mod thin;

use surestep_plan::grid::{Matrices, Product};
use surestep_pointwise::primitive::Primitive;
use surestep_pointwise::{Operation, Storage};

use super::formula::Routine;
use super::function::{Function, Pointer};
use super::writer::{Condition, Register, Writer};
use super::{Launch, Module};
use crate::Error;

/// With fewer rows or columns than this, most threads of a square would be idle.
const SHORTEST_SIDE: usize = 9;

pub(super) fn write(module: &mut Module<'_>, product: &Product) -> Result<Launch, Error> {
    let function = Function::new(module, vec![product.result.access.walk.buffer]);
    if product.rows.min(product.columns) < SHORTEST_SIDE {
        thin::write(function, product)
    } else {
        square::write(function, product)
    }
}

/// How one operand is read.
struct Factor {
    storage: Storage,
    padding: u64,
    widen: Option<Routine>,
}

impl Factor {
    fn both(product: &Product) -> [Self; 2] {
        let result = product.result.access.storage;
        let factor = |matrices: &Matrices, is_left: bool| {
            let storage = matrices.access.storage;
            let cast = Operation::new(surestep_pointwise::Function::Cast(result), storage);
            let padding = if is_left { storage.lane().sign_bit() } else { 0 };
            Self { storage, padding, widen: (storage != result).then(|| Routine::new(cast)) }
        };
        [factor(&product.left, true), factor(&product.right, false)]
    }

    fn load(&self, function: &mut Function<'_, '_>, condition: Condition, pointer: Pointer) -> Register {
        function.load(condition, pointer, self.storage, self.padding)
    }

    /// A loaded element in the type of the result.
    fn widened(&self, writer: &mut Writer, loaded: Register) -> Register {
        self.widen.as_ref().map_or(loaded, |cast| cast.apply(writer, &[loaded]))
    }
}

/// `total = fma(left, right, total)`.
fn add_term(writer: &mut Writer, storage: Storage, total: Register, [left, right]: [Register; 2]) {
    writer.write(None, format_args!("fma.rn.f{}", storage.lane().bits()), &[&total, &left, &right, &total]);
}

fn add(writer: &mut Writer, storage: Storage, a: Register, b: Register) -> Register {
    writer.primitive(Primitive::Add, storage.lane(), [a, b, a])
}
