"""What the catalog says of a client."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .install import Library, Packages, home

Outcome = Literal["pass", "fail", "skip", "crash", "timeout"]
Outcomes = dict[str, Outcome]
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Job:
    """One process, which holds one test or many."""

    name: str
    command: Command
    # Finds each test's outcome in the output.
    read: Callable[[str], Outcomes]
    # The arguments that leave out all but these tests, or as many others as they can.
    narrow: Callable[[list[str]], list[str]] = lambda _: []


@dataclass(frozen=True)
class Measure:
    """One process that prints rates, where more is better. A row's pattern captures numbers, and the best counts."""

    name: str
    command: Command
    rows: Mapping[str, str]
    scale: float = 1


@dataclass(frozen=True)
class Client:
    name: str
    packages: Packages
    library: Library | None = None
    # Its tests, listed once it is installed.
    jobs: Callable[[], Iterable[Job]] = list
    # A short job to time with cold caches, named as the table should describe it.
    timed: Job | None = None
    measures: Sequence[Measure] = ()
    # What a user must set for it to run on a CPU device.
    setting: Mapping[str, str] = field(default_factory=dict)
    # What else its jobs need.
    environment: Mapping[str, str | Path] = field(default_factory=dict)
    # Patterns for the tests that a right driver may fail, each with the reason.
    excused: Mapping[str, str] = field(default_factory=dict)


def reader(pattern: str, words: Mapping[str, Outcome]) -> Callable[[str], Outcomes]:
    """Reads lines with a `word` for the outcome and, where there are several, the test's `name`."""

    def read(output: str) -> Outcomes:
        lines = (match.groupdict() for match in re.finditer(pattern, output, re.MULTILINE))
        return {line.get("name", ""): words.get(line["word"], "fail") for line in lines}

    return read


read_program = reader(r"^(?P<word>PASS|FAIL) (?P<name>.+)$", {"PASS": "pass"})


def program(client: str, *arguments: str, module: str | None = None) -> Command:
    """Runs a module in `programs`, by default the one with the client's name."""
    return [home(client) / "bin/python", "-m", f"clients.programs.{module or client}", *arguments]


def program_job(name: str, client: str, *arguments: str) -> Job:
    return Job(name, program(client, *arguments), read_program)


def pytest_job(name: str, client: str, *arguments: str | Path) -> Job:
    words: dict[str, Outcome] = {"PASSED": "pass", "XPASS": "pass", "SKIPPED": "skip", "XFAIL": "skip"}
    # Files share the names of tests, and folders those of files. The only module of a run has no name.
    test = r"(?P<name>(?:(?:\w+/)?\w+\.py)?::.+?)"
    read = reader(rf"^\S*?{test} (?P<word>PASSED|XPASS|SKIPPED|XFAIL|FAILED|ERROR)\b", words)

    def read_without_device(output: str) -> Outcomes:
        return read(re.sub(r"<context factory for .*?>>|<pyopencl\.\w+ '.*?>", "device", output))

    def narrow(tests: list[str]) -> list[str]:
        # Around the function's name there may be a class, parameters and a path.
        functions = {function for test in tests for function in re.findall(r"::(test\w*)", test)}
        return ["-k", " or ".join(sorted(functions))]

    pytest: Command = [home(client) / "bin/python", "-m", "pytest", "-vv", "--tb=short", "-p", "no:cacheprovider"]
    return Job(name, [*pytest, *arguments], read_without_device, narrow)
