"""Tests what the packages learn from a folder of binaries."""

import tempfile
import unittest
from pathlib import Path

from binaries import OLDEST_GLIBC, Binaries


class GlibcTest(unittest.TestCase):
    def glibc(self, files: dict[str, bytes]) -> int:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, contents in files.items():
            (folder / name).write_bytes(contents)
        return Binaries(folder).glibc

    def test_the_newest_symbol_of_either_file_counts(self) -> None:
        self.assertEqual(self.glibc({"weftcl": b"\0GLIBC_2.4\0", "libweftcl.so": b"\0GLIBC_2.34\0GLIBC_2.2.5"}), 34)

    def test_windows_binaries_ask_for_no_newer_one(self) -> None:
        self.assertEqual(self.glibc({"weftcl.exe": b"MZ", "weftcl.dll": b"MZ"}), OLDEST_GLIBC)
