//! What every object that the application holds a handle to has in common.

use crate::Code;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// What a handle points to.
#[derive(Debug)]
#[repr(C)]
pub struct Header {
    /// The table that the ICD loader calls through. Null until a handle is given out.
    pub dispatch: AtomicPtr<c_void>,
    /// The loader's own table, if it keeps one.
    pub dispatch_data: AtomicPtr<c_void>,
    /// The object's [`Object::INVALID`], which is different for each type, or zero once it is destroyed.
    pub tag: i32,
    /// The application's reference count. The runtime's own references are not in it.
    pub count: AtomicU32,
}

impl Header {
    pub const fn new<T: Object>() -> Self {
        Self {
            dispatch: AtomicPtr::new(std::ptr::null_mut()),
            dispatch_data: AtomicPtr::new(std::ptr::null_mut()),
            tag: T::INVALID as i32,
            count: AtomicU32::new(0),
        }
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        // SAFETY: the pointer comes from a reference. A plain store just before a `free` would be removed.
        unsafe { (&raw mut self.tag).write_volatile(0) }
    }
}

/// A type that holds a [`Header`].
///
/// # Safety
/// `HEADER` is the offset of a header made by `Header::new::<Self>()`, and no other type has the same `INVALID`.
pub unsafe trait Object: Send + Sync {
    const NOUN: &str;
    /// The error for a handle that is not of this type.
    const INVALID: Code;
    const HEADER: usize;
}

/// Implements [`Object`] for a type with a field called `header`.
#[macro_export]
macro_rules! object {
    ($type:ty, $noun:literal, $invalid:ident) => {
        // SAFETY: the offset is that of the header, and OpenCL has an error code for each type of object.
        unsafe impl $crate::Object for $type {
            const NOUN: &str = $noun;
            const INVALID: $crate::Code = $crate::Code::$invalid;
            const HEADER: usize = std::mem::offset_of!(Self, header);
        }
    };
}

/// Drops an object's reference to its parent. If that is the last, the parent drops its own parent in turn, and a
/// long line of ancestors would overflow the stack. This makes a loop of it, by holding each one's parent as it goes.
pub(crate) fn drop_ancestors<T>(mut next: Option<Arc<T>>, parent_of: impl Fn(&T) -> Option<Arc<T>>) {
    while let Some(ancestor) = next.filter(|ancestor| Arc::strong_count(ancestor) == 1) {
        next = parent_of(&ancestor);
    }
}
