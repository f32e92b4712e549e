"""From what the user names, or leaves unnamed, to a learner and a function class."""

import inspect
import warnings
from collections.abc import Iterable
from typing import Any

from zerosum.api.loading import read_script, split_script
from zerosum.api.registry import ALGORITHMS, HYPOTHESES, look_up
from zerosum.errors import InputError
from zerosum.games import Spec
from zerosum.hypotheses.automatic import INSTALL, Automatic, has_neural_extra
from zerosum.hypotheses.protocol import Hypotheses
from zerosum.hypotheses.repeats import sparse
from zerosum.learners.budget import Budget
from zerosum.learners.protocol import Learner
from zerosum.options import check_names, parse_named
from zerosum.results.saved_policies import Supplied


def learner_class(given: Any) -> tuple[str, type[Learner]]:
    """The name under which a run records its algorithm, and the class."""
    if isinstance(given, str):
        script = split_script(given, "algorithm")
        if script is None:
            return given, look_up("algorithm", given, ALGORITHMS)
        given = read_script(*script)
    if not _is_learner(given):
        raise InputError(
            "algorithm must be a name, a subclass of zerosum.extend.Learner (not an instance), "
            f"or my_file.py:name for one, not {given!r}"
        )
    if inspect.isabstract(given):
        missing = ", ".join(sorted(given.__abstractmethods__))
        raise InputError(f"the learner {given.__name__} lacks {missing}")
    return given.__name__, given


def _is_learner(given: Any) -> bool:
    return isinstance(given, type) and issubclass(given, Learner)


def option_names(kind: type[Learner], given: Iterable[str]) -> list[str]:
    """Its constructor's parameters after the setting; with **options, whatever is given."""
    parameters = list(inspect.signature(kind).parameters.values())[1:]
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        return list(given)
    return [parameter.name for parameter in parameters]


def check_suits(name: str, kind: type[Learner], spec: Spec, hypotheses: Any) -> None:
    if not (spec.shared_view or kind.takes_private_views):
        raise InputError(
            f"the seats observe different things, which {name} cannot take into account: "
            "use aove or onemg with a function class, or load the game with observe='both'"
        )
    if hypotheses is not None and not kind.takes_hypotheses:
        raise InputError(f"{name} takes no hypotheses")


def check_options(name: str, kind: type[Learner], options: dict[str, Any]) -> None:
    check_names(f"option of {name}", options, option_names(kind, options))
    try:
        inspect.signature(kind).bind(None, **options)
    except TypeError as error:
        raise InputError(f"{name} is built from a setting and its options: {error}") from None


def with_named_opponents(options: dict[str, Any]) -> dict[str, Any]:
    """An opponent may be an algorithm or in a file, which learners cannot look up themselves."""

    def found(given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if script := split_script(given, "opponent"):
            return read_script(*script)
        return look_up("algorithm", given, ALGORITHMS) if given in ALGORITHMS else given

    if isinstance(options.get("among"), list | tuple):
        options = {**options, "among": list(map(found, options["among"]))}
    return {**options, "opponent": found(options["opponent"])} if "opponent" in options else options


def default_class(spec: Spec) -> tuple[str, str]:
    """The name of the class that a run will use, and why. "automatic" decides during the run."""
    if spec.encoding is None:
        return "tabular", "a network cannot take these states"
    if has_neural_extra():
        return "automatic", "a table if the states repeat often enough, and otherwise a network"
    if spec.continuous:
        return "kernel", "the states are continuous and the neural extra is not installed"
    return "tabular", "the neural extra is not installed"


def sparse_states(distinct: int, steps: int) -> str | None:
    """Advice for discrete states that so many steps have hardly repeated."""
    if not sparse(distinct, steps):
        return None
    return (
        f"{steps:,} steps met {distinct:,} different states, so a table learns little: use a "
        "smaller game or many more episodes; or, if the simulator is your own, make the state of "
        "numbers and arrays, over which Neural generalises"
    )


def function_class(given: Any, spec: Spec, budget: Budget | None = None) -> Any:
    if given is not None:
        return _built(given)
    if default_class(spec)[0] == "kernel":
        warnings.warn(f"a network would suit these states better: {INSTALL}", stacklevel=3)
        return named_hypotheses("kernel")
    # Where only a table can be had, it is still watched for states that never repeat.
    return Automatic(**vars(budget or Budget.default(spec, in_steps=False)))


def _built(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if script := split_script(given, "hypotheses"):
        return _called(read_script(*script), given)
    return named_hypotheses(given)


def _called(found: Any, name: str) -> Any:
    """A file may hold the function class itself, or what builds it."""
    if not callable(found):
        return found
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise InputError(f"{name} is called with no arguments, but is {error}") from None
    return found()


def named_hypotheses(text: str) -> Any:
    name, options = parse_named(text)
    if name in ("finite", "models"):
        raise InputError(f"build zs.{name.title()}(...) in a file, and name it as my_file.py:name")
    kind = look_up("hypotheses", name, HYPOTHESES)
    check_names(f"option of {name}", options, list(inspect.signature(kind).parameters))
    return kind(**options)


def supplied(hypotheses: Any, algorithm: Any) -> Supplied:
    """The user's code that reading a folder may need."""
    hypotheses = _built(hypotheses)
    types = hypotheses.saved_types if isinstance(hypotheses, Hypotheses) else ()
    if algorithm is not None:
        types = (*types, *learner_class(algorithm)[1].saved_types)
    return Supplied(hypotheses, types)


def own_code(text: str | None) -> dict[str, Any]:
    """The command's --learned-with, as an argument of `load_run`."""
    if text is None:
        return {}
    if (script := split_script(text, "hypotheses")) is None:
        raise InputError(f"--learned-with takes my_file.py:name, not {text!r}")
    found = read_script(*script)
    return {"algorithm": found} if _is_learner(found) else {"hypotheses": _called(found, text)}
