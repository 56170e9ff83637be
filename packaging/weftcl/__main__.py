"""Starts the `weftcl` command, which has to stay beside the driver."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("weftcl"), ["weftcl", *sys.argv[1:]])


if __name__ == "__main__":
    main()
