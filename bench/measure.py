"""Times workloads on the only OpenCL platform in sight: measure.py SET OUTPUT_FOLDER NAME..."""

import importlib
import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any

import numpy as np
import pyopencl as cl
from workload import Array, LocalBytes, Picture, Workload

HERE = Path(__file__).resolve().parent
WINDOW_SECONDS = 0.4


@dataclass(frozen=True)
class Measurement:
    run_seconds: float
    compile_seconds: float
    # Of the first launch, and of one after the timing, which may run other code.
    results: list[Array]
    error: float
    strays: float

    def matches(self, other: "Measurement") -> bool:
        ours, theirs = np.stack(self.results), np.stack(other.results)
        differs = ours != theirs
        if ours.dtype.kind == "f":
            differs = ~np.isclose(ours, theirs, self.error, self.error * float(np.abs(theirs).mean()))
        return bool(differs.mean() <= self.strays)


def on_device(context: Any, argument: object) -> Any:
    match argument:
        case np.ndarray():
            return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=argument)
        case np.generic():
            return argument
        case LocalBytes(count):
            return cl.LocalMemory(count)
        case Picture(pixels):
            return cl.image_from_array(context, pixels, 4, norm_int=True)
    return np.array(argument, np.int32 if isinstance(argument, int) else np.float32)[()]


def measure(queue: Any, source: str, workload: Workload) -> Measurement:
    arguments = [on_device(queue.context, argument) for argument in workload.arguments]
    blank = np.asarray(workload.arguments[0])

    def launch() -> float:
        before = perf_counter()
        cl.enqueue_nd_range_kernel(queue, kernel, workload.items, workload.group)
        queue.finish()
        return perf_counter() - before

    def result() -> Array:
        copy = np.empty_like(blank)
        cl.enqueue_copy(queue, copy, arguments[0])
        return copy

    start = perf_counter()
    (kernel,) = cl.Program(queue.context, source).build("-cl-std=CL3.0").all_kernels()
    kernel.set_args(*arguments)
    launch()
    until_first_result = perf_counter() - start
    first = result()

    deadline, launches = perf_counter() + WINDOW_SECONDS, [launch() for _ in range(3)]
    while perf_counter() < deadline:
        launches.append(launch())
    cl.enqueue_copy(queue, arguments[0], blank)
    launch()
    compile_seconds = max(until_first_result - median(launches), 0.001)
    return Measurement(mean(launches), compile_seconds, [first, result()], workload.error, workload.strays)


def main(set_name: str, folder: str, *names: str) -> None:
    workloads = importlib.import_module(set_name).WORKLOADS
    kind = cl.device_type.GPU if "WEFT_BENCH_GPU" in os.environ else cl.device_type.CPU
    context = cl.Context(cl.get_platforms()[0].get_devices(kind)[:1])
    queue = cl.CommandQueue(context)
    for name in names:
        files = (HERE / kernels / f"{name}.cl" for kernels in (set_name, "tuned", "cpu_tuned"))
        source = next(file for file in files if file.exists()).read_text(encoding="utf-8")
        Path(folder, name).write_bytes(pickle.dumps(vars(measure(queue, source, workloads[name]()))))


if __name__ == "__main__":
    main(*sys.argv[1:])
