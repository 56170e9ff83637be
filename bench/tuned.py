"""The workloads that Weft is profiled on. Each runs the kernel of its name in the folder `tuned`."""

import numpy as np
from numpy import float64 as f64
from numpy import int32 as i32
from numpy import uint8 as u8
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64
from workload import Array, LocalBytes, Workload, Workloads, blank, noise, picture, words

K, M = 1 << 10, 1 << 20
HD = 1920 * 1080


def spheres(count: int) -> Array:
    return np.column_stack([noise(3 * count, -8, 8).reshape(count, 3), noise(count, 0.5, 2)])


def neighbours(atoms: int, count: int) -> Array:
    return ((np.arange(atoms * count) + noise(atoms * count, 1, 500, i32)) % atoms).astype(i32)


def forest(nodes: int) -> Array:
    """Each node's parent, which is itself for about one in eight."""
    own = np.arange(nodes, dtype=i32)
    return np.where(noise(nodes, 0, 8, i32) == 0, own, np.maximum(own - noise(nodes, 0, 500, i32), 0))


WORKLOADS: Workloads = {
    "bitonic_local": lambda: Workload((256 * K,), (256,), [blank(512 * K, u32), words(512 * K)]),
    "bitonic_step": lambda: Workload((M,), None, [blank(M), noise(M), 4, 64]),
    "fft_pass": lambda: Workload((512 * K,), (64,), [blank(2 * M), noise(2 * M), 64]),
    "fft_local": lambda: Workload((256 * K,), (128,), [blank(M), noise(M), noise(256, -1, 1)]),
    "stencil3d": lambda: Workload((128, 128, 96), (8, 8, 4), [blank(96 << 14), noise(96 << 14), 128, 128, 96]),
    "halo_tiles": lambda: Workload((1280, 1024), (16, 16), [blank(1280 * K), noise(1280 * K), 1280, 1024]),
    "lattice_boltzmann": lambda: Workload((600, 300), None, [blank(1620000), noise(1620000, 1, 2), 600, 300, 1.2]),
    "ray_spheres": lambda: Workload((512, 512), (8, 8), [blank(256 * K), spheres(48), 48, 512], 1e-3, 0.01),
    "lennard_jones": lambda: Workload(
        (32 * K,), (128,), [blank(128 * K), noise(128 * K, 0, 4), neighbours(32 * K, 64), 64, 12.0], 1e-4, 1e-3
    ),
    "nbody_tiled": lambda: Workload((4 * K,), (64,), [blank(16 * K), noise(16 * K), LocalBytes(K)], 1e-4),
    "edit_distance": lambda: Workload(
        (20000,), None, [blank(20000, i32), noise(600000, 0, 4, u8), noise(30, 0, 4, u8), 30]
    ),
    "shortest_paths": lambda: Workload((K, K), (16, 16), [blank(M, i32), noise(M, 1, 1000, i32), K, 77]),
    "crc32_table": lambda: Workload((32 * K,), (64,), [blank(32 * K, u32), noise(8 * M, 0, 256, u8), words(256), 256]),
    "table_cipher": lambda: Workload((128 * K,), (256,), [blank(M // 2, u32), words(M // 2), words(256), words(40)]),
    "sha256_block": lambda: Workload((128 * K,), (64,), [blank(M, u32), words(2 * M), words(64)]),
    "binary_search": lambda: Workload(
        (M // 2,), (256,), [blank(M // 2, i32), np.sort(noise(M // 4, 0, 1e9, i32)), noise(M // 2, 0, 1e9, i32), M // 4]
    ),
    "philox_pi": lambda: Workload((64 * K,), (64,), [blank(64 * K, u32), 64]),
    "splitmix64": lambda: Workload((100000,), None, [blank(100000, u64), 100]),
    "collatz": lambda: Workload((256 * K,), (128,), [blank(256 * K, u32)]),
    "softmax_rows": lambda: Workload((2000 * 64,), (64,), [blank(2000000), noise(2000000, -5, 5), 1000]),
    "conv_layer": lambda: Workload(
        (56, 56, 32), None, [blank(32 * 3136), noise(32 * 3136), noise(9216, -1, 1), 32, 56]
    ),
    "dense_gelu": lambda: Workload(
        (512, 128), (16, 4), [blank(64 * K), noise(96 * K, -0.1, 0.1), noise(384 * K, -1, 1), 768], 1e-4
    ),
    "gemm_8x8": lambda: Workload((512, 512), (8, 8), [blank(256 * K), noise(256 * K), noise(256 * K, 0, 2), 512]),
    "gemm_float4": lambda: Workload((160, 160), (8, 8), [blank(409600), noise(409600), noise(409600, 0, 2), 160]),
    "gemv_groups": lambda: Workload(
        (2000 * 128,),
        (128,),
        [blank(2000, f64), noise(2000000, dtype=f64), noise(1000, dtype=f64), 1000, LocalBytes(K)],
        1e-12,
    ),
    "sobel_u8": lambda: Workload((1920, 1080), (8, 8), [blank(HD, u8), noise(HD, 0, 256, u8), 1920, 1080]),
    "rgb_to_grey": lambda: Workload((4 * HD,), (100,), [blank(4 * HD, u8), noise(12 * HD, 0, 256, u8), 4 * HD - 7]),
    "median_u16": lambda: Workload((1920, 1080), None, [blank(HD, u16), noise(HD, 0, 65536, u16), 1920, 1080]),
    "polynomial16": lambda: Workload((64 * K,), (64,), [blank(M), noise(M), noise(33), 32]),
    "axpy_small": lambda: Workload(
        (1000,), None, [blank(1000, f64), noise(1000, dtype=f64), noise(1000, 0, 2, f64), f64(3)], 1e-12
    ),
    "group_scan": lambda: Workload((2 * M,), (256,), [blank(2 * M, u32), noise(2 * M, 0, 100, u32)]),
    "global_histogram": lambda: Workload((M,), None, [blank(4096, u32), noise(M), 4096]),
    "cluster_points": lambda: Workload(
        (64 * K,), (256,), [blank(64 * K, i32), noise(M), noise(20 * 16), 20, 16], strays=1e-3
    ),
    "image_blur": lambda: Workload((K, 768), (8, 8), [blank(3 * M), picture(K, 768), 2]),
    "find_roots": lambda: Workload((256 * K,), None, [blank(256 * K, i32), forest(256 * K)]),
    "dilate_window": lambda: Workload((1280, 720), None, [blank(1280 * 720), noise(1280 * 720), 1280, 720, 3]),
}
