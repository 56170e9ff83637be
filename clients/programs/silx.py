"""silx's image filters against SciPy's, and its tomography against the object that was projected."""

# mypy: disable-error-code="import-not-found, import-untyped"

from functools import partial

import numpy as np
from scipy import ndimage
from silx.opencl.backprojection import Backprojection
from silx.opencl.convolution import Convolution
from silx.opencl.medfilt import MedianFilter2D

from .task import Task, assert_near, run_tasks

RANDOM = np.random.default_rng(1)


def median() -> Task:
    image = RANDOM.random((256, 256), np.float32)
    expected = ndimage.median_filter(image, 5, mode="nearest")
    return Task(partial(MedianFilter2D(image.shape, (5, 5)).medfilt2d, image), partial(assert_near, expected=expected))


def convolution() -> Task:
    image, weights = RANDOM.random((1024, 1024), np.float32), RANDOM.random((7, 7), np.float32)
    check = partial(assert_near, expected=ndimage.convolve(image, weights), tolerance=1e-6)
    return Task(partial(Convolution(image.shape, weights).convolve, image), check)


def tomography() -> Task:
    """The object is a Gaussian away from the axis, whose projections are Gaussians too."""
    size, width, right, down = 256, 20, 30, -15
    positions, angles = np.arange(size) - (size - 1) / 2, np.linspace(0, np.pi, 360, endpoint=False)[:, None]
    offsets = positions - right * np.cos(angles) + down * np.sin(angles)
    sinogram = (width * np.pi**0.5 * np.exp(-((offsets / width) ** 2))).astype(np.float32)
    expected = np.exp(-((positions - right) ** 2 + (positions[:, None] - down) ** 2) / width**2)
    check = partial(assert_near, expected=expected, tolerance=0.02)
    return Task(partial(Backprojection(sinogram.shape).filtered_backprojection, sinogram), check)


if __name__ == "__main__":
    run_tasks({"median": median, "convolution": convolution, "tomography": tomography})
