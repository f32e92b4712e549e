"""Numbering of users' states and actions, and the canonical keys under which they are saved."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import chain, count
from numbers import Integral, Real
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.errors import InputError
from zerosum.games.states.structure import plain_key

UNKNOWN = -1
_UNTRANSLATED = -2
_NO_KEY = object()  # stands for None among keys, as a key function may give that too
_NEVER_NAN = {int, str, bool, type(None)}

Key = Callable[[Any], Hashable]


class Labels:
    """Numbers items from 0 in order of first appearance. Items with equal keys are one item.

    An item that cannot be hashed goes by its `plain_key`, and every item is saved under that.
    """

    def __init__(self, items: Iterable[Any] = (), key: Key | None = None) -> None:
        self.key = key
        self._items: list[Any] = []
        self._codes: defaultdict[Hashable, int] = defaultdict()  # only `add_all` has a default
        self._keys: list[Hashable] = []
        self._stand_ins: set[int] = set()  # codes whose item is only a saved key so far
        self._by_plain_key: dict[Hashable, int] = {}  # of the first `_converted` keys
        self._converted = 0
        self._translations: WeakKeyDictionary[Labels, tuple[int, Ints]] = WeakKeyDictionary()
        for item in items:
            self.add(item)

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, code: int) -> Any:
        return self._items[code]

    def __iter__(self) -> Iterator[Any]:
        return (self[code] for code in range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_translations": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _translations=WeakKeyDictionary())

    def key_of(self, code: int) -> Hashable:
        return self._keys[code]

    def items_of(self, codes: Iterable[int]) -> list[Any]:
        return list(map(self._items.__getitem__, codes))

    def original(self, code: int) -> Any:
        """The item as the user's functions take it, which may be costly to rebuild."""
        return self[code]

    def key_for(self, item: Any) -> Hashable:
        return _hashable(item if self.key is None else self.key(item))

    def add(self, item: Any) -> int:
        """The item's code, which is new if the item is."""
        key = item if self.key is None else self.key(item)
        try:
            code = self._codes.get(key)
        except TypeError:
            code = self._codes.get(key := _checked_key(key))
        if code is not None and not self._stand_ins:
            return code
        if code is None and self._stand_ins:
            code = self._codes.get(_plain_if_possible(key))
            if code in self._stand_ins:
                self._codes[key], self._keys[code] = code, key
            else:
                code = None
        if code is None:
            if _holds_nan(key):
                _checked_key(key)
            code = self._codes[key] = len(self._keys)
            self._keys.append(key)
            self._items.append(self._kept(item, key))
        elif code in self._stand_ins:
            self._stand_ins.remove(code)
            self._items[code] = self._kept(item, key)
        return code

    def add_all(self, items: list[Any]) -> tuple[Sequence[int], list[Any]]:
        """The items' codes, and the items that are new. None is no item, and gets UNKNOWN.

        This is `add` with no Python for each item, for labels that hold no saved keys.
        """
        keys, key, nothing = items, self.key, None
        if key is not None:
            keys, nothing = [_NO_KEY if x is None else key(x) for x in items], _NO_KEY
        codes, known = self._codes, len(self._keys)
        codes[nothing], codes.default_factory = UNKNOWN, count(known).__next__
        try:
            try:
                found = itemgetter(nothing, *keys)(codes)
            except TypeError:
                found = itemgetter(nothing, *(keys := list(map(_hashable, keys))))(codes)
        finally:
            del codes[nothing]
            codes.default_factory = None
        place, found = 0, found[1:]
        places = [place := found.index(code, place) for code in range(known, len(codes))]
        new, new_keys = [items[i] for i in places], [keys[i] for i in places]
        if _may_hold_nan(new_keys):
            for key_with_nan in filter(_holds_nan, new_keys):
                _checked_key(key_with_nan)
        self._keys += new_keys
        self._items += map(self._kept, new, new_keys)
        return found, new

    def add_distinct(self, actions: Sequence[Any]) -> list[int]:
        """The codes of one state's actions, which must not share a key."""
        codes = list(map(self.add, actions))
        if len(set(codes)) < len(codes):
            twin = next(x for x, code in zip(actions, codes, strict=True) if codes.count(code) > 1)
            raise InputError(
                f"two different actions of one state both print as {twin!r}. Policies are saved "
                "and shown by that name, so give each action a repr of its own"
            )
        return codes

    def _kept(self, item: Any, key: Hashable) -> Any:
        return item

    def add_keys(self, keys: Iterable[Hashable]) -> None:
        """Number saved keys, which stand in for their items until those are added."""
        for key in keys:
            if key not in self._codes:
                self._stand_ins.add(len(self._keys))
                self._codes[key] = len(self._keys)
                self._keys.append(key)
                self._items.append(key)

    def holds(self, item: Any) -> bool:
        """Quicker than `find`, for labels that hold no saved keys."""
        return self.key_for(item) in self._codes

    def find(self, item: Any) -> int:
        """The item's code, or UNKNOWN."""
        return self.find_key(item if self.key is None else self.key(item))

    def find_key(self, key: Hashable) -> int:
        try:
            code = self._codes.get(key)
        except TypeError:
            return self._codes.get(_checked_key(key), UNKNOWN)
        return self._find_saved(key) if code is None else code

    def _find_saved(self, key: Hashable) -> int:
        """A dataclass or an enum is not equal to its saved key, but must find it and be found."""
        for code in range(self._converted, len(self._keys)):
            if (plain := _plain_if_possible(self._keys[code])) != self._keys[code]:
                self._by_plain_key[plain] = code
        self._converted = len(self._keys)
        if key in self._by_plain_key or not self._stand_ins:
            return self._by_plain_key.get(key, UNKNOWN)
        return self._codes.get(_plain_if_possible(key), UNKNOWN)

    def translate(self, codes: Ints, source: "Labels") -> Ints:
        """Our codes for the items that `source` numbers with `codes`; negatives give UNKNOWN."""
        if source is self:
            return codes
        if len(source) > 2**24 or len(source) == 1:  # not worth remembering
            distinct, inverse = np.unique(codes, return_inverse=True)
            return self._look_up(distinct, source)[inverse].reshape(codes.shape)
        size, known = self._translations.get(source, (0, np.empty(0, np.int64)))
        if size != len(self) or len(known) != len(source) + 1:
            known = np.full(len(source) + 1, _UNTRANSLATED)
            known[-1] = UNKNOWN
            self._translations[source] = len(self), known
        missing = np.unique(codes[known[codes] == _UNTRANSLATED])
        known[missing] = self._look_up(missing, source)
        return known[codes]

    def _look_up(self, codes: Ints, source: "Labels") -> Ints:
        found = [self.find_key(source.key_of(c)) if c >= 0 else UNKNOWN for c in codes.tolist()]
        return np.array(found, dtype=np.int64)

    def to_array(self, codes: Iterable[int] | None = None) -> Array:
        """The keys of `codes` (by default all) as JSON bytes, which `keys_from_array` reads."""
        codes = range(len(self)) if codes is None else codes
        keys = [_checked_key(self.key_of(code), "save") for code in codes]
        return np.frombuffer(json.dumps(keys).encode(), dtype=np.uint8)


class KeysOnly(Labels):
    """For items too heavy to keep, or that change in place: each is remembered by its key."""

    def _kept(self, item: Any, key: Hashable) -> Any:
        return key


class CopiedLabels(Labels):
    """For items that may change in place, and are still needed as they were."""

    def _kept(self, item: Any, key: Hashable) -> Any:
        return deepcopy(item)


class CodedLabels(Labels):
    """A fixed numbering that is computed, not stored. By default each code is its own label."""

    def __init__(
        self,
        count: int,
        label: Callable[[int], Hashable] = int,
        code: Callable[[Any], int] = int,
    ) -> None:
        super().__init__()
        self._count, self._label, self._code = count, label, code

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, code: int) -> Any:
        return self._label(int(code))

    def key_of(self, code: int) -> Hashable:
        return self[code]

    def find_key(self, key: Hashable) -> int:
        try:
            code = int(self._code(key))
        except (TypeError, ValueError, LookupError, OverflowError):
            return UNKNOWN
        return code if 0 <= code < self._count and self[code] == key else UNKNOWN


def action_labels(items: Iterable[Any] = ()) -> Labels:
    """Labels for actions. Those of other types than the canonical ones go by their repr."""
    return Labels(items, key=_action_key)


def _action_key(action: Any) -> Hashable:
    try:
        return canonical(action)
    except InputError:
        return repr(sorted(map(repr, action))) if isinstance(action, frozenset) else repr(action)


def canonical(key: Any) -> Hashable:
    """A number, string or None in Python's own type, or a tuple of them. Others are refused."""
    if key is None or type(key) in (int, str, float, bool):
        return key
    if isinstance(key, tuple):
        return tuple(map(canonical, key))
    if isinstance(key, np.generic):
        return canonical(key.item())
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, Integral):
        return int(key)
    if isinstance(key, Real) and float(key) == key:
        return float(key)
    raise InputError(f"{key!r} is neither a number, a string nor a tuple of them")


def keys_from_array(array: Array) -> list[Hashable]:
    return [_frozen(key) for key in json.loads(array.tobytes())]


def _frozen(key: Any) -> Hashable:
    return tuple(map(_frozen, key)) if isinstance(key, list) else key


def _checked_key(key: Any, verb: str = "identify") -> Hashable:
    try:
        return plain_key(key)
    except InputError as error:
        raise InputError(f"cannot {verb} the state {key!r}, as {error}") from None


def _hashable(key: Any) -> Hashable:
    try:
        hash(key)
    except TypeError:
        return _checked_key(key)
    return key


def _plain_if_possible(key: Hashable) -> Hashable:
    with suppress(InputError, RecursionError):
        return plain_key(key)
    return key


def _may_hold_nan(keys: list[Hashable]) -> bool:
    """A quick way to clear the usual keys, all at once."""
    kinds = set(map(type, keys))
    if kinds == {tuple}:
        kinds = set(map(type, chain.from_iterable(keys)))  # type: ignore[arg-type]
    return not kinds <= _NEVER_NAN


def _holds_nan(key: Any, depth: int = 4) -> bool:
    """Deeper tuples would be slow to search for every new state, and are when they are saved."""
    if isinstance(key, tuple):
        for part in key if depth else ():
            if type(part) not in (int, str) and _holds_nan(part, depth - 1):
                return True
        return False
    return isinstance(key, float | np.floating) and bool(key != key)
