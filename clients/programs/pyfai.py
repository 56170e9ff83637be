"""pyFAI's azimuthal integration of an X-ray detector's frame, against its Cython versions."""

# mypy: disable-error-code="import-not-found"

from functools import partial
from typing import Any

import numpy as np
from pyFAI import detector_factory
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

from .task import Task, assert_near, run_tasks

BINS = 1000


def integration(function: str, splitting: str, algorithm: str, **options: str) -> Task:
    integrator = AzimuthalIntegrator(0.1, 0.08, 0.09, detector=detector_factory("Pilatus1M"), wavelength=1e-10)
    rings = 200 + 150 * np.sin(integrator.array_from_unit(unit="q_nm^-1"))
    frame = np.random.default_rng(1).poisson(rings).astype(np.int32)

    def integrate(implementation: str) -> Any:
        return getattr(integrator, function)(frame, npt=BINS, method=(splitting, algorithm, implementation), **options)

    def check(result: Any) -> None:
        assert result.method.impl == "OpenCL", "it fell back to the host"
        # In single precision, a pixel at the edge of a bin may fall into the next one.
        assert_near(result.intensity, integrate("cython").intensity, 1e-3)

    return Task(partial(integrate, "opencl"), check)


if __name__ == "__main__":
    run_tasks(
        {
            "sparse": partial(integration, "integrate1d", "bbox", "csr"),
            "histogram": partial(integration, "integrate1d", "no", "histogram"),
            "sigma_clip": partial(integration, "sigma_clip", "no", "csr", error_model="poisson"),
        }
    )
