"""A pytest plugin that keeps a few cases of every test function, the same ones on every run."""

import re
import zlib
from collections import defaultdict
from typing import Protocol

CASES_PER_FUNCTION = 3


class Item(Protocol):
    nodeid: str


def pytest_collection_modifyitems(items: list[Item]) -> None:
    functions = defaultdict[str, list[Item]](list)
    for item in items:
        # Parameters are in brackets, or in the name of a generated class.
        functions[re.sub(r"_param_\d+_.*(?=::)|\[.*", "", item.nodeid, flags=re.DOTALL)].append(item)

    def rank(item: Item) -> int:
        return zlib.crc32(item.nodeid.partition("::")[2].encode())

    items[:] = [item for cases in functions.values() for item in sorted(cases, key=rank)[:CASES_PER_FUNCTION]]
