//! A `.safetensors` file: the length of a JSON header, that header, and then little-endian arrays in C order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use serde::Deserialize;
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use surestep::pointwise::Storage;
use surestep::runtime::Order;

use crate::array_file::{self, ArrayFile, Description, Plain};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

const TYPES: [(&str, Storage); 14] = [
    ("F64", Storage::F64),
    ("F32", Storage::F32),
    ("F16", Storage::F16),
    ("BF16", Storage::Bf16),
    ("C64", Storage::Complex64),
    ("BOOL", Storage::Bool),
    ("I8", Storage::I8),
    ("I16", Storage::I16),
    ("I32", Storage::I32),
    ("I64", Storage::I64),
    ("U8", Storage::U8),
    ("U16", Storage::U16),
    ("U32", Storage::U32),
    ("U64", Storage::U64),
];

/// The `safetensors` crate wants the whole file in memory, and refuses it for one type that is newer than the crate.
#[derive(Deserialize)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

pub(crate) struct Safetensors {
    file: Arc<File>,
    /// Where the offsets count from.
    data_start: u64,
    tensors: BTreeMap<String, Tensor>,
}

impl Safetensors {
    pub(super) fn open(file: File) -> Result<Self> {
        let (len, mut prefix) = (file.metadata()?.len(), [0; 8]);
        (&file).read_exact(&mut prefix).context("it is too short to be a .safetensors file")?;
        let claimed = u64::from_le_bytes(prefix);
        ensure!(
            claimed <= MAX_HEADER_BYTES,
            "it is not a .safetensors file: its header claims {claimed} bytes, and the limit is {MAX_HEADER_BYTES}"
        );
        let data_start = prefix.len() as u64 + claimed;
        ensure!(data_start <= len, "it is truncated: it ends after {len} bytes, inside its header");
        let header = serde_json::from_reader(BufReader::new((&file).take(claimed)));
        let Header(tensors) = header.context("its header is damaged")?;
        check_offsets(&tensors, len - data_start)?;
        Ok(Self { file: file.into(), data_start, tensors })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub(super) fn array(&self, name: &str, progress: &ProgressBar) -> Result<Option<ArrayFile>> {
        let Some(Tensor { dtype, shape, data_offsets: [begin, end] }) = self.tensors.get(name) else { return Ok(None) };
        let known = TYPES.iter().find(|(code, _)| code == dtype);
        let &(_, storage) = known.with_context(|| format!("its type {dtype:?} is not supported"))?;
        let (bytes, present) = (array_file::size(shape, storage)?, end - begin);
        ensure!(
            bytes == present,
            "it is damaged: shape {shape:?} needs {bytes} bytes of data, and there are {present}"
        );
        let description = Description {
            shape: shape.clone(),
            storage,
            order: Order::RowMajor,
            is_swapped: cfg!(target_endian = "big"),
            start: self.data_start + begin,
            bytes,
        };
        Ok(Some(ArrayFile::new(description, Plain(self.file.clone()), progress)))
    }
}

/// The arrays must fill the rest of the file, with no gap or overlap.
fn check_offsets(tensors: &BTreeMap<String, Tensor>, present: u64) -> Result<()> {
    let mut ranges: Vec<_> = tensors.iter().map(|(name, tensor)| (tensor.data_offsets, name)).collect();
    ranges.sort_unstable();
    let mut next = 0;
    for ([begin, end], name) in ranges {
        ensure!(begin == next && begin <= end, "it is damaged: {name:?} lies at {begin}..{end}, not from {next} on");
        next = end;
    }
    let fault = if present < next { "truncated" } else { "damaged" };
    ensure!(next == present, "it is {fault}: its arrays take {next} bytes, and there are {present}");
    Ok(())
}

struct Header(BTreeMap<String, Tensor>);

impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object that describes each array")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == "__metadata__" {
                map.next_value::<IgnoredAny>()?;
            } else if self.0.insert(name.clone(), map.next_value()?).is_some() {
                return Err(Error::custom(format!("{name:?} is listed twice")));
            }
        }
        Ok(self)
    }
}
