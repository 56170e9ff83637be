//! A thread's memory for private and local variables, which would not fit on its stack.

use crate::{Error, map};
use memmap2::MmapRaw;
use weft_vectorize::MARGIN;

#[derive(Default)]
pub struct WorkerMemory {
    memory: Option<MmapRaw>,
    /// The number of the run that has used it last, and whose tables it therefore holds.
    pub(crate) last_run: u64,
}

/// Enough for most kernels. Pages cost nothing until they are touched.
const LEAST_BYTES: u64 = 1 << 20;

/// No register has more.
const VECTOR_BYTES: u64 = 64;

impl WorkerMemory {
    /// The start of at least `bytes`, whose contents are left over from earlier launches.
    pub(crate) fn reserve(&mut self, bytes: u64) -> Result<*mut u8, Error> {
        let bytes = bytes.saturating_add(2 * MARGIN);
        let memory = match self.memory.take().filter(|memory| memory.len() as u64 >= bytes) {
            Some(memory) => memory,
            None => map(bytes.max(LEAST_BYTES), "a work-group's private and local memory")?.into(),
        };
        let start = self.memory.insert(memory).as_mut_ptr();
        // A masked access does not fault in the page of a lane that it leaves out, but takes hundreds of cycles for as long
        // as that page is missing.
        for beside in [MARGIN - 1, bytes - MARGIN + VECTOR_BYTES] {
            // SAFETY: both lie in a margin of this thread's mapping.
            unsafe { start.add(beside as usize).write_volatile(0) };
        }
        Ok(start.wrapping_add(MARGIN as usize))
    }
}
