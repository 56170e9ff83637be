//! The device's timestamps, on the host's clock.
//!
//! Only their low bits are valid, so they wrap within minutes. A difference is right across a wrap, and so a command
//! is placed by its length and by how long ago it ended.

use crate::event::Event;
use crate::gpu::Gpu;
use crate::ze;
use std::ops::Range;
use weft_runtime::host_time;

fn nanoseconds(ticks: Range<u64>, valid_bits: u32, frequency: u64) -> u64 {
    let elapsed = ticks.end.wrapping_sub(ticks.start) & u64::MAX >> (64 - valid_bits.clamp(1, 64));
    (u128::from(elapsed) * 1_000_000_000 / u128::from(frequency.max(1))).try_into().unwrap_or(u64::MAX)
}

/// From the start of one timed event's command to the end of another's. It is known to have started after `earliest`.
pub fn interval(gpu: &Gpu, first: &Event, last: &Event, earliest: u64) -> Option<Range<u64>> {
    let ze::DeviceProperties { timer_resolution, timestamp_valid_bits, kernel_timestamp_valid_bits, .. } =
        gpu.properties.device;
    let (start, end) = (first.ticks()?.kernel_start, last.ticks()?.kernel_end);
    let length = nanoseconds(start..end, kernel_timestamp_valid_bits, timer_resolution);
    // SAFETY: the handle is the driver's.
    let present = ze::get(|ticks| unsafe { ze::zeDeviceGetGlobalTimestamps(gpu.handle, &mut 0, ticks) }).unwrap_or(end);
    let age = nanoseconds(end..present, kernel_timestamp_valid_bits.min(timestamp_valid_bits), timer_resolution);
    let now = host_time();
    // The two clocks are not read at one instant, and the error must not put a command ahead of its cause.
    let start = now.saturating_sub(age.saturating_add(length)).max(earliest);
    Some(start..start.saturating_add(length).min(now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_valid_bits_count() {
        let microseconds = |start, end, bits| nanoseconds(start..end, bits, 1_000_000) / 1000;
        assert_eq!(microseconds(0xffff_fffe, 3, 32), 5);
        assert_eq!(microseconds(0xabc_0000_0001, 0x123_0000_0008, 32), 7);
        assert_eq!(microseconds(u64::MAX, 1 << 40, 64), (1 << 40) + 1);
    }
}
