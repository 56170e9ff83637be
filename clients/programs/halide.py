"""Halide pipelines with GPU schedules, against NumPy. Halide's first index is NumPy's last."""

# mypy: disable-error-code="import-not-found"

from collections.abc import Callable
from typing import Any

import halide as hl
import numpy as np

from .task import Task, assert_near, run_tasks

RANDOM = np.random.default_rng(1)
TARGET = hl.get_host_target().with_feature(hl.TargetFeature.OpenCL)
x, y, block_x, block_y, thread_x, thread_y, inner_x, inner_y = (hl.Var() for _ in range(8))


def pipeline(function: Any, output: Any, reference: Callable[[], Any], tolerance: float) -> Task:
    buffer = hl.Buffer(output)

    def run() -> None:
        function.realize(buffer, TARGET)
        buffer.device_sync()

    def check(_: None) -> None:
        assert buffer.device_dirty(), "it ran on the host"
        buffer.copy_to_host()
        assert_near(output, reference(), tolerance)

    return Task(run, check)


def on_device(array: Any) -> Any:
    buffer = hl.Buffer(array)
    buffer.set_host_dirty()
    return buffer


def matmul() -> Task:
    """Each work-item keeps a 4x4 block in registers."""
    size = 512
    a, b = RANDOM.random((2, size, size), np.float32)
    k = hl.RDom([(0, size)])
    total, product = hl.Func("total"), hl.Func("product")
    total[x, y] = hl.f32(0)
    total[x, y] += on_device(a)[k.x, y] * on_device(b)[x, k.x]
    product[x, y] = total[x, y]
    product.bound(x, 0, size).bound(y, 0, size).tile(x, y, inner_x, inner_y, 4, 4).vectorize(inner_x).unroll(inner_y)
    product.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 8, 8)
    total.compute_at(product, thread_x).vectorize(x).unroll(y)
    total.update().reorder(x, y, k.x).vectorize(x).unroll(y)
    return pipeline(product, np.zeros_like(a), lambda: a @ b, 1e-5)


def bilateral() -> Task:
    size, reach = 768, 3
    image = RANDOM.random((size, size), np.float32)
    clamped = hl.BoundaryConditions.repeat_edge(on_device(image))
    near = hl.RDom([(-reach, 2 * reach + 1)] * 2)
    neighbour = clamped[x + near.x, y + near.y]
    difference = neighbour - clamped[x, y]
    weight = hl.exp(difference * difference * -8 - hl.f32(near.x * near.x + near.y * near.y) / 8)
    sums, filtered = hl.Func("sums"), hl.Func("filtered")
    sums[x, y] = (hl.f32(0), hl.f32(0))
    sums[x, y] = (sums[x, y][0] + weight * neighbour, sums[x, y][1] + weight)
    filtered[x, y] = sums[x, y][0] / sums[x, y][1]
    filtered.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 16, 16)

    def reference() -> Any:
        padded = np.pad(image, reach, "edge")
        weighted, weights = np.zeros((2, size, size))
        for row, column in np.ndindex(2 * reach + 1, 2 * reach + 1):
            moved = padded[row : row + size, column : column + size]
            share = np.exp(-8 * (moved - image) ** 2 - ((row - reach) ** 2 + (column - reach) ** 2) / 8)
            weighted += share * moved
            weights += share
        return weighted / weights

    return pipeline(filtered, np.zeros_like(image), reference, 1e-5)


def blur() -> Task:
    """Two passes over shorts, with the first one's results in local memory."""
    image = RANDOM.integers(0, 4096, (1538, 2562), np.uint16)
    source = on_device(image)
    across, blurred = hl.Func("across"), hl.Func("blurred")
    across[x, y] = (source[x, y] + source[x + 1, y] + source[x + 2, y]) / 3
    blurred[x, y] = (across[x, y] + across[x, y + 1] + across[x, y + 2]) / 3
    blurred.gpu_tile(x, y, block_x, block_y, thread_x, thread_y, 32, 8)
    across.compute_at(blurred, block_x).gpu_threads(x, y)

    def reference() -> Any:
        rows = (image[:, :-2] + image[:, 1:-1] + image[:, 2:]) // 3
        return (rows[:-2] + rows[1:-1] + rows[2:]) // 3

    return pipeline(blurred, np.zeros_like(image[2:, 2:]), reference, 0)


if __name__ == "__main__":
    run_tasks({"matmul": matmul, "bilateral": bilateral, "blur": blur})
