//! Calls a foreign function.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use surestep_cpu::Pool;
use surestep_float::isolate_callback;
use surestep_ir::{ArrayType, ForeignOperand, ForeignResult, Layout, Slice, SliceMut, Storage, count};
use surestep_plan::{CallOperand, ForeignCall};

use super::{Addresses, Halt, List};
use crate::ForeignError;
use crate::copy::{Strided, copy};

fn panic_message(payload: Box<dyn Any + Send>) -> ForeignError {
    let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    format!("it panicked: {}", text.unwrap_or("no message")).into()
}

/// An operand's elements in row-major order, in words so that they are aligned for any type.
struct Dense {
    words: Vec<u64>,
    layout: Layout,
}

/// A copy of an operand that lies in an input which skips elements. No slice may cover that, since someone else may be
/// writing to the gaps.
fn without_gaps(operand: &CallOperand, addresses: &Addresses<'_>, pool: &Pool) -> Option<Dense> {
    let buffer = operand.buffer.filter(|&buffer| addresses.has_gaps(buffer))?;
    let (given, width) = (&operand.layout, operand.storage.width());
    let (mut words, layout) = (vec![0_u64; (given.len() * width).div_ceil(8)], Layout::row_major(&given.shape));
    let from = Strided { first: addresses.shared(buffer).wrapping_add(given.offset * width), strides: &given.strides };
    let to = Strided { first: words.as_mut_ptr().cast(), strides: &layout.strides };
    // SAFETY: the layout is a view of the input, and the copy has room for its elements.
    unsafe { copy(pool, &given.shape, width, from, to) };
    Some(Dense { words, layout })
}

/// # Safety
/// `first` is the start of room for an array of this type, which nothing else uses during `'a`.
unsafe fn zeroed<'a>(first: *mut u8, ArrayType { storage, shape }: &ArrayType) -> SliceMut<'a> {
    let bytes = count(shape) * storage.width();
    // SAFETY: the caller vouches for the memory, and zeros are valid elements of every type.
    unsafe {
        first.write_bytes(0, bytes);
        match *storage {
            Storage::Bool => SliceMut::new(slice::from_raw_parts_mut(first.cast::<bool>(), bytes)),
            storage => SliceMut::from_bytes(storage, slice::from_raw_parts_mut(first, bytes)),
        }
    }
}

/// # Safety
/// The call is a pass of the schedule that `addresses` are for, and nothing else uses that memory meanwhile.
pub(super) unsafe fn run(pass: &ForeignCall, addresses: &mut Addresses<'_>, pool: &Pool) -> Result<(), Halt> {
    let copies: List<_> = pass.operands.iter().map(|operand| without_gaps(operand, addresses, pool)).collect();
    let mut operands = List::new();
    for (CallOperand { buffer, storage, layout }, copy) in pass.operands.iter().zip(&copies) {
        let (bytes, layout) = match (copy, *buffer) {
            (Some(copy), _) => (bytemuck::cast_slice(&copy.words), &copy.layout),
            (None, None) => (&[][..], layout),
            (None, Some(buffer)) => {
                let len = addresses.buffers[buffer.index()].bytes;
                // SAFETY: the buffer is in borrowed memory. It is in use during this pass, so no result overlaps it.
                (unsafe { slice::from_raw_parts(addresses.shared(buffer), len) }, layout)
            }
        };
        operands.push(ForeignOperand { elements: Slice::from_bytes(*storage, bytes), layout });
    }
    let mut results = List::new();
    for (&buffer, result) in pass.results.iter().zip(&pass.call.results) {
        // SAFETY: the buffer has this room in the arena, apart from every other that is in use during this pass.
        let elements = unsafe { zeroed(addresses.shared(buffer), result) };
        results.push(ForeignResult { shape: &result.shape, elements });
    }
    // Nothing that it could leave half done is ever published.
    let call = || isolate_callback(|| pass.call.function.call(&operands, &mut results));
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|payload| Err(panic_message(payload)))
        .map_err(|cause| Halt::Foreign(Box::new(pass.label.clone()), cause))?;
    addresses.kept_calls += usize::from(pass.is_kept);
    Ok(())
}
