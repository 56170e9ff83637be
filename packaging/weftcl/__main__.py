"""Starts the `weftcl` command, which has to stay beside the driver."""

import os
import subprocess
import sys

from weftcl import COMMAND


def main() -> None:
    if os.name == "nt":
        # There, `execv` would not wait for the program.
        sys.exit(subprocess.call([COMMAND, *sys.argv[1:]]))
    os.execv(COMMAND, ["weftcl", *sys.argv[1:]])


if __name__ == "__main__":
    main()
