//! Opens a `.npy` file.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::dtype::{self, ElementFormat};
use super::header::Header;
use crate::array_file::{self, ArrayFile, Description, Plain};

pub(crate) fn open(path: &Path, progress: &ProgressBar) -> Result<ArrayFile> {
    let file = crate::open::regular(path)?;
    let description = describe(&file, file.metadata()?.len())?;
    Ok(ArrayFile::new(description, Plain(file.into()), progress))
}

/// Reads the header of a file of `len` bytes, and checks it against that length.
pub(crate) fn describe(file: impl Read, len: u64) -> Result<Description> {
    let Header { descr, order, shape, end: start } = Header::read(file)?;
    let ElementFormat { storage, is_swapped } = dtype::parse(&descr)?;
    let (bytes, present) = (array_file::size(&shape, storage)?, len.saturating_sub(start));
    ensure!(bytes <= present, "it is truncated: shape {shape:?} needs {bytes} bytes of data, and there are {present}");
    Ok(Description { shape, storage, order, is_swapped, start, bytes })
}
