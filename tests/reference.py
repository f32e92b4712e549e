"""Makes docs/reference.md from docstrings. Run this file after changing one that the page shows."""

import inspect
import re
import textwrap
from collections import Counter
from pathlib import Path
from pkgutil import resolve_name

import docstring_parser

import zerosum as zs
from zerosum.catalog import GAMES
from zerosum.learners.registry import ALGORITHMS

PAGE = Path(__file__).parent.parent / "docs/reference.md"
INTRODUCTION = """\
# Reference

Every public function and class, the algorithms, the catalogue, and the details of formats and
limits. `python tests/reference.py` makes this page from their docstrings. The examples assume
`import zerosum as zs` and `import numpy as np`, and CI runs them. In what they print, `0.02±0.01`
is a learned figure and `...` skips text.
"""
# Each topic is the docstrings of some modules or classes of zerosum.
TOPICS = {
    "Sources of games": {
        "Files": ["interop.files"],
        "Game tables": ["interop.files.tables"],
        "Payoff matrices": ["interop.files.matrices", "interop.files.gambit"],
        "OpenSpiel": ["interop.openspiel", "interop.openspiel_keys"],
        "Environments": ["interop.environments"],
        "PettingZoo": ["interop.pettingzoo"],
        "Gymnasium": ["interop.gymnasium"],
        "PRISM-games": ["interop.prism"],
        "States": ["games.states"],
        "Listing a simulator": ["games.listing"],
        "Playing from any state": ["games.playable"],
    },
    "Runs and results": {
        "The choice of class": ["hypotheses.automatic"],
        "Resuming": ["results.resuming"],
        "Warm starts": ["results.warm_starts"],
        "Workers": ["parallel.stepping"],
        "Saved folders": ["results.folders"],
        "Reports": ["report.result_page"],
        "ONNX": ["interop.onnx.model"],
        "Study files": ["studies.study"],
        "Study results": ["studies.study_report"],
        "Views and transitions": ["extend"],
        "Compiled code": ["compiling"],
    },
}
SHARED_BY_BASELINES = {
    "A tabular baseline": ["learners.baselines.tabular:TabularBaseline"],
    "QLearning": ["learners.baselines.q_learning:QLearning"],
    "Dithering": ["learners.baselines.tabular:Dithering"],
}
# The classes whose methods a user overrides.
BASES = [zs.Rules, zs.extend.Learner, zs.extend.Hypotheses, zs.extend.ConfidenceSet]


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


def signature(own):
    return inspect.Signature([each.replace(annotation=each.empty) for each in own])


def call(name, own):
    text = f"{name}{signature(own)}"
    text = textwrap.fill(text, 96, subsequent_indent="    ", break_on_hyphens=False)
    return f"```text\n{text}\n```"


def methods(base):
    rows = ["| Method | Job |", "|---|---|"]
    for name, method in vars(base).items():
        if inspect.isfunction(method) and method.__doc__ and not name.startswith("_"):
            needed = "**Required.** " * getattr(method, "__isabstractmethod__", False)
            job = needed + one_line(method.__doc__)
            rows.append(f"| `{name}{signature(parameters(method))}` | {job} |")
    return "\n".join(rows)


def section(name, item):
    text = parsed(item)
    parts = [f"{'##' if '.' not in item.__qualname__ else '###'} {name}"]
    if own := parameters(item):
        parts += [call(name, own)]
    parts += [text.description.strip()]
    for kind, heading in ("param", "Argument"), ("attribute", "Attribute"):
        rows = [
            f"| `{entry.arg_name}` | {one_line(entry.description)} |"
            for entry in text.params
            if entry.args[0] == kind
        ]
        parts += ["\n".join([f"| {heading} | Meaning |", "|---|---|", *rows])] * bool(rows)
    if item in BASES:
        parts += [methods(item)]
    for result in text.many_returns:
        kind = f"{result.type_name}: " if result.type_name else ""
        parts += [f"**Returns:** {kind}{one_line(result.description)}"]
    parts += [f"**Raises** `{e.type_name}`: {one_line(e.description)}" for e in text.raises]
    parts += [f"```pycon\n{example}\n```" for example in examples(item)]
    return "\n\n".join(parts)


def one_line(text):
    return " ".join((text or "").split()).replace("|", "\\|")


def prose(item):
    """A docstring as Markdown, in which a line such as `seat: whose it is` becomes a list item."""
    text = inspect.cleandoc(item.__doc__)
    return re.sub(r"(?m)(?:(?<=\n\n)|(?<=\.\n))([a-z_]+(?:, [a-z_]+)*): ", r"- `\1`: ", text)


def topics(sources):
    return {
        title: "\n\n".join([f"## {title}", *(prose(resolve_name(f"zerosum.{x}")) for x in names)])
        for title, names in sources.items()
    }


def algorithms():
    found = {}
    for name, path in ALGORITHMS.items():
        learner = resolve_name(path)
        _, *options = inspect.signature(learner).parameters.values()  # the first is the setting
        source = inspect.getmodule(learner).__doc__.splitlines()[0]
        found[name] = "\n\n".join([f"## {name}", call(name, options), source, prose(learner)])
    return found | topics(SHARED_BY_BASELINES)


def catalogue():
    """Outside the arena, a module's first game comes with the module's account of the rules."""
    found, modules = {}, set()
    for name, path in GAMES.items():
        build = resolve_name(f"zerosum.catalog.{path}")
        is_told = build.__module__ in modules or path.startswith("arena")
        rules = "" if is_told else prose(inspect.getmodule(build))
        modules.add(build.__module__)
        parts = [f"## {name}", call(name, parameters(build)), prose(build), rules]
        found[name] = "\n\n".join(filter(None, parts))
    return found


def page():
    parts = {
        "Functions and classes": {name: section(name, item) for name, item in public().items()},
        "Algorithms": algorithms(),
        "The catalogue": catalogue(),
        **{title: topics(sources) for title, sources in TOPICS.items()},
    }
    index, body, anchors = [], [], Counter()
    for title, sections in parts.items():
        links = []
        for name, text in sections.items():
            anchor = name.lower().replace(".", "").replace(" ", "-")
            repeat = f"-{anchors[anchor]}" if anchors[anchor] else ""  # as of Match and match
            anchors[anchor] += 1
            if text.startswith("## "):
                links.append(f"[{name.removeprefix('zs.')}](#{anchor}{repeat})")
        index.append(f"**{title}:** {', '.join(links)}")
        body += [f"# {title}", *sections.values()]
    return "\n\n".join([INTRODUCTION.rstrip(), *index, *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
