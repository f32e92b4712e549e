"""The public docstrings: complete, true, and the source of docs/reference.md."""

import doctest
import inspect

import numpy as np
import pytest
import reference
from printed import says

import zerosum as zs

PUBLIC = reference.public()


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return says(want.replace(doctest.BLANKLINE_MARKER, ""), got)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_gives_arguments_result_and_example(name):
    item, text = PUBLIC[name], reference.parsed(PUBLIC[name])
    entries = [entry for entry in text.params if entry.args[0] == "param"]
    described = {word.strip("* ") for entry in entries for word in entry.arg_name.split(",")}
    parameters = reference.parameters(item)
    assert text.short_description
    assert {own.name for own in parameters} <= described
    if not any(own.kind == own.VAR_KEYWORD for own in parameters):
        assert described <= {own.name for own in parameters}
    if inspect.isroutine(item) and inspect.signature(item).return_annotation not in (None, "None"):
        assert text.returns
    is_method = "." in item.__qualname__  # its class has the example
    assert is_method or ">>>" in "".join(reference.examples(item))


@pytest.mark.parametrize("name", [name for name in PUBLIC if reference.examples(PUBLIC[name])])
def test_an_example_prints_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, names = "\n".join(reference.examples(PUBLIC[name])), {"zs": zs, "np": np}
    example = doctest.DocTestParser().get_doctest(source, names, name, None, None)
    complaints = []
    doctest.DocTestRunner(Checker(), verbose=False).run(example, out=complaints.append)
    assert not complaints, "".join(complaints)


def test_the_page_is_current():
    is_current = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert is_current, "a public docstring has changed: run python tests/reference.py"
