//! Shared libraries: Weft's own, and those that it opens.

use libloading::Library;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const DRIVER_FILE: &str = "libweftcl.so";
pub const OPENCL_LOADER: &str = "libOpenCL.so.1";
pub const CUDA_DRIVER: &str = "libcuda.so.1";
pub const LEVEL_ZERO_LOADER: &str = "libze_loader.so.1";

/// Takes a file's name, or an absolute path.
///
/// # Safety
/// The library's initializers run.
pub unsafe fn open_library(name: impl AsRef<OsStr>) -> Result<Library, libloading::Error> {
    // SAFETY: by this function's contract.
    unsafe { Library::new(name) }
}

/// The file that the code at `address` was loaded from.
pub fn library_holding(address: usize) -> Option<PathBuf> {
    // SAFETY: any address may be asked about, and a name that is found is a C string.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as *const c_void, &mut found) != 0 && !found.dli_fname.is_null();
        is_found.then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
    }
}

/// The linker's hash of the library or program that this code is in.
pub fn build_id() -> Option<&'static [u8]> {
    buildid::build_id()
}
