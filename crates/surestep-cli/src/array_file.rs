//! An array in a file, which is read a piece at a time.

use std::fs::File;
use std::io;
use std::sync::Arc;

use anyhow::Result;
use indicatif::ProgressBar;
use positioned_io::ReadAt;
use surestep::cpu::{ElementType, logical_bytes};
use surestep::pointwise::Storage;
use surestep::runtime::{Order, Source};

/// What a header says of an array.
pub(crate) struct Description {
    pub(crate) shape: Vec<usize>,
    pub(crate) storage: Storage,
    pub(crate) order: Order,
    /// Its byte order is not this machine's.
    pub(crate) is_swapped: bool,
    /// Where its elements start.
    pub(crate) start: u64,
    pub(crate) bytes: u64,
}

/// The bytes in the elements of an array, unless that overflows.
pub(crate) fn size(shape: &[usize], storage: Storage) -> Result<u64> {
    Ok(logical_bytes(shape.iter().copied().chain([storage.width()]), ElementType::Bool)? as u64)
}

/// A file that may hold several arrays, read as it is.
pub(crate) struct Plain(pub(crate) Arc<File>);

impl Source for Plain {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(offset, bytes)
    }
}

pub(crate) struct ArrayFile {
    pub(crate) description: Description,
    /// The whole file, or the whole member of an archive.
    contents: Box<dyn Source>,
    progress: ProgressBar,
}

impl ArrayFile {
    /// `progress` counts the bytes that are read.
    pub(crate) fn new(description: Description, contents: impl Source + 'static, progress: &ProgressBar) -> Self {
        Self { description, contents: Box::new(contents), progress: progress.clone() }
    }
}

fn reverse_each<const WIDTH: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|number| number.reverse());
}

impl Source for ArrayFile {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let Description { storage, is_swapped, start, .. } = self.description;
        self.contents.read_at(start + offset, bytes)?;
        // The parts of a complex number keep their places.
        match storage.part().width() {
            _ if !is_swapped => {}
            1 => {}
            2 => reverse_each::<2>(bytes),
            4 => reverse_each::<4>(bytes),
            _ => reverse_each::<8>(bytes),
        }
        self.progress.inc(bytes.len() as u64);
        Ok(())
    }
}
