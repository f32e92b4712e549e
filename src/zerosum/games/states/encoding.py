"""How states become the inputs of a network.

An encoding is read off one state, and is plain data. It lists the state's fields: the numbers,
arrays and enums in it, each with the path that leads there. Arrays of two or more axes keep their
shape, and everything else goes into one flat vector.

A batch of states is a NumPy array with one row for each. It holds numbers if a state is one number
or one array, records if a batched simulator's state is several arrays, and otherwise the states
themselves as objects.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import Enum
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Array, Floats
from zerosum.errors import InputError
from zerosum.games.states.structure import parts_of

Path = tuple[str | int, ...]

_COMPACT = ("bool", "uint8", "int8")  # pictures and planes of these types are never widened
_EXACT = 2**53  # whole numbers up to this size survive as float64


class Encoded(NamedTuple):
    """A batch of n states, for a network."""

    flat: Array  # [n, encoding.size] float64, and new
    shaped: tuple[Array, ...]  # [n, *field.shape] of field.dtype, for each of encoding.shaped


@dataclass(frozen=True)
class Field:
    """One number, array or category within a state."""

    path: Path = ()
    shape: tuple[int, ...] = ()
    dtype: str | None = None  # given for an array that keeps its shape
    categories: tuple[str | int, ...] = ()  # an enum's names or a range of numbers, given one-hot

    @property
    def size(self) -> int:
        return len(self.categories) or math.prod(self.shape)

    def numbers(self, values: Any) -> Array:
        """[n, *shape] from this field's n values."""
        if self.categories:
            return self._one_hot(values)
        column = self._stacked(values)
        if column is None:
            odd = next((x for x in values if self._stacked([x]) is None), values[0])
            raise InputError(f"{name_of(self.path)} must be {self._expected()}, not {odd!r}")
        return column

    def _stacked(self, values: Any) -> Array | None:
        try:
            column = np.asarray(values) if len(values) else np.zeros((0, *self.shape))
        except ValueError:  # of unequal lengths
            return None
        shape = column.shape[1:]
        flat_twin = min(len(shape), len(self.shape)) < 2 and math.prod(shape) == self.size
        if column.dtype.kind not in "biuf" or not (shape == self.shape or flat_twin):
            return None
        return column.reshape(len(values), *self.shape)

    def _expected(self) -> str:
        if len(self.shape) > 1:
            return f"an array of numbers of shape {self.shape}"
        return f"a vector of {self.size} numbers" if self.shape else "a number"

    def _one_hot(self, values: Any) -> Array:
        places: dict[Any, int] = {name: place for place, name in enumerate(self.categories)}
        values = list(values)
        distinct = dict(zip(map(id, values), values, strict=True))  # an enum's name is slow to read
        for key, value in distinct.items():
            name = value.name if isinstance(value, Enum) else value
            if not isinstance(name, str | int | np.integer) or name not in places:
                raise InputError(f"{name_of(self.path)} must be one of {[*places]}, not {name!r}")
            distinct[key] = places[name]
        table = np.zeros((len(values), self.size), np.float32)
        table[np.arange(len(values)), [distinct[id(value)] for value in values]] = 1
        return table

    def check_finite(self, column: Array) -> Array:
        if column.dtype.kind == "f" and not np.isfinite(column).all():
            row, *index = np.argwhere(~np.isfinite(column))[0].tolist()
            raise InputError(
                f"{name_of((*self.path, *index))} is not finite in {column.dtype}: "
                f"it is {column[row, *index]}"
            )
        return column

    def converted(self, column: Array) -> Array:
        """An array that keeps its shape, in the type that a network is given."""
        dtype = self.dtype
        if column.dtype == dtype:
            return self.check_finite(column)
        with np.errstate(over="ignore", invalid="ignore"):
            result = self.check_finite(column).astype(dtype)
        if dtype in _COMPACT and (result != column).any():
            raise InputError(
                f"{name_of(self.path)} began as an array of {dtype}, which cannot hold "
                f"{column[result != column][0]}: give it one type from the start"
            )
        return self.check_finite(result)


@dataclass(frozen=True)
class Encoding:
    """The fields of a game's states."""

    fields: tuple[Field, ...]

    @classmethod
    def of(cls, state: Any) -> "Encoding":
        """Raises InputError, naming the field, if the state has no encoding."""
        return cls(tuple(_fields_of(state, ())))

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(field) for field in self.fields]

    @classmethod
    def from_json(cls, saved: Sequence[Mapping[str, Any]]) -> "Encoding":
        fields = [
            Field(tuple(x["path"]), tuple(x["shape"]), x["dtype"], tuple(x["categories"]))
            for x in saved
        ]
        return cls(tuple(fields))

    @property
    def size(self) -> int:
        """The length of the flat vector."""
        return sum(field.size for field in self.fields if field.dtype is None)

    @property
    def shaped(self) -> tuple[Field, ...]:
        """The fields that keep their shape."""
        return tuple(field for field in self.fields if field.dtype is not None)

    def inputs(self, states: Array) -> Encoded:
        flat, shaped = [np.zeros((len(states), 0))], []
        for field, column in zip(self.fields, self.columns(states), strict=True):
            if field.dtype is None:
                flat.append(field.check_finite(column).reshape(len(states), field.size))
            else:
                shaped.append(field.converted(column))
        return Encoded(np.concatenate(flat, axis=1, dtype=np.float64), tuple(shaped))

    def vectors(self, states: Array) -> Floats:
        """Every field in one new float64 row, which is equal only for equal states."""
        rows = []
        for field, column in zip(self.fields, self.columns(states), strict=True):
            if column.dtype.kind in "iu" and column.itemsize == 8 and (abs(column) > _EXACT).any():
                raise InputError(
                    f"{name_of(field.path)} holds whole numbers past 2**53, which a vector cannot "
                    "tell apart: split them, or make the state a tuple"
                )
            rows.append(field.check_finite(column).reshape(len(states), field.size))
        return np.concatenate(rows, axis=1, dtype=np.float64)

    def from_vectors(self, vectors: Floats) -> Array:
        """The inverse of `vectors`. Only pictures and planes get their own type back."""
        pairs = zip(self.fields, self.columns(vectors), strict=True)
        return self.packed([x.astype(f.dtype) if f.dtype in _COMPACT else x for f, x in pairs])

    def columns(self, states: Array | list[Any]) -> list[Array]:
        """Each field's [n, *shape] numbers, from a batch or a list of states."""
        if not isinstance(states, np.ndarray) or states.dtype == object:
            by_field = _split(list(states), self._tree, ())
        elif states.dtype.names:
            return [states[name] for name in states.dtype.names]
        elif len(self.fields) == 1:
            by_field = iter([states])
        else:  # as `vectors` gave them
            by_field = iter(np.split(states, np.cumsum([x.size for x in self.fields])[:-1], axis=1))
        return [field.numbers(x) for field, x in zip(self.fields, by_field, strict=True)]

    def packed(self, columns: Sequence[Array]) -> Array:
        """The columns as one new batch of numbers or records."""
        if self.fields[0].path == ():
            return np.array(columns[0])
        types = [(f"f{i}", column.dtype, column.shape[1:]) for i, column in enumerate(columns)]
        records = np.empty(len(columns[0]), types)
        for (name, _, _), column in zip(types, columns, strict=True):
            records[name] = column
        return records

    def stacked(self, states: Array | list[Any]) -> Array:
        """The states as one new batch of numbers or records, which must be finite."""
        pairs = zip(self.fields, self.columns(states), strict=True)
        return self.packed([field.check_finite(column) for field, column in pairs])

    def leaves(self, structure: Any) -> list[Any]:
        """What one structure holds at each field's path, such as a batched simulator's arrays."""
        return [values[0] for values in _split([structure], self._tree, ())]

    @cached_property
    def _tree(self) -> dict[Any, Any]:
        """The paths as nested dictionaries, with an empty one at each field."""
        tree: dict[Any, Any] = {}
        for field in self.fields:
            branch = tree
            for name in field.path:
                branch = branch.setdefault(name, {})
        return tree


def encoding_or_reason(state: Any, *others: Any) -> tuple[Encoding | None, str]:
    """The states' common encoding, or why they have none."""
    try:
        encoding = Encoding.of(state)
        encoding.columns(list(others))
        return encoding, ""
    except InputError as error:
        return None, str(error)


def array_field(path: Path, shape: tuple[int, ...], dtype: Any) -> Field:
    """Other types become float32, so an array may begin as whole numbers and go on as floats."""
    if len(shape) < 2:
        return Field(path, shape)
    return Field(path, shape, str(dtype) if str(dtype) in _COMPACT else "float32")


def name_of(path: Path) -> str:
    return "state" + "".join(f"[{name!r}]" for name in path)


def _fields_of(value: Any, path: Path) -> Iterator[Field]:
    if isinstance(value, Enum) and not isinstance(value, int):
        yield Field(path, categories=tuple(type(value).__members__))
    elif _is_number(value):
        yield Field(path)
    elif hasattr(value, "__array__") and np.asarray(value).dtype.kind in "biuf" and np.size(value):
        yield array_field(path, np.shape(value), np.asarray(value).dtype)
    elif not (parts := parts_of(value)):
        what = "empty" if parts is not None else f"of type {type(value).__name__}"
        raise InputError(
            f"{name_of(path)} is {what}, which a network cannot take: build the state of numbers, "
            "enums and arrays of a fixed shape"
        )
    elif type(value) in (tuple, list) and all(map(_is_number, value)):
        yield Field(path, (len(value),))
    else:
        for name, part in parts.items():
            if type(name) not in (str, int):
                raise InputError(f"{name_of(path)} has the key {name!r}: use strings or numbers")
            yield from _fields_of(part, (*path, name))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating | np.bool_)


def _split(values: list[Any], tree: dict[Any, Any], path: Path) -> Iterator[Any]:
    """For each field under `tree`, its value in every one of the structures."""
    if not tree:
        yield values
        return
    for (name, branch), parts in zip(tree.items(), _by_part(values, tree, path), strict=True):
        yield from _split(parts, branch, (*path, name))


def _by_part(values: list[Any], names: dict[Any, Any], path: Path) -> list[list[Any]]:
    """Structures of one type are read a part at a time, which takes no Python for each."""
    if len(set(map(type, values))) == 1:
        first = values[0]
        listed = isinstance(first, tuple | list | np.ndarray)
        with suppress(KeyError, AttributeError, TypeError):
            if not (listed or isinstance(first, Mapping)):
                return [list(map(attrgetter(name), values)) for name in names]
            if set(map(len, values)) == {len(names)}:
                places = range(len(names)) if listed else names
                return [list(map(itemgetter(place), values)) for place in places]
    if len(values) != 1:
        each = [_by_part([value], names, path) for value in values]
        return [[parts[place][0] for parts in each] for place in range(len(names))]
    raise InputError(f"{name_of(path)} must have the parts {list(names)}, but is {values[0]!r}")
