"""The clients whose every job is also a rate: a task in `programs` that is checked, or timed and then checked."""

from collections.abc import Mapping
from pathlib import Path

from .client import Client, Job, Measure, program, read_program
from .install import CACHE, Library, Packages, home

PROGRAMS = Path(__file__).with_name("programs")
# `scripts/setup` installs it, for the SYCL tests.
DPCPP = CACHE.parent / "weft-tests/dpcpp"
PYOPENCL = "pyopencl==2026.1.5"
ALGORITHMS = ["count", "reduce", "min_element", "find", "transform", "scan", "copy_if", "sort"]


def application(
    name: str,
    packages: Packages,
    tasks: list[str],
    library: Library | None = None,
    setting: Mapping[str, str] | None = None,
) -> Client:
    """Both C++ libraries are driven by the module `algorithms`."""
    command = program(name, module="algorithms" if library else name)
    return Client(
        name,
        packages,
        library=library,
        jobs=lambda: [Job(task, [*command, task], read_program) for task in tasks],
        measures=[
            Measure(task, [*command, "--rate", task], {f"{name} {task} (runs/s)": r"^runs/s (\S+)"}) for task in tasks
        ],
        setting=setting or {},
    )


TUNED = [
    application("openmm", Packages(pypi=["openmm==8.6.1"]), ["cutoff", "pme", "implicit"]),
    application(
        "boost_compute",
        Packages(debian=["libboost1.74-dev"], pypi=["numpy"]),
        ALGORITHMS,
        Library(PROGRAMS / "boost_compute.cpp", ["c++", f"-I{home('boost_compute')}/usr/include", "-lOpenCL"]),
    ),
    application("halide", Packages(pypi=["halide==21.0.0", "numpy"]), ["matmul", "bilateral", "blur"]),
    application(
        "onedpl",
        Packages(pypi=["onedpl-devel==2022.14.0", "numpy"]),
        ALGORITHMS,
        Library(
            PROGRAMS / "onedpl.cpp",
            [f"{DPCPP}/bin/icpx", "-fsycl", f"-I{home('onedpl')}/include", f"-Wl,-rpath,{DPCPP}/lib"],
        ),
        setting={"SYCL_DEVICE_ALLOWLIST": "BackendName:opencl"},
    ),
    application("sasmodels", Packages(pypi=["sasmodels==1.1.0", PYOPENCL]), ["cylinder", "ellipsoid", "oriented"]),
    application("pyfai", Packages(pypi=["pyfai==2026.9.0", PYOPENCL]), ["sparse", "histogram", "sigma_clip"]),
]

# Weft is never profiled on these, so they show what an unseen application gets. Move one up before you look into it.
HELD_OUT = [
    application(
        "silx", Packages(pypi=["silx==3.1.3", "scipy", "mako", PYOPENCL]), ["median", "convolution", "tomography"]
    ),
    application("pyclesperanto", Packages(pypi=["pyclesperanto==0.25.1", "scipy"]), ["gaussian", "top_hat", "labels"]),
    application("lightgbm", Packages(pypi=["lightgbm==4.7.0"]), ["bins63", "bins255"]),
]
