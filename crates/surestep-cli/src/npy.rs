//! NumPy's `.npy` files.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{AutoSerialize, DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use surestep::cpu::{ElementType, logical_bytes};
use surestep::pointwise::Storage;
use surestep::runtime::{Array, Value};

/// NumPy refuses longer headers too.
const MAX_HEADER_BYTES: u64 = 10_000;
const BLOCK_BYTES: usize = 1 << 16;

/// What a file holds, checked against its length.
pub(crate) struct Header {
    pub(crate) shape: Vec<usize>,
    pub(crate) storage: Storage,
    pub(crate) bytes: u64,
    start: u64,
    big_endian: bool,
    column_major: bool,
}

impl Header {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let header =
            NpyHeader::from_reader(file.by_ref().take(MAX_HEADER_BYTES)).context("it has no valid .npy header")?;
        let DType::Plain(kind) = header.dtype() else { bail!("it is a record array; save each field alone") };
        let (storage, element) = match (kind.type_char(), kind.num_bytes()) {
            (TypeChar::Float, Some(8)) => (Storage::F64, ElementType::F64),
            (TypeChar::Bool, _) => (Storage::Bool, ElementType::Bool),
            _ => bail!("its elements are {kind}, and only float64 and bool are read; convert it with `.astype(float)`"),
        };
        let shape = header.shape().iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>()?;
        let (bytes, start) = (logical_bytes(shape.iter().copied(), element)? as u64, file.stream_position()?);
        let present = file.get_ref().metadata()?.len().saturating_sub(start);
        ensure!(
            bytes <= present,
            "it is truncated: shape {shape:?} needs {bytes} bytes of data, and there are {present}"
        );
        let (big_endian, column_major) = (kind.endianness() == Endianness::Big, header.order() == Order::Fortran);
        Ok(Self { shape, storage, bytes, start, big_endian, column_major })
    }

    /// Fills an array of this shape and storage.
    pub(crate) fn read_elements(&self, path: &Path, array: &mut Array) -> io::Result<()> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.start))?;
        if let Some(numbers) = array.numbers_mut() {
            let decode = |bytes| if self.big_endian { f64::from_be_bytes(bytes) } else { f64::from_le_bytes(bytes) };
            self.fill(&mut file, numbers, decode)?;
        }
        array.booleans_mut().map_or(Ok(()), |booleans| self.fill(&mut file, booleans, |[byte]| byte != 0))
    }

    fn fill<T, const WIDTH: usize>(
        &self,
        file: &mut File,
        elements: &mut [T],
        decode: impl Fn([u8; WIDTH]) -> T,
    ) -> io::Result<()> {
        let (len, mut block) = (elements.len(), vec![[0; WIDTH]; BLOCK_BYTES / WIDTH]);
        let mut scattered = column_major_positions(&self.shape);
        for start in (0..len).step_by(BLOCK_BYTES / WIDTH) {
            let block = &mut block[..(len - start).min(BLOCK_BYTES / WIDTH)];
            file.read_exact(block.as_flattened_mut())?;
            if self.column_major {
                block.iter().zip(&mut scattered).for_each(|(&bytes, position)| elements[position] = decode(bytes));
            } else {
                block.iter().zip(&mut elements[start..]).for_each(|(&bytes, element)| *element = decode(bytes));
            }
        }
        Ok(())
    }
}

/// The row-major position of each element, with the first axis moving fastest.
fn column_major_positions(shape: &[usize]) -> impl Iterator<Item = usize> {
    let stride = |axis: usize| shape[axis + 1..].iter().fold(1_usize, |stride, &extent| stride.wrapping_mul(extent));
    let mut axes: Vec<_> = (0..shape.len()).map(|axis| (0, shape[axis], stride(axis))).collect();
    std::iter::successors(Some(0), move |&(mut position): &usize| {
        for (index, extent, stride) in &mut axes {
            if *index + 1 < *extent {
                *index += 1;
                return Some(position + *stride);
            }
            position -= std::mem::take(index) * *stride;
        }
        None
    })
}

pub(crate) fn write(out: impl Write, value: &Value) -> io::Result<()> {
    fn write_as<T: AutoSerialize + Copy>(out: impl Write, shape: &[u64], elements: &[T]) -> io::Result<()> {
        let mut writer = WriteOptions::new().default_dtype().shape(shape).writer(out).begin_nd()?;
        writer.extend(elements.iter().copied())?;
        writer.finish()
    }
    let shape: Vec<_> = value.shape().iter().map(|&extent| extent as u64).collect();
    match value.numbers() {
        Some(numbers) => write_as(out, &shape, numbers),
        None => write_as(out, &shape, value.booleans().unwrap_or_default()),
    }
}
