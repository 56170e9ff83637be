"""`MODE [TEST...]`: has hashcat find the password of its own example for a hash mode, and run its benchmark."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from . import run_tests


def hashcat(*arguments: str) -> str:
    command = ["./hashcat", "--quiet", "--machine-readable", "--hash-type", sys.argv[1], *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout)
    done.check_returncode()
    return done.stdout


def crack(*attack: str) -> None:
    """Like the benchmark, this starts with hashcat's self-test, and fails if that does."""
    (example,) = json.loads(hashcat("--example-hashes")).values()
    password = example["example_pass"]
    Path("words").write_text("\n".join([*(f"wrong-{number:04}" for number in range(40)), password, ""]))
    Path("mask").write_text(f"?a{password[1:]}\n")
    hashcat("--potfile-disable", "--outfile-format=2", "--outfile=found", example["example_hash"], *attack)
    found = Path("found").read_text()
    Path("found").unlink()
    assert found == f"{password}\n", found


def benchmark() -> None:
    rate = int(hashcat("--benchmark").split(":")[-1])
    print("H/s", rate)
    assert rate > 0


if __name__ == "__main__":
    # Outside /usr/bin, hashcat looks for its data beside itself, and keeps its kernel cache there.
    shutil.copy(Path(sys.prefix, "usr/bin/hashcat"), ".")
    for path in (Path(sys.prefix, "usr/share/hashcat")).iterdir():
        Path(path.name).unlink(missing_ok=True)
        Path(path.name).symlink_to(path)
    # The benchmark reloads the program binaries of the mask attack. The word list takes the general kernels.
    tests = {
        "mask": lambda: crack("--optimized-kernel-enable", "--attack-mode=3", "mask"),
        "benchmark": benchmark,
        "words": lambda: crack("--attack-mode=0", "words"),
    }
    run_tests(tests, sys.argv[2:])
