"""Runs a client's process on one driver, in a scratch folder that also holds every cache."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from .client import Client, Command, Job, Outcomes
from .install import home

REPOSITORY = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Run:
    output: str
    # None if the time ran out.
    status: int | None
    seconds: float

    def outcomes(self, job: Job) -> Outcomes:
        """By test. The empty name stands for the process as a whole."""
        outcomes = job.read(self.output)
        if self.status is None:
            outcomes[""] = "timeout"
        elif self.status < 0:
            outcomes[""] = "crash"
        elif not outcomes or (self.status != 0 and "fail" not in outcomes.values()):
            outcomes[""] = "fail"
        return outcomes


@dataclass(frozen=True)
class Driver:
    name: str
    library: Path
    logs: Path
    time_limit: float

    def log(self, client: Client, name: str) -> Path:
        return self.logs / self.name / client.name / f"{quote(name, safe='@ ').replace(' ', '_')}.log"

    def environment(self, client: Client, scratch: Path) -> dict[str, str | Path]:
        # Some clients bring a loader of their own, and a folder of vendors is what all loaders understand.
        (scratch / "only.icd").write_text(f"{self.library}\n")
        environment: dict[str, str | Path] = {
            **os.environ,
            "OCL_ICD_VENDORS": scratch,
            "HOME": scratch,
            "XDG_CACHE_HOME": scratch / "cache",
            "PYTHONPATH": REPOSITORY,
            "OPENBLAS_NUM_THREADS": "1",
        }
        environment.pop("OCL_ICD_FILENAMES", None)
        # A driver from conda-forge needs its own libstdc++, and the client would load the system's first.
        for folder in self.library.parents[:2]:
            if (runtime := folder / "libstdc++.so.6").exists():
                environment["LD_PRELOAD"] = runtime
        return {**environment, **client.setting, **client.environment}

    def run(self, client: Client, name: str, command: Command, keep_caches: bool = False) -> Run:
        log = self.log(client, name)
        log.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as temporary, log.open("wb") as output:
            scratch = home(client.name) / "kept" / self.name if keep_caches else Path(temporary)
            scratch.mkdir(parents=True, exist_ok=True)
            environment = self.environment(client, scratch)
            start = time.monotonic()
            process = subprocess.Popen(
                command,
                cwd=scratch,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            try:
                status: int | None = process.wait(self.time_limit)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            seconds = time.monotonic() - start
        return Run(log.read_text(encoding="utf-8", errors="replace"), status, seconds)
