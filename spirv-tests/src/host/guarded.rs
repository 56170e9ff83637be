//! Host memory for a buffer, laid out so that a stray access is noticed.
//!
//! The buffer lies between two inaccessible regions. It starts right after the first, or ends as near to the second as
//! its alignment allows. The accessible bytes beside it hold a known value.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;

use anyhow::Result;
use region::{Allocation, Protection};

use super::BUFFER_ALIGNMENT;

/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;
/// So large that no 32-bit offset leads from one buffer to another. It takes only addresses.
const GUARD: usize = 1 << 31;
/// Mappings are rounded up to this, so that most fit any buffer.
const MAPPING_STEP: usize = 64 << 20;
const FILLER: u8 = 0xA5;

thread_local! {
    /// Mappings that are inaccessible from end to end. They are used again, because qemu and Wine keep a record of each
    /// page, and take far longer to map the guards than to run a kernel.
    static SPARE: RefCell<Vec<Allocation>> = const { RefCell::new(Vec::new()) };
}

fn inaccessible_mapping(bytes: usize) -> Result<Allocation> {
    let spare = SPARE.with_borrow_mut(|spare| spare.extract_if(.., |mapping| mapping.len() >= bytes).next());
    spare.map(Ok).unwrap_or_else(|| {
        // On Windows, pages that start out inaccessible cannot be given access.
        let mapping = region::alloc(bytes.next_multiple_of(MAPPING_STEP), Protection::READ)?;
        // SAFETY: the pages belong to the mapping.
        unsafe { region::protect(mapping.as_ptr::<u8>(), mapping.len(), Protection::NONE) }?;
        Ok(mapping)
    })
}

pub struct Guarded {
    mapping: ManuallyDrop<Allocation>,
    /// The number of bytes between the guards.
    accessible: usize,
    /// Where the buffer lies among those.
    contents: Range<usize>,
}

impl Guarded {
    pub fn new(bytes: &[u8], follows_guard: bool) -> Result<Self> {
        let accessible = bytes.len().next_multiple_of(PAGE);
        let start = if follows_guard { 0 } else { accessible - bytes.len().next_multiple_of(BUFFER_ALIGNMENT) };
        let mapping = ManuallyDrop::new(inaccessible_mapping(GUARD + accessible + GUARD)?);
        let mut guarded = Self { mapping, accessible, contents: start..start + bytes.len() };
        guarded.protect(Protection::READ_WRITE)?;
        guarded.margins().into_iter().for_each(|margin| guarded.memory()[margin].fill(FILLER));
        guarded.memory()[start..][..bytes.len()].copy_from_slice(bytes);
        Ok(guarded)
    }

    fn protect(&mut self, protection: Protection) -> Result<()> {
        if self.accessible > 0 {
            // SAFETY: the pages belong to the mapping, and are not borrowed.
            unsafe { region::protect(self.mapping.as_ptr::<u8>().add(GUARD), self.accessible, protection) }?;
        }
        Ok(())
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

impl Drop for Guarded {
    fn drop(&mut self) {
        let is_closed = self.protect(Protection::NONE).is_ok();
        // SAFETY: the field is not used again.
        let mapping = unsafe { ManuallyDrop::take(&mut self.mapping) };
        SPARE.with_borrow_mut(|spare| spare.extend(is_closed.then_some(mapping)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_buffer_in_a_large_ones_place_has_its_guards() {
        let first_address = Guarded::new(&[1; 3 * PAGE], true).unwrap().as_mut_ptr();
        let mut small = Guarded::new(&[2; 8], true).unwrap();
        assert_eq!(small.as_mut_ptr(), first_address);
        let protection = |offset| region::query(first_address.wrapping_offset(offset)).unwrap().protection();
        let expected = [Protection::NONE, Protection::READ_WRITE, Protection::NONE];
        assert_eq!([-1, 0, PAGE as isize].map(protection), expected);
    }
}
