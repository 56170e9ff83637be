//! Facts about the machine, each read when it is first asked for.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;
use weft_jit::builtins::Printed;

/// The threads that the affinity mask and the cgroup's quota leave this process.
pub fn threads() -> u32 {
    std::thread::available_parallelism().map_or(1, |threads| threads.get() as u32)
}

pub fn setting(name: libc::c_int) -> Option<usize> {
    // SAFETY: any name may be asked for.
    usize::try_from(unsafe { libc::sysconf(name) }).ok().filter(|&value| value > 0)
}

/// The bytes of memory, or the container's limit if that is less.
pub fn memory() -> usize {
    let physical = setting(libc::_SC_PHYS_PAGES).unwrap_or(1 << 18) * setting(libc::_SC_PAGESIZE).unwrap_or(4096);
    let limit = fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    physical.min(limit.unwrap_or(usize::MAX))
}

/// The largest cache that one core can use. `sysconf` gives the sum over a package of chiplets.
pub fn last_level_cache() -> usize {
    static SIZE: LazyLock<usize> = LazyLock::new(|| {
        let kibibytes = |index| {
            let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size")).ok()?;
            text.trim().strip_suffix('K')?.parse::<usize>().ok()
        };
        (2..4).rev().find_map(kibibytes).unwrap_or(8192) << 10
    });
    *SIZE
}

/// A field of the first processor in `/proc/cpuinfo`.
pub fn processor(field: &str) -> Option<String> {
    let lines = BufReader::with_capacity(512, File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim() == field).then(|| value.trim().to_owned())
    })
}

/// Writes through the C library, so that a kernel's output keeps its place among the host's own.
pub fn print(Printed { text, reports }: Printed) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        static stderr: *mut libc::FILE;
    }
    // SAFETY: the C library has set both up.
    let streams = unsafe { [stdout, stderr] };
    for (bytes, stream) in [text, reports].iter().zip(streams).filter(|(bytes, _)| !bytes.is_empty()) {
        // SAFETY: the bytes are readable, and the stream locks itself.
        unsafe {
            libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stream);
            libc::fflush(stream);
        }
    }
}
