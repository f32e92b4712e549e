"""States that are built of parts: their keys, their copies, and a form for them in JSON.

A structure is a tuple, list, dictionary, named tuple or dataclass, of numbers, strings, enums,
NumPy arrays and further structures.
"""

import base64
import copy
import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from enum import Enum
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from zerosum.arrays import Array
from zerosum.errors import InputError

_ATOMS = frozenset({int, float, bool, str, type(None)})
_CONSTANTS = np.number, np.bool_, Enum
_UNCHANGING = set(_ATOMS)  # and the types of the constants met so far, as isinstance is slow


def objects(items: Iterable[Any]) -> Array:
    """One axis of Python objects, which NumPy would otherwise unpack into further axes."""
    return np.fromiter(items, dtype=object)


def parts_of(state: Any) -> dict[Any, Any] | None:
    """A structure's parts by name or position; None for anything else."""
    if isinstance(state, Mapping):
        return dict(state)
    if isinstance(state, tuple | list):
        return dict(zip(getattr(state, "_fields", range(len(state))), state, strict=True))
    if dataclasses.is_dataclass(state) and not isinstance(state, type):
        return {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    return None


def assembled(kind: type, parts: dict[Any, Any]) -> Any:
    """The inverse of `parts_of`."""
    if issubclass(kind, Mapping):
        return parts
    if issubclass(kind, tuple | list):
        return getattr(kind, "_make", kind)(parts.values())
    state: Any = object.__new__(kind)  # its __init__ may transform what it is given
    for name, value in parts.items():
        object.__setattr__(state, name, value)
    return state


def map_leaves(change: Callable[[Any], Any], state: Any) -> Any:
    """The same structure, with `change` applied to everything in it that is not a structure."""
    if (parts := parts_of(state)) is None:
        return change(state)
    return assembled(type(state), {name: map_leaves(change, x) for name, x in parts.items()})


def copied(state: Any) -> Any:
    """As `copy.deepcopy`, but several times faster on the usual structures."""
    kind = type(state)
    if kind is dict:
        twin = state.copy()
        for name, x in state.items():
            if type(x) not in _UNCHANGING:
                twin[name] = copied(x)
        return twin
    if kind is list or kind is tuple:
        for x in state:
            if type(x) not in _UNCHANGING:
                return kind([x if type(x) in _UNCHANGING else copied(x) for x in state])
        return state[:]
    if kind is np.ndarray and state.dtype != object:
        return state.copy()
    if kind in _UNCHANGING:
        return state
    if (settings := getattr(kind, "__dataclass_params__", None)) and hasattr(state, "__dict__"):
        if settings.frozen and _UNCHANGING.issuperset(map(type, state.__dict__.values())):
            return state
        twin = object.__new__(kind)
        twin.__dict__.update(copied(state.__dict__))
        return twin
    if isinstance(state, _CONSTANTS):
        _UNCHANGING.add(kind)
        return state
    if isinstance(state, tuple) and hasattr(kind, "_make") and not hasattr(state, "__dict__"):
        return kind._make(map(copied, state))
    return copy.deepcopy(state)


def plain_key(state: Any) -> Hashable:
    """Numbers, strings, None and tuples of them, which are equal where the states' parts are."""
    kind = type(state)
    if kind is dict and (names := _in_order(*state)):  # as any mapping below, but quicker
        return tuple([(k, x if type(x := state[k]) is int else plain_key(x)) for k in names])
    if kind in _ATOMS:
        if state != state:
            raise InputError("it holds NaN, which equals nothing, not even itself")
        return state
    if kind is list or isinstance(state, tuple | list):
        return tuple([x if type(x) is int else plain_key(x) for x in state])
    if isinstance(state, np.ndarray | np.generic):
        return plain_key(state.tolist())
    if isinstance(state, str):
        return str.__str__(state)
    if isinstance(state, Integral):
        return int(state)
    if isinstance(state, Real) and (float(state) == state or math.isnan(state)):
        return plain_key(float(state))
    if isinstance(state, Enum):
        return f"{type(state).__name__}.{state.name}"
    if isinstance(state, set | frozenset):
        return "set", *sorted(map(plain_key, state), key=repr)
    if isinstance(state, Mapping):
        return tuple(sorted(map(plain_key, state.items()), key=lambda pair: repr(pair[0])))  # type: ignore[index]
    if (parts := parts_of(state)) is not None:
        return type(state).__name__, *map(plain_key, parts.values())
    raise InputError(
        f"it holds an object of type {type(state).__name__}: give the game a key= function that "
        "turns a state into numbers, strings and tuples of them"
    )


@lru_cache(maxsize=1024, typed=True)
def _in_order(*names: Any) -> list[str]:
    """A dictionary's keys as `plain_key` sorts them, if all are strings."""
    return sorted(names, key=repr) if all(type(name) is str for name in names) else []


def classes_in(state: Any) -> Iterator[type]:
    """The types of a state and of all its parts."""
    yield type(state)
    for part in (parts_of(state) or {}).values():
        yield from classes_in(part)


def to_json(state: Any, classes: Mapping[str, type]) -> Any:
    """Raises TypeError for a type that `classes` lacks, as a file may never name code to run."""
    kind = type(state)
    if kind in _ATOMS:
        return state
    if isinstance(state, np.ndarray | np.generic) and state.dtype.kind in "biuf":
        text = base64.b64encode(state.tobytes()).decode()
        return {"dtype": state.dtype.str, "shape": state.shape, "bytes": text}
    if classes.get(kind.__name__) is kind:
        if isinstance(state, Enum):
            return {"class": kind.__name__, "name": state.name}
        if (parts := parts_of(state)) is not None:
            pairs = [[to_json(x, classes) for x in pair] for pair in parts.items()]
            return {"class": kind.__name__, "parts": pairs}
    raise TypeError(f"a {kind.__name__} cannot be saved")


def from_json(saved: Any, classes: Mapping[str, Any]) -> Any:
    """The inverse of `to_json`."""
    if not isinstance(saved, dict):
        return saved
    if "bytes" in saved:
        array = np.frombuffer(base64.b64decode(saved["bytes"]), saved["dtype"])
        return array.reshape(saved["shape"]).copy()[()]
    if "name" in saved:
        return classes[saved["class"]][saved["name"]]
    parts = {from_json(name, classes): from_json(x, classes) for name, x in saved["parts"]}
    return assembled(classes[saved["class"]], parts)
