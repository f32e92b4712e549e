"""Runs the manual's examples: each page's Python and shell blocks, in order, in an empty folder.

An `output` block says what the block before it prints.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from printed import says

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
def test_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    text = page.read_text(encoding="utf-8")
    names, wrong = {"__name__": "__main__"}, []
    for block, following in pairwise([*FENCE.finditer(text), None]):
        language, title, body = block.groups()
        line = text.count("\n", 0, block.start(3))
        if title:
            Path(title).write_text(body, encoding="utf-8")
            continue
        if language == "python":
            # Blank lines make a traceback point at the page's own line.
            exec(compile("\n" * line + body, page, "exec"), names)
            printed = capsys.readouterr().out
        elif language == "sh":
            done = subprocess.run(["bash", "-euc", body], capture_output=True, text=True)
            assert done.returncode == 0, f"{body}\n{done.stdout}\n{done.stderr}"
            printed = done.stdout
        else:
            continue
        if following and following[1] == "output" and not says(following[3], printed):
            wrong.append(f"The block at {page.name}:{line} printed:\n{printed}")
    assert not wrong, "\n".join(wrong)


@each_page
def test_a_page_shows_what_its_python_prints(page):
    blocks = [*FENCE.findall(page.read_text(encoding="utf-8")), ("", "", "")]
    for (language, title, body), (following, *_) in pairwise(blocks):
        if language == "python" and not title and "print(" in body:
            assert following == "output", body


@pytest.mark.parametrize(
    ("expected", "printed", "agrees"),
    [
        ("{'up': 0.333}", "{'up':   0.33333}\n", True),
        ("0.333", "0.3336", False),
        ("0", "-2e-12", True),
        ("0", "0.4", False),
        ("0.5", "nan", False),
        ("0.02±0.02 of 2,000±100", "0.039 of 1,950", True),
        ("0.02±0.02", "0.041", False),
        ("value 1 ... saved", "value 1.0\nlower 1\nsaved", True),
        ("value 1 ... saved", "value 2 saved", False),
        ("value 1", "value 1 and more", False),
        ("max", "min", False),
    ],
)
def test_the_comparison_can_fail(expected, printed, agrees):
    assert says(expected, printed) == agrees


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_shows_its_picture_and_links_every_page():
    text = prose(PAGES[0])
    assert (ROOT / re.search(r'<img [^>]*src="([^"]+)"', text)[1]).exists()
    assert set(PAGES[1:]) <= {ROOT / path for path, _ in LINK.findall(text)}


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings)
    return {*counts, *(f"{name}-{n}" for name, count in counts.items() for n in range(1, count))}
