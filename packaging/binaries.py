"""The driver and the command, built for one system."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
CRATES = ["--package", "weft-icd", "--package", "weft-cli"]
# The minor version of the oldest glibc that packages are made for.
OLDEST_GLIBC = 28
ELF_MACHINES = {62: "x86_64", 183: "aarch64"}


@dataclass(frozen=True)
class Binaries:
    folder: Path

    @staticmethod
    def for_this_system() -> "Binaries":
        """Builds them, unless WEFT_PREBUILT names a folder that has them."""
        if prebuilt := os.environ.get("WEFT_PREBUILT"):
            return Binaries(Path(prebuilt).resolve(strict=True))
        if not shutil.which("cargo"):
            sys.exit("Weft is built with Rust's cargo, which is not on the PATH.")
        build: list[str] = ["cargo", "build", "--release", *CRATES, "--target-dir", str(target_folder())]
        subprocess.run(build, cwd=REPOSITORY, stdout=sys.stderr, check=True)
        return Binaries(target_folder() / "release")

    @property
    def is_for_windows(self) -> bool:
        return (self.folder / "weftcl.dll").exists()

    @property
    def files(self) -> list[Path]:
        names = ("weftcl.exe", "weftcl.dll") if self.is_for_windows else ("weftcl", "libweftcl.so")
        return [self.folder / name for name in names]

    @property
    def machine(self) -> str:
        if self.is_for_windows:
            return "x86_64"
        with self.files[0].open("rb") as program:
            return ELF_MACHINES[program.read(20)[18]]

    @property
    def rust_target(self) -> str:
        return f"{self.machine}-{'pc-windows' if self.is_for_windows else 'unknown-linux'}-gnu"

    @property
    def glibc(self) -> int:
        """The minor version that they need, going by the versions of the symbols that they import."""
        versions = [re.findall(rb"\0GLIBC_2\.(\d+)", file.read_bytes()) for file in self.files]
        return max([OLDEST_GLIBC, *(int(minor) for found in versions for minor in found)])


def target_folder() -> Path:
    return REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")


def version() -> str:
    (found,) = re.findall(r'(?m)^version = "(.+)"', (REPOSITORY / "Cargo.toml").read_text())
    return str(found)
