//! Allocations, and who may reach them.

use crate::device::{Context, Device};
use crate::handle::Handle;
use memmap2::{MmapOptions, MmapRaw};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use weft_level_zero::ze::{self, *};

/// How much of new memory is made garbage. The rest is left untouched, so that it costs nothing.
const GARBAGE_BYTES: usize = 1 << 20;

pub struct Allocation {
    pub range: Range<usize>,
    pub kind: u32,
    driver: u8,
    /// The one device that may reach it, and whose memory it takes.
    owner: Option<Arc<Device>>,
    pub pages: MmapRaw,
}

pub static ALLOCATIONS: Mutex<BTreeMap<usize, Arc<Allocation>>> = Mutex::new(BTreeMap::new());

impl Allocation {
    pub fn new(driver: u8, kind: u32, owner: Option<Arc<Device>>, size: usize, alignment: usize) -> Result<Self, u32> {
        let mut pages = MmapOptions::new().len(size + alignment).map_anon().or(Err(RESULT_ERROR_OUT_OF_HOST_MEMORY))?;
        pages[..size.min(GARBAGE_BYTES)].fill(0xee);
        let start = (pages.as_ptr() as usize).next_multiple_of(alignment.max(1));
        let fits =
            owner.as_ref().is_none_or(|own| own.allocated.fetch_add(size, Relaxed) + size <= own.config.memory_bytes());
        let allocation = Self { range: start..start + size, kind, driver, owner, pages: pages.into() };
        if fits { Ok(allocation) } else { Err(RESULT_ERROR_OUT_OF_DEVICE_MEMORY) }
    }

    fn at(address: usize) -> Option<Arc<Self>> {
        let all = ALLOCATIONS.lock().unwrap();
        all.range(..=address).next_back().map(|(_, last)| last).filter(|last| last.range.contains(&address)).cloned()
    }

    /// The allocation that holds these bytes, or `None` for the host's own memory.
    pub fn reached(device: &Device, address: usize, size: usize) -> Option<Arc<Self>> {
        let allocation = Self::at(address).filter(|found| found.driver == device.number[0] || found.owner.is_some())?;
        assert!(address + size <= allocation.range.end, "a command runs past the end of an allocation");
        let is_own = allocation.owner.as_ref().is_none_or(|owner| owner.number == device.number);
        assert!(is_own, "a command reaches another device's memory");
        Some(allocation)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.owner.iter().for_each(|owner| _ = owner.allocated.fetch_sub(self.range.len(), Relaxed));
    }
}

fn register(allocation: Result<Allocation, u32>, address: &mut usize) -> u32 {
    allocation.map_or_else(std::convert::identity, |allocation| {
        *address = allocation.range.start;
        ALLOCATIONS.lock().unwrap().insert(*address, Arc::new(allocation));
        RESULT_SUCCESS
    })
}

fn owned(
    kind: u32,
    device: Arc<Device>,
    desc: &DeviceMemAllocDesc,
    size: usize,
    alignment: usize,
) -> Result<Allocation, u32> {
    // SAFETY: the chain is null, or holds a structure, whose type is checked before more is read.
    let relaxed = unsafe { (desc.p_next as *const RelaxedAllocationLimitsExpDesc).as_ref() }.inspect(|relaxed| {
        assert!(device.has_extensions && relaxed.stype == STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC);
    });
    if size > device.config.max_allocation() && relaxed.is_none() {
        return Err(RESULT_ERROR_UNSUPPORTED_SIZE);
    }
    Allocation::new(device.number[0], kind, Some(device), size, alignment)
}

pub extern "C" fn allocate_host(
    context: Handle<Context>,
    _: &HostMemAllocDesc,
    size: usize,
    alignment: usize,
    address: &mut usize,
) -> u32 {
    register(Allocation::new(context.driver, MEMORY_TYPE_HOST, None, size, alignment), address)
}

pub extern "C" fn allocate_device(
    _: ze::Context,
    desc: &DeviceMemAllocDesc,
    size: usize,
    alignment: usize,
    device: Handle<Device>,
    address: &mut usize,
) -> u32 {
    register(owned(MEMORY_TYPE_DEVICE, device.share(), desc, size, alignment), address)
}

pub extern "C" fn allocate_shared(
    _: ze::Context,
    desc: &DeviceMemAllocDesc,
    _: &HostMemAllocDesc,
    size: usize,
    alignment: usize,
    device: Handle<Device>,
    address: &mut usize,
) -> u32 {
    register(owned(MEMORY_TYPE_SHARED, device.share(), desc, size, alignment), address)
}

pub extern "C" fn free(_: ze::Context, address: usize) -> u32 {
    let allocation = ALLOCATIONS.lock().unwrap().remove(&address).expect("the address starts an allocation");
    assert!(Arc::into_inner(allocation).is_some(), "memory is freed while it is in use");
    RESULT_SUCCESS
}

pub extern "C" fn properties(
    context: Handle<Context>,
    address: usize,
    properties: &mut MemoryAllocationProperties,
    _: usize,
) -> u32 {
    let allocation = Allocation::at(address).filter(|allocation| allocation.driver == context.driver);
    properties.r#type = allocation.map_or(MEMORY_TYPE_UNKNOWN, |allocation| allocation.kind);
    RESULT_SUCCESS
}
