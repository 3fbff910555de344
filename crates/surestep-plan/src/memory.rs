//! Gives each buffer an offset, so that those in use at the same time do not overlap.

use std::ops::Range;

use surestep_liveness::{Buffer as Lifetime, PackError, pack};

use crate::arrays::{Array, Arrays, Role};
use crate::{Buffer, Home, Memory};

const LINE_BYTES: u64 = 64;
/// Buffers whose sizes are multiples of a page would start at one place in it, where loads wait for unrelated stores.
const STAGGER_BYTES: u64 = 5 * LINE_BYTES;
const PAGE_BYTES: u64 = 4096;

/// `kernels` has the positions of the arrays that each kernel made.
pub(crate) fn place(
    arrays: &Arrays,
    kernels: &[Range<usize>],
    threads: usize,
) -> Result<(Vec<Buffer>, Memory), PackError> {
    let arrays = &arrays.all;
    let home = |array: &Array| match array.role {
        Role::Input { position, .. } => Home::Input(position),
        Role::Output { position, .. } => Home::Output(position),
        Role::Counter => Home::Counter,
        // Nothing refers to an alias: its accesses are to its owner.
        Role::Whole | Role::Alias(_) => Home::Arena(0),
        Role::Tile(_) => Home::Scratch(0),
    };
    let bytes = |array: &Array| if matches!(array.role, Role::Alias(_)) { 0 } else { array.bytes() };
    let mut buffers: Vec<_> = arrays.iter().map(|array| Buffer { home: home(array), bytes: bytes(array) }).collect();
    let mut memory = Memory { threads, ..Memory::default() };

    let in_arena = (0..arrays.len()).filter(|&position| matches!(arrays[position].role, Role::Whole));
    let (singles, others): (Vec<_>, Vec<_>) = in_arena.partition(|&position| arrays[position].layout.len() <= 1);
    memory.arena_bytes = pack_into(arrays, &others, |position, offset| buffers[position].home = Home::Arena(offset))?;
    for position in singles {
        buffers[position].home = Home::Arena((memory.arena_bytes + memory.single_bytes) as usize);
        memory.single_bytes += size_of::<f64>() as u64;
    }
    for kernel in kernels {
        let tiles: Vec<_> = kernel.clone().filter(|&position| arrays[position].is_tile()).collect();
        let bytes = pack_into(arrays, &tiles, |position, offset| buffers[position].home = Home::Scratch(offset))?;
        memory.scratch_bytes = memory.scratch_bytes.max(bytes);
    }
    Ok((buffers, memory))
}

/// Calls `set_offset` for each of the `chosen` arrays, and gives the bytes that they take.
fn pack_into(arrays: &[Array], chosen: &[usize], mut set_offset: impl FnMut(usize, usize)) -> Result<u64, PackError> {
    if chosen.is_empty() {
        return Ok(0);
    }
    let lifetime = |&position: &usize| {
        let (live, bytes) = (arrays[position].live.clone().unwrap_or(0..0), arrays[position].bytes() as u64);
        let padding = if bytes >= PAGE_BYTES { STAGGER_BYTES } else { 0 };
        // With every size a multiple of a line, so is every offset.
        let lines = bytes.saturating_add(padding).div_ceil(LINE_BYTES);
        Lifetime::new(live.start as u64..live.end as u64, lines.saturating_mul(LINE_BYTES)).aligned(LINE_BYTES)
    };
    let packing = pack(&chosen.iter().map(lifetime).collect::<Vec<_>>())?;
    for (&position, &offset) in chosen.iter().zip(packing.offsets()) {
        set_offset(position, offset as usize);
    }
    Ok(packing.peak())
}
