"""A pytest plugin that finds which of the code on the paper's page its own row's tests run.

Each test is cut short once it has reached all the code that it is still needed for.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

DOCS = Path(__file__).parent.parent / "docs"
LINK = re.compile(r"\[`([\w.]+)`\]\((\.\./[\w/]+\.py)\)")


class Row(NamedTuple):
    part: str
    code: list[tuple[str, Path]]
    tests: list[tuple[str, Path]]


def rows():
    found = []
    for line in (DOCS / "paper.md").read_text(encoding="utf-8").splitlines():
        links = [(name, (DOCS / path).resolve()) for name, path in LINK.findall(line)]
        tests = [link for link in links if link[1].parent.name == "tests"]
        if links:  # a row of a table, or a departure that cites a test
            part = line.strip("| ").partition("|")[0].strip()
            found.append(Row(part, [x for x in links if x not in tests], tests))
    return found


ROWS = rows()
UNREACHED = {(row.part, name, path) for row in ROWS for name, path in row.code}
MISSING = {test for row in ROWS for test in row.tests}


def is_named(item, name, path):
    return item.path.resolve() == path and name in item.originalname


def wanted_of(item):
    parts = {row.part for row in ROWS if any(is_named(item, *test) for test in row.tests)}
    return {entry for entry in UNREACHED if entry[0] in parts}


def pytest_collection_modifyitems(items):
    MISSING.difference_update([test for test in MISSING if any(is_named(x, *test) for x in items)])
    items[:] = filter(wanted_of, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if not wanted_of(item):
        pytest.skip("its code was reached by an earlier test")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    wanted, seen = wanted_of(item), set()

    def watch(frame, event, argument):
        if (code := frame.f_code) in seen:
            return
        seen.add(code)
        for entry in list(wanted):
            _, name, path = entry
            if f"{code.co_qualname}.".startswith(f"{name}.") and path.samefile(code.co_filename):
                wanted.remove(entry)
                UNREACHED.remove(entry)
        if not wanted:
            pytest.skip("all its code was reached")

    sys.settrace(watch)
    try:
        return (yield)
    finally:
        sys.settrace(None)


def pytest_sessionfinish():
    found = {
        "missing tests": sorted(name for name, _ in MISSING),
        "code that its tests never run": sorted(f"{part}: {name}" for part, name, _ in UNREACHED),
    }
    Path(os.environ["PAPER_MAP_RESULT"]).write_text(json.dumps(found))
