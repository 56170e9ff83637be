"""Packs binaries, and prints the path of each package."""

import argparse
import os
from pathlib import Path

import formats
from binaries import OLDEST_GLIBC, Binaries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("built", type=Path, nargs="*", help="folders of binaries; without any, this system's .deb")
    parser.add_argument("--portable", action="store_true", help=f"refuse binaries past glibc 2.{OLDEST_GLIBC}")
    arguments = parser.parse_intermixed_args()
    output = arguments.output.resolve()
    os.umask(0o022)
    output.mkdir(parents=True, exist_ok=True)
    if not arguments.built:
        print(formats.deb(Binaries.for_this_system(), output))
    for binaries in (Binaries(folder.resolve()) for folder in arguments.built):
        if arguments.portable and binaries.glibc > OLDEST_GLIBC:
            parser.error(f"the binaries in {binaries.folder} need glibc 2.{binaries.glibc}")
        native = [formats.windows_zip] if binaries.is_for_windows else [formats.deb, formats.conda]
        for pack in [formats.wheel, *native]:
            print(pack(binaries, output), flush=True)


if __name__ == "__main__":
    main()
