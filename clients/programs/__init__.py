"""Programs for the clients that ship no tests. Each runs in its client's own Python, and reports through this."""

import time
import traceback
from collections.abc import Callable, Mapping


def run_tests(tests: Mapping[str, Callable[[], None]], chosen: list[str]) -> None:
    """Runs the chosen tests, or all of them. A test fails by raising."""
    for name in chosen or tests:
        try:
            tests[name]()
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            print(f"FAIL {name}", flush=True)
        else:
            print(f"PASS {name}", flush=True)


def best_time(step: Callable[[], object], seconds: float) -> float:
    """Runs a step once to compile it, repeats it for a while, and gives its shortest time."""
    step()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return min(times)
