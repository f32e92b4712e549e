"""The user's own files that a script imports, found without running any of them."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from zerosum.storage.user_code import is_installed


def digest_of_imports(script: Path) -> list[str]:
    """A digest of each file that it imports, however indirectly. Installed ones are left out."""
    homes = [script.resolve().parent, *(Path(x) for x in sys.path if not is_installed(x))]
    found, waiting = {script.resolve()}, [script.resolve()]
    while waiting:
        for file in _imported_by(waiting.pop(), homes):
            if file not in found and not is_installed(str(file)):
                found.add(file)
                waiting.append(file)
    found.remove(script.resolve())
    return sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in found)


def _imported_by(file: Path, homes: list[Path]) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError):  # running it will say what is wrong
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _files_of(alias.name, homes)
            elif isinstance(node, ast.ImportFrom):
                starts = list(file.parents[node.level - 1 : node.level]) if node.level else homes
                for alias in node.names:  # each may be a module too
                    yield from _files_of(f"{node.module or ''}.{alias.name}".lstrip("."), starts)


def _files_of(module: str, homes: list[Path]) -> list[Path]:
    """The module's file and those of its packages, from the first home that has any."""
    names = module.split(".")
    for home in homes:
        stems = [home.joinpath(*names[:depth]) for depth in range(1, len(names) + 1)]
        candidates = (x for stem in stems for x in (stem / "__init__.py", stem.with_suffix(".py")))
        if files := [file.resolve() for file in candidates if file.is_file()]:
            return files
    return []
