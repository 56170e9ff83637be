//! The machine's memory, caches and processor.

use super::cgroup::Cgroups;
use crate::PerProcess;
use memmap2::{Advice, MmapMut};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::sync::OnceLock;

fn system_setting(name: libc::c_int) -> Option<usize> {
    // SAFETY: any name may be asked for.
    usize::try_from(unsafe { libc::sysconf(name) }).ok().filter(|&value| value > 0)
}

/// The bytes of memory, or the limit of the process's container or job if that is less.
pub fn memory_size() -> usize {
    let pages = system_setting(libc::_SC_PHYS_PAGES).unwrap_or(1 << 18);
    let physical = pages * system_setting(libc::_SC_PAGESIZE).unwrap_or(4096);
    Cgroups::of_this_process().memory_limit().map_or(physical, |limit| limit.min(physical))
}

/// Asks for huge pages in a part of a mapping. A kernel that has none refuses, and the memory is as good.
pub fn advise_huge_pages(mapping: &MmapMut, part: Range<usize>) {
    let _ = mapping.advise_range(Advice::HugePage, part.start, part.len());
}

pub fn cache_line_size() -> usize {
    system_setting(libc::_SC_LEVEL1_DCACHE_LINESIZE).unwrap_or(64)
}

/// The bytes of the largest cache that one core can use. `sysconf` would give the sum over a package of chiplets.
pub fn last_level_cache_size() -> usize {
    static SIZE: PerProcess<OnceLock<usize>> = PerProcess::new();
    let kibibytes = |index| {
        let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size")).ok()?;
        text.trim().strip_suffix('K')?.parse::<usize>().ok()
    };
    *SIZE.get().get_or_init(|| (2..4).rev().find_map(kibibytes).unwrap_or(8192) << 10)
}

pub fn processor_name() -> Option<String> {
    first_processor("model name")
}

pub fn processor_megahertz() -> Option<u32> {
    if cfg!(target_arch = "aarch64") {
        let kilohertz = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").ok()?;
        return Some(kilohertz.trim().parse::<u32>().ok()? / 1000);
    }
    first_processor("cpu MHz")?.parse::<f64>().ok().map(|megahertz| megahertz as u32)
}

/// A field of `/proc/cpuinfo`. The kernel writes that as it is read, which is slow with many CPUs, so reads are small.
fn first_processor(field: &str) -> Option<String> {
    let lines = BufReader::with_capacity(512, File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim() == field).then(|| value.trim().to_owned())
    })
}
