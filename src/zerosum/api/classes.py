"""From what the user names, or leaves unnamed, to a function class."""

import inspect
from importlib.util import find_spec
from typing import Any

from zerosum.api.loading import read_script, split_script
from zerosum.api.registry import HYPOTHESES, look_up
from zerosum.errors import InputError
from zerosum.games import Spec
from zerosum.options import check_names, parse_named

_ENOUGH_STEPS = 1000


def default_class(spec: Spec) -> tuple[str, str]:
    """The name of the class that suits the states, and why."""
    if not spec.continuous:
        return "tabular", "the states are discrete"
    if all(map(find_spec, ("jax", "equinox", "optax"))):
        return "neural", "the states are continuous"
    return "kernel", "the states are continuous and the neural extra is not installed"


def sparse_states(distinct: int, steps: int) -> str | None:
    """Advice for discrete states that so many steps have hardly repeated."""
    if steps < _ENOUGH_STEPS or distinct < steps / 2:
        return None
    return (
        f"{steps:,} steps met {distinct:,} different states, so a table learns little: use a "
        "smaller game or many more episodes; or, if the simulator is your own, make the state a "
        "NumPy vector of floats, over which Neural and Kernel generalise"
    )


def function_class(given: Any, spec: Spec) -> Any:
    if given is None:
        given = default_class(spec)[0]
    if not isinstance(given, str):
        return given
    if script := split_script(given, "hypotheses"):
        found = read_script(*script)
        if not callable(found):
            return found
        try:
            inspect.signature(found).bind()
        except TypeError as error:
            raise InputError(f"{given} is called with no arguments, but is {error}") from None
        return found()
    return named_hypotheses(given)


def named_hypotheses(text: str) -> Any:
    name, options = parse_named(text)
    if name in ("finite", "models"):
        raise InputError(f"build zs.{name.title()}(...) in a file, and name it as my_file.py:name")
    kind = look_up("hypotheses", name, HYPOTHESES)
    check_names(f"option of {name}", options, list(inspect.signature(kind).parameters))
    return kind(**options)
