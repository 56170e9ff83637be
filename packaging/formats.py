"""Each kind of package. A function writes one into a folder, and gives its path."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from binaries import REPOSITORY, Binaries, version
from notices import notices

SUMMARY = "OpenCL driver for CPUs and GPUs"
REGISTRATION = "etc/OpenCL/vendors/weftcl.icd"
# Conda replaces it with the environment's path.
CONDA_PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"


def write(path: Path, contents: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def copy_files(binaries: Binaries, programs: Path, manual: Path) -> None:
    for file in binaries.files:
        write(programs / file.name, file.read_bytes())
    (programs / binaries.files[0].name).chmod(0o755)
    for page in REPOSITORY.glob("docs/*.md"):
        write(manual / page.name, page.read_bytes())
    for name, text in notices(binaries).items():
        write(manual / "licenses" / name, text)


def lay_out_prefix(binaries: Binaries, prefix: Path) -> None:
    copy_files(binaries, prefix / "lib/weftcl", prefix / "share/doc/weftcl")
    (prefix / "bin").mkdir()
    (prefix / "bin/weftcl").symlink_to("../lib/weftcl/weftcl")


def wheel(binaries: Binaries, output: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        build = [sys.executable, "-B", "-m", "hatchling", "build", "--target", "wheel", "--directory", scratch]
        subprocess.run(build, cwd=REPOSITORY, env={**os.environ, "WEFT_PREBUILT": str(binaries.folder)}, check=True)
        (package,) = Path(scratch).iterdir()
        return Path(shutil.move(package, output / package.name))


def windows_zip(binaries: Binaries, output: Path) -> Path:
    with tempfile.TemporaryDirectory() as root:
        copy_files(binaries, Path(root, "weftcl"), Path(root, "weftcl/docs"))
        return Path(shutil.make_archive(str(output / f"weftcl-{version()}-windows-x86_64"), "zip", root))


def deb(binaries: Binaries, output: Path) -> Path:
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[binaries.machine]
    package = output / f"weftcl_{version()}_{architecture}.deb"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        lay_out_prefix(binaries, root / "usr")
        # It is not listed as a configuration file, so removing the package removes it.
        write(root / REGISTRATION, "/usr/lib/weftcl/libweftcl.so\n")
        control = {
            "Package": "weftcl",
            "Version": version(),
            "Architecture": architecture,
            "Maintainer": "The Weft project",
            "Installed-Size": sum(path.lstat().st_size for path in root.rglob("*")) >> 10,
            "Depends": f"libc6 (>= 2.{binaries.glibc}), libgcc-s1 | libgcc1, ocl-icd-libopencl1 | libopencl1",
            "Suggests": "libze1",
            "Provides": "opencl-icd",
            "Section": "libs",
            "Priority": "optional",
            "Description": f"{SUMMARY}\n"
            " Weft compiles OpenCL C and SPIR-V kernels just in time, and vectorizes them\n"
            " across work-items. The package registers it with the system's OpenCL loader,\n"
            " and has the weftcl command.",
        }
        write(root / "DEBIAN/control", "".join(f"{name}: {value}\n" for name, value in control.items()))
        build = ["dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", str(root), str(package)]
        subprocess.run(build, stdout=subprocess.DEVNULL, check=True)
    return package


def conda(binaries: Binaries, output: Path) -> Path:
    """The folder becomes a channel that has it."""
    subdir = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[binaries.machine]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        lay_out_prefix(binaries, root)
        write(root / REGISTRATION, f"{CONDA_PLACEHOLDER}/lib/weftcl/libweftcl.so\n")
        paths = [conda_path(root, file) for file in sorted(root.rglob("*")) if file.is_file()]
        index = {
            "name": "weftcl",
            "version": version(),
            "build": "0",
            "build_number": 0,
            "subdir": subdir,
            "depends": [f"__glibc >=2.{binaries.glibc}", "libgcc", "ocl-icd"],
            "timestamp": int(time.time() * 1000),
        }
        write(root / "info/index.json", json.dumps(index))
        write(root / "info/paths.json", json.dumps({"paths_version": 1, "paths": paths}))
        write(root / "info/files", "".join(f"{path['_path']}\n" for path in paths))
        write(root / "info/about.json", json.dumps({"summary": SUMMARY}))
        package = output / subdir / f"weftcl-{version()}-0.tar.bz2"
        package.parent.mkdir(exist_ok=True)
        archive = ["tar", "--create", "--bzip2", "--owner=0", "--group=0", "--file", str(package)]
        subprocess.run([*archive, *sorted(os.listdir(root))], cwd=root, check=True)
    contents = package.read_bytes()
    record = {**index, "sha256": hashlib.sha256(contents).hexdigest(), "size": len(contents)}
    # Every channel must list the packages for any platform, even if it has none.
    for name, packages in [(subdir, {package.name: record}), ("noarch", {})]:
        write(output / name / "repodata.json", json.dumps({"info": {"subdir": name}, "packages": packages}))
    return package


def conda_path(root: Path, file: Path) -> dict[str, str | int]:
    path, contents = str(file.relative_to(root)), file.read_bytes()
    return {
        "_path": path,
        "path_type": "softlink" if file.is_symlink() else "hardlink",
        "sha256": hashlib.sha256(contents).hexdigest(),
        "size_in_bytes": len(contents),
        **({"prefix_placeholder": CONDA_PLACEHOLDER, "file_mode": "text"} if path == REGISTRATION else {}),
    }
