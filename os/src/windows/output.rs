//! Writing to the host's streams, to files and to strings.

use crate::Printable;
use std::ffi::{CStr, c_char, c_int};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle};

/// One of the process's standard handles. The host may have any of several C libraries, so what that holds in its
/// buffers comes out later.
#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

impl Stream {
    pub fn write(self, bytes: &[u8]) {
        // A program without a console has nowhere to print.
        _ = self.try_write(bytes);
    }

    /// Rust's own streams refuse to write anything but UTF-8 to a console.
    fn try_write(self, bytes: &[u8]) -> io::Result<()> {
        let handle = match self {
            Self::Output => io::stdout().as_raw_handle(),
            Self::Error => io::stderr().as_raw_handle(),
        };
        // SAFETY: the handle is only written to, and is not closed. If it is null, the write fails.
        ManuallyDrop::new(unsafe { File::from_raw_handle(handle) }).write_all(bytes)
    }
}

pub fn write_to_standard_error(bytes: &[u8]) -> io::Result<()> {
    Stream::Error.try_write(bytes)
}

pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

/// `snprintf` as in the "C" locale.
///
/// # Safety
/// `format` has one conversion, which can take `argument`.
pub unsafe fn format_plainly(buffer: &mut [u8], format: &CStr, argument: Printable) -> Option<usize> {
    unsafe extern "C" {
        /// Unlike `msvcrt.dll`'s, it follows C99.
        fn __mingw_snprintf(buffer: *mut u8, room: usize, format: *const c_char, ...) -> c_int;
        /// The structure starts with the decimal point.
        fn localeconv() -> *const *const u8;
    }
    let (start, room) = (buffer.as_mut_ptr(), buffer.len());
    // SAFETY: by this function's contract, and no more than the buffer's length is written.
    let length = unsafe {
        match argument {
            Printable::Int(value) => __mingw_snprintf(start, room, format.as_ptr(), value),
            Printable::Word(value) => __mingw_snprintf(start, room, format.as_ptr(), value),
            Printable::Double(value) => __mingw_snprintf(start, room, format.as_ptr(), value),
        }
    };
    if let Printable::Double(_) = argument {
        // SAFETY: the locale has a decimal point. That library has no locale for one thread, so the text is mended.
        let point = unsafe { **localeconv() };
        buffer.iter_mut().filter(|byte| **byte == point).for_each(|byte| *byte = b'.');
    }
    length.try_into().ok()
}
