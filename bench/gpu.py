"""Workloads that fill a large GPU. Each runs the kernel of its name in the folder `gpu`, or else in `tuned`."""

import numpy as np
from numpy import int32 as i32
from numpy import uint8 as u8
from numpy import uint32 as u32
from numpy import uint64 as u64
from tuned import K, M, neighbours, spheres
from workload import LocalBytes, Workload, Workloads, blank, noise, picture, words

WORKLOADS: Workloads = {
    "row_sums": lambda: Workload((8 * M,), (256,), [blank(M // 4), noise(32 * M)]),
    "sharpen_rows": lambda: Workload((8 * M,), (256,), [blank(8 * M), noise(8 * M), 16], 1e-3),
    "weighted_histogram": lambda: Workload(
        (8 * M,), (256,), [blank(16 * K), noise(8 * M, 0, 16 * K, i32), noise(8 * M)], 1e-4
    ),
    "bitonic_local": lambda: Workload((4 * M,), (256,), [blank(8 * M, u32), words(8 * M)]),
    "fft_local": lambda: Workload((4 * M,), (128,), [blank(16 * M), noise(16 * M), noise(256, -1, 1)]),
    "stencil3d": lambda: Workload((256, 256, 256), (8, 8, 4), [blank(16 * M), noise(16 * M), 256, 256, 256]),
    "lattice_boltzmann": lambda: Workload((2 * K, K), None, [blank(18 * M), noise(18 * M, 1, 2), 2 * K, K, 1.2]),
    "ray_spheres": lambda: Workload((2 * K, 2 * K), (8, 8), [blank(4 * M), spheres(48), 48, 2 * K], 1e-3, 0.01),
    "lennard_jones": lambda: Workload(
        (M // 4,), (128,), [blank(M), noise(M, 0, 4), neighbours(M // 4, 64), 64, 12.0], 1e-4, 1e-3
    ),
    "nbody_tiled": lambda: Workload((64 * K,), (64,), [blank(256 * K), noise(256 * K), LocalBytes(K)], 1e-3),
    "sha256_block": lambda: Workload((M,), (64,), [blank(8 * M, u32), words(16 * M), words(64)]),
    "binary_search": lambda: Workload(
        (8 * M,), (256,), [blank(8 * M, i32), np.sort(noise(M, 0, 1e9, i32)), noise(8 * M, 0, 1e9, i32), M]
    ),
    "philox_pi": lambda: Workload((2 * M,), (64,), [blank(2 * M, u32), 64]),
    "splitmix64": lambda: Workload((2 * M,), None, [blank(2 * M, u64), 100]),
    "softmax_rows": lambda: Workload((16 * K * 64,), (64,), [blank(16 * M), noise(16 * M, -5, 5), K]),
    "conv_layer": lambda: Workload(
        (112, 112, 64), None, [blank(64 * 112 * 112), noise(64 * 112 * 112), noise(9 * 64 * 64, -1, 1), 64, 112]
    ),
    "gemm_float4": lambda: Workload((512, 512), (8, 8), [blank(4 * M), noise(4 * M), noise(4 * M, 0, 2), 512]),
    "sobel_u8": lambda: Workload((4 * K, 4 * K), (8, 8), [blank(16 * M, u8), noise(16 * M, 0, 256, u8), 4 * K, 4 * K]),
    "image_blur": lambda: Workload((2 * K, 2 * K), (8, 8), [blank(16 * M), picture(2 * K, 2 * K), 2]),
    "spin_blur": lambda: Workload((2 * K, 2 * K), (16, 16), [blank(16 * M), picture(2 * K, 2 * K), 16], 1e-2),
}
