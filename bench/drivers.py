"""Runs programs on one OpenCL driver at a time, with cold caches."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT_SECONDS = 900


@dataclass(frozen=True)
class Driver:
    name: str
    library: Path
    # The conda environment that it comes from, whose C++ library is newer than the system's.
    prefix: Path | None = None
    on_gpu: bool = False
    # For Weft, which otherwise takes all the cores.
    threads: int | None = None

    def run(self, command: Sequence[str | Path], quiet: bool = False) -> str:
        """The program's output, as far as it got. Its errors are shown unless it is `quiet`."""
        with tempfile.TemporaryDirectory() as cache:
            settings = {
                "OCL_ICD_VENDORS": str(self.library),
                "XDG_CACHE_HOME": cache,
                "PYOPENCL_NO_CACHE": "1",
                "PYTHONWARNINGS": "ignore",
                "SYCL_DEVICE_ALLOWLIST": "BackendName:opencl",
                "OPENBLAS_NUM_THREADS": "1",
            }
            if self.prefix:
                settings["LD_PRELOAD"] = str(self.prefix / "lib/libstdc++.so.6")
            if self.on_gpu:
                settings |= {"WEFT_BENCH_GPU": "1", "CUDA_CACHE_DISABLE": "1"}
            if self.threads:
                settings["WEFT_THREADS"] = str(self.threads)
            environment = os.environ | settings
            environment.pop("OCL_ICD_FILENAMES", None)
            return subprocess.run(
                command,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL if quiet else None,
                text=True,
                timeout=TIME_LIMIT_SECONDS,
                check=False,
            ).stdout

    def figures(self, command: Sequence[str | Path]) -> dict[str, float]:
        """For a program that prints a name and a figure on each line."""
        return {name: float(figure) for name, figure in map(str.split, self.run(command).splitlines())}


def peers(home: Path) -> list[Driver]:
    return [
        Driver("Intel", home / "intel/lib/intel-ocl-cpu/libintelocl.so", home / "intel"),
        Driver("PoCL", home / "pocl/lib/libpocl.so.2", home / "pocl"),
    ]


NVIDIA = Driver("NVIDIA", Path("libnvidia-opencl.so.1"), on_gpu=True)
