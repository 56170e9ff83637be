"""`[TEST...]`: compares OpenCV's functions on OpenCL with the same functions on the host."""

# mypy: disable-error-code="import-not-found"

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from . import run_tests

NOISE = np.random.default_rng(1).integers(0, 256, (60, 80, 3), np.uint8)
COLOR = cv2.resize(NOISE, (640, 480), interpolation=cv2.INTER_CUBIC)
GRAY = cv2.cvtColor(COLOR, cv2.COLOR_BGR2GRAY)
MOVED = np.roll(GRAY, (1, 2), (0, 1))
REAL = GRAY.astype(np.float32) / 255
TURN = cv2.getRotationMatrix2D((320, 240), 20, 0.9)
BOX = np.ones((5, 5), np.uint8)
POINTS = np.mgrid[100:540:40, 100:380:40].reshape(2, -1).T.astype(np.float32).reshape(-1, 1, 2)


def foreground(model: Any, *frames: Any) -> Any:
    return [model.apply(frame) for frame in frames][-1]


# The function, its inputs, and the mean error allowed, as a share of the result's mean size. OpenCV's two versions of
# a function often round or interpolate differently.
FUNCTIONS: dict[str, tuple[Callable[..., Any], list[Any], float]] = {
    "addWeighted": (lambda a, b: cv2.addWeighted(a, 0.25, b, 0.5, 3), [GRAY, MOVED], 0),
    "bilateralFilter": (lambda a: cv2.bilateralFilter(a, 7, 40, 3), [GRAY], 1e-3),
    "boxFilter": (lambda a: cv2.blur(a, (7, 7)), [COLOR], 1e-3),
    "calcHist": (lambda a: cv2.calcHist([a], [0], None, [256], [0, 256]), [GRAY], 0),
    "Canny": (lambda a: cv2.Canny(a, 50, 120), [GRAY], 2e-2),
    "cartToPolar": (lambda a, b: cv2.cartToPolar(a, b)[0], [REAL, REAL[::-1].copy()], 1e-6),
    "CLAHE": (lambda a: cv2.createCLAHE().apply(a), [GRAY], 1e-3),
    "cornerHarris": (lambda a: cv2.cornerHarris(a, 3, 3, 0.04), [REAL], 1e-4),
    "cvtColor": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2HSV), [COLOR], 0),
    "cvtColor Lab": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2Lab), [COLOR], 1e-3),
    "dft": (lambda a: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT), [REAL], 1e-4),
    "dilate": (lambda a: cv2.dilate(a, BOX), [COLOR], 0),
    "equalizeHist": (cv2.equalizeHist, [GRAY], 0),
    "exp": (cv2.exp, [REAL.astype(np.float64)], 1e-12),
    "Farneback": (lambda a, b: cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 2, 13, 3, 5, 1.1, 0), [GRAY, MOVED], 5e-2),
    "fastNlMeans": (lambda a: cv2.fastNlMeansDenoising(a, h=10), [GRAY[:96, :128].copy()], 5e-3),
    "filter2D": (lambda a: cv2.filter2D(a, -1, np.eye(5, dtype=np.float32)), [REAL], 1e-6),
    "flip": (lambda a: cv2.flip(a, -1), [COLOR], 0),
    "GaussianBlur": (lambda a: cv2.GaussianBlur(a, (9, 9), 2), [REAL], 1e-6),
    "integral": (cv2.integral, [GRAY], 0),
    "Lucas-Kanade": (lambda a, b, at: cv2.calcOpticalFlowPyrLK(a, b, at, None)[0], [GRAY, MOVED, POINTS], 1e-3),
    "LUT": (lambda a: cv2.LUT(a, NOISE.ravel()[:256]), [COLOR], 0),
    "matchTemplate": (lambda a, b: cv2.matchTemplate(a, b, cv2.TM_SQDIFF), [REAL, REAL[:12, :12].copy()], 1e-4),
    "medianBlur": (lambda a: cv2.medianBlur(a, 5), [GRAY], 0),
    "minMaxLoc": (lambda a: cv2.minMaxLoc(a)[:2], [REAL], 0),
    "MOG2": (lambda *frames: foreground(cv2.createBackgroundSubtractorMOG2(), *frames), [GRAY, GRAY, MOVED], 1e-2),
    "pyrDown": (cv2.pyrDown, [COLOR], 1e-3),
    "pyrUp": (cv2.pyrUp, [REAL], 1e-6),
    "reduce": (lambda a: cv2.reduce(a, 1, cv2.REDUCE_SUM), [REAL], 1e-5),
    "resize": (lambda a: cv2.resize(a, (901, 333)), [COLOR], 5e-3),
    "Sobel": (lambda a: cv2.Sobel(a, cv2.CV_32F, 1, 0), [REAL], 1e-5),
    "sum": (cv2.sumElems, [COLOR], 0),
    "transpose": (cv2.transpose, [COLOR], 0),
    "warpAffine": (lambda a: cv2.warpAffine(a, TURN, (640, 480)), [COLOR], 5e-3),
}


def watch() -> ctypes.CDLL:
    """Routes OpenCV's calls through `witness.c`."""
    library = os.environ["OPENCV_OPENCL_RUNTIME"] = os.path.abspath("witness.so")
    source = Path(__file__).with_name("witness.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-Wl,--no-as-needed", "-lOpenCL", "-o", library], check=True)
    return ctypes.CDLL(library)


def compare(witness: ctypes.CDLL, function: Callable[..., Any], inputs: list[Any], tolerance: float) -> None:
    launches, failures = (ctypes.c_int.in_dll(witness, name) for name in ["launches", "failures"])
    cv2.ocl.setUseOpenCL(False)
    expected = np.asarray(function(*inputs), np.float64)
    cv2.ocl.setUseOpenCL(True)
    launches.value = failures.value = 0
    result = function(*map(cv2.UMat, inputs))
    result = np.asarray(result.get() if isinstance(result, cv2.UMat) else result, np.float64)
    assert launches.value and not failures.value, f"{launches.value} kernels ran, and {failures.value} calls failed"
    error = np.abs(result.reshape(expected.shape) - expected).mean() / np.abs(expected).mean()
    assert error <= tolerance, f"the error is {error}"


if __name__ == "__main__":
    witness = watch()
    run_tests({name: partial(compare, witness, *row) for name, row in FUNCTIONS.items()}, sys.argv[1:])
