"""Puts each client in a folder of its own. Nothing is installed in the system, so no driver gets registered."""

import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft-clients"
CONDA_CREATE = Path(__file__).resolve().parent.parent / "scripts/conda-create"


@dataclass(frozen=True)
class Packages:
    # Unpacked without their dependencies, so name each library that a bare system lacks.
    debian: Sequence[str] = ()
    # Files of the Debian packages that are large and of no use here.
    leave_out: Sequence[str] = ()
    pypi: Sequence[str] = ()
    # Source distributions from PyPI, unpacked for their tests.
    sources: Sequence[str] = ()
    conda: Sequence[str] = ()


@dataclass(frozen=True)
class Library:
    """Our C++ for a client that is only headers. It becomes `built.so` in the client's folder."""

    source: Path
    # The compiler and its options.
    command: Sequence[str]


def home(name: str) -> Path:
    return CACHE / name


def install(name: str, packages: Packages) -> None:
    folder = home(name)
    stamp = folder / "installed"
    if stamp.is_file() and stamp.read_text() == repr(packages):
        return
    print(f"Installing {name} in {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)

    def call(*command: str | Path) -> None:
        subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)

    if packages.conda:
        subprocess.run([CONDA_CREATE, folder, *packages.conda], stdout=sys.stderr, check=True)
    venv.create(folder, symlinks=True, with_pip=bool(packages.pypi or packages.sources))
    if packages.pypi:
        call(folder / "bin/pip", "install", "--quiet", *packages.pypi)
    for source in packages.sources:
        call(folder / "bin/pip", "download", "--quiet", "--no-deps", "--no-binary", source.partition("==")[0], source)
    for archive in list(folder.glob("*.tar.gz")):
        call("tar", "--extract", "--file", archive, "--strip-components=1", "--one-top-level=source")
        archive.unlink()
    if packages.debian:
        call("apt-get", "download", "-qq", *packages.debian)
    for archive in list(folder.glob("*.deb")):
        exclusions = [f"--exclude={pattern}" for pattern in packages.leave_out]
        with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as contents:
            subprocess.run(["tar", "--extract", *exclusions], cwd=folder, stdin=contents.stdout, check=True)
        archive.unlink()
    stamp.write_text(repr(packages))


def build(name: str, library: Library) -> None:
    stamp, recipe = home(name) / "built", f"{library.command}\n{library.source.read_text()}"
    if stamp.is_file() and stamp.read_text() == recipe:
        return
    print(f"Building {library.source}", file=sys.stderr)
    compiler, *options = library.command
    output = home(name) / "built.so"
    subprocess.run([compiler, "-O2", "-shared", "-fPIC", library.source, *options, "-o", output], check=True)
    stamp.write_text(recipe)
