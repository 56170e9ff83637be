"""Weft, an OpenCL driver. PyOpenCL, dpctl and dpnp find it without this package being imported.

Each of them may have another ICD loader, and all that those have in common is a variable of the environment. So
`weftcl.pth` has that set when one of them is imported. Every start of Python runs this file, so it imports little.
"""

import os
import sys

COMMAND = os.path.join(os.path.dirname(__file__), "weftcl.exe" if os.name == "nt" else "weftcl")
# dpnp imports dpctl.
CLIENTS = ("pyopencl", "dpctl")


def register() -> None:
    """Adds Weft to the drivers of this process and its children. A loader that has listed its own does not see it."""
    import subprocess
    import warnings

    try:
        answer = subprocess.run([COMMAND, "variable"], stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        reason = os.fsdecode(getattr(error, "stderr", b"")).strip() or error
        warnings.warn(f"Weft is not added to the OpenCL drivers: {reason}", stacklevel=2)
        return
    if answer.stdout:
        name, _, value = os.fsdecode(answer.stdout).partition("=")
        os.environ[name] = value


class _ImportWatcher:
    """Finds no module, and only sees which are asked for."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in CLIENTS:
            register()


def register_on_demand() -> None:
    if _ImportWatcher not in sys.meta_path:
        sys.meta_path.insert(0, _ImportWatcher)
