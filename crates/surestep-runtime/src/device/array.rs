//! Arrays in a device's memory.

use std::any::Any;
use std::io;
use std::sync::Arc;

use surestep_cuda::{Error, Memory};
use surestep_float::isolate_callback;
use surestep_ir::{Layout, Storage, count};

use super::Device;
use super::books::Buffer;
use crate::region::Reach;
use crate::value::{Elements, Form, Lender};
use crate::{Array, Order, Runtime, Source, StepError, Value};

/// Elements on a [`Device`], which never change. Clones share them. `into()` makes a [`Value`] of one.
///
/// Those that a step makes are in row-major order. Once the last clone is dropped, later steps use the memory again.
#[derive(Clone, Debug)]
pub struct DeviceArray {
    buffer: Arc<Buffer>,
    /// Its offset counts from the start of the buffer.
    layout: Layout,
    storage: Storage,
}

impl DeviceArray {
    pub(super) fn new(buffer: Buffer, layout: Layout, storage: Storage) -> Self {
        Self { buffer: Arc::new(buffer), layout, storage }
    }

    /// Where it is.
    pub fn device(&self) -> &Device {
        &self.buffer.device
    }

    /// How its elements are stored.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// For each axis, how many elements apart its neighbours lie.
    pub fn strides(&self) -> &[isize] {
        &self.layout.strides
    }

    /// The address of its first element, in the device's primary context. All work that made it has ended.
    ///
    /// Keep a clone for as long as anything uses the address, work on other streams than the default included.
    pub fn address(&self) -> u64 {
        self.memory().address() + (self.layout.offset * self.storage.width()) as u64
    }

    pub(super) fn memory(&self) -> &Memory {
        self.buffer.memory()
    }

    pub(crate) fn elements(&self) -> Elements<'_> {
        Elements::Source(&*self.buffer, self.storage)
    }
}

/// All the bytes from its lowest element to its highest.
impl Source for Buffer {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.download(offset as usize, bytes).map_err(io::Error::other)
    }
}

impl From<DeviceArray> for Value<'_> {
    fn from(array: DeviceArray) -> Self {
        Self::borrowed(array.layout.clone(), array.storage, Lender::Device(array))
    }
}

/// The layout that an array of the host's has once it is uploaded, and the bytes that it takes. Only one with gaps is
/// rearranged.
pub(super) fn uploaded(Form { layout, storage, .. }: &Form) -> (Layout, usize) {
    let reach = Reach::of(&layout.shape, &layout.strides);
    if reach.has_gaps {
        return (Layout::row_major(&layout.shape), layout.len().saturating_mul(storage.width()));
    }
    (Layout { offset: reach.before, ..layout.clone() }, reach.len.saturating_mul(storage.width()))
}

impl Buffer {
    /// Gives it the elements of an array of the host's, in the layout that [`uploaded`] gives.
    pub(super) fn fill(
        &mut self,
        name: &str,
        Form { layout, storage, .. }: &Form,
        elements: Elements<'_>,
    ) -> Result<(), StepError> {
        let (reach, width) = (Reach::of(&layout.shape, &layout.strides), storage.width());
        let region = match elements {
            Elements::Memory(region) => region,
            Elements::Source(source, _) => {
                let failed = |source| StepError::Io { name: name.to_owned(), source };
                return self.upload_from(|offset, bytes| {
                    isolate_callback(|| source.read_at(offset as u64, bytes)).map_err(failed)
                });
            }
        };
        if let Some(all) = region.as_slice().filter(|_| !reach.has_gaps && reach.len > 0) {
            let lowest = layout.offset - reach.before;
            return Ok(self.upload(0, all.range(lowest..lowest + reach.len).bytes())?);
        }
        self.upload_from(|offset, bytes| {
            for (element, place) in (offset / width..).zip(bytes.chunks_mut(width)) {
                storage.parts().iter().for_each(|&part| region.scalar(layout, element, part).write(place, part));
            }
            Ok(())
        })
    }
}

impl Device {
    /// A copy on this device of an array, a slice, a view or a source. A plain number becomes an array without axes.
    ///
    /// # Errors
    /// [`StepError::OverLimit`] if it does not fit, [`StepError::Io`], and [`StepError::Device`], also for an array of
    /// another device.
    pub fn upload<'a>(&self, value: impl Into<Value<'a>>) -> Result<DeviceArray, StepError> {
        self.upload_value(&value.into())
    }

    /// The same for a value that stays where it is. One that is on this device already is not copied.
    ///
    /// # Errors
    /// As for [`upload`](Self::upload).
    pub fn upload_value(&self, value: &Value<'_>) -> Result<DeviceArray, StepError> {
        if let Some(array) = value.device_array() {
            return self.own(array).cloned();
        }
        let form = value.form();
        let (layout, bytes) = uploaded(&form);
        let mut buffer = self.buffers(&[bytes], |_| "the new array".to_owned())?.remove(0);
        buffer.fill("an array", &form, value.read())?;
        Ok(DeviceArray::new(buffer, layout, form.storage))
    }

    /// An array of another library's, whose element `[i, j, ..]` is `i*strides[0] + j*strides[1] + ..` elements from
    /// `address`. Nothing writes to it. `lender` is dropped with its last clone.
    ///
    /// # Errors
    /// [`StepError::Extent`] unless there is a stride for each axis and all offsets fit, and [`StepError::Device`] if the
    /// address is not aligned.
    ///
    /// # Safety
    /// The elements lie in one allocation that this device can read in its primary context, for as long as `lender`
    /// lives. While a step or a download reads them, nothing changes them but work that is already on the default stream.
    #[expect(unsafe_code, reason = "it takes a bare address")]
    pub unsafe fn borrow(
        &self,
        address: u64,
        storage: Storage,
        shape: &[usize],
        strides: &[isize],
        lender: impl Any + Send + Sync,
    ) -> Result<DeviceArray, StepError> {
        let reaches = shape
            .iter()
            .zip(strides)
            .map(|(extent, stride)| extent.saturating_sub(1).saturating_mul(stride.unsigned_abs()));
        let largest = reaches.fold(0, usize::saturating_add).max(count(shape));
        if shape.len() != strides.len() || largest >= isize::MAX as usize / storage.width() {
            return Err(StepError::Extent { shape: shape.into(), len: 0 });
        }
        if !address.is_multiple_of(storage.part().width() as u64) {
            return Err(Error::Memory("the address of a borrowed array is not aligned").into());
        }
        let (reach, width) = (Reach::of(shape, strides), storage.width());
        let lowest = address.wrapping_sub((reach.before * width) as u64);
        // SAFETY: passed on from the caller, for the bytes from the lowest element to the highest.
        let memory = unsafe { self.0.gpu.borrow(lowest, reach.len * width, Box::new(lender)) };
        Ok(DeviceArray::new(Buffer::borrowed(self, memory), Layout::strided(reach.before, shape, strides), storage))
    }

    /// The array, unless it is on another device.
    pub(super) fn own<'a>(&self, array: &'a DeviceArray) -> Result<&'a DeviceArray, StepError> {
        if array.device().is_same(self) {
            Ok(array)
        } else {
            Err(Error::Memory("an array is on another device").into())
        }
    }
}

impl Runtime {
    /// A copy of an array in the host's memory, with the same strides.
    ///
    /// # Errors
    /// [`StepError::Io`] if the transfer fails, or as for [`zeros`](Self::zeros).
    pub fn download(&self, array: &DeviceArray) -> Result<Array, StepError> {
        let len = array.memory().bytes() / array.storage.width();
        let mut copy = self.load("an array on the device", &*array.buffer, array.storage, &[len], Order::RowMajor)?;
        copy.layout = array.layout.clone();
        Ok(copy)
    }
}
