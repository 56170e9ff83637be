"""The kernels written for CPUs that Weft is profiled on. Each workload runs the kernel of its name in `cpu_tuned`."""

import numpy as np
from numpy import float64 as f64
from numpy import int8 as i8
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


def overlay(width: int, height: int) -> Array:
    """RGBA pixels, of which the left quarter of each row is clear."""
    pixels = noise(4 * width * height, 1, 255, u8).reshape(height, width, 4)
    pixels[:, : width // 4, 3] = 0
    return pixels


def triangles(count: int, side: int) -> Array:
    """Corners on whole pixels of a square screen, up to 48 apart. Their third component is the depth."""
    places = noise(4 * count, 0, side - 48).reshape(count, 1, 4)
    corners: Array = places + noise(12 * count, 0, 48).reshape(count, 3, 4)
    return np.floor(corners)


def edited(original: Array, changes: int) -> Array:
    copy = original.copy()
    copy[noise(changes, 0, len(copy), i32)] ^= 1
    return copy


WORKLOADS: Workloads = {
    "lowest_index": lambda: per_core([blank(CORES, u32), noise(3 * M), u32(3 * M - 5)]),
    "standardize_rows": lambda: Workload((1500,), None, [blank(1500000), noise(1500000, -2, 5), 1000], 1e-4),
    "find_keys": lambda: per_core([blank(4000, i32), noise(4000, 0, 2000, i32), 4000, noise(3000, 0, 2000, i32), 3000]),
    "offsets_from_sizes": lambda: per_core([blank(2 * M, u32), noise(2 * M, 0, 500, u32), words(CORES), u64(2 * M)]),
    "luma_histogram": lambda: per_core([blank(256, u32), noise(4 * HD, 0, 256, u8), HD]),
    "keep_in_range": lambda: per_core([blank(M, i32), noise(M), M, 0.4, 0.6]),
    "hash_records": lambda: per_core([blank(100000, u32), words(2400000), u32(100000), u32(24)]),
    "diffuse_bands": lambda: per_core(
        [blank(1200000, f64), noise(1200000, 0, 100, f64), noise(1200000, dtype=f64), 1200, 1000, f64(0.2)], 1e-12
    ),
    "spin_bodies": lambda: per_core([blank(M), noise(M, -1, 1), noise(M, -3, 3), M // 4, 0.01], 1e-4),
    "normal_deviates": lambda: Workload((64,), (1,), [blank(M), words(M), M // (64 * 32), 4.0], 1e-4),
    "stream_cipher": lambda: per_core([blank(M, u32), words(M), words(16), u32(M // 32)]),
    "gram_matrix": lambda: Workload((192,), (1,), [blank(384 * 384), noise(384 * 512), 384, 512]),
    "match_blocks": lambda: Workload(
        (22,), (1,), [blank(2 * 22 * 40, i16), noise(656 * 360, 0, 256, u8), noise(656 * 360, 0, 255, u8), 656, 40, 4]
    ),
    "blend_over": lambda: Workload(
        (1080,), None, [blank(4 * HD, u8), overlay(1920, 1080), noise(4 * HD, 0, 256, u8), 1920]
    ),
    "julia_rows": lambda: per_core([blank(320 * 240, u16), 320, 240, -0.123, 0.745, 64], strays=1e-3),
    "filter_audio": lambda: Workload(
        (32,), (1,), [blank(M, i16), noise(M + 16, -30000, 30000, i16), noise(16, -2000, 6000, i16), 32]
    ),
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
    "rasterize_bands": lambda: Workload((16,), (1,), [blank(512 * 512), triangles(5000, 512), 5000, 512, 32]),
    "develop_raw": lambda: Workload(
        (1500,), None, [blank(3000000, u16), noise(4500004, 0, 256, u8), noise(4, 4096, 9000, u16), 2000, 256]
    ),
    "pareto_front": lambda: per_core([blank(2000, u8), noise(4 * 2000), 2000]),
}
