//! Executable memory. It is written first and made executable after, never both at once.

use std::io;

use memmap2::{Mmap, MmapOptions};

/// Constants and then code, unmapped on drop.
#[derive(Debug)]
pub(crate) struct Pages {
    map: Mmap,
    entry: usize,
}

impl Pages {
    pub(crate) fn new(constants: &[u64], code: &[u8]) -> io::Result<Self> {
        let constants: &[u8] = bytemuck::cast_slice(constants);
        let entry = constants.len().next_multiple_of(64);
        let mut map = MmapOptions::new().len(entry + code.len()).populate().map_anon()?;
        map[..constants.len()].copy_from_slice(constants);
        map[entry..].copy_from_slice(code);
        let map = map.make_exec()?;
        let range = map.as_ptr_range();
        // SAFETY: the range is one live mapping.
        let flushed = unsafe { clear_cache::clear_cache(range.start, range.end) };
        if flushed { Ok(Self { map, entry }) } else { Err(io::Error::other("the instruction cache was not flushed")) }
    }

    pub(crate) fn constants(&self) -> *const u8 {
        self.map.as_ptr()
    }

    pub(crate) fn entry(&self) -> *const u8 {
        self.map.as_ptr().wrapping_add(self.entry)
    }
}
