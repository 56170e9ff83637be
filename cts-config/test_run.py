"""Tests the runner on a stand-in for a CTS program, whose tests do what their names say."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = """#!/bin/sh
report() { echo "{\\"results\\": {\\"test\\": \\"$1\\"}}" > "$CL_CONFORMANCE_RESULTS_FILENAME"; }
echo "$*" >> calls
case $1 in
--list) echo passes skips fails crashes hangs says_nothing ;;
passes) [ "$(cat "$OCL_ICD_VENDORS"/*.icd)" = "$0" ] && report pass ;;
skips) report skip ;;
fails) report fail; exit 1 ;;
crashes) kill -KILL $$ ;;
alone*) mkdir busy && sleep 0.1 && rmdir busy && report pass ;;
assumes) grep -q cl_made_up "$LD_PRELOAD" && report pass ;;
hangs) exec sleep 600 ;;
esac
"""


class RunnerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.build = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" é")))
        self.program = self.build / "test_conformance/basic/test_basic"
        self.program.parent.mkdir(parents=True)
        self.program.write_text(PROGRAM)
        self.program.chmod(0o755)

    def run_cts(self, *arguments: str) -> tuple[int, list[int]]:
        """The exit status, and the table's totals."""
        places = [self.build, "--library", self.program, "--results", self.build / "results"]
        command = [sys.executable, str(Path(__file__).with_name("run.py")), *map(str, places), *arguments]
        run = subprocess.run(command, cwd=self.build, capture_output=True, text=True, check=False)
        total = next(line for line in run.stdout.splitlines() if line.startswith("total"))
        return run.returncode, [int(count) for count in total.split()[1:-1]]

    def test_each_outcome_is_told_apart(self) -> None:
        self.assertEqual(self.run_cts("basic:passes", "basic:skips"), (0, [1, 0, 1, 0, 0, 0]))
        self.assertEqual(self.run_cts("basic:fails", "basic:crashes", "basic:says*"), (1, [0, 2, 0, 0, 1, 0]))
        self.assertEqual(self.run_cts("basic:hangs", "--time-limit", "0.1"), (1, [0, 0, 0, 0, 0, 1]))

    def test_a_suite_that_runs_nothing_fails(self) -> None:
        self.assertEqual(self.run_cts("basic:absent"), (1, [0, 0, 0, 0, 0, 0]))
        self.assertEqual(self.run_cts("basic:skips"), (1, [0, 0, 1, 0, 0, 0]))

    def test_an_excuse_covers_only_a_failure(self) -> None:
        table = self.build / "suites.toml"
        table.write_text('[basic]\nomit = ["hangs", "s*"]\nexcused = { passes = "a", fails = "b", crashes = "c" }')
        self.assertEqual(self.run_cts("--suites", str(table)), (1, [1, 0, 0, 1, 1, 0]))
        self.assertEqual(self.run_cts("--suites", str(table), "basic:fails"), (0, [0, 0, 0, 1, 0, 0]))

    def test_an_excuse_may_be_for_one_kind_of_device(self) -> None:
        table = self.build / "suites.toml"
        table.write_text('[basic]\nnames = ["fails"]\nexcused_on_gpu.fails = "a"')
        self.assertEqual(self.run_cts("--suites", str(table)), (1, [0, 1, 0, 0, 0, 0]))
        self.assertEqual(self.run_cts("--suites", str(table), "--device=gpu"), (0, [0, 0, 0, 1, 0, 0]))

    def test_the_full_list_runs_each_shard_of_a_test(self) -> None:
        table = self.build / "suites.toml"
        table.write_text('[basic]\nnames = ["passes", "skips"]\nshards = { "p*" = "{left,right}" }')
        self.assertEqual(self.run_cts("--suites", str(table)), (0, [1, 0, 1, 0, 0, 0]))
        for choice, passes in ("basic:passes", 2), ("basic:passes+right", 1):
            self.assertEqual(self.run_cts("--suites", str(table), "--list=full", choice), (0, [passes, 0, 0, 0, 0, 0]))
        calls = self.program.with_name("calls").read_text().splitlines()
        self.assertEqual(calls, ["passes", "skips", "passes left", "passes right", "passes right"])

    def test_serial_tests_take_turns(self) -> None:
        table = self.build / "suites.toml"
        table.write_text('[basic]\nnames = ["alone_{1,2,3}"]\nserial = true')
        self.assertEqual(self.run_cts("--suites", str(table), "--jobs=3"), (0, [3, 0, 0, 0, 0, 0]))

    def test_an_extension_is_assumed_only_of_the_cpu(self) -> None:
        table = self.build / "suites.toml"
        table.write_text('[basic]\nnames = ["assumes"]\nassume = { "a*" = "cl_made_up" }')
        self.assertEqual(self.run_cts("--suites", str(table)), (0, [1, 0, 0, 0, 0, 0]))
        self.assertEqual(self.run_cts("--suites", str(table), "--device=gpu"), (1, [0, 1, 0, 0, 0, 0]))

    def test_resuming_reruns_only_what_did_not_pass(self) -> None:
        for _ in range(2):
            self.assertEqual(self.run_cts("basic:passes", "basic:fails", "--resume"), (1, [1, 1, 0, 0, 0, 0]))
        calls = self.program.with_name("calls").read_text().split()
        self.assertEqual((calls.count("passes"), calls.count("fails")), (1, 2))
