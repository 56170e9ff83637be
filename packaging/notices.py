"""The licence notices of the code that is linked into Weft."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from binaries import CRATES, REPOSITORY, Binaries

LICENCE_FILE = re.compile(r"(?i)licen[cs]e|copying|copyright|notice|unlicense")
MINGW_NOTICE = Path("/usr/share/doc/mingw-w64-common/copyright")


def output_of(*command: str) -> str:
    return subprocess.check_output(command, cwd=REPOSITORY, encoding="utf-8")


def notices(binaries: Binaries) -> dict[str, bytes]:
    """Each file's name and contents."""
    toolchain = Path(output_of("rustc", "--print", "sysroot").strip())
    files = {"crates.txt": of_crates(binaries.rust_target).encode()}
    # A distribution's Rust keeps it elsewhere, and then crates.txt has to do.
    if (of_library := toolchain / "share/doc/rust/COPYRIGHT-library.html").exists():
        files["rust-standard-library.html"] = of_library.read_bytes()
    if binaries.is_for_windows:
        files["mingw-w64.txt"] = MINGW_NOTICE.read_bytes()
    return files


def of_crates(target: str) -> str:
    listing = ["--locked", "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none"]
    linked = {tuple(line.split()[:2]) for line in output_of("cargo", "tree", *CRATES, *listing).splitlines()}
    metadata = json.loads(output_of("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target))
    lines = ["Weft contains Rust's standard library (MIT OR Apache-2.0), and these crates:", ""]
    users_of_text = defaultdict(list)
    for crate in metadata["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            name = f"{crate['name']} {crate['version']}"
            authors = f", by {', '.join(crate['authors'])}" if crate["authors"] else ""
            lines.append(f"{name} ({crate['license']}){authors}, from {crate['repository']}")
            for file in sorted(Path(crate["manifest_path"]).parent.iterdir()):
                if file.is_file() and LICENCE_FILE.match(file.name):
                    users_of_text[file.read_text(encoding="utf-8", errors="replace").strip()].append(name)
    for text, users in users_of_text.items():
        lines += ["", "=" * 80, f"From {', '.join(users)}:", "", text]
    return "\n".join(lines) + "\n"
