"""The workloads that Weft is never profiled on, so that they show what an unseen kernel gets.

Each runs the kernel of its name in the folder `held_out`. Move one to `tuned` before you look into it.
"""

from numpy import float64 as f64
from numpy import int32 as i32
from numpy import uint8 as u8
from numpy import uint64 as u64
from workload import LocalBytes, Workload, Workloads, blank, noise, picture

K, M = 1 << 10, 1 << 20
HD = 1920 * 1080

WORKLOADS: Workloads = {
    "odd_even_sort": lambda: Workload(
        (M // 8,), (128,), [blank(M // 8, i32), noise(M // 8, 0, M, i32), LocalBytes(512)]
    ),
    "dct_blocks": lambda: Workload((1920, 1080), (8, 8), [blank(HD), noise(HD), noise(64, -1, 1), 1920]),
    "wave3d": lambda: Workload((120, 120), (15, 5), [blank(2 * M), noise(2 * M), noise(2 * M, 0, 2), noise(5), 128]),
    "ray_march": lambda: Workload((512, 512), (16, 8), [blank(256 * K), 512], 1e-3, 0.01),
    "coulomb_grid": lambda: Workload(
        (100, 100), None, [blank(10000, f64), noise(1600, 1, 10, f64), 400, f64(0.1)], 1e-12
    ),
    "binomial_option": lambda: Workload(
        (8 * K,), (64,), [blank(8 * K), noise(8 * K, 20, 60), noise(8 * K, 10, 70), 128], 1e-3
    ),
    "base64": lambda: Workload((2 * M,), None, [blank(8 * M, u8), noise(6 * M, 0, 256, u8)]),
    "text_search": lambda: Workload(
        (4 * M,), (256,), [blank(4 * M, u8), noise(4 * M + 12, 0, 4, u8), noise(12, 0, 4, u8), 12]
    ),
    "random_walk": lambda: Workload((16 * K,), (32,), [blank(16 * K), 128], 1e-4),
    "max_pool": lambda: Workload((128 * 3136,), (128,), [blank(128 * 3136), noise(512 * 3136), 112, 3]),
    "nv12_to_rgba": lambda: Workload((1920, 1080), (32, 4), [blank(4 * HD, u8), noise(2 * HD, 0, 256, u8), 1920, 1080]),
    "modular_power": lambda: Workload((100000,), None, [blank(100000, u64), u64(0xFEDCBA98), u64(4294967291)]),
    "tridiagonal": lambda: Workload(
        (10000,), (50,), [blank(640000, f64), noise(640000, 3, 4, f64), noise(640000, dtype=f64), 64], 1e-12
    ),
    "skin_vertices": lambda: Workload((M // 2,), (64,), [blank(2 * M), noise(2 * M), noise(M, 0, 64, u8), noise(K)]),
    "sub_group_norms": lambda: Workload((16 * K,), (64,), [blank(8 * K), noise(8 * K * 300), 300]),
    "count_outliers": lambda: Workload((4 * M,), (256,), [blank(2, i32), noise(4 * M, 0, 1000, i32), 900]),
    "image_shrink": lambda: Workload((1280, 720), None, [blank(4 * 1280 * 720), picture(1920, 1080)], 0.005),
}
