"""The kernels written for CPUs that Weft is never profiled on, so that they show what an unseen one gets.

Each workload runs the kernel of its name in `cpu_held_out`. Move one to `cpu_tuned` before you look into it.
"""

from numpy import float64 as f64
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint32 as u32
from workload import CORES, Array, Workload, Workloads, blank, noise, per_core

K, M = 1 << 10, 1 << 20


def edited(original: Array, changes: int) -> Array:
    copy = original.copy()
    copy[noise(changes, 0, len(copy), i32)] ^= 1
    return copy


WORKLOADS: Workloads = {
    "signal_levels": lambda: per_core([blank(4 * CORES, i64), noise(6 * M, -32000, 32000, i16), 6 * M - 1, 31000]),
    "common_prefixes": lambda: per_core(
        [blank(2 * K, u32), edited(noise(8 * M, 0, 256, u8), 3000), noise(8 * M, 0, 256, u8), u32(2 * K), u32(4 * K)]
    ),
    "integral_images": lambda: Workload(
        (32,), (1,), [blank(32 * 320 * 241, u32), noise(32 * 320 * 240, 0, 256, u8), 320, 240]
    ),
    "sort_octets": lambda: per_core([blank(3 * M, i32), noise(3 * M, -1e9, 1e9, i32), 3 * M // 8]),
    "demodulate": lambda: Workload((48,), (1,), [blank(768 * K), noise(1536 * K + 2, -1, 1), 16 * K, 0.1], 1e-4, 1e-5),
    "quantized_layer": lambda: Workload(
        (128,), (1,), [blank(48 * 512, u8), noise(48 * K, 0, 256, u8), noise(512 * K, -127, 128, i8), K, 48, 12]
    ),
    "sharpen_bands": lambda: per_core([blank(2560 * 1440, u8), noise(2560 * 1440, 90, 160, u8), 2560, 1440, 4]),
    "solve_orbits": lambda: per_core(
        [blank(30000, f64), noise(30000, 0, 6.28, f64), noise(30000, 0, 0.95, f64), 30000], 1e-9
    ),
    "smooth_columns": lambda: per_core([blank(4 * 600 * 400), noise(4 * 600 * 400), 600, 400, 0.7]),
}
