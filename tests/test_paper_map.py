"""The manual's map of the paper names only code and tests that exist."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"
PAGE = (DOCS / "paper.md").read_text(encoding="utf-8")
NAMED = sorted(set(re.findall(r"\[`([\w.]+)`\]\((\.\./[\w/]+\.py)\)", PAGE)))


@pytest.mark.parametrize(("name", "path"), NAMED)
def test_a_link_names_something_that_its_file_defines(name, path):
    source = (DOCS / path).read_text(encoding="utf-8")
    for part in name.split("."):
        pattern = rf"def test_\w*{part}" if "/tests/" in path else rf"(def|class) {part}\b"
        assert re.search(pattern, source)


def test_each_part_of_the_paper_has_a_row_with_code_and_a_test():
    rows = [line for line in PAGE.splitlines() if "../src/" in line and "../tests/" in line]
    heads = " ".join(row.split("|")[1] for row in rows)
    parts = {
        "Algorithm": "1 2 3 4",
        "Eq": "1 2 3 4 5 6 7",
        "Definition": "3.3 3.4 3.5 4.1 4.4 4.8",
        "Assumption": "3.1 3.2 4.2 4.3 4.6 4.7",
    }
    wanted = [f"{kind} {number}" for kind, numbers in parts.items() for number in numbers.split()]
    assert [part for part in wanted if part not in heads] == []
