"""The kernels written for CPUs that Weft is never profiled on, so that they show what an unseen one gets.

Each workload runs the kernel of its name in `cpu_held_out`. Move one to `cpu_tuned` before you look into it.
"""

import numpy as np
from numpy import float64 as f64
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64
from workload import CORES, Array, Workload, Workloads, blank, noise, per_core, words

K, M = 1 << 10, 1 << 20
HD = 1920 * 1080


def rules(count: int) -> Array:
    """Networks of 4 to 8 bits, each with a range of ports."""
    masks = (0xFFFFFFFF << noise(count, 24, 29, u64)).astype(u32)
    first = noise(count, 0, 30000, u32)
    return np.column_stack([words(count), masks, first | (first + 30000) << 16])


def invertible(count: int) -> Array:
    """4x4 matrices whose diagonals outweigh the rest."""
    return noise(16 * count, -1, 1).reshape(count, 4, 4) + 5 * np.eye(4, dtype=np.float32)


def orders(rows: int) -> list[Array]:
    """Columns of prices, days, discounts and quantities."""
    return [noise(rows, 100, 1e7, i32), noise(rows, 0, 2500, u16), noise(rows, 0, 11, u8), noise(rows, 1, 51, u8)]


WORKLOADS: Workloads = {
    "trace_packets": lambda: per_core(
        [blank(16000), noise(48000, 0.5, 1), noise(4 * 200, 1, 9), 2000, 200], strays=1e-3
    ),
    "invert_matrices": lambda: per_core([blank(16 * 60000), invertible(60000), u32(60000)]),
    "expand_colours": lambda: Workload(
        (720,), None, [blank(4 * 1280 * 720, u8), noise(2 * 1280 * 720, 0, 256, u8), 1280, u32(255)]
    ),
    "dew_points": lambda: per_core(
        [blank(160000, f64), noise(160000, -30, 40, f64), noise(160000, 0, 1, f64), 40000, f64(0.85)], 1e-11
    ),
    "update_weights": lambda: per_core([noise(1500000, 0.1, 1), noise(500000, -2, 2), u32(500000), 1e-3, 0.01, 100]),
    "sum_discounts": lambda: per_core([blank(CORES, i64), *orders(M), u64(M), 700, 1800]),
    "fill_knapsacks": lambda: Workload((48,), (1,), [blank(48, i32), noise(48 * 2 * 60, 1, 200, i32), 60, 2000]),
    "deinterlace_fields": lambda: per_core([blank(HD, u8), noise(HD // 2, 16, 236, u8), 1920, 540]),
    "lift_wavelet": lambda: per_core([blank(2 * M, i16), noise(2 * M, -2048, 2048, i16), K]),
    "filter_packets": lambda: per_core([blank(20000, i32), words(40000), rules(300), 20000, 300]),
    "reduce_fractions": lambda: per_core([blank(100000, u32), noise(100000, 1, 1e9, u32), u32(50000)]),
    "fold_pulses": lambda: Workload(
        (64,), (1,), [blank(64), np.sort(noise(2000, 0, 3600, f64)), 2000, f64(0.0331), f64(1e-7)], 1e-4
    ),
    "price_bonds": lambda: per_core(
        [blank(8000), noise(8000, 0.1, 30), noise(8000, 0, 8), 8000, noise(31, 0.02, 0.05), 31], 1e-4
    ),
}
