//! Gathers and scatters. They move one element or one run of elements at a time, and check each index as they go.

use std::slice;

use surestep_float::isolate_callback;
use surestep_ir::Storage;
use surestep_ir::typed::Repeats;
use surestep_plan::{Home, Lookup};

use super::Halt;
use crate::Source;
use crate::cache_hints::prefetch;

const INDICES_IN_A_LINE: usize = 8;
/// In elements. One at a time, a core looks too little ahead to keep memory busy by itself.
const PREFETCHED_AHEAD: isize = 256;

/// Where a table is.
#[derive(Clone, Copy)]
pub(super) enum Table<'a> {
    Memory(*mut u8),
    /// The input with this home, which is streamed.
    Source(&'a dyn Source, Home),
}

/// The innermost loop of a lookup.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub(super) lookup: &'a Lookup,
    pub(super) indices: *const u8,
    pub(super) elements: *mut u8,
    /// The offset in the table of the first element's place for index 0.
    pub(super) offset: isize,
}

impl Row<'_> {
    /// # Safety
    /// The addresses are those of one index of the lookup's outer loops, in buffers that have passed the planner's check.
    /// No other thread writes what it reads, or uses what it writes.
    pub(super) unsafe fn run(self, table: Table<'_>) -> Result<(), Halt> {
        let storage = self.lookup.storage;
        // SAFETY: passed on from the caller. Each closure gets the addresses of one element of that type.
        unsafe {
            let table = match table {
                Table::Memory(address) => address,
                Table::Source(source, home) => return self.read(source, home),
            };
            match (self.lookup.repeats, storage) {
                (None, _) => match storage.width() {
                    1 => self.for_each(table, |element: *mut u8, own| element.write(own.read())),
                    2 => self.for_each(table, |element: *mut [u8; 2], own| element.write(own.read())),
                    4 => self.for_each(table, |element: *mut [u8; 4], own| element.write(own.read())),
                    _ => self.for_each(table, |element: *mut [u8; 8], own| element.write(own.read())),
                },
                (Some(Repeats::Replace), _) => match storage.width() {
                    1 => self.combine(table, |_, new: u8| new),
                    2 => self.combine(table, |_, new: u16| new),
                    4 => self.combine(table, |_, new: u32| new),
                    _ => self.combine(table, |_, new: u64| new),
                },
                (Some(Repeats::Add), Storage::F64) => self.combine(table, |old: f64, new| old + new),
                (Some(Repeats::Add), Storage::F32) => self.combine(table, |old: f32, new| old + new),
                (Some(Repeats::Add), Storage::I64 | Storage::U64) => self.combine(table, u64::wrapping_add),
                (Some(Repeats::Add), Storage::I32 | Storage::U32) => self.combine(table, u32::wrapping_add),
                (Some(Repeats::Add), Storage::I16 | Storage::U16) => self.combine(table, u16::wrapping_add),
                (Some(Repeats::Add), Storage::I8 | Storage::U8) => self.combine(table, u8::wrapping_add),
                (Some(Repeats::Add), Storage::Bool) => self.combine(table, |old: u8, new| old | new),
                (Some(Repeats::Add), _) => unreachable!("other types are added in a wider one, or part by part"),
            }
        }
    }

    fn len(self) -> usize {
        self.lookup.extents[self.lookup.extents.len() - 1]
    }

    /// The strides along it of the indices, the elements and the table.
    fn strides(self) -> [isize; 3] {
        let Lookup { indices, elements, table, .. } = self.lookup;
        [indices, elements, table].map(|walk| walk.outer_strides[walk.outer_strides.len() - 1])
    }

    /// Whether all of it has one index, and has no gaps at either end.
    fn is_one_run(self) -> bool {
        let width = self.lookup.storage.width() as isize;
        self.strides() == [0, width, width]
    }

    /// The offset in the table for one position along it. Safety is as for [`run`](Self::run), as it is for those below.
    #[inline(always)]
    unsafe fn place(self, position: isize) -> Result<isize, Halt> {
        let [index_stride, _, table_stride] = self.strides();
        // SAFETY: the position is in the row.
        let index = unsafe { self.indices.offset(position * index_stride).cast::<i64>().read_unaligned() };
        Ok(self.offset + position * table_stride + resolve(index, self.lookup)? * self.lookup.stride)
    }

    /// Calls `visit` with each element, and with its place in the table.
    #[inline(always)]
    unsafe fn for_each<T>(self, table: *mut u8, visit: impl Fn(*mut T, *mut T)) -> Result<(), Halt> {
        let (strides, width) = (self.strides(), size_of::<T>() as isize);
        // SAFETY: passed on from the caller. Constant strides make the usual loops much shorter.
        unsafe {
            if self.is_one_run() {
                let (elements, run) = (self.elements.cast::<T>(), table.wrapping_offset(self.place(0)?).cast::<T>());
                (0..self.len()).for_each(|position| visit(elements.add(position), run.add(position)));
                Ok(())
            } else if strides == [8, width, 0] && self.lookup.stride == width {
                self.for_each_by([8, width, 0], width, table, visit)
            } else if strides == [8, 0, 0] && self.lookup.stride == width {
                self.for_each_by([8, 0, 0], width, table, visit)
            } else {
                self.for_each_by(strides, self.lookup.stride, table, visit)
            }
        }
    }

    #[inline(always)]
    unsafe fn for_each_by<T>(
        self,
        [index_stride, element_stride, table_stride]: [isize; 3],
        stride: isize,
        table: *mut u8,
        visit: impl Fn(*mut T, *mut T),
    ) -> Result<(), Halt> {
        let (mut index, mut element, mut first) = (self.indices, self.elements, table.wrapping_offset(self.offset));
        let (lookup, extent) = (self.lookup, self.lookup.extent);
        let mut take_next = || {
            // SAFETY: it is one of the row's indices.
            let given = unsafe { index.cast::<i64>().read_unaligned() };
            let resolved = if (given as u64) < extent as u64 { given as isize } else { resolve(given, lookup)? };
            visit(element.cast(), first.wrapping_offset(resolved * stride).cast());
            index = index.wrapping_offset(index_stride);
            element = element.wrapping_offset(element_stride);
            first = first.wrapping_offset(table_stride);
            Ok([index, element])
        };
        for _ in 0..self.len() / INDICES_IN_A_LINE {
            let [index, element] = take_next()?;
            prefetch(index.wrapping_offset(PREFETCHED_AHEAD * index_stride));
            prefetch(element.wrapping_offset(PREFETCHED_AHEAD * element_stride));
            for _ in 1..INDICES_IN_A_LINE {
                take_next()?;
            }
        }
        for _ in 0..self.len() % INDICES_IN_A_LINE {
            take_next()?;
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn combine<T>(self, table: *mut u8, combine: impl Fn(T, T) -> T) -> Result<(), Halt> {
        // SAFETY: both are elements of this type, and an index that has been resolved stays in the table.
        unsafe {
            self.for_each(table, |new: *mut T, old| {
                old.write_unaligned(combine(old.read_unaligned(), new.read_unaligned()))
            })
        }
    }

    #[cold]
    unsafe fn read(self, source: &dyn Source, home: Home) -> Result<(), Halt> {
        let width = self.lookup.storage.width();
        let (runs, bytes) = if self.is_one_run() { (1, self.len() * width) } else { (self.len(), width) };
        for position in 0..runs as isize {
            // SAFETY: these are elements of the row, in the step's own memory, for which any bytes are valid.
            let (offset, bytes) = unsafe {
                (
                    self.place(position)?,
                    slice::from_raw_parts_mut(self.elements.offset(position * self.strides()[1]), bytes),
                )
            };
            isolate_callback(|| source.read_at(offset as u64, bytes)).map_err(|error| Halt::Io(home, error))?;
        }
        Ok(())
    }
}

/// An index as one from 0 up to the extent.
#[cold]
fn resolve(index: i64, lookup: &Lookup) -> Result<isize, Halt> {
    let from_start = if index < 0 && lookup.counts_back { index + lookup.extent as i64 } else { index };
    match (0..lookup.extent as i64).contains(&from_start) {
        true => Ok(from_start as isize),
        false if lookup.is_checked => Err(Halt::Failed),
        false => Ok(0),
    }
}
