"""Pieces of an application's work, each of which is both a test and a rate."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import best_time, run_tests

WINDOW_SECONDS = 1.5


@dataclass(frozen=True)
class Task:
    # Does the work once, and waits for it.
    run: Callable[[], Any]
    # Takes what `run` returned, and raises if the work was done wrong.
    check: Callable[[Any], None]


def run_tasks(tasks: Mapping[str, Callable[[], Task]]) -> None:
    """`[TASK...]` checks the chosen tasks, or all of them. `--rate TASK` times one, and then checks it."""

    def test(name: str) -> None:
        task = tasks[name]()
        task.check(task.run())

    match sys.argv[1:]:
        case ["--rate", name]:
            task = tasks[name]()
            seconds = best_time(task.run, WINDOW_SECONDS)
            # By now the driver may be running other code than at first.
            task.check(task.run())
            print("runs/s", 1 / seconds)
        case chosen:
            run_tests({name: partial(test, name) for name in tasks}, chosen)


def assert_near(result: NDArray[Any], expected: NDArray[Any], tolerance: float = 0) -> None:
    """The tolerance is a share of the largest expected value."""
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance * np.abs(expected).max())
