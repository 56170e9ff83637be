//! The machine's memory, caches and processor.

use memmap2::MmapMut;
use std::ops::Range;
use std::sync::LazyLock;
use windows_registry::LOCAL_MACHINE;
use windows_sys::Win32::System::SystemInformation::{
    GetLogicalProcessorInformation, GlobalMemoryStatusEx, MEMORYSTATUSEX, RelationCache,
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION,
};

const FIRST_PROCESSOR: &str = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0";

pub fn memory_size() -> usize {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: `status` is writable, and states its size.
    if unsafe { GlobalMemoryStatusEx(&mut status) } == 0 { 1 << 30 } else { status.ullTotalPhys as usize }
}

/// Windows gives large pages only to accounts with a privilege that none has by default.
pub fn advise_huge_pages(_: &MmapMut, _: Range<usize>) {}

/// That of every x86-64 processor.
pub fn cache_line_size() -> usize {
    64
}

pub fn last_level_cache_size() -> usize {
    /// For the cores, caches and packages of one group of CPUs.
    const MOST_RECORDS: usize = 512;
    static SIZE: LazyLock<usize> = LazyLock::new(|| {
        let mut records = vec![SYSTEM_LOGICAL_PROCESSOR_INFORMATION::default(); MOST_RECORDS];
        let mut bytes = size_of_val(&records[..]) as u32;
        // SAFETY: the list's size is given. What is not filled in describes no cache.
        unsafe { GetLogicalProcessorInformation(records.as_mut_ptr(), &mut bytes) };
        let caches = records.iter().filter(|record| record.Relationship == RelationCache);
        // SAFETY: the relationship says which member is set.
        caches.map(|record| unsafe { record.Anonymous.Cache.Size } as usize).max().unwrap_or(8 << 20)
    });
    *SIZE
}

pub fn processor_name() -> Option<String> {
    Some(LOCAL_MACHINE.open(FIRST_PROCESSOR).ok()?.get_string("ProcessorNameString").ok()?.trim().to_owned())
}

pub fn processor_megahertz() -> Option<u32> {
    LOCAL_MACHINE.open(FIRST_PROCESSOR).ok()?.get_u32("~MHz").ok()
}
