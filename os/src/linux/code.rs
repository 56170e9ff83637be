//! Machine code that is made at run time.
//!
//! On x86, any thread that has the address of new code may run it. On Arm, a core fetches instructions through a cache
//! that stores do not update, and may have fetched ahead what was at that address before. So it takes three steps:
//!
//! 1. The writer cleans the data cache and invalidates the instruction caches, which reaches all cores.
//! 2. It hands the code to other threads under a lock, or by a release and an acquire.
//! 3. Each thread that runs it first discards what it has fetched, with an `isb`. No other core can do that for it.

use memmap2::{Mmap, MmapMut};
use std::io;
use std::ops::{Deref, Range};

pub struct MachineCode(Mmap);

impl MachineCode {
    /// Copies code to where it can run. `_functions` are the places of its functions, in rising order.
    pub fn new(code: &[u8], _functions: impl Iterator<Item = Range<usize>>) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(code.len())?;
        memory.copy_from_slice(code);
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: *const u8, end: *const u8);
            }
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(memory.as_ptr(), memory.as_ptr_range().end) };
        }
        memory.make_exec().map(Self)
    }

    /// For this thread to call the function at `offset`. Each thread asks for itself.
    #[inline]
    pub fn entry_point(&self, offset: usize) -> EntryPoint {
        #[cfg(target_arch = "aarch64")]
        // SAFETY: it is only a barrier.
        unsafe {
            std::arch::asm!("isb", options(nostack, preserves_flags));
        }
        EntryPoint(self[offset..].as_ptr())
    }
}

/// From a file that is mapped to be run. The kernel sees to the caches as it brings the pages in.
impl From<Mmap> for MachineCode {
    fn from(mapping: Mmap) -> Self {
        Self(mapping)
    }
}

impl Deref for MachineCode {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[derive(Clone, Copy)]
pub struct EntryPoint(*const u8);

impl EntryPoint {
    /// # Safety
    /// The code is alive, and a back end has put a function there that may be given `argument`.
    #[inline]
    pub unsafe fn call(self, argument: *mut u8) -> u32 {
        // SAFETY: by this function's contract.
        unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut u8) -> u32>(self.0)(argument) }
    }
}
