//! Copies between the device and the host's pageable memory, which return when they are done.
//!
//! The GPU reaches only pinned memory. So each of a few threads takes a share of the bytes through two pinned chunks: it
//! fills or empties one while the GPU's copy engine works on the other. Kernels on other streams run meanwhile.

use crate::background::COPIERS;
use crate::cu;
use crate::event::Event;
use crate::gpu::{Current, Gpu};
use crate::pinned::{Pinned, Purpose};
use crate::write_behind::Behind;
use std::ops::Range;
use weft_runtime::{Lock, Result};

const CHUNK: usize = Purpose::Chunk.bytes();
/// A smaller piece costs more in calls than it gains by overlapping.
const SMALLEST_PIECE: usize = 128 << 10;
/// Less than this is not worth another thread.
const SMALLEST_SHARE: usize = 1 << 20;

/// How work has left its stream.
pub enum Left {
    Busy,
    Idle,
}

/// Lends `work` a stream that has nothing else on it, and waits for all that it leaves there.
pub fn on_own_stream(current: &Current, work: impl FnOnce(cu::Stream) -> Result<Left>) -> Result {
    let idle = current.gpu.idle_streams.lock().pop();
    let (stream, behind) = idle.map_or_else(|| current.new_stream().map(|new| (new, Behind::default())), Ok)?;
    current.gpu.writes.hold_up(current, stream, &behind)?;
    let outcome = work(stream);
    if !matches!(outcome, Ok(Left::Idle)) {
        Event::record(current, stream, false)?.wait(current)?;
    }
    current.gpu.idle_streams.lock().push((stream, behind));
    outcome.map(drop)
}

/// # Safety
/// `to` is in the GPU's reach, and both have `size` bytes that nothing else uses meanwhile.
pub unsafe fn upload(gpu: &'static Gpu, to: usize, from: usize, size: usize) -> Result {
    share_out(gpu, size, &|current, stream, chunks, share| {
        let mut emptied = [None, None];
        for (turn, piece) in pieces(share) {
            emptied[turn].take().map_or(Ok(()), |event: Event| event.wait(current))?;
            // SAFETY: the GPU is done with the chunk, which holds any piece, and the caller vouches for the rest.
            unsafe {
                copy_on_host(chunks[turn].address, from + piece.start, piece.len());
                cu::cuMemcpyAsync(to + piece.start, chunks[turn].address, piece.len(), stream)?;
            }
            emptied[turn] = Some(Event::record(current, stream, false)?);
        }
        Ok(Left::Busy)
    })
}

/// # Safety
/// `from` is in the GPU's reach, and both have `size` bytes that nothing else uses meanwhile.
pub unsafe fn download(gpu: &'static Gpu, to: usize, from: usize, size: usize) -> Result {
    share_out(gpu, size, &|current, stream, chunks, share| {
        let empty = |(filled, turn, piece): (Event, usize, Range<usize>)| {
            // SAFETY: the GPU has filled the chunk, and the caller vouches for the rest.
            filled.wait(current).map(|()| unsafe { copy_on_host(to + piece.start, chunks[turn].address, piece.len()) })
        };
        let mut previous = None;
        for (turn, piece) in pieces(share) {
            // SAFETY: the chunk has been emptied and holds any piece, and the caller vouches for the rest.
            unsafe { cu::cuMemcpyAsync(chunks[turn].address, from + piece.start, piece.len(), stream) }?;
            previous.replace((Event::record(current, stream, false)?, turn, piece)).map_or(Ok(()), empty)?;
        }
        previous.map_or(Ok(()), empty)?;
        Ok(Left::Idle)
    })
}

/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
pub unsafe fn copy_on_host(to: usize, from: usize, size: usize) {
    // SAFETY: the caller vouches for it.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, size) }
}

/// Each piece, with the chunk whose turn it is.
fn pieces(share: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let size = (share.len() / 4).clamp(SMALLEST_PIECE, CHUNK);
    (0..2).cycle().zip(share.clone().step_by(size).map(move |start| start..share.end.min(start + size)))
}

type CopyShare<'a> = dyn Fn(&Current, cu::Stream, &[Pinned; 2], Range<usize>) -> Result<Left> + Sync + 'a;

fn share_out(gpu: &'static Gpu, size: usize, copy: &CopyShare) -> Result {
    let copy_share = |share: Range<usize>| {
        let current = gpu.enter()?;
        let chunks = [Pinned::new(&current, Purpose::Chunk)?, Pinned::new(&current, Purpose::Chunk)?];
        on_own_stream(&current, |stream| copy(&current, stream, &chunks, share))
    };
    let Some(pool) = (size >= 2 * SMALLEST_SHARE).then(|| COPIERS.get()).flatten() else { return copy_share(0..size) };
    let each = size.div_ceil(pool.current_num_threads()).next_multiple_of(SMALLEST_SHARE);
    let outcome = Lock::<Result>::new(Ok(()));
    let copy_from = |start: usize| {
        if let Err(error) = copy_share(start..size.min(start + each)) {
            *outcome.lock() = Err(error);
        }
    };
    pool.in_place_scope(|scope| {
        (each..size).step_by(each).for_each(|start| scope.spawn(move |_| copy_from(start)));
        copy_from(0);
    });
    outcome.lock().clone()
}
