"""The three tables. Each mode says whether all went well on the first driver, which is the one under test."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from statistics import geometric_mean, median
from typing import get_args

from .client import Client, Job, Measure, Outcome, Outcomes
from .driver import Driver

HARMLESS = ("pass", "skip")


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in [heading, ["---"] * len(heading), *rows]:
        print("|", " | ".join(map(str, row)), "|")


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def attempt(driver: Driver, client: Client, job: Job, only: Sequence[str] = ()) -> Outcomes:
    narrowing = job.narrow(list(only)) if only and all(only) else []
    run = driver.run(client, job.name, [*job.command, *narrowing])
    outcomes = run.outcomes(job)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in Counter(outcomes.values()).items())
    progress(f"{driver.name} {client.name}:{job.name}: {summary} ({run.seconds:.1f} s)")
    return outcomes


def check(plan: Sequence[tuple[Client, list[Job]]], drivers: Sequence[Driver], everywhere: bool) -> bool:
    counts = {(client.name, driver.name): Counter[str]() for client, _ in plan for driver in drivers}
    notes, problems = [], []
    for client, jobs in plan:
        for job in jobs:
            first = attempt(drivers[0], client, job)
            failed = [test for test, outcome in first.items() if outcome not in HARMLESS]
            only = [] if everywhere else failed
            others = {one.name: attempt(one, client, job, only) for one in drivers[1:] if failed or everywhere}
            for name, outcomes in {drivers[0].name: first, **others}.items():
                counts[client.name, name].update(outcomes.values())
            for test in failed:
                name = f"{job.name}:{test}".removesuffix(":")
                beside = "".join(f"; {other}: {found.get(test, 'no such result')}" for other, found in others.items())
                excuse = next((why for pattern, why in client.excused.items() if fnmatchcase(name, pattern)), None)
                if excuse and first[test] == "fail":
                    notes.append(f"excused: {client.name}:{name} ({excuse}{beside})")
                else:
                    problems.append(f"{first[test]}: {client.name}:{name} ({drivers[0].log(client, job.name)}{beside})")
        own = counts[client.name, drivers[0].name]
        if own.total() == own["skip"]:
            problems.append(f"{client.name}: no test ran")
    columns = get_args(Outcome)
    rows = [[*names, *(row[outcome] for outcome in columns)] for names, row in counts.items() if row]
    print_table(["client", "driver", *columns], rows)
    print("", *notes, *problems, sep="\n")
    return not problems


def timing(clients: Sequence[Client], drivers: Sequence[Driver]) -> bool:
    rows, well = [], True
    for client in clients:
        if job := client.timed:
            setting = " ".join(f"`{name}={value}`" for name, value in client.setting.items())
            row = [client.name, setting or "none", job.name]
            for driver in drivers:
                run = driver.run(client, "timing", job.command)
                outcomes = set(run.outcomes(job).values())
                right = "pass" in outcomes and outcomes <= set(HARMLESS)
                wrong = f"over {driver.time_limit:.0f} s" if run.status is None else "fails"
                row.append(f"{run.seconds:.1f} s" if right else wrong)
                well &= right or driver is not drivers[0]
                progress(f"{driver.name} {client.name}: {row[-1]}")
            rows.append(row)
    print_table(["client", "setting", "job", *(driver.name for driver in drivers)], rows)
    return well


def throughput(plan: Sequence[tuple[Client, list[Measure]]], drivers: Sequence[Driver]) -> bool:
    rows: dict[str, list[float]] = {}
    for client, measures in plan:
        for measure in measures:
            for driver in drivers:
                # A peer can take minutes to compile what is measured in seconds.
                run = driver.run(client, f"rate-{measure.name}", measure.command, keep_caches=driver is not drivers[0])
                progress(f"{driver.name} {client.name}:{measure.name}: {run.seconds:.1f} s")
                for row, pattern in measure.rows.items():
                    numbers = re.findall(pattern, run.output, re.MULTILINE) if run.status == 0 else []
                    rows.setdefault(row, []).append(max(map(float, numbers), default=0) * measure.scale)

    print_rates(rows, drivers)
    return bool(rows) and all(rates[0] for rates in rows.values())


def print_rates(rows: Mapping[str, list[float]], drivers: Sequence[Driver]) -> None:
    """A rate of zero stands for a failure."""
    ratios = {row: first / max(others) for row, (first, *others) in rows.items() if first and any(others)}
    lines = [
        [row, *(f"{rate:.4g}" if rate else "fails" for rate in rates), f"{ratios[row]:.2f}x" if row in ratios else ""]
        for row, rates in rows.items()
    ]
    if found := list(ratios.values()):
        summaries = {"geometric mean": geometric_mean(found), "median": median(found), "worst": min(found)}
        lines += [[name, *[""] * len(drivers), f"{ratio:.2f}x"] for name, ratio in summaries.items()]
    print_table(["measure", *(driver.name for driver in drivers), "to the best other"], lines)
