//! Calls a foreign function.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use surestep_cpu::Pool;
use surestep_float::isolate_callback;
use surestep_ir::{ForeignOperand, Layout, count};
use surestep_plan::ForeignCall;

use super::{Addresses, Halt, List};
use crate::ForeignError;
use crate::copy::{Strided, copy};

fn panic_message(payload: Box<dyn Any + Send>) -> ForeignError {
    let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    format!("it panicked: {}", text.unwrap_or("no message")).into()
}

/// # Safety
/// The call is a pass of the schedule that `addresses` are for, and nothing else uses that memory meanwhile.
pub(super) unsafe fn run(call: &ForeignCall, addresses: &Addresses<'_>, pool: &Pool) -> Result<(), Halt> {
    let mut copies = List::new();
    for (buffer, layout) in &call.operands {
        copies.push(buffer.filter(|&buffer| addresses.has_gaps(buffer)).map(|buffer| {
            let (mut numbers, dense) = (vec![0.0; layout.len()], Layout::row_major(&layout.shape));
            let from =
                Strided { first: addresses.shared(buffer).wrapping_add(layout.offset * 8), strides: &layout.strides };
            let to = Strided { first: numbers.as_mut_ptr().cast(), strides: &dense.strides };
            // SAFETY: the layout is a view of the input, and the copy has room for its elements.
            unsafe { copy(pool, &layout.shape, 8, from, to) };
            (numbers, dense)
        }));
    }
    let mut operands = List::new();
    for ((buffer, layout), copy) in call.operands.iter().zip(&copies) {
        if let Some((numbers, layout)) = copy {
            operands.push(ForeignOperand { numbers, layout });
            continue;
        }
        let numbers = buffer.map_or(&[][..], |buffer| {
            // SAFETY: the buffer is in borrowed memory. It is in use during this pass, so no result overlaps it.
            let bytes =
                unsafe { slice::from_raw_parts(addresses.shared(buffer), addresses.buffers[buffer.index()].bytes) };
            bytemuck::cast_slice(bytes)
        });
        operands.push(ForeignOperand { numbers, layout });
    }
    let mut results = List::new();
    for (buffer, shape) in &call.results {
        // SAFETY: the buffer holds this many numbers in the arena, apart from every other that is in use during this pass.
        let numbers = unsafe { slice::from_raw_parts_mut(addresses.shared(*buffer).cast::<f64>(), count(shape)) };
        numbers.fill(0.0);
        results.push((&shape[..], numbers));
    }
    // Nothing that it could leave half done is ever published.
    let outcome = catch_unwind(AssertUnwindSafe(|| isolate_callback(|| call.function.call(&operands, &mut results))));
    outcome
        .unwrap_or_else(|payload| Err(panic_message(payload)))
        .map_err(|cause| Halt::Foreign(Box::new(call.label.clone()), cause))
}
