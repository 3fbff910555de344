//! Cuts a large call that overwrites an operand, as `evaluate("x + y", out=x)` does, into blocks of rows.
//!
//! A step writes such a result aside and then copies it. For one block, that happens in the cache.

use super::operand::{Operand, Operands};
use crate::arrays::Lent;

const BYTES_PER_THREAD: usize = 256 << 10;

/// The operands and the result of each block of an elementwise call. `None` if there would be only one, or if a block
/// could read what an earlier one has written.
pub(super) fn cut<'py>(
    operands: &[Operand<'py>],
    result: &Lent<'py>,
    threads: usize,
) -> Option<Vec<(Operands<'py>, Lent<'py>)>> {
    let (&rows, row_shape) = result.shape.split_first()?;
    let row_bytes = row_shape.iter().product::<usize>() * result.storage.width();
    let block_rows = (threads * BYTES_PER_THREAD).checked_div(row_bytes)?.max(1);
    let mut overlapping = operands.iter().filter_map(Operand::array).filter(|lent| lent.may_overlap(result));
    if rows <= block_rows || !overlapping.all(|lent| lent.has_elements_of(result)) {
        return None;
    }
    let mut blocks = vec![];
    for start in (0..rows).step_by(block_rows) {
        let range = start..rows.min(start + block_rows);
        let part = |operand: &Operand<'py>| match operand {
            Operand::Array(lent) if lent.shape.len() == result.shape.len() && lent.shape[0] == rows => {
                Operand::Array(lent.rows(range.clone()))
            }
            broadcast => broadcast.clone(),
        };
        blocks.push((operands.iter().map(part).collect(), result.rows(range)));
    }
    Some(blocks)
}
