//! Writing to the host's streams and to files.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;

/// One of the C library's streams. What goes through it keeps its place among the host's own `printf`s.
#[derive(Clone, Copy)]
pub enum Stream {
    Output,
    Error,
}

impl Stream {
    pub fn write(self, bytes: &[u8]) {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
            static stderr: *mut libc::FILE;
        }
        // SAFETY: the C library has set both streams up, they lock themselves, and the bytes are readable.
        unsafe {
            let stream = match self {
                Self::Output => stdout,
                Self::Error => stderr,
            };
            libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stream);
            libc::fflush(stream);
        }
    }
}

/// Writes without the lock of [`io::stderr`], which a fork could leave locked.
pub fn write_to_standard_error(bytes: &[u8]) -> io::Result<()> {
    // SAFETY: the descriptor is only written to, and is not closed.
    ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) }).write_all(bytes)
}

/// Writes at an offset, without moving the position that a forked child shares.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}
