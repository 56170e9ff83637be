//! Copies and fills, cut into pieces of rows so that large ones use every thread.

use crate::queue::{BRIEF, Executor};
use std::mem::MaybeUninit;
use std::time::Duration;
use weft_runtime::{Domain, Place, Result};

/// The most of a row that is one task. It is a multiple of every pattern's size.
const PIECE: usize = 64 << 10;
/// The size of the largest pattern. The others divide it.
const BLOCK: usize = 128;
const BYTES_PER_NANOSECOND: usize = 32;
/// What starting a row costs, in bytes.
const ROW_COST: usize = 64;

pub fn expected_time([bytes, rows, slices]: [usize; 3]) -> Duration {
    Duration::from_nanos((bytes.saturating_add(ROW_COST).saturating_mul(rows * slices) / BYTES_PER_NANOSECOND) as u64)
}

/// Calls `work` with the address in each place and the length of every piece of every row.
fn for_each_piece<const N: usize>(
    executor: Executor,
    places: [&Place; N],
    mut extent: [usize; 3],
    work: impl Fn([usize; N], usize) + Sync,
) -> Result {
    // Rows that adjoin everywhere are one row, and then so are slices.
    for axis in 1..3 {
        if extent[axis] > 1 && places.iter().any(|place| place.strides[axis - 1] != extent[0]) {
            break;
        }
        (extent[0], extent[axis]) = (extent[0] * extent[axis], 1);
    }
    let ([bytes, rows, slices], expected) = (extent, expected_time(extent));
    let starts = places.map(|place| place.locate(Domain::HOST).address());
    if rows * slices == 1 && expected <= BRIEF {
        work(starts, bytes);
        return Ok(());
    }
    let pieces = bytes.div_ceil(PIECE);
    let run = |tasks: std::ops::Range<u64>| {
        for task in tasks.start as usize..tasks.end as usize {
            let (offset, row, slice) = (task % pieces * PIECE, task / pieces % rows, task / pieces / rows);
            let at = |index: usize| {
                starts[index] + offset + row * places[index].strides[0] + slice * places[index].strides[1]
            };
            work(std::array::from_fn(at), PIECE.min(bytes - offset));
        }
        Ok(())
    };
    let tasks = 0..(pieces * rows * slices) as u64;
    if expected <= BRIEF { run(tasks) } else { executor.share(tasks, Some(expected), &run).map(drop) }
}

pub fn copy(executor: Executor, from: &Place, to: &Place, extent: [usize; 3]) -> Result {
    let total: usize = extent.iter().product();
    let past_caches = total > 1 << 20 && total > weft_os::last_level_cache_size() / 2;
    for_each_piece(executor, [from, to], extent, |[from, to], size| {
        let (from, to) = (from as *const u8, to as *mut u8);
        // SAFETY: the runtime checked the memory objects, and the application answers for its pointers. The two
        // overlap when a buffer is read into the host memory that it uses.
        unsafe {
            if past_caches && from.addr().abs_diff(to.addr()) >= size {
                stream(from, to, size);
            } else {
                std::ptr::copy(from, to, size);
            }
        }
    })
}

/// Copies without first reading the destination into the cache, where it would not stay.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
unsafe fn stream(from: *const u8, to: *mut u8, size: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every access is within `size`, and the stores are aligned and then fenced.
    let done = unsafe {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        let head = to.align_offset(64).min(size);
        let end = size - (size - head) % 64;
        std::ptr::copy_nonoverlapping(from, to, head);
        for offset in (head..end).step_by(16) {
            _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(from.add(offset).cast()));
        }
        _mm_sfence();
        end
    };
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    // SAFETY: this is the rest.
    unsafe { std::ptr::copy_nonoverlapping(from.add(done), to.add(done), size - done) }
}

pub fn fill(executor: Executor, to: &Place, extent: [usize; 3], pattern: &[u8]) -> Result {
    let block: [_; BLOCK] = std::array::from_fn(|index| MaybeUninit::new(pattern[index & (pattern.len() - 1)]));
    let one_byte = pattern.iter().all(|&byte| byte == pattern[0]);
    for_each_piece(executor, [to], extent, |[to], size| {
        // SAFETY: the runtime checked the memory object, and the application answers for its pointers.
        let bytes = unsafe { std::slice::from_raw_parts_mut(to as *mut MaybeUninit<u8>, size) };
        if one_byte {
            // SAFETY: the length is the slice's own.
            return unsafe { bytes.as_mut_ptr().write_bytes(pattern[0], size) };
        }
        let (blocks, rest) = bytes.as_chunks_mut();
        blocks.fill(block);
        rest.copy_from_slice(&block[..rest.len()]);
    })
}
