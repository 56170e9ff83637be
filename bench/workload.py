"""How a kernel is launched, and the data that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class LocalBytes:
    count: int


@dataclass(frozen=True)
class Picture:
    """A read-only image with four normalized bytes in a pixel."""

    pixels: Array


@dataclass(frozen=True)
class Workload:
    """The first argument is the result. A plain `int` or `float` is passed as 32 bits."""

    items: tuple[int, ...]
    group: tuple[int, ...] | None
    arguments: list[Array | np.generic | int | float | LocalBytes | Picture]
    # How far a float may lie from a peer's, relative to the size of the results.
    error: float = 1e-5
    # The share of results that may differ, where rounding decides a branch.
    strays: float = 0


Workloads = dict[str, Callable[[], Workload]]


def blank(count: int, dtype: DTypeLike = np.float32) -> Array:
    return np.zeros(count, dtype)


def noise(count: int, low: float = 0, high: float = 1, dtype: DTypeLike = np.float32) -> Array:
    """Uniform random numbers, the same in every process."""
    generator = np.random.default_rng([count, int(high)])
    return (low + (high - low) * generator.random(count)).astype(dtype)


def picture(width: int, height: int) -> Picture:
    return Picture(noise(4 * width * height, 0, 256, np.uint8).reshape(height, width, 4))
