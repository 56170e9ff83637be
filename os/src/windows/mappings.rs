//! Which addresses of this process can be accessed.

use crate::Mapping;
use std::io;
use windows_sys::Win32::System::Memory::*;

const WRITABLE: u32 = PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
const READABLE: u32 = WRITABLE | PAGE_READONLY | PAGE_EXECUTE_READ;

pub fn readable_regions() -> io::Result<Vec<Mapping>> {
    let region_at = |address: usize| {
        let mut region = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: any address may be asked about. Past the last one, the call fails.
        (unsafe { VirtualQuery(address as *const _, &mut region, size_of_val(&region)) } != 0).then_some(region)
    };
    let end_of = |region: &MEMORY_BASIC_INFORMATION| region.BaseAddress as usize + region.RegionSize;
    let regions = std::iter::successors(region_at(0), |region| region_at(end_of(region)));
    let readable = regions.filter(|region| {
        region.State == MEM_COMMIT && region.Protect & READABLE != 0 && region.Protect & PAGE_GUARD == 0
    });
    let mapping = |region: MEMORY_BASIC_INFORMATION| Mapping {
        addresses: region.BaseAddress as usize..end_of(&region),
        is_writable: region.Protect & WRITABLE != 0,
    };
    Ok(readable.map(mapping).collect())
}
