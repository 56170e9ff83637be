//! The installable client driver: C pointers and handles in, calls of the runtime, error codes out.
//!
//! An entry point in [`api`] is a safe function that returns a `Result`. [`ffi`] gives it its C signature, and holds
//! all the code that trusts the application's pointers. The loader finds everything through three exported names.

#![expect(non_snake_case, reason = "entry points have OpenCL's names")]
#![expect(clippy::too_many_arguments, reason = "and its parameters")]

mod api;
mod ffi;
mod table;

use ffi::shim;
use opencl_sys::{cl_int, cl_platform_id, cl_platform_info, cl_uint};
use std::ffi::{c_char, c_void};

/// # Safety
/// As `cl_khr_icd` specifies.
#[unsafe(no_mangle)]
unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: the contract is the same.
    unsafe { shim(api::clIcdGetPlatformIDsKHR)(room, platforms, count) }
}

/// # Safety
/// As OpenCL specifies.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetPlatformInfo(
    platform: cl_platform_id,
    name: cl_platform_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the contract is the same.
    unsafe { shim(api::clGetPlatformInfo)(platform, name, room, value, size) }
}

/// # Safety
/// As OpenCL specifies.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the contract is the same.
    unsafe { shim(api::clGetExtensionFunctionAddress)(name) }
}
