//! A device of NVIDIA's driver.
//!
//! It works in the device's primary context and on the default stream, as PyTorch and CuPy do unless told otherwise. So
//! addresses can pass between them, and what they have started there ends first.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::atomic::AtomicU32;

use smallvec::SmallVec;

use super::library::{Handle, Library};
use super::{Driver, Entry, ModuleId};
use crate::{Error, Properties};

const OUT_OF_MEMORY: c_int = 2;
const NO_DEVICE: c_int = 100;
const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;
const MAX_DYNAMIC_SHARED_BYTES: c_int = 8;
/// Host memory that is mapped for the device.
const DEVICE_MAP: u32 = 2;
const ERROR_LOG_AND_ITS_SIZE: [c_int; 2] = [5, 6];
const DEFAULT_STREAM: Handle = null_mut();

/// Calls a function of the driver, and makes an error of its status.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr),*)) => {
        $library.check(stringify!($name), ($library.$name)($($argument),*))
    };
}

pub(super) struct Nvidia {
    library: Library,
    device: c_int,
    context: Handle,
    properties: Properties,
    status: *mut c_void,
    status_address: u64,
}

// SAFETY: the driver's functions may be called from any thread, and the status word is only used atomically.
unsafe impl Send for Nvidia {}
// SAFETY: as above.
unsafe impl Sync for Nvidia {}

impl Nvidia {
    pub(super) fn open(ordinal: usize) -> Result<Self, Error> {
        let library = Library::open()?;
        let (mut count, mut device, mut context) = (0, 0, null_mut());
        // SAFETY: each call gets room for what it returns, and the context is current while it is used.
        unsafe {
            let status = (library.cuInit)(0);
            if status != NO_DEVICE {
                library.check("cuInit", status)?;
                call!(library, cuDeviceGetCount(&mut count))?;
            }
            if ordinal >= count as usize {
                return Err(Error::NoDevice { ordinal, count: count as usize });
            }
            call!(library, cuDeviceGet(&mut device, ordinal as c_int))?;
            let properties = properties(&library, device, ordinal)?;
            call!(library, cuDevicePrimaryCtxRetain(&mut context, device))?;

            let mut nvidia = Self { library, device, context, properties, status: null_mut(), status_address: 0 };
            let (mut status, mut status_address) = (null_mut(), 0);
            let mapped = nvidia.in_context(|library| {
                call!(library, cuMemHostAlloc(&mut status, size_of::<u32>(), DEVICE_MAP))?;
                status.cast::<u32>().write(0);
                call!(library, cuMemHostGetDevicePointer_v2(&mut status_address, status, 0))
            });
            (nvidia.status, nvidia.status_address) = (status, status_address);
            mapped.map(|()| nvidia)
        }
    }

    /// Leaves the thread with the context that it had, which may be another library's.
    fn in_context<T>(&self, work: impl FnOnce(&Library) -> Result<T, Error>) -> Result<T, Error> {
        // SAFETY: the context is retained.
        unsafe { call!(self.library, cuCtxPushCurrent_v2(self.context)) }?;
        let outcome = work(&self.library);
        // SAFETY: it was pushed above.
        unsafe { (self.library.cuCtxPopCurrent_v2)(&mut null_mut()) };
        outcome
    }
}

fn properties(library: &Library, device: c_int, ordinal: usize) -> Result<Properties, Error> {
    let (mut name, mut major, mut minor, mut bytes) = ([0_u8; 256], 0, 0, 0);
    // SAFETY: each call gets room for what it returns.
    unsafe {
        call!(library, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        call!(library, cuDeviceGetAttribute(&mut major, CAPABILITY_MAJOR, device))?;
        call!(library, cuDeviceGetAttribute(&mut minor, CAPABILITY_MINOR, device))?;
        call!(library, cuDeviceTotalMem_v2(&mut bytes, device))?;
    }
    let (name, capability) = (text(&name), (major as u32, minor as u32));
    if major < 8 {
        return Err(Error::TooOld { name, capability });
    }
    Ok(Properties { name, ordinal, capability, memory_bytes: bytes as u64 })
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

impl Driver for Nvidia {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn free_bytes(&self) -> Result<u64, Error> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: it gets room for both.
        self.in_context(|library| unsafe { call!(library, cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(free as u64)
    }

    fn status(&self) -> (&AtomicU32, u64) {
        // SAFETY: the word is aligned, and allocated until this is dropped.
        (unsafe { AtomicU32::from_ptr(self.status.cast()) }, self.status_address)
    }

    fn allocate(&self, bytes: usize) -> Result<u64, Error> {
        let mut address = 0;
        // SAFETY: it gets room for the address.
        self.in_context(|library| match unsafe { (library.cuMemAlloc_v2)(&mut address, bytes) } {
            OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes }),
            status => library.check("cuMemAlloc", status),
        })?;
        Ok(address)
    }

    unsafe fn free(&self, address: u64) {
        // SAFETY: passed on from the caller. If it fails, the context is lost and its memory with it.
        _ = self.in_context(|library| unsafe { call!(library, cuMemFree_v2(address)) });
    }

    unsafe fn upload(&self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: passed on from the caller.
        self.in_context(|library| unsafe {
            call!(library, cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()))
        })
    }

    unsafe fn download(&self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        // SAFETY: passed on from the caller.
        self.in_context(|library| unsafe {
            call!(library, cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len()))
        })
    }

    unsafe fn copy(&self, source: u64, target: u64, bytes: usize) -> Result<(), Error> {
        // SAFETY: passed on from the caller.
        self.in_context(|library| unsafe {
            call!(library, cuMemcpyDtoDAsync_v2(target, source, bytes, DEFAULT_STREAM))
        })
    }

    fn load(&self, ptx: &str) -> Result<ModuleId, Error> {
        let ptx = CString::new(ptx).expect("the text has no zero byte");
        let (mut module, mut log, mut options) = (null_mut(), [0_u8; 2048], ERROR_LOG_AND_ITS_SIZE);
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        // SAFETY: the text ends in a zero byte, and the log has the size that is given.
        let outcome = self.in_context(|library| unsafe {
            call!(
                library,
                cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
            )
        });
        match outcome {
            Err(Error::Driver { call, message }) => {
                Err(Error::Driver { call, message: format!("{message} {}", text(&log)) })
            }
            other => other.map(|()| ModuleId(module.expose_provenance())),
        }
    }

    unsafe fn function(&self, module: ModuleId, name: &str, shared_bytes: u32) -> Result<usize, Error> {
        let (name, mut function) = (CString::new(name).expect("a name has no zero byte"), null_mut());
        // SAFETY: passed on from the caller.
        self.in_context(|library| unsafe {
            call!(
                library,
                cuModuleGetFunction(&mut function, ptr::with_exposed_provenance_mut(module.0), name.as_ptr())
            )?;
            call!(library, cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_BYTES, shared_bytes as c_int))
        })?;
        Ok(function.expose_provenance())
    }

    unsafe fn unload(&self, module: ModuleId) {
        // SAFETY: passed on from the caller.
        _ = self.in_context(|library| unsafe {
            call!(library, cuModuleUnload(ptr::with_exposed_provenance_mut(module.0)))
        });
    }

    unsafe fn launch(
        &self,
        Entry { function, blocks, threads, shared_bytes }: Entry,
        arguments: &[u64],
    ) -> Result<(), Error> {
        let mut pointers: SmallVec<[*mut c_void; 32]> =
            arguments.iter().map(|own| ptr::from_ref(own).cast_mut().cast()).collect();
        let (function, pointers) = (ptr::with_exposed_provenance_mut(function), pointers.as_mut_ptr());
        // SAFETY: passed on from the caller. The driver only reads the arguments, and has copied them when it returns.
        self.in_context(|library| unsafe {
            call!(
                library,
                cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared_bytes,
                    DEFAULT_STREAM,
                    pointers,
                    null_mut()
                )
            )
        })
    }

    fn wait(&self) -> Result<(), Error> {
        // SAFETY: the default stream always exists.
        self.in_context(|library| unsafe { call!(library, cuStreamSynchronize(DEFAULT_STREAM)) })
    }
}

impl Drop for Nvidia {
    fn drop(&mut self) {
        // SAFETY: both were made when it was opened, and all that could use them held this device.
        unsafe {
            if !self.status.is_null() {
                _ = self.in_context(|library| call!(library, cuMemFreeHost(self.status)));
            }
            (self.library.cuDevicePrimaryCtxRelease_v2)(self.device);
        }
    }
}
