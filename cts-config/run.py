#!/usr/bin/env python3
"""Runs a built Khronos OpenCL-CTS against Weft, one process for each test, and prints a table of the results."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent / "target"
OUTCOMES = ("pass", "fail", "skip", "excused", "crash", "timeout")
HARMLESS = ("pass", "skip", "excused")
# Between a test and the argument that picks one of its shards, as in `3D+CL_RGBA`.
SHARD_MARK = "+"


@dataclass(frozen=True)
class Suite:
    name: str
    program: Path
    arguments: list[str]
    names: list[str]
    omitted: list[str]
    excuses: dict[str, str]
    shards: dict[str, str]
    is_serial: bool
    assumed: dict[str, str]

    def tests(self, wanted: list[str]) -> list[str]:
        """A test that has shards stands for all of them."""
        tests = [test for test in self.all_tests() if not matches(test, self.omitted)]
        return [part for test in tests for part in self.parts(test) if matches(test, wanted) or matches(part, wanted)]

    def parts(self, test: str) -> list[str]:
        shards = look_up(test, self.shards)
        return [test] if shards is None else [test + SHARD_MARK + shard for shard in expand_braces(shards)]

    def all_tests(self) -> list[str]:
        if self.names:
            return [test for pattern in self.names for test in expand_braces(pattern)]
        if not self.program.is_file():
            sys.exit(f"{self.name}: {self.program} has not been built")
        listing = subprocess.run([self.program, "--list"], capture_output=True, text=True, check=False)
        return listing.stdout.split()


def matches(test: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(test, choice) for pattern in patterns for choice in expand_braces(pattern))


def look_up(test: str, by_pattern: dict[str, str]) -> str | None:
    return next((value for pattern, value in by_pattern.items() if matches(test, [pattern])), None)


def expand_braces(pattern: str) -> list[str]:
    braces = re.search(r"\{(.*?)\}", pattern)
    if braces is None:
        return [pattern]
    endings = expand_braces(pattern[braces.end() :])
    return [pattern[: braces.start()] + choice + ending for choice in braces[1].split(",") for ending in endings]


def read_suites(table: Path, build: Path, list_name: str, device: str) -> dict[str, Suite]:
    suites = {}
    for name, row in tomllib.loads(table.read_text(encoding="utf-8-sig")).items():
        extra = row.get(list_name, [])
        if extra is not False:
            program = build / "test_conformance" / row.get("program", f"{name}/test_{name}")
            arguments = row.get("arguments", []) + extra
            suites[name] = Suite(
                name,
                program,
                arguments,
                names=row.get("names", []),
                omitted=row.get("omit", []),
                excuses=row.get("excused", {}) | row.get(f"excused_on_{device}", {}),
                shards=row.get("shards", {}) if list_name == "full" else {},
                is_serial=row.get("serial", False),
                assumed=row.get("assume", {}) if device == "cpu" else {},
            )
    return suites


def choose(suites: dict[str, Suite], choices: list[str]) -> list[tuple[Suite, list[str]]]:
    """The suites that the choices name, each with its chosen tests."""
    patterns: dict[str, list[str]] = {}
    for choice in choices or ["*"]:
        suite_pattern, _, test_pattern = choice.partition(":")
        names = [name for name in suites if fnmatchcase(name, suite_pattern)]
        if not names:
            sys.exit(f"no suite matches {suite_pattern!r}; this list has {', '.join(suites)}")
        for name in names:
            patterns.setdefault(name, []).append(test_pattern or "*")
    return [(suites[name], suites[name].tests(wanted)) for name, wanted in patterns.items()]


@dataclass(frozen=True)
class Runner:
    library: Path
    vendors: Path
    device: str
    results: Path
    time_limit: float
    resume: bool

    def file(self, suite: Suite, test: str, suffix: str) -> Path:
        return self.results / suite.name / f"{test}.{suffix}"

    def outcome(self, suite: Suite, test: str) -> str:
        record = self.file(suite, test, "outcome")
        if self.resume and record.is_file() and (earlier := record.read_text()) in HARMLESS:
            return earlier
        record.parent.mkdir(parents=True, exist_ok=True)
        record.unlink(missing_ok=True)
        outcome = self.execute(suite, test)
        if outcome == "fail" and test in suite.excuses:
            outcome = "excused"
        record.write_text(outcome)
        return outcome

    def execute(self, suite: Suite, test: str) -> str:
        report = self.file(suite, test, "json")
        report.unlink(missing_ok=True)
        environment = os.environ | {
            "OCL_ICD_VENDORS": str(self.vendors),
            "CL_DEVICE_TYPE": f"CL_DEVICE_TYPE_{self.device.upper()}",
            "CL_CONFORMANCE_RESULTS_FILENAME": str(report),
            # For `cl_offline_compiler`, and the `weftcl` that it calls.
            "PATH": os.pathsep.join([str(HERE), str(self.library.parent), *os.get_exec_path()]),
        }
        environment.pop("OCL_ICD_FILENAMES", None)
        with self.file(suite, test, "log").open("wb") as log, tempfile.TemporaryDirectory() as scratch:
            arguments = [argument.replace("$SCRATCH", scratch) for argument in suite.arguments]
            if extension := look_up(test, suite.assumed):
                environment["LD_PRELOAD"] = build_assumption(extension, Path(scratch))
            try:
                status = subprocess.run(
                    # Some programs look for their options only at the end.
                    [str(suite.program), *test.split(SHARD_MARK), *arguments],
                    cwd=suite.program.parent,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=self.time_limit,
                    check=False,
                ).returncode
            except subprocess.TimeoutExpired:
                return "timeout"
        if status < 0:
            return "crash"
        # A program that ran nothing also exits with 0, so only its own report counts as a pass.
        reported = set(json.loads(report.read_bytes())["results"].values()) if report.is_file() else set()
        if status != 0 or not reported or not reported <= {"pass", "skip"}:
            return "fail"
        return "pass" if "pass" in reported else "skip"


def build_assumption(extension: str, folder: Path) -> str:
    """A library that tells the program into which it is preloaded that the device has this extension."""
    library = folder / "assume.so"
    options = ["-shared", "-fPIC", f'-DEXTENSION="{extension}"']
    subprocess.run(["cc", *options, str(HERE / "assume.c"), "-o", str(library)], check=True)
    return str(library)


def register(library: Path, vendors: Path) -> Path:
    """Khronos's loader, unlike Debian's, takes only a folder of `.icd` files."""
    vendors.mkdir(parents=True, exist_ok=True)
    # Another runner's test may be reading the file, and if it is empty, the loader waits for itself.
    draft = vendors / f"{os.getpid()}.draft"
    draft.write_bytes(os.fsencode(library) + b"\n")
    draft.replace(vendors / "weft.icd")
    return vendors


def print_table(counts: dict[str, Counter[str]], times: dict[str, float]) -> None:
    width = max(len(name) for name in [*counts, "suite"])
    print(f"\n{'suite':{width}}", *(f"{outcome:>7}" for outcome in OUTCOMES), "seconds")
    for name, row in [*counts.items(), ("total", sum(counts.values(), Counter[str]()))]:
        seconds = times.get(name, sum(times.values()))
        print(f"{name:{width}}", *(f"{row[outcome]:7}" for outcome in OUTCOMES), f"{seconds:7.0f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("build", type=Path, help="the folder that the CTS was built in")
    parser.add_argument("choices", nargs="*", metavar="SUITE[:TEST]", help="what to run; both parts take wildcards")
    parser.add_argument("--list", choices=["quick", "full"], default="quick", help="the suites and their modes")
    parser.add_argument("--suites", type=Path, default=HERE / "suites.toml", help="the file that holds the lists")
    parser.add_argument("--library", type=Path, default=TARGET / "release/libweftcl.so", help="the driver")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="the first device of this type")
    parser.add_argument("--results", type=Path, default=TARGET / "cts", help="where logs and outcomes go")
    parser.add_argument("--time-limit", type=float, default=1200, metavar="SECONDS", help="for each test")
    parser.add_argument("--jobs", type=int, default=1, help="tests to run at once")
    parser.add_argument("--resume", action="store_true", help="keep earlier passes and skips, and run the rest")
    arguments = parser.parse_intermixed_args()
    if not arguments.library.is_file():
        parser.error(f"no driver at {arguments.library}")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    suites = read_suites(arguments.suites, arguments.build.resolve(), arguments.list, arguments.device)
    plan = choose(suites, arguments.choices)
    # Each list, device and back end has outcomes of its own, so that a resumed run cannot take another's.
    results = arguments.results.resolve() / f"{arguments.list}-{arguments.device}-{os.getenv('WEFT_ISA', 'default')}"
    library = arguments.library.resolve()
    vendors = register(library, results / "vendors")
    runner = Runner(library, vendors, arguments.device, results, arguments.time_limit, arguments.resume)
    jobs = [(suite, test) for suite, tests in plan for test in tests]

    turn = threading.Lock()

    def timed(job: tuple[Suite, str]) -> tuple[str, float]:
        with turn if job[0].is_serial else nullcontext():
            start = time.monotonic()
            return runner.outcome(*job), time.monotonic() - start

    counts: dict[str, Counter[str]] = {suite.name: Counter() for suite, _ in plan}
    times = dict.fromkeys(counts, 0.0)
    problems = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for done, ((suite, test), (outcome, seconds)) in enumerate(zip(jobs, pool.map(timed, jobs)), start=1):
            print(f"[{done}/{len(jobs)}] {outcome:7} {suite.name}:{test} ({seconds:.1f} s)", flush=True)
            counts[suite.name][outcome] += 1
            times[suite.name] += seconds
            if outcome == "excused":
                print(f"  {suite.excuses[test]}")
            elif outcome not in HARMLESS:
                problems.append(f"{outcome}: {runner.file(suite, test, 'log')}")
    problems += [f"{name}: no test ran" for name, row in counts.items() if row.total() == row["skip"]]
    print_table(counts, times)
    print("", *problems, sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted; --resume goes on from here")
