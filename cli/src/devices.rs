//! `weftcl devices`: what a program that links the ICD loader is offered.

use crate::system::vendors;
use anyhow::{Context, Result, ensure};
use opencl_sys::*;
use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::ptr::null_mut;

/// The loader's entry points have these shapes.
type Handle = *mut c_void;
type GetPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> cl_int;
type GetDevices = unsafe extern "C" fn(Handle, cl_device_type, u32, *mut Handle, *mut u32) -> cl_int;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> cl_int;

const KINDS: [(cl_device_type, &str); 3] =
    [(CL_DEVICE_TYPE_CPU, "CPU"), (CL_DEVICE_TYPE_GPU, "GPU"), (CL_DEVICE_TYPE_ACCELERATOR, "accelerator")];

fn handles(get: impl Fn(u32, *mut Handle, *mut u32) -> cl_int) -> Vec<Handle> {
    let mut count = 0;
    let mut handles = vec![null_mut(); if get(0, null_mut(), &mut count) == CL_SUCCESS { count as usize } else { 0 }];
    let is_filled = !handles.is_empty() && get(count, handles.as_mut_ptr(), null_mut()) == CL_SUCCESS;
    if is_filled { handles } else { Vec::new() }
}

/// # Safety
/// `get` is the query function for `object`.
unsafe fn text(get: GetInfo, object: Handle, name: u32) -> String {
    let mut bytes = [0u8; 1024];
    // SAFETY: there is room for that many bytes, and for a final zero.
    unsafe { get(object, name, bytes.len() - 1, bytes.as_mut_ptr().cast(), null_mut()) };
    crate::printable(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().trim())
}

pub fn list(chosen: Option<PathBuf>) -> Result<()> {
    let name = chosen.clone().unwrap_or(weft_os::OPENCL_LOADER.into());
    // SAFETY: the library is an ICD loader, which is called as OpenCL specifies, and which stays loaded.
    unsafe {
        let loader = Box::leak(Box::new(weft_os::open_library(name).context(vendors::MISSING_LOADER)?));
        let get_platforms: GetPlatforms = *loader.get(b"clGetPlatformIDs")?;
        let get_devices: GetDevices = *loader.get(b"clGetDeviceIDs")?;
        let platform_info: GetInfo = *loader.get(b"clGetPlatformInfo")?;
        let device_info: GetInfo = *loader.get(b"clGetDeviceInfo")?;
        if let Some(file) = chosen.and_then(|_| weft_os::library_holding(get_platforms as usize)) {
            println!("{}", crate::printable(&file.to_string_lossy()));
        }
        let platforms = handles(|room, list, count| get_platforms(room, list, count));
        ensure!(!platforms.is_empty(), "the loader finds no platform");
        for platform in platforms {
            let [name, version] = [CL_PLATFORM_NAME, CL_PLATFORM_VERSION].map(|it| text(platform_info, platform, it));
            println!("{name}: {version}");
            for (kind, label) in KINDS {
                for device in handles(|room, list, count| get_devices(platform, kind, room, list, count)) {
                    println!("  {label}: {}", text(device_info, device, CL_DEVICE_NAME));
                }
            }
        }
    }
    Ok(())
}
