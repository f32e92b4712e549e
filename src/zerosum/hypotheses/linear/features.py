"""The user's features, checked, and asked for in the game's own terms."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.games import PAD, SEAT_NAMES, SEATS, UNKNOWN, Labels, Spec, View
from zerosum.games.labels import CodedLabels
from zerosum.planning.padded import in_columns

MAX_DIMENSION = 4096
_LARGEST = 1e100  # sums of squares must not overflow


class Features:
    """An array [S, A, B, d], or a function from a batch of states to [N, A, B, d].

    States and actions that are the numbers from 0 index themselves, and others go in the order of
    the spec. Where a simulator lists its actions state by state, the axes follow those lists.
    """

    def __init__(self, given: Any, spec: Spec, by_place: bool | None = None) -> None:
        self.spec, self.own = spec, given is None or given is spec.features
        given = spec.features if given is None else given
        if given is None:
            raise InputError(
                "this game has no features of its own: pass Linear(features), or use Kernel()"
            )
        self.by_place = not all(map(len, spec.actions)) if by_place is None else by_place
        self.axes = [_axis(labels) for labels in spec.actions]
        self.dimension: int | None = None
        self.function = given if callable(given) else None
        self.table = None if callable(given) else self._checked_table(given)

    def __call__(self, view: View) -> Floats:
        """[n, A, B, d], in the view's own columns. Those of illegal actions hold anything."""
        if self.table is not None:
            table = self.table[self._rows(view)]
        else:
            assert self.function is not None
            states: Any = view.items()
            if view.states.ndim == 2 or all(isinstance(state, Real) for state in states):
                states = np.array(states)
            table = self._checked(self.function(states), states)
        first, second = (self._slots(view, seat, table.shape[1 + seat]) for seat in SEATS)
        return in_columns(table, (first, second))

    def _slots(self, view: View, seat: int, room: int) -> Ints:
        """Where each column's action lies on the seat's axis."""
        legal = view.legal[seat]
        if not self.by_place:
            codes = self.spec.actions[seat].translate(legal, view.spec.actions[seat])
            if ((codes == UNKNOWN) & (legal != PAD)).any():
                raise InputError(f"{SEAT_NAMES[seat]} is offered an action that has no features")
            return self.axes[seat][codes]
        places = (legal != PAD).cumsum(axis=1) - 1
        if places.max() >= room:
            row = places[:, -1].argmax()
            raise InputError(
                f"the features have room for {room} of {SEAT_NAMES[seat]}'s actions, but state "
                f"{view.take(np.array([row])).items()[0]!r} has {places[row, -1] + 1}"
            )
        return places

    def _checked_table(self, given: Any) -> Floats:
        states = self.spec.states
        if self.spec.vector_size is not None:
            raise InputError("these states are vectors, so features must be a function of them")
        self._by_code = isinstance(states, CodedLabels) or not all(map(_whole, states))
        table = self._checked(given, None)
        needed = len(states) if self._by_code else max(states, default=-1) + 1
        if len(table) < needed or (self._by_code and len(table) > needed):
            raise InputError(f"the features have {len(table):,} states, but the game {needed:,}")
        return table

    def _rows(self, view: View) -> Ints:
        assert self.table is not None
        if self._by_code:
            rows = view.codes_in(self.spec.states)
        else:
            rows = np.array([state if _whole(state) else UNKNOWN for state in view.items()])
        if (missing := (rows < 0) | (rows >= len(self.table))).any():
            raise InputError(
                f"the array of features has no row for the state {view.take(missing).items()[0]!r}"
            )
        return rows

    def _checked(self, given: Any, states: Any) -> Floats:
        wanted = (
            "features must be an array [S, A, B, d] or a function"
            if states is None
            else f"features(states) must return [N, A, B, d] for N = {len(states)} states"
        )
        try:
            table = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{wanted}: {error}") from None
        if table.ndim != 4 or not table.size or (states is not None and len(table) != len(states)):
            raise InputError(f"{wanted}, not of shape {list(table.shape)}")
        counts = [len(labels) for labels in self.spec.actions]
        if not self.by_place and list(table.shape[1:3]) != counts:
            raise InputError(
                "the features have {} x {} actions, but the game {} x {}".format(
                    *table.shape[1:3], *counts
                )
            )
        dimension = table.shape[3]
        if dimension > MAX_DIMENSION:
            raise TooLargeError(f"{dimension:,} features pass the limit of {MAX_DIMENSION:,}")
        if self.dimension not in (None, dimension):
            raise InputError(f"there are {dimension} features, but there were {self.dimension}")
        if not -_LARGEST < table.min() <= table.max() < _LARGEST:
            row, a, b, k = np.argwhere(~(abs(table) < _LARGEST))[0].tolist()
            raise InputError(
                f"feature {k} of state {row if states is None else _plain(states[row])!r}, actions "
                f"({a}, {b}) is {table[row, a, b, k]}: it must be finite, and below {_LARGEST:g}"
            )
        self.dimension = dimension
        return table


def _axis(labels: Labels) -> Ints:
    """Each action code's place on an axis, then one for PAD."""
    actions, places = list(labels), list(range(len(labels)))
    numbered = all(map(_whole, actions)) and sorted(actions) == places
    return np.array([*(actions if numbered else places), PAD])


def _whole(item: Any) -> bool:
    return isinstance(item, Integral)


def _plain(state: Any) -> Any:
    return state.tolist() if isinstance(state, np.ndarray | np.generic) else state
