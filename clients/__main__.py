"""Installs real OpenCL applications in a cache folder, and runs them on Weft and on other drivers."""

import argparse
import subprocess
import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from . import modes
from .catalog import CLIENTS, PEERS
from .client import Client, Job, Measure
from .driver import REPOSITORY, Driver
from .install import build, home, install

TARGET = REPOSITORY / "target"
Named = TypeVar("Named", Job, Measure)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m clients", description=__doc__)
    add = parser.add_argument
    add("choices", nargs="*", metavar="CLIENT[:JOB]", help="what to run; both parts take wildcards (default: all)")
    add("--mode", choices=["check", "timing", "throughput"], default="check", help="(default: check)")
    add("--library", type=Path, default=TARGET / "release/libweftcl.so", help="the driver under test")
    add("--beside", type=Path, action="append", default=[], metavar="LIBRARY", help="another driver, to compare")
    add("--peers", action="store_true", help=f"compare with {' and '.join(PEERS)}, from conda-forge")
    add("--everywhere", action="store_true", help="check all tests on the other drivers, not just those that fail")
    add("--time-limit", type=float, default=600, metavar="SECONDS", help="for each process (default: 600)")
    add("--logs", type=Path, default=TARGET / "clients", help="(default: target/clients)")
    return parser.parse_intermixed_args()


def choose(choices: list[str]) -> list[tuple[Client, list[str]]]:
    """The clients that the choices name, each with the patterns for its jobs."""
    patterns: dict[str, list[str]] = {client.name: [] for client in CLIENTS}
    for choice in choices or ["*"]:
        client_pattern, _, job_pattern = choice.partition(":")
        names = [name for name in patterns if fnmatchcase(name, client_pattern)]
        if not names:
            sys.exit(f"no client matches {client_pattern!r}; there are {', '.join(patterns)}")
        for name in names:
            patterns[name].append(job_pattern or "*")
    return [(client, patterns[client.name]) for client in CLIENTS if patterns[client.name]]


def find_drivers(arguments: argparse.Namespace) -> list[Driver]:
    libraries: dict[str, Path] = {"Weft" if "weft" in arguments.library.name else "tested": arguments.library}
    for number, library in enumerate(arguments.beside, start=1):
        libraries[f"{library.name} ({number})"] = library
    for name, (packages, library) in PEERS.items() if arguments.peers else []:
        install(name, packages)
        libraries[name] = home(name) / library
    for library in libraries.values():
        if not library.is_file():
            sys.exit(f"no driver at {library}")
    return [Driver(name, path.resolve(), arguments.logs, arguments.time_limit) for name, path in libraries.items()]


def matching(candidates: Iterable[Named], patterns: list[str]) -> list[Named]:
    return [one for one in candidates if any(fnmatchcase(one.name, pattern) for pattern in patterns)]


def main() -> bool:
    arguments = parse_arguments()
    chosen, drivers = choose(arguments.choices), find_drivers(arguments)
    clients = [client for client, _ in chosen]
    for client in clients:
        install(client.name, client.packages)
        if client.library:
            build(client.name, client.library)
    if arguments.mode == "check":
        plan = [(client, matching(client.jobs(), patterns)) for client, patterns in chosen]
        return modes.check(plan, drivers, arguments.everywhere)
    if arguments.mode == "timing":
        return modes.timing(clients, drivers)
    return modes.throughput([(client, matching(client.measures, patterns)) for client, patterns in chosen], drivers)


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("interrupted")
