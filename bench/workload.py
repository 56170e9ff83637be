"""How a kernel is launched, and the data that it is given."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class LocalBytes:
    count: int


@dataclass(frozen=True)
class Picture:
    """A read-only image with four normalized bytes in a pixel."""

    pixels: Array


Argument = Array | np.generic | int | float | LocalBytes | Picture


@dataclass(frozen=True)
class Workload:
    """The first argument is the result. A plain `int` or `float` is passed as 32 bits."""

    items: tuple[int, ...]
    group: tuple[int, ...] | None
    arguments: list[Argument]
    # How far a float may lie from a peer's, relative to the size of the results.
    error: float = 1e-5
    # The share of results that may differ, where rounding decides a branch.
    strays: float = 0


Workloads = dict[str, Callable[[], Workload]]


def per_core(arguments: list[Argument], error: float = Workload.error, strays: float = Workload.strays) -> Workload:
    """One work-item for each core, each in a work-group of its own."""
    return Workload((CORES,), (1,), arguments, error, strays)


def blank(count: int, dtype: DTypeLike = np.float32) -> Array:
    return np.zeros(count, dtype)


def noise(count: int, low: float = 0, high: float = 1, dtype: DTypeLike = np.float32) -> Array:
    """Uniform random numbers, the same in every process."""
    generator = np.random.default_rng([count, int(high)])
    return (low + (high - low) * generator.random(count)).astype(dtype)


def words(count: int) -> Array:
    return noise(count, 0, 1 << 32, np.uint32)


def picture(width: int, height: int) -> Picture:
    return Picture(noise(4 * width * height, 0, 256, np.uint8).reshape(height, width, 4))
