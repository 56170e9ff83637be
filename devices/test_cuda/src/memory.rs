//! Allocations, copies and sets. An address in the device's own memory has a high bit set, so the host cannot follow it.

use crate::array::linear_side;
use crate::config::CONFIG;
use crate::device::answer;
use crate::stream::{Work, enqueue, wait_for};
use crate::{Outcome, entry_points};
use memmap2::MmapRaw;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use weft_cuda::cu::*;

const ON_DEVICE: usize = 1 << 60;
/// Only the start of an allocation is made garbage, so that a huge one takes no memory.
const GARBAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Managed,
    Pinned,
}

/// The allocations by address, as they were at some time.
#[derive(Clone)]
pub struct Allocations(BTreeMap<usize, (Kind, Arc<MmapRaw>)>);

static ALL: Mutex<Allocations> = Mutex::new(Allocations(BTreeMap::new()));

impl Allocations {
    pub fn now() -> Self {
        ALL.lock().unwrap().clone()
    }

    fn kind_of(&self, address: usize, size: usize) -> Option<Kind> {
        let (start, (kind, pages)) = self.0.range(..=address).next_back()?;
        (address.checked_add(size)? <= start + pages.len()).then_some(*kind)
    }

    /// Where the host finds bytes that the GPU can reach.
    pub fn reach(&self, address: usize, size: usize) -> Outcome<*mut u8> {
        self.kind_of(address, size).map(|_| (address & !ON_DEVICE) as *mut u8).ok_or(ERROR_ILLEGAL_ADDRESS)
    }

    fn bytes_of(&self, wanted: Kind) -> usize {
        self.0.values().filter(|(kind, _)| *kind == wanted).map(|(_, pages)| pages.len()).sum()
    }

    fn free_bytes(&self) -> usize {
        (CONFIG.memory << 20) - self.bytes_of(Kind::Device)
    }
}

pub fn allocate(kind: Kind, size: usize) -> Outcome<usize> {
    let mut all = ALL.lock().unwrap();
    assert!(kind != Kind::Managed || all.bytes_of(kind) + size <= all.free_bytes(), "managed memory is oversubscribed");
    if kind == Kind::Device && size > all.free_bytes() {
        return Err(ERROR_OUT_OF_MEMORY);
    }
    let mut pages =
        memmap2::MmapOptions::new().len(size).no_reserve_swap().map_anon().map_err(|_| ERROR_OUT_OF_MEMORY)?;
    pages[..size.min(GARBAGE_BYTES)].fill(0xa5);
    let address = pages.as_ptr() as usize | if kind == Kind::Device { ON_DEVICE } else { 0 };
    all.0.insert(address, (kind, Arc::new(pages.into())));
    Ok(address)
}

pub fn free(address: usize, is_pinned: bool) -> Outcome {
    let (kind, _) = ALL.lock().unwrap().0.remove(&address).expect("it is an allocation");
    assert_eq!(kind == Kind::Pinned, is_pinned, "it is freed by the wrong call");
    Ok(())
}

fn is_pageable(address: usize) -> bool {
    address & ON_DEVICE == 0 && ALL.lock().unwrap().kind_of(address, 1).is_none()
}

fn reach(address: usize, size: usize) -> Outcome<*mut u8> {
    ALL.lock().unwrap().reach(address, size)
}

pub fn copy(Copy3D { from, to, extent: extent @ [bytes, rows, slices] }: Copy3D) -> Work {
    let [from, to] = [from, to].map(|side| linear_side(side, extent));
    assert!(
        [from, to]
            .iter()
            .all(|side| side.memory_type == MEMORYTYPE_UNIFIED && side.pitch >= bytes && side.height >= rows)
    );
    let pageable = [from, to].map(|side| is_pageable(side.device));
    Arc::new(move || {
        (0..slices).flat_map(|slice| (0..rows).map(move |row| (row, slice))).try_for_each(|(row, slice)| {
            let find = |side: CopySide, is_pageable| match side.device + (slice * side.height + row) * side.pitch {
                address if is_pageable => Ok(address as *mut u8),
                address => reach(address, bytes),
            };
            // SAFETY: each row is within an allocation, or the caller has vouched for it.
            unsafe { std::ptr::copy(find(from, pageable[0])?, find(to, pageable[1])?, bytes) };
            Ok(())
        })
    })
}

/// The driver waits for the stream if pageable memory is involved.
///
/// # Safety
/// The stream is live.
unsafe fn enqueue_copy(stream: Stream, what: Copy3D) -> Outcome {
    // SAFETY: the caller vouches for it.
    unsafe {
        enqueue(stream, copy(what))?;
        let waits = [what.from, what.to].iter().any(|&side| is_pageable(linear_side(side, what.extent).device));
        if waits { wait_for(stream) } else { Ok(()) }
    }
}

pub fn set(Memset { address, pitch, value, element_size, width, height }: Memset) -> Work {
    let unit = element_size as usize;
    assert!(address.is_multiple_of(unit) && (height == 1 || (pitch.is_multiple_of(unit) && pitch >= width * unit)));
    Arc::new(move || {
        (0..height).try_for_each(|row| {
            // SAFETY: the row is within an allocation.
            let row =
                unsafe { std::slice::from_raw_parts_mut(reach(address + row * pitch, width * unit)?, width * unit) };
            row.chunks_mut(unit).for_each(|element| element.copy_from_slice(&value.to_le_bytes()[..unit]));
            Ok(())
        })
    })
}

entry_points! {
    in_context: cuMemGetInfo_v2(free: &mut usize, _: &mut usize) { answer(free, ALL.lock().unwrap().free_bytes()) }
    in_context: cuMemAlloc_v2(address: &mut usize, size: usize) { answer(address, allocate(Kind::Device, size)?) }
    in_context: cuMemAllocManaged(address: &mut usize, size: usize, _: u32) {
        assert!(CONFIG.managed != 0, "the host could not touch it while any kernel runs");
        answer(address, allocate(Kind::Managed, size)?)
    }
    in_context: cuMemHostAlloc(address: &mut usize, size: usize, _: u32) { answer(address, allocate(Kind::Pinned, size)?) }
    in_context: cuMemFree_v2(address: usize) { free(address, false) }
    in_context: cuMemFreeHost(address: usize) { free(address, true) }
    in_context: cuPointerGetAttributes(count: u32, names: *const u32, values: *const *mut u32, address: usize) {
        let kind = ALL.lock().unwrap().kind_of(address, 1);
        for index in 0..count as usize {
            **values.add(index) = match (*names.add(index), kind) {
                (POINTER_ATTRIBUTE_IS_MANAGED, _) => (kind == Some(Kind::Managed)).into(),
                (_, None) => 0,
                (_, Some(Kind::Pinned)) => MEMORYTYPE_HOST,
                _ => MEMORYTYPE_DEVICE,
            };
        }
        Ok(())
    }
    in_context: cuMemcpyAsync(to: usize, from: usize, size: usize, stream: Stream) {
        let side = |device| CopySide { memory_type: MEMORYTYPE_UNIFIED, device, pitch: size, height: 1, ..Default::default() };
        enqueue_copy(stream, Copy3D { from: side(from), to: side(to), extent: [size, 1, 1] })
    }
    in_context: cuMemcpy3DAsync_v2(what: &Copy3D, stream: Stream) { enqueue_copy(stream, *what) }
    in_context: cuMemsetD8Async(address: usize, value: u8, count: usize, stream: Stream) {
        enqueue(stream, set(Memset { address, pitch: 0, value: value.into(), element_size: 1, width: count, height: 1 }))
    }
    in_context: cuMemsetD32Async(address: usize, value: u32, count: usize, stream: Stream) {
        enqueue(stream, set(Memset { address, pitch: 0, value, element_size: 4, width: count, height: 1 }))
    }
    in_context: cuMemsetD2D8Async(address: usize, pitch: usize, value: u8, width: usize, height: usize, stream: Stream) {
        enqueue(stream, set(Memset { address, pitch, value: value.into(), element_size: 1, width, height }))
    }
    in_context: cuMemsetD2D32Async(address: usize, pitch: usize, value: u32, width: usize, height: usize, stream: Stream) {
        enqueue(stream, set(Memset { address, pitch, value, element_size: 4, width, height }))
    }
    in_context: cuMemPrefetchAsync(address: usize, size: usize, _: Device, _: Stream) {
        if ALL.lock().unwrap().kind_of(address, size) == Some(Kind::Managed) { Ok(()) } else { Err(ERROR_INVALID_VALUE) }
    }
}
