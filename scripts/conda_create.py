"""Makes a conda environment in a new folder. If that fails, no folder is left."""

import argparse
import asyncio
import shutil
from pathlib import Path

import rattler


async def create(prefix: Path, specs: list[str], channels: list[Path], foreign: str | None) -> None:
    platform = rattler.Subdir(foreign) if foreign else rattler.Subdir.current()
    records = await rattler.solve(
        [*(folder.resolve().as_uri() for folder in channels), "conda-forge"],
        specs,
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, platform=platform, execute_link_scripts=not foreign, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(prog="conda-create", description=__doc__)
    parser.add_argument("prefix", type=Path, help="the new folder")
    parser.add_argument("specs", nargs="+", metavar="package", help="such as level-zero=1.33")
    parser.add_argument("--platform", help="take another system's packages, such as win-64")
    parser.add_argument("--channel", type=Path, action="append", default=[], help="a folder to look in first")
    arguments = parser.parse_args()
    prefix = arguments.prefix.absolute()
    if prefix.exists():
        parser.error(f"{prefix} exists")
    try:
        asyncio.run(create(prefix, arguments.specs, arguments.channel, arguments.platform))
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise


if __name__ == "__main__":
    main()
