"""Makes docs/reference.md from the public docstrings. Run this file after changing one."""

import inspect
import textwrap
from pathlib import Path

import docstring_parser

import zerosum as zs

PAGE = Path(__file__).parent.parent / "docs/reference.md"
INTRODUCTION = """\
# Reference

Every public function and class. `python tests/reference.py` makes this page from their docstrings.
The examples assume `import zerosum as zs` and `import numpy as np`, and CI runs them. In what they
print, `0.02±0.01` is a learned figure and `...` skips text.
"""


def public(module=zs, prefix="zs"):
    """Each function and class by its name, a class followed by the methods that have sections."""
    found = {}
    members = {name: getattr(module, name) for name in module.__all__}
    for name in sorted(members, key=lambda name: (inspect.ismodule(members[name]), name.lower())):
        item = members[name]
        if inspect.ismodule(item):
            inner = public(item, f"{prefix}.{name}")
            found |= {key: own for key, own in inner.items() if own not in found.values()}
        elif inspect.isclass(item) or inspect.isfunction(item):
            found[f"{prefix}.{name}"] = item
            for method in vars(item) if inspect.isclass(item) else ():
                own = getattr(item, method, None)
                if not method.startswith("_") and inspect.isroutine(own) and parsed(own).meta:
                    found[f"{prefix}.{name}.{method}"] = own
    return found


def parsed(item):
    return docstring_parser.parse(item.__doc__ or "", docstring_parser.Style.GOOGLE)


def parameters(item):
    """Those that a user passes. A result class has attributes instead, and an error has none."""
    is_result = any(entry.args[0] == "attribute" for entry in parsed(item).params)
    has_arguments = any(entry.args[0] == "param" for entry in parsed(item).params)
    if inspect.isclass(item) and (issubclass(item, Exception) or is_result > has_arguments):
        return []
    every = inspect.signature(item).parameters.values()
    return [own for own in every if own.name != "self" and not own.name.startswith("_")]


def examples(item):
    return [textwrap.dedent(example.description or "") for example in parsed(item).examples]


def section(name, item):
    text = parsed(item)
    bare = [own.replace(annotation=own.empty) for own in parameters(item)]
    parts = [f"{'##' if '.' not in item.__qualname__ else '###'} {name}"]
    if bare:
        call = f"{name}{inspect.Signature(bare)}"
        parts += ["```text\n" + textwrap.fill(call, 96, subsequent_indent="    ") + "\n```"]
    parts += [text.description.strip()]
    for kind, heading in ("param", "Argument"), ("attribute", "Attribute"):
        rows = [
            f"| `{entry.arg_name}` | {one_line(entry.description)} |"
            for entry in text.params
            if entry.args[0] == kind
        ]
        parts += ["\n".join([f"| {heading} | Meaning |", "|---|---|", *rows])] * bool(rows)
    for result in text.many_returns:
        kind = f"{result.type_name}: " if result.type_name else ""
        parts += [f"**Returns:** {kind}{one_line(result.description)}"]
    parts += [f"**Raises** `{e.type_name}`: {one_line(e.description)}" for e in text.raises]
    parts += [f"```pycon\n{example}\n```" for example in examples(item)]
    return "\n\n".join(parts)


def one_line(text):
    return " ".join((text or "").split()).replace("|", "\\|")


def page():
    items = public()
    links = (
        f"[`{name.removeprefix('zs.')}`](#{name.lower().replace('.', '')})"
        for name, item in items.items()
        if "." not in item.__qualname__
    )
    sections = (section(name, item) for name, item in items.items())
    return "\n\n".join([INTRODUCTION.rstrip(), ", ".join(links), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
