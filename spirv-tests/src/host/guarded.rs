//! Host memory for a buffer, laid out so that a stray access is noticed.
//!
//! The buffer lies between two inaccessible regions. It starts right after the first, or ends as near to the second as
//! its alignment allows. The accessible bytes beside it hold a known value.

use std::io;
use std::ops::Range;
use std::ptr::null_mut;

use anyhow::{Result, ensure};

use super::BUFFER_ALIGNMENT;

/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;
/// So large that no 32-bit offset leads from one buffer to another. It takes only addresses.
const GUARD: usize = 1 << 31;
const FILLER: u8 = 0xA5;

pub struct Guarded {
    /// The start of the first guard.
    mapping: *mut u8,
    /// The number of bytes between the guards.
    accessible: usize,
    /// Where the buffer lies among those.
    contents: Range<usize>,
}

impl Guarded {
    pub fn new(bytes: &[u8], follows_guard: bool) -> Result<Self> {
        let accessible = bytes.len().next_multiple_of(PAGE);
        let start = if follows_guard { 0 } else { accessible - bytes.len().next_multiple_of(BUFFER_ALIGNMENT) };
        let (size, flags) = (GUARD + accessible + GUARD, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: it asks for new memory, at any address.
        let mapping = unsafe { libc::mmap(null_mut(), size, libc::PROT_NONE, flags, -1, 0) };
        ensure!(mapping != libc::MAP_FAILED, io::Error::last_os_error());
        let mut guarded = Self { mapping: mapping.cast(), accessible, contents: start..start + bytes.len() };
        // SAFETY: the pages belong to the mapping.
        let status = unsafe { libc::mprotect(mapping.byte_add(GUARD), accessible, libc::PROT_READ | libc::PROT_WRITE) };
        ensure!(status == 0, io::Error::last_os_error());
        guarded.margins().into_iter().for_each(|margin| guarded.memory()[margin].fill(FILLER));
        guarded.memory()[start..][..bytes.len()].copy_from_slice(bytes);
        Ok(guarded)
    }

    fn memory(&mut self) -> &mut [u8] {
        // SAFETY: these bytes are mapped for reading and writing, and no kernel runs while they are borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.add(GUARD), self.accessible) }
    }

    fn margins(&self) -> [Range<usize>; 2] {
        let Range { start, end } = self.contents;
        [start.saturating_sub(BUFFER_ALIGNMENT)..start, end..(end + BUFFER_ALIGNMENT).min(self.accessible)]
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.mapping.wrapping_add(GUARD + self.contents.start)
    }

    /// Whether the bytes around the buffer are as they were left.
    pub fn is_intact(&mut self) -> bool {
        self.margins().into_iter().all(|margin| self.memory()[margin].iter().all(|&byte| byte == FILLER))
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and the buffer that used it is gone.
        unsafe { libc::munmap(self.mapping.cast(), GUARD + self.accessible + GUARD) };
    }
}
