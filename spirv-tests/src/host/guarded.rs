//! Host memory for a buffer, laid out so that a stray access is noticed.
//!
//! The buffer lies between two inaccessible regions. It starts right after the first, or ends as near to the second as
//! its alignment allows. The accessible bytes beside it hold a known value.

use std::ops::Range;

use anyhow::Result;
use region::{Allocation, Protection};

use super::BUFFER_ALIGNMENT;

/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;
/// So large that no 32-bit offset leads from one buffer to another. It takes only addresses.
const GUARD: usize = 1 << 31;
const FILLER: u8 = 0xA5;

pub struct Guarded {
    mapping: Allocation,
    /// The number of bytes between the guards.
    accessible: usize,
    /// Where the buffer lies among those.
    contents: Range<usize>,
}

impl Guarded {
    pub fn new(bytes: &[u8], follows_guard: bool) -> Result<Self> {
        let accessible = bytes.len().next_multiple_of(PAGE);
        let start = if follows_guard { 0 } else { accessible - bytes.len().next_multiple_of(BUFFER_ALIGNMENT) };
        // On Windows, pages that start out inaccessible cannot be given access.
        let mapping = region::alloc(GUARD + accessible + GUARD, Protection::READ)?;
        // SAFETY: the pages belong to the mapping.
        unsafe {
            region::protect(mapping.as_ptr::<u8>(), mapping.len(), Protection::NONE)?;
            if accessible > 0 {
                region::protect(mapping.as_ptr::<u8>().add(GUARD), accessible, Protection::READ_WRITE)?;
            }
        }
        let mut guarded = Self { mapping, accessible, contents: start..start + bytes.len() };
        guarded.margins().into_iter().for_each(|margin| guarded.memory()[margin].fill(FILLER));
        guarded.memory()[start..][..bytes.len()].copy_from_slice(bytes);
        Ok(guarded)
    }

    fn memory(&mut self) -> &mut [u8] {
        // SAFETY: these bytes are mapped for reading and writing, and no kernel runs while they are borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.as_mut_ptr::<u8>().add(GUARD), self.accessible) }
    }

    fn margins(&self) -> [Range<usize>; 2] {
        let Range { start, end } = self.contents;
        [start.saturating_sub(BUFFER_ALIGNMENT)..start, end..(end + BUFFER_ALIGNMENT).min(self.accessible)]
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.mapping.as_mut_ptr::<u8>().wrapping_add(GUARD + self.contents.start)
    }

    /// Whether the bytes around the buffer are as they were left.
    pub fn is_intact(&mut self) -> bool {
        self.margins().into_iter().all(|margin| self.memory()[margin].iter().all(|&byte| byte == FILLER))
    }
}
