//! Writes to buffers that complete before their bytes have reached the GPU.
//!
//! A short write is mostly a wait for the round trip. But once its bytes are in pinned memory the application may reuse its
//! own, and it can see the buffer only through later commands. So the write counts as complete then, and every stream of the
//! GPU is [held up](Writes::hold_up) by the copy before it is given anything else.
//!
//! That assumes that nothing but Weft's streams reaches the memory, so it is for buffers and images, and not for SVM or USM.
//! `a_write_that_has_returned_is_seen_everywhere` in the device's tests looks for the bytes by each other way.

use crate::cu::{self, Outcome};
use crate::event::Event;
use crate::gpu::Current;
use crate::pinned::{Pinned, Purpose};
use crate::plan::Transfer;
use crate::transfer::copy_on_host;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use weft_runtime::{Lock, Result};

/// A longer write gains more by overlapping its two copies.
pub const MOST_BYTES: usize = Purpose::Chunk.bytes();
/// With so many under way, a write goes the usual way and waits.
const MOST_WRITES: usize = 4;

/// A GPU's writes that are not known to have arrived.
#[derive(Default)]
pub struct Writes {
    latest: Lock<VecDeque<Write>>,
    /// The number of the last.
    count: AtomicU64,
}

struct Write {
    number: u64,
    arrival: Event,
    _bytes: Pinned,
}

/// The number of the last write that a stream is behind, as it is behind all before that.
#[derive(Default)]
pub struct Behind(AtomicU64);

impl Writes {
    /// Whether there is room for another.
    pub fn make_room(&self, current: &Current) -> bool {
        let mut latest = self.latest.lock();
        let is_full = latest.len() >= MOST_WRITES;
        let arrived = latest.pop_front_if(|oldest| is_full && oldest.arrival.poll(current).is_some());
        drop(latest);
        !is_full || arrived.is_some()
    }

    /// # Safety
    /// It is an upload of at most [`MOST_BYTES`], whose source no unfinished command writes.
    pub unsafe fn start(&self, current: &Current, upload: &Transfer, stream: cu::Stream, behind: &Behind) -> Result {
        let bytes = Pinned::new(current, if upload.is_small() { Purpose::SmallTransfer } else { Purpose::Chunk })?;
        self.hold_up(current, stream, behind)?;
        // SAFETY: the bytes fit, and are kept until they have arrived. The caller vouches for the rest.
        unsafe {
            let [to, from] = upload.addresses();
            copy_on_host(bytes.address, from, upload.size());
            cu::cuMemcpyAsync(to, bytes.address, upload.size(), stream)?;
        }
        let arrival = Event::record(current, stream, false)?;
        let mut latest = self.latest.lock();
        let number = self.count.fetch_add(1, Ordering::Release) + 1;
        latest.push_back(Write { number, arrival, _bytes: bytes });
        // Unless another stream has had a write meanwhile.
        _ = behind.0.compare_exchange(number - 1, number, Ordering::Relaxed, Ordering::Relaxed);
        Ok(())
    }

    /// Has a stream wait for all the writes so far.
    #[inline]
    pub fn hold_up(&self, current: &Current, stream: cu::Stream, Behind(last): &Behind) -> Outcome {
        if last.load(Ordering::Acquire) == self.count.load(Ordering::Acquire) {
            return Ok(());
        }
        for write in self.latest.lock().iter().filter(|write| write.number > last.load(Ordering::Relaxed)) {
            write.arrival.hold_up(current, stream)?;
            last.store(write.number, Ordering::Release);
        }
        Ok(())
    }

    /// Waits on the host for all the writes so far.
    pub fn finish(&self, current: &Current) -> Outcome {
        self.latest.lock().iter().try_for_each(|write| write.arrival.wait(current))
    }
}
