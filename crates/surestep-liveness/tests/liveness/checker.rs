//! What a packing is, by definition: at each time, no byte belongs to two buffers.

use std::ops::Range;

use surestep_liveness::Buffer;

fn bytes_in_use(buffer: &Buffer, time: u64) -> Range<u64> {
    match buffer.gaps.iter().find(|gap| gap.during.contains(&time)) {
        Some(gap) => gap.in_use.clone(),
        None if buffer.live.contains(&time) => 0..buffer.size,
        None => 0..0,
    }
}

/// The times at which the buffer may start to use more bytes.
fn turns(buffer: &Buffer) -> impl Iterator<Item = u64> {
    buffer.gaps.iter().flat_map(|gap| [gap.during.start, gap.during.end]).chain([buffer.live.start])
}

fn collide((one, at): (&Buffer, u64), (other, other_at): (&Buffer, u64)) -> bool {
    one.live.start < other.live.end
        && other.live.start < one.live.end
        && turns(one).chain(turns(other)).any(|time| {
            let (mine, theirs) = (bytes_in_use(one, time), bytes_in_use(other, time));
            (at + mine.start).max(other_at + theirs.start) < (at + mine.end).min(other_at + theirs.end)
        })
}

/// Whether the next buffer may go at `offset`, after those at `earlier`.
fn may_follow(buffers: &[Buffer], earlier: &[u64], offset: u64) -> bool {
    let buffer = &buffers[earlier.len()];
    offset.is_multiple_of(buffer.alignment)
        && buffer.pinned.is_none_or(|pinned| pinned == offset)
        && !buffers.iter().zip(earlier).any(|(other, &at)| collide((buffer, offset), (other, at)))
}

/// Panics unless the offsets are a packing, and gives its peak.
pub(crate) fn verify(buffers: &[Buffer], offsets: &[u64]) -> u64 {
    assert_eq!(buffers.len(), offsets.len());
    for (index, &offset) in offsets.iter().enumerate() {
        assert!(may_follow(buffers, &offsets[..index], offset), "buffer {index} cannot be at {offset}");
    }
    buffers.iter().zip(offsets).map(|(buffer, offset)| offset + buffer.size).max().unwrap_or(0)
}

pub(crate) fn highest_load(buffers: &[Buffer]) -> u64 {
    let load =
        |time| buffers.iter().map(|buffer| bytes_in_use(buffer, time)).map(|bytes| bytes.end - bytes.start).sum();
    buffers.iter().flat_map(turns).map(load).max().unwrap_or(0)
}

/// The smallest peak, by trying every offset of every buffer. The pins must not overlap.
pub(crate) fn optimum(buffers: &[Buffer]) -> u64 {
    fn fits(buffers: &[Buffer], offsets: &mut Vec<u64>, capacity: u64) -> bool {
        let Some(next) = buffers.get(offsets.len()) else { return true };
        (0..(capacity + 1).saturating_sub(next.size)).any(|offset| {
            may_follow(buffers, offsets, offset) && {
                offsets.push(offset);
                let found = fits(buffers, offsets, capacity);
                offsets.pop();
                found
            }
        })
    }
    let mut sorted = buffers.to_vec();
    sorted.sort_by_key(|buffer| (buffer.pinned.is_none(), buffer.live.start));
    (highest_load(buffers)..).find(|&capacity| fits(&sorted, &mut Vec::new(), capacity)).unwrap()
}
