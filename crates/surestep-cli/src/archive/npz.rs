//! A `.npz` file: a zip archive of `.npy` files.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use zip::read::ZipFile;
use zip::{CompressionMethod, ZipArchive};

use super::zipped::Zipped;
use crate::array_file::ArrayFile;
use crate::npy;

/// The most that is read to find and list the members. Otherwise a damaged file could be searched throughout.
const MAX_DIRECTORY_BYTES: u64 = 64 << 20;
/// Deflate cannot expand its input by more than this.
const MAX_EXPANSION: u64 = 1032;

pub(crate) struct Npz {
    file: Arc<File>,
    zip: RefCell<ZipArchive<Limited>>,
    /// Each member's place in the directory, under the name that NumPy gives it.
    members: BTreeMap<String, usize>,
}

impl Npz {
    pub(super) fn open(file: File) -> Result<Self> {
        let (file, bytes_left) = (Arc::new(file), Rc::new(Cell::new(MAX_DIRECTORY_BYTES)));
        let zip = ZipArchive::new(Limited { reader: BufReader::new(file.clone()), bytes_left: bytes_left.clone() });
        let zip = zip.map_err(|error| match bytes_left.get() {
            0 => anyhow!("it is damaged, or its list of members takes more than {MAX_DIRECTORY_BYTES} bytes"),
            _ => anyhow!("it is not a .npz file, or is damaged or truncated ({error})"),
        })?;
        bytes_left.set(u64::MAX);
        let mut members = BTreeMap::new();
        for (index, name) in zip.file_names_raw().enumerate() {
            let name = String::from_utf8_lossy(name.strip_suffix(b".npy").unwrap_or(name));
            members.insert(name.into_owned(), index);
        }
        Ok(Self { file, zip: zip.into(), members })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    /// Calls `read` with a member as it is packed. `None` if there is no such member.
    pub(super) fn with_member<T>(
        &self,
        name: &str,
        read: impl FnOnce(ZipFile<'_, Limited>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(&index) = self.members.get(name) else { return Ok(None) };
        let mut zip = self.zip.borrow_mut();
        let member = zip.by_index_raw(index).map_err(|error| anyhow!("member {name:?} is damaged ({error})"))?;
        let (claimed, start) = (member.compressed_size(), member.data_start().unwrap_or(u64::MAX));
        let present = self.file.metadata()?.len().saturating_sub(start);
        ensure!(claimed <= present, "member {name:?} is damaged: it claims {claimed} bytes, and there are {present}");
        read(member).map(Some)
    }

    pub(super) fn array(&self, name: &str, progress: &ProgressBar) -> Result<Option<ArrayFile>> {
        self.with_member(name, |member| {
            ensure!(!member.encrypted(), "it is encrypted");
            let is_deflated = match member.compression() {
                CompressionMethod::STORE => false,
                CompressionMethod::DEFLATE => true,
                _ => bail!("it is neither stored nor deflated; write it with `numpy.savez` or `savez_compressed`"),
            };
            let (packed_len, len) = (member.compressed_size(), member.size());
            let is_possible = if is_deflated { len / MAX_EXPANSION <= packed_len } else { len == packed_len };
            ensure!(is_possible, "it is damaged: it claims that {packed_len} bytes unpack to {len}");
            let start = member.data_start().context("it is damaged")?;
            let (file, packed, crc) = (self.file.clone(), start..start + packed_len, member.crc32());
            let zipped = Zipped { file, packed, is_deflated, len, crc, checked: OnceLock::new() };
            let description = npy::describe(zipped.reader(), len)?;
            Ok(ArrayFile::new(description, zipped, progress))
        })
    }
}

/// A file from which only so much may be read.
pub(super) struct Limited {
    reader: BufReader<Arc<File>>,
    bytes_left: Rc<Cell<u64>>,
}

impl Read for Limited {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(bytes)?;
        self.bytes_left.set(self.bytes_left.get().saturating_sub(count as u64));
        if self.bytes_left.get() == 0 { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(count) }
    }
}

impl Seek for Limited {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.reader.seek(target)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.reader.stream_position()
    }
}
