//! Host memory for a buffer, laid out so that a stray access is noticed.
//!
//! The buffer ends as near to an inaccessible page as its alignment allows, another such page comes before it, and
//! the bytes in between hold a known value.

use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};
use memmap2::MmapMut;

/// A multiple of every page size in use.
const GUARD: usize = 1 << 16;
/// The size of `long16`, to which OpenCL aligns buffers.
const ALIGNMENT: usize = 128;
const FILLER: u8 = 0xA5;

pub struct Guarded {
    map: MmapMut,
    contents: Range<usize>,
}

impl Guarded {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let end = GUARD + bytes.len().next_multiple_of(GUARD);
        let start = end - bytes.len().next_multiple_of(ALIGNMENT);
        let contents = start..start + bytes.len();
        let mut map = MmapMut::map_anon(end + GUARD)?;
        map[start - ALIGNMENT..end].fill(FILLER);
        map[contents.clone()].copy_from_slice(bytes);
        for guard in [0, end] {
            // SAFETY: the pages belong to `map`, and nothing here touches them from now on.
            let status = unsafe { libc::mprotect(map.as_mut_ptr().add(guard).cast(), GUARD, libc::PROT_NONE) };
            ensure!(status == 0, io::Error::last_os_error());
        }
        Ok(Self { map, contents })
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.map[self.contents.clone()].as_mut_ptr()
    }

    /// Whether the bytes around the buffer are as they were left.
    pub fn is_intact(&self) -> bool {
        let before = &self.map[(self.contents.start - ALIGNMENT).max(GUARD)..self.contents.start];
        let after = &self.map[self.contents.end..self.map.len() - GUARD];
        before.iter().chain(after).all(|&byte| byte == FILLER)
    }
}
