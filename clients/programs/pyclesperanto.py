"""clEsperanto's filters for stacks of microscope images, against SciPy's."""

# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyclesperanto as cle
from scipy import ndimage

from .task import Task, assert_near, run_tasks

STACK = np.random.default_rng(1).integers(0, 4096, (16, 256, 256), np.uint16)


def operation(function: Callable[[Any], Any], image: Any, check: Callable[[Any], None]) -> Task:
    cle.wait_for_kernel_to_finish()
    return Task(partial(function, cle.push(image)), lambda result: check(cle.pull(result)))


def gaussian() -> Task:
    expected = ndimage.gaussian_filter(STACK.astype(np.float32), 2, mode="nearest")
    blur = partial(cle.gaussian_blur, sigma_x=2, sigma_y=2, sigma_z=2)
    return operation(blur, STACK, partial(assert_near, expected=expected, tolerance=1e-4))


def top_hat() -> Task:
    expected = ndimage.white_tophat(STACK, (3, 11, 11), mode="nearest")
    flatten = partial(cle.top_hat, radius_x=5, radius_y=5, radius_z=1)
    return operation(flatten, STACK, partial(assert_near, expected=expected))


def labels() -> Task:
    cells = ndimage.gaussian_filter(STACK.astype(np.float32), 2) > 2130
    expected, count = ndimage.label(cells, np.ones((3, 3, 3)))

    def check(result: Any) -> None:
        """The same regions, however they are numbered."""
        pairs = np.unique(result.astype(np.int64) << 32 | expected)
        assert len(pairs) == len(np.unique(result)) == count + 1, (len(pairs), result.max(), count)

    return operation(cle.connected_component_labeling, cells.astype(np.uint8), check)


if __name__ == "__main__":
    run_tasks({"gaussian": gaussian, "top_hat": top_hat, "labels": labels})
