//! How a loader gets from a handle to an entry point.
//!
//! Under `cl_khr_icd` 1.0 it follows the handle's first word to the driver's table. Under 2.0 it keeps a table of its own,
//! which can be longer than the driver's, and has the driver put that in each handle's second word. A tag in two entries
//! of the driver's table, which no loader calls, selects 2.0. Loaders look for it in every call.
//!
//! Only one loader can have the second word, but a process may have several: a Python wheel often brings its own. If one
//! were unloaded, or were given a handle from before its time, a call would go through a table that is not there. So when
//! a second loader shows up, the tags are taken out, and all go by 1.0.

use crate::table::ENTRY_POINTS;
use opencl_sys::cl_icd::cl_icd_dispatch;
use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use weft_runtime::Header;

const WORD: usize = size_of::<usize>();
type Words<T> = [T; size_of::<cl_icd_dispatch>() / WORD];

/// `CL_ICD2_TAG_KHR`.
const TAG: usize = usize::from_be_bytes(*b"OPENCL31");
const TAGGED: [usize; 2] =
    [offset_of!(cl_icd_dispatch, clGetPlatformIDs) / WORD, offset_of!(cl_icd_dispatch, clUnloadCompiler) / WORD];

// SAFETY: the structure is a row of optional function pointers.
const FUNCTIONS: Words<*mut c_void> = unsafe { std::mem::transmute(ENTRY_POINTS) };
// SAFETY: an atomic pointer has the layout of a pointer.
static TABLE: Words<AtomicPtr<c_void>> = unsafe { std::mem::transmute(FUNCTIONS) };
static LOADERS_TABLE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// The first word of every handle.
pub(super) fn table() -> *mut c_void {
    TABLE.as_ptr().cast_mut().cast()
}

/// Fills in what a loader reads of an object.
#[inline]
pub(super) fn stamp(header: &Header) {
    header.dispatch.store(table(), Relaxed);
    header.dispatch_data.store(LOADERS_TABLE.load(Relaxed), Relaxed);
}

/// Offers version 2.0. It comes before the first handle is given out.
pub fn offer() {
    TAGGED.iter().for_each(|&entry| TABLE[entry].store(TAG as _, Relaxed));
}

/// Takes a loader's table, for the handles that are given out from now on. `is_late` says that there are some already.
pub fn adopt(table: *mut c_void, is_late: bool) {
    let is_second = LOADERS_TABLE.compare_exchange(null_mut(), table, Relaxed, Relaxed).is_err_and(|own| own != table);
    if is_late || is_second {
        TAGGED.iter().for_each(|&entry| TABLE[entry].store(FUNCTIONS[entry], Relaxed));
    }
}
