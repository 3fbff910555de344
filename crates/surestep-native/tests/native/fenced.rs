//! Arrays that touch a guard page, so that reading or writing past them ends the test.

use memmap2::MmapMut;
use surestep_pointwise::arbitrary::Column;
use surestep_pointwise::{Argument, SliceMut};

/// At least the page size of any system.
const PAGE: usize = 64 << 10;

pub(crate) struct Fenced {
    map: MmapMut,
    bytes: std::ops::Range<usize>,
    column: Column,
}

impl Fenced {
    /// A copy of `column` that ends at a guard page, or starts at one.
    pub(crate) fn new(column: &Column, at_end: bool) -> Self {
        let source: &[u8] = match column {
            Column::Scalar(_) | Column::Integer(_) => &[],
            Column::F64(items) => bytemuck::cast_slice(items),
            Column::Bool(items) => bytemuck::cast_slice(items),
            Column::Stored(_, bytes) => bytes,
        };
        let room = source.len().next_multiple_of(PAGE);
        let mut map = MmapMut::map_anon(room + 2 * PAGE).unwrap();
        let start = if at_end { PAGE + room - source.len() } else { PAGE };
        let bytes = start..start + source.len();
        map[bytes.clone()].copy_from_slice(source);
        #[cfg(unix)]
        for guard in [0, PAGE + room] {
            // SAFETY: these are whole pages of the mapping that nothing uses.
            assert_eq!(unsafe { libc::mprotect(map[guard..].as_mut_ptr().cast(), PAGE, libc::PROT_NONE) }, 0);
        }
        Self { map, bytes, column: column.clone() }
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        &mut self.map[self.bytes.clone()]
    }

    pub(crate) fn argument(&mut self) -> Argument<'_> {
        let bytes = &mut self.map[self.bytes.clone()];
        match self.column {
            Column::Scalar(value) => value.into(),
            Column::Integer(value) => Argument::Integer(value),
            Column::F64(_) => bytemuck::cast_slice_mut::<_, f64>(bytes).into(),
            Column::Bool(_) => bytemuck::checked::cast_slice_mut::<_, bool>(bytes).into(),
            Column::Stored(storage, _) => Argument::Write(SliceMut::from_bytes(storage, bytes)),
        }
    }

    pub(crate) fn contents(&self) -> Column {
        let bytes = &self.map[self.bytes.clone()];
        match self.column {
            Column::Scalar(_) | Column::Integer(_) => self.column.clone(),
            Column::F64(_) => Column::F64(bytemuck::cast_slice(bytes).to_vec()),
            Column::Bool(_) => Column::Bool(bytemuck::checked::cast_slice(bytes).to_vec()),
            Column::Stored(storage, _) => Column::Stored(storage, bytes.to_vec()),
        }
    }
}
