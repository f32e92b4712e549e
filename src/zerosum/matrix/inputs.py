"""Turn a caller's payoffs and masks into arrays, or say what is wrong with them."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zerosum.arrays import Array, Bools, Floats
from zerosum.errors import InputError

MOST_DIMENSIONS = 64  # NumPy's limit


def entry_name(name: str, index: Iterable[Any]) -> str:
    position = ", ".join(str(int(k)) for k in index)
    return f"{name}[{position}]" if position else name


def read_payoffs(payoffs: ArrayLike) -> Floats:
    table = _numbers("payoffs", payoffs)
    if table.ndim < 2 or 0 in table.shape[-2:]:
        raise InputError(
            f"payoffs must have shape [..., A, B] with an action for each player, not {table.shape}"
        )
    return np.ascontiguousarray(table, np.float64)


def read_mask(name: str, legal: ArrayLike | None, shape: tuple[int, ...]) -> Bools:
    given = _numbers(name, True if legal is None else legal)
    if given.dtype != bool and (wrong := (given != 0) & (given != 1)).any():
        index = tuple(np.argwhere(wrong)[0])
        raise InputError(f"{entry_name(name, index)} is {given[index]}, not true or false")
    mask = np.empty(shape, bool)
    try:
        mask[...] = given
    except ValueError:
        raise InputError(f"{name} has shape {given.shape}, which does not fit {shape}") from None
    return mask


def _numbers(name: str, values: Any) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biuf":
            return array
    except ValueError:
        pass
    _check_entries(name, values)
    try:
        return np.asarray(values, np.float64)  # fractions, decimals and very long integers
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{name} cannot be read as floats: {error}") from None


def _check_entries(name: str, values: Any) -> None:
    """Name the first part of nested sequences that is ragged or not a real number."""
    level: list[tuple[tuple[int, ...], Any]] = [((), values)]
    for _ in range(MOST_DIMENSIONS):
        for index, part in level:
            length, expected = _length(part), _length(level[0][1])
            if length != expected:
                raise InputError(
                    f"{entry_name(name, index)} has {_size(length)},"
                    f" but {entry_name(name, level[0][0])} has {_size(expected)}"
                )
            if length is None and not isinstance(part, Real | Decimal | np.bool_):
                raise InputError(f"{entry_name(name, index)} is {brief(part)}, not a real number")
        level = [
            ((*index, k), inner)
            for index, part in level
            if _length(part)
            for k, inner in enumerate(
                part if isinstance(part, Sequence) else np.asarray(part).tolist()
            )
        ]


def _length(part: Any) -> int | None:
    listed = isinstance(part, Sequence) and not isinstance(part, str | bytes)
    return np.shape(part)[0] if getattr(part, "ndim", 0) else len(part) if listed else None


def _size(length: int | None) -> str:
    return "no length" if length is None else f"length {length}"
