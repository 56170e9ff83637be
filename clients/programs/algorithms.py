"""Parallel algorithms against NumPy's, for Boost.Compute and oneDPL.

The client's C++ file is built as a library. It has `load` to put the input on the device, `fetch` to read the output,
and a `run_` function for each algorithm. That takes one number, and gives the answer or the length of the output.
"""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_size_t, c_uint32
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .task import Task, run_tasks

SIZE = 1 << 22
NUMBERS = np.random.default_rng(1).integers(0, 1 << 24, SIZE, np.uint32)
NEAR_THE_END = int(NUMBERS[-1000])

# The number that each takes, and what it should find or write.
ALGORITHMS: dict[str, tuple[int, Callable[[int], Any]]] = {
    "count": (NEAR_THE_END, lambda wanted: (NUMBERS == wanted).sum()),
    "reduce": (7, lambda start: NUMBERS.sum(dtype=np.uint32, initial=start)),
    "min_element": (0, lambda _: NUMBERS.argmin()),
    "find": (NEAR_THE_END, lambda wanted: (NUMBERS == wanted).argmax()),
    "transform": (5, lambda factor: NUMBERS * factor + NUMBERS // 3),
    "scan": (0, lambda _: NUMBERS.cumsum(dtype=np.uint32)),
    "copy_if": (1 << 23, lambda limit: NUMBERS[NUMBERS < limit]),
    "sort": (SIZE // 4, lambda count: np.sort(NUMBERS[:count])),
}


def algorithm(library: ctypes.CDLL, name: str) -> Task:
    argument, reference = ALGORITHMS[name]
    function = library[f"run_{name}"]
    function.restype = c_size_t

    def check(answer: int) -> None:
        expected = reference(argument)
        if np.ndim(expected):
            output = np.empty(answer, np.uint32)
            library.fetch(output.ctypes, c_size_t(answer))
            np.testing.assert_array_equal(output, expected)
        else:
            assert answer == expected, (answer, expected)

    return Task(partial(function, c_uint32(argument)), check)


if __name__ == "__main__":
    library = ctypes.CDLL(str(Path(sys.prefix, "built.so")))
    library.load(NUMBERS.ctypes, c_size_t(SIZE))
    run_tasks({name: partial(algorithm, library, name) for name in ALGORITHMS})
