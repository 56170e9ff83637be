"""SasView's models of small-angle scattering, against the same models compiled for the host in double precision."""

# mypy: disable-error-code="import-not-found"

from functools import partial
from typing import Any

import numpy as np
from sasmodels.core import load_model
from sasmodels.direct_model import call_kernel
from sasmodels.kernelcl import GpuModel

from .task import Task, run_tasks

CURVE = [np.geomspace(1e-3, 0.3, 500)]
DETECTOR = list(np.mgrid[-0.1:0.1:128j, -0.1:0.1:128j].reshape(2, -1))


def spread(parameter: str, width: float, points: int) -> dict[str, float]:
    return {f"{parameter}_pd": width, f"{parameter}_pd_n": points}


def intensity(name: str, precision: str, points: list[Any], parameters: dict[str, float]) -> Task:
    model = load_model(name, precision)
    assert isinstance(model, GpuModel), "it fell back to the host"

    def check(result: Any) -> None:
        expected = call_kernel(load_model(name, "double!").make_kernel(points), parameters)
        np.testing.assert_allclose(result, expected, rtol=1e-3 if precision == "single" else 1e-9)

    return Task(partial(call_kernel, model.make_kernel(points), parameters), check)


if __name__ == "__main__":
    tilted = {"theta": 40, "phi": 20, **spread("theta", 10, 9), **spread("phi", 10, 9)}
    run_tasks(
        {
            "cylinder": partial(intensity, "cylinder", "single", CURVE, spread("radius", 0.1, 35)),
            "ellipsoid": partial(intensity, "core_shell_ellipsoid", "double", CURVE, spread("thick_shell", 0.1, 15)),
            "oriented": partial(intensity, "parallelepiped", "single", DETECTOR, tilted),
        }
    )
