"""Puts the driver, the command and the licence notices into the wheel."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.append(str(Path(__file__).parent))

from binaries import Binaries
from notices import notices


class AddBinaries(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binaries = Binaries.for_this_system()
        for file in binaries.files:
            build_data["force_include"][str(file)] = f"weftcl/{file.name}"
        # It is removed along with this object.
        self.scratch = tempfile.TemporaryDirectory()
        for name, text in notices(binaries).items():
            Path(self.scratch.name, name).write_bytes(text)
        build_data["extra_metadata"][self.scratch.name] = "licenses"
        build_data["pure_python"] = False
        platform = "win_amd64" if binaries.is_for_windows else f"manylinux_2_{binaries.glibc}_{binaries.machine}"
        build_data["tag"] = f"py3-none-{platform}"
