"""The latest positions played, in bounded memory.

Each row is a position, with the joint action played there. The rows of an episode lie together, so
a run of rows gives multi-step targets. An episode that pauses ends in a row without an action.
"""

from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Bools, Floats, Ints, nest, part
from zerosum.games import END, PAD, SEATS, Policy, Transitions
from zerosum.hypotheses.neural.observations import Observations, observations_of, origin_of

# More remembers more of what the current policies no longer visit.
MOST_ROWS = 2**22
MOST_BYTES, MOST_BYTES_WITH_PICTURES = 3 * 2**28, 2**31
_PICTURE = 2048  # bytes of a row, at least


class Rows(NamedTuple):
    seen: Observations
    masks: tuple[Bools, Bools]  # [n, actions], by code
    actions: Ints  # [n, 2]; PAD where none was played
    rewards: Floats
    goes_on: Bools  # the next row is the position that followed
    opposed: Array  # [n, actions or 0]: the strategy of the policy being exploited

    @property
    def played(self) -> Bools:
        return self.actions[:, 0] != PAD

    def fitted(self, payoffs: Array) -> Array:
        """Without a network's spare room for actions."""
        return payoffs[:, : self.masks[0].shape[1], : self.masks[1].shape[1]]

    def to_arrays(self) -> Arrays:
        return {
            "steps": self.seen.steps,
            "flat": self.seen.flat,
            **nest("shaped", {str(place): x for place, x in enumerate(self.seen.shaped)}),
            **{f"mask{seat}": self.masks[seat] for seat in SEATS},
            **{name: getattr(self, name) for name in self._fields[2:]},
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Rows":
        shaped = part("shaped", arrays)
        fields = tuple(shaped[str(place)] for place in range(len(shaped)))
        seen = Observations(arrays["steps"], arrays["flat"], fields)
        return cls(seen, (arrays["mask0"], arrays["mask1"]), *(arrays[x] for x in cls._fields[2:]))


def rows_of(played: Transitions, origin: Floats, against: Policy | None = None) -> Rows:
    """In order of episode, then of step."""
    moves = np.argsort(played.episode, kind="stable")
    target, horizon = played.target[moves], played.view.spec.horizon or np.inf
    alive = (played.steps < horizon) & (played.view.legal[0] != PAD).any(axis=1)
    goes_on = (target != END) & alive[target]
    pauses = goes_on & (played.following[moves] < 0)
    rows = np.arange(len(moves)) + pauses.cumsum() - pauses
    count = len(moves) + int(pauses.sum())

    def column(values: Array, otherwise: int) -> Array:
        filled = np.full((count, *values.shape[1:]), otherwise, values.dtype)
        filled[rows] = values
        return filled

    positions = column(played.source[moves], 0)
    positions[rows[pauses] + 1] = target[pauses]
    view, steps = played.view.take(positions), played.steps[positions]
    opposed = np.zeros((count, 0), np.float32)
    if against is not None:
        table = np.zeros((count, len(view.spec.actions[against.seat]) + 1), np.float32)
        np.put_along_axis(table, view.legal[against.seat], against.batch(view, steps), axis=1)
        opposed = table[:, :-1]
    return Rows(
        observations_of(view, steps, origin),
        (view.mask(0), view.mask(1)),
        column(np.column_stack(played.actions)[moves].astype(np.int32), PAD),
        column(played.rewards[moves], 0),
        column(goes_on, False),
        opposed,
    )


class RingReplay:
    """When it is full, new rows replace the oldest.

    States are kept as offsets from `origin`, which is by default the first of them.
    """

    def __init__(self, origin: Floats | None = None) -> None:
        self.origin, self._placed = np.zeros(0) if origin is None else origin, origin is not None
        self.added = 0  # rows, ever
        self._columns: Arrays = {}

    def __len__(self) -> int:
        return min(self.added, len(self._columns.get("steps", ())))

    def add(self, played: Transitions, against: Policy | None = None) -> Rows:
        """Returns the new rows."""
        if not (self.added or self._placed):
            self.origin = origin_of(played.view)
        rows = rows_of(played, self.origin, against)
        self._write(rows.to_arrays())
        return rows

    def _write(self, new: Arrays) -> None:
        count, capacity = len(new["steps"]), self._make_room(new)
        kept = np.arange(max(count - capacity, 0), count)
        places = (self.added + kept) % capacity
        for name, values in new.items():
            self._columns[name][places] = values[kept]
        self.added += count

    def _make_room(self, new: Arrays) -> int:
        """Returns the capacity. Masks widen as actions appear, and untouched zeros cost nothing."""
        if not self._columns:
            size = sum(x[0].nbytes for x in new.values())
            most = MOST_BYTES if size < _PICTURE else MOST_BYTES_WITH_PICTURES
            self._columns = {"steps": np.zeros(max(min(MOST_ROWS, most // size), 2), np.int32)}
        capacity = len(self._columns["steps"])
        for name, values in new.items():
            old = self._columns.get(name)
            if old is None or old.shape[1:] != values.shape[1:]:
                self._columns[name] = np.zeros((capacity, *values.shape[1:]), values.dtype)
                if old is not None:
                    self._columns[name][: len(self), : old.shape[1]] = old[: len(self)]
        return capacity

    def take(self, places: Ints | slice) -> Rows:
        return Rows.from_arrays({name: x[places] for name, x in self._columns.items()})

    def steps(self, places: Ints) -> Ints:
        return self._columns["steps"][places]

    def sample(self, runs: int, length: int, rng: np.random.Generator) -> Rows:
        """So many runs of neighbouring rows, end to end. Every row is equally likely."""
        firsts = rng.integers(len(self), size=(runs, 1))
        return self.take((firsts + np.arange(length)).ravel() % len(self))

    def to_arrays(self) -> Arrays:
        if not self.added:
            return {}
        rows = nest("rows", {name: x[: len(self)] for name, x in self._columns.items()})
        capacity = len(self._columns["steps"])
        return {"origin": self.origin, "counts": np.array([self.added, capacity]), **rows}

    def restore(self, arrays: Arrays) -> None:
        if arrays:
            added, capacity = arrays["counts"].tolist()
            self._columns, self.added = {"steps": np.zeros(capacity, np.int32)}, 0
            self._write(part("rows", arrays))
            self.origin, self.added = arrays["origin"], added
