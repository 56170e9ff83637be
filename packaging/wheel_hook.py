"""Puts the driver and the command into the wheel.

PyOpenCL's wheels bring an ICD loader that lives in `pyopencl/.libs` and reads the `.icd` files there. Ours names the
driver from `$ORIGIN`, which `dlopen` takes to be that folder, so the environment can be anywhere.
"""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Binaries(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        script = Path(self.root, "packaging", "binaries")
        built = Path(subprocess.check_output(["bash", script], text=True).rstrip("\n"))
        for name in ("weftcl", "libweftcl.so"):
            build_data["force_include"][str(built / name)] = f"weftcl/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
