//! DLLs: Weft's own, and those that it opens.

use libloading::Library;
use libloading::os::windows::LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DEBUG_DIRECTORY, IMAGE_DEBUG_TYPE_CODEVIEW, IMAGE_DIRECTORY_ENTRY_DEBUG, IMAGE_NT_HEADERS64,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleFileNameW, GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemServices::IMAGE_DOS_HEADER;

pub const DRIVER_FILE: &str = "weftcl.dll";
pub const OPENCL_LOADER: &str = "OpenCL.dll";
pub const CUDA_DRIVER: &str = "nvcuda.dll";
pub const LEVEL_ZERO_LOADER: &str = "ze_loader.dll";

/// In UTF-16 units.
const LONGEST_PATH: usize = 1 << 15;

/// It does not look in the working folder, where anyone may have left a DLL of that name.
///
/// # Safety
/// The library's initializers run.
pub unsafe fn open_library(name: impl AsRef<OsStr>) -> io::Result<Library> {
    // SAFETY: by this function's contract.
    let opened = unsafe { libloading::os::windows::Library::load_with_flags(&name, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS) };
    // Windows's message does not name the library.
    opened.map(Into::into).map_err(|error| {
        let cause = error.source().unwrap_or(&error);
        io::Error::other(format!("{}: {cause}", name.as_ref().display()))
    })
}

/// The module that holds `address`, which from now on is never unloaded.
fn pin_module_at(address: usize) -> Option<HMODULE> {
    let mut module = std::ptr::null_mut();
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: any address may be asked about.
    (unsafe { GetModuleHandleExW(flags, address as *const u16, &mut module) } != 0).then_some(module)
}

pub(super) fn pin_own_module() -> Option<HMODULE> {
    pin_module_at(pin_own_module as *const () as usize)
}

pub fn library_holding(address: usize) -> Option<PathBuf> {
    let mut path = vec![0; LONGEST_PATH];
    // SAFETY: the buffer's length is given.
    let length = unsafe { GetModuleFileNameW(pin_module_at(address)?, path.as_mut_ptr(), LONGEST_PATH as u32) };
    (length > 0).then(|| OsString::from_wide(&path[..length as usize]).into())
}

/// The `buildid` crate would give the host program's.
pub fn build_id() -> Option<&'static [u8]> {
    /// A CodeView record starts with a signature, the id and a count of links.
    const ID_BYTES: usize = 24;
    let base = pin_own_module()?.cast::<u8>();
    // SAFETY: a module's handle is the address of its headers. The offsets in them are within it, and it stays loaded.
    unsafe {
        let headers = base.add(base.cast::<IMAGE_DOS_HEADER>().read().e_lfanew as usize).cast::<IMAGE_NT_HEADERS64>();
        let directory = headers.read_unaligned().OptionalHeader.DataDirectory[usize::from(IMAGE_DIRECTORY_ENTRY_DEBUG)];
        let first = base.add(directory.VirtualAddress as usize).cast::<IMAGE_DEBUG_DIRECTORY>();
        let count = directory.Size as usize / size_of::<IMAGE_DEBUG_DIRECTORY>();
        let mut entries = (0..count).map(|index| first.add(index).read_unaligned());
        let entry = entries.find(|entry| entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW && entry.AddressOfRawData != 0)?;
        Some(std::slice::from_raw_parts(base.add(entry.AddressOfRawData as usize), ID_BYTES))
    }
}
