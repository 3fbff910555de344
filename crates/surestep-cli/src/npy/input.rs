//! Reads a `.npy` file a piece at a time.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use npyz::{DType, Endianness, NpyHeader, TypeChar, TypeStr};
use positioned_io::ReadAt;
use surestep::cpu::{ElementType, logical_bytes};
use surestep::pointwise::Storage;
use surestep::runtime::{Order, Source};

/// NumPy refuses longer headers too.
const MAX_HEADER_BYTES: usize = 10_000;
const NO_HEADER: &str = "it has no valid .npy header";
const RECORDS: &str = "it is a record array; save each field alone";

/// An open file, with what its header says, checked against its length.
pub(crate) struct Input {
    pub(crate) shape: Vec<usize>,
    pub(crate) storage: Storage,
    pub(crate) order: Order,
    pub(crate) bytes: u64,
    file: File,
    start: u64,
    is_swapped: bool,
    progress: ProgressBar,
}

/// The bytes before the data, with a header that is safe to parse. The parser would allocate any length that it is
/// told, and takes exponential time on nested brackets.
fn read_header(file: &File) -> Result<Vec<u8>> {
    let mut bytes = vec![];
    file.take(12 + MAX_HEADER_BYTES as u64).read_to_end(&mut bytes)?;
    let (start, len) = match (bytes.strip_prefix(b"\x93NUMPY"), bytes.starts_with(b"PK")) {
        (Some(&[1, _, a, b, ..]), _) => (10, u16::from_le_bytes([a, b]) as usize),
        (Some(&[_, _, a, b, c, d, ..]), _) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        (_, true) => bail!("it is a .npz archive; unzip it, and name one of the files inside"),
        _ => bail!(NO_HEADER),
    };
    let text = &bytes[start..][..len.min(bytes.len() - start)];
    ensure!(!text.windows(11).any(|part| part == b"'descr': [("), RECORDS);
    ensure!(len <= MAX_HEADER_BYTES, "its header claims {len} bytes, and the limit is {MAX_HEADER_BYTES}");
    ensure!(len == text.len(), "it is truncated: its header claims {len} bytes, and there are {}", text.len());
    ensure!(text.iter().filter(|byte| b"([{".contains(byte)).count() <= 4, NO_HEADER);
    bytes.truncate(start + len);
    Ok(bytes)
}

fn refusal_of(kind: &TypeStr) -> String {
    let (what, advice) = match kind.type_char() {
        TypeChar::Object => ("an object array", "convert it with `.astype(float)`"),
        TypeChar::ByteStr | TypeChar::UnicodeStr => ("a string array", "convert it with `.astype(float)`"),
        TypeChar::DateTime | TypeChar::TimeDelta => ("an array of times", "convert it with `.astype('int64')`"),
        TypeChar::RawData => ("an array of raw bytes", "give it a type with `.view`, such as `ml_dtypes.bfloat16`"),
        TypeChar::Complex => ("a complex array other than complex128", "convert it with `.astype(complex)`"),
        _ => ("an array of extended precision", "convert it with `.astype(float)`"),
    };
    format!("it is {what} ({kind}); {advice}")
}

impl Input {
    /// `progress` counts the bytes that are read.
    pub(crate) fn open(path: &Path, progress: ProgressBar) -> Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        ensure!(metadata.is_file(), "it is not a regular file");
        let header = read_header(&file)?;
        let (start, header) = (header.len() as u64, NpyHeader::from_reader(&header[..]).context(NO_HEADER)?);
        let DType::Plain(kind) = header.dtype() else { bail!(RECORDS) };
        let storage = super::storage_of(&kind).with_context(|| refusal_of(&kind))?;
        let shape = header.shape().iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>()?;
        let bytes = logical_bytes(shape.iter().copied().chain([storage.width()]), ElementType::Bool)? as u64;
        let present = metadata.len().saturating_sub(start);
        ensure!(
            bytes <= present,
            "it is truncated: shape {shape:?} needs {bytes} bytes of data, and there are {present}"
        );
        let order = if header.order() == npyz::Order::Fortran { Order::ColumnMajor } else { Order::RowMajor };
        let is_swapped = ![Endianness::of_machine(), Endianness::Irrelevant].contains(&kind.endianness());
        Ok(Self { shape, storage, order, bytes, file, start, is_swapped, progress })
    }
}

fn reverse_each<const WIDTH: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|number| number.reverse());
}

impl Source for Input {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(self.start + offset, bytes)?;
        match self.storage.width() {
            _ if !self.is_swapped => {}
            1 => {}
            2 => reverse_each::<2>(bytes),
            4 => reverse_each::<4>(bytes),
            // The parts of a complex number keep their places.
            _ => reverse_each::<8>(bytes),
        }
        self.progress.inc(bytes.len() as u64);
        Ok(())
    }
}
