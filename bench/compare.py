"""Times Weft beside Intel's CPU runtime and PoCL, in turns, and prints Markdown tables.

A ratio is the better peer's figure over Weft's. The exit status is 1 if Weft gave a result that no peer gave.
With `--gpu`, it times the first GPU beside NVIDIA's OpenCL instead.
With `--alone`, one driver runs and its results are compared with nothing.
"""

import argparse
import importlib
import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import chart
from drivers import NVIDIA, Driver, peers
from measure import Measurement
from table import WEFT, Table

HERE = Path(__file__).resolve().parent
KERNEL_SETS = ("tuned", "held_out", "cpu_tuned", "cpu_held_out")
PARTS = (*KERNEL_SETS, "scaling", "host", "enqueue", "pipes", "sycl", "huge", "checked")
GPU_PARTS = ("gpu", "host")


def measure_kernels(driver: Driver, part: str, names: list[str]) -> dict[str, Measurement]:
    """A kernel that kills the process is left out, and the others go on in a new one."""
    with tempfile.TemporaryDirectory() as folder:
        while names:
            driver.run([sys.executable, HERE / "measure.py", part, folder, *names])
            names = [name for name in names if not Path(folder, name).exists()][1:]
        files = sorted(Path(folder).iterdir())
        return {file.name: Measurement(**pickle.loads(file.read_bytes())) for file in files}


def compare_kernels(drivers: list[Driver], part: str, names: list[str], rounds: int) -> tuple[Table, Table, set[str]]:
    """Run times, compile times, and the kernels that the first driver got wrong or did not finish."""
    runs, compiles, wrong = Table("run, ms"), Table("cold compile, ms"), set()
    for _ in range(rounds):
        ours, *others = everyone = [measure_kernels(driver, part, names) for driver in drivers]
        for driver, measured in zip(drivers, everyone):
            runs.note(driver.name, {name: 1000 * one.run_seconds for name, one in measured.items()})
            compiles.note(driver.name, {name: 1000 * one.compile_seconds for name, one in measured.items()})
        right = {name for name in ours for theirs in others if name in theirs and ours[name].matches(theirs[name])}
        wrong |= set(names) - (right if others else set(ours))
    return runs, compiles, wrong


def kernels_of(part: str, only: list[str] | None) -> list[str]:
    return [name for name in importlib.import_module(part).WORKLOADS if only is None or name in only]


def compare_program(drivers: list[Driver], title: str, command: Sequence[str | Path], rounds: int) -> Table:
    table = Table(title)
    for driver in drivers * rounds:
        table.note(driver.name, driver.figures(command))
    return table


def compare_checked(weft: Driver, only: list[str] | None) -> tuple[list[Table], set[str]]:
    """Times and memory, and the kernels in which Weft found something. Oclgrind cannot build some."""
    times, memory, wrong = Table("checked, ms"), Table("memory over buffers"), set()
    for part in KERNEL_SETS:
        for name in kernels_of(part, only):
            script = [sys.executable, str(HERE / "checked.py"), part, name]
            theirs = json.loads(weft.run(["oclgrind", "--data-races", *script], quiet=True) or "{}")
            items = theirs.get("items") or importlib.import_module(part).WORKLOADS[name]().items
            if ours := json.loads(weft.run(["env", "WEFT_CHECK=1", *script, *map(str, items)]) or "{}"):
                times.note(WEFT, {name: 1000 * ours["seconds"]})
                memory.note(WEFT, {name: max(ours["memory"], 0.01)})
            else:
                wrong.add(name)
            if theirs:
                times.note("Oclgrind", {name: 1000 * theirs["seconds"]})
    return [times, memory], wrong


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} [default: all]")
    parser.add_argument("--only", type=lambda text: text.split(","), metavar="KERNELS", help="with commas between")
    parser.add_argument("--gpu", action="store_true", help=f"time a GPU, by default on {' and '.join(GPU_PARTS)}")
    parser.add_argument("--alone", choices=(WEFT, "Intel", "PoCL", NVIDIA.name), help="time this driver and no other")
    parser.add_argument("--rounds", type=int, default=3, help="each driver's best counts [default: 3]")
    parser.add_argument("--library", type=Path, default=HERE.parent / "target/release/libweftcl.so", help="Weft")
    parser.add_argument("--chart", type=Path, default=HERE.parent / "target/speed.svg", help="of the held-out kernels")
    parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.parts = arguments.parts or (GPU_PARTS if arguments.gpu else PARTS)
    if unknown := set(arguments.parts) - {*PARTS, *GPU_PARTS}:
        parser.error(f"no such part: {', '.join(unknown)}")
    if arguments.only and arguments.parts != ["checked"]:
        sets = [part for part in arguments.parts if part in (*KERNEL_SETS, "gpu")]
        arguments.parts = [part for part in sets if kernels_of(part, arguments.only)]
        if unknown := set(arguments.only).difference(*(kernels_of(part, None) for part in arguments.parts)):
            parser.error(f"no such kernel: {', '.join(unknown)}")
    return arguments


def compare_built(
    drivers: list[Driver], title: str, build: Sequence[str | Path], rounds: int, *arguments: Path
) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*build, "-O2", "-o", f"{folder}/program"], check=True)
        return compare_program(drivers, title, [f"{folder}/program", *arguments], rounds)


def main() -> int:
    arguments = parse_arguments()
    weft, rounds = Driver(WEFT, arguments.library.resolve(), on_gpu=arguments.gpu), arguments.rounds
    drivers = [weft, *([NVIDIA] if arguments.gpu else peers(arguments.peers))]
    drivers = [driver for driver in drivers if arguments.alone in (None, driver.name)]
    all_wrong = set()
    for part in arguments.parts:
        if part == "host":
            tables = [compare_built(drivers, "host API", ["cc", HERE / "host.c", "-lOpenCL"], rounds)]
        elif part == "enqueue":
            source, kernels = HERE / "subdivision.c", HERE / "subdivision.cl"
            tables = [compare_built(drivers, "subdivision, ms", ["cc", source, "-lOpenCL"], rounds, kernels)]
        elif part == "sycl":
            dpcpp = arguments.peers.parent / "weft-tests/dpcpp"
            build = [dpcpp / "bin/icpx", "-fsycl", f"-Wl,-rpath,{dpcpp}/lib", HERE / "sycl/bench.cpp"]
            tables = [compare_built(drivers, "SYCL, ms", build, rounds)]
        elif part == "pipes":
            tables = [compare_program(drivers, "pipes, ms", [sys.executable, HERE / "pipes.py"], rounds)]
        elif part == "scaling":
            alone = Driver("one thread", weft.library, threads=1)
            runs, _, wrong = compare_kernels([weft, alone], part, kernels_of(part, None), rounds)
            tables = [runs]
            all_wrong |= wrong
        elif part == "checked":
            tables, wrong = compare_checked(Driver(WEFT, arguments.library.resolve()), arguments.only)
            all_wrong |= wrong
        elif part == "huge":
            # The peers take minutes.
            command = [sys.executable, str(HERE / "huge.py"), "2000", "20000", "200000"]
            tables = [compare_program(drivers[:1], "to the first result", command, rounds)]
        else:
            runs, compiles, wrong = compare_kernels(drivers, part, kernels_of(part, arguments.only), rounds)
            tables = [runs, compiles]
            all_wrong |= wrong
            if part == "held_out" and runs.ratios():
                chart.draw({"Running": runs, "Compiling": compiles}, arguments.chart)
        print(f"## {part}\n", *(table.markdown() for table in tables), sep="\n", flush=True)
    if all_wrong:
        print(f"Wrong or missing: {', '.join(sorted(all_wrong))}")
    return 1 if all_wrong else 0


if __name__ == "__main__":
    sys.exit(main())
