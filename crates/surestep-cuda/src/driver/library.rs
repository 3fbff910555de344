//! The functions of NVIDIA's driver, found when a device is first opened.
//!
//! They are declared here, since the crates that bind them tie a whole build to one version of CUDA. All of these have
//! been as they are since CUDA 11.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use crate::Error;

const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// A `CUresult`. Zero is success.
pub(super) type Status = c_int;
/// A context, a module, a function or a stream.
pub(super) type Handle = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        #[expect(non_snake_case, reason = "these are the driver's names")]
        pub(super) struct Library {
            $(pub(super) $name: unsafe extern "system" fn($($argument),*) -> Status,)*
        }

        impl Library {
            /// # Safety
            /// The library is NVIDIA's driver, and stays loaded.
            unsafe fn find(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each has the type that `cuda.h` gives it.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuGetErrorString(Status, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    cuDeviceTotalMem_v2(*mut usize, c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuDevicePrimaryCtxRelease_v2(c_int);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemHostGetDevicePointer_v2(*mut u64, *mut c_void, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoD_v2(u64, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, u64, usize);
    cuMemcpyDtoDAsync_v2(u64, u64, usize, Handle);
    cuModuleLoadDataEx(*mut Handle, *const c_void, c_uint, *mut c_int, *mut *mut c_void);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuModuleUnload(Handle);
    cuFuncSetAttribute(Handle, c_int, c_int);
    cuLaunchKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);
    cuStreamSynchronize(Handle);
}

impl Library {
    pub(super) fn open() -> Result<Self, Error> {
        let missing = |error: libloading::Error| {
            let reason = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            Error::NoDriver { reason }
        };
        // SAFETY: the library of this name is the driver, whose initializers are sound to run. It has threads of its own,
        // so it is never unloaded.
        unsafe {
            Self::find(&std::mem::ManuallyDrop::new(libloading::Library::new(NAME).map_err(missing)?)).map_err(missing)
        }
    }

    pub(super) fn check(&self, call: &'static str, status: Status) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        let mut text = ptr::null();
        // SAFETY: it gives a string that lives as long as the driver, or leaves a null pointer.
        let text = unsafe {
            (self.cuGetErrorString)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        Err(Error::Driver { call, message: format!("{} (error {status})", text.to_string_lossy()) })
    }
}
