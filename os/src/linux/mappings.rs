//! Which addresses of this process can be accessed.

use crate::Mapping;
use std::io;

/// The memory that can be read, in the order of its addresses. Neighbours may be alike.
pub fn readable_regions() -> io::Result<Vec<Mapping>> {
    // Each line starts like `7f2c1a000000-7f2c1a021000 rw-p`.
    let parse = |line: &str| {
        let (range, rights) = line.split_once(' ').filter(|(_, rights)| rights.starts_with('r'))?;
        let (start, end) = range.split_once('-')?;
        let addresses = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(Mapping { addresses, is_writable: rights.starts_with("rw") })
    };
    let listing = std::fs::read("/proc/self/maps")?;
    Ok(String::from_utf8_lossy(&listing).lines().filter_map(parse).collect())
}
