"""Transitions kept one by one, for a class whose features change as it learns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints
from zerosum.games import END, Spec, View


class Replay(NamedTuple):
    """N transitions between the positions of a view, each of which is stored once."""

    view: View
    source: Ints  # [N]
    target: Ints  # [N], or END
    cells: Ints  # [N, 3]: the step if the dynamics are time-dependent, else 0; and both actions
    rewards: Floats  # [N]

    def take(self, rows: Ints | slice) -> "Replay":
        source, target = self.source[rows], self.target[rows]
        return Replay(self.view, source, target, self.cells[rows], self.rewards[rows])

    @staticmethod
    def join(parts: Sequence["Replay"]) -> "Replay":
        firsts = np.cumsum([0, *(len(part.view) for part in parts[:-1])])
        placed = list(zip(parts, firsts, strict=True))
        return Replay(
            View.join([part.view for part in parts]),
            np.concatenate([part.source + first for part, first in placed]),
            np.concatenate([np.where(p.target == END, END, p.target + n) for p, n in placed]),
            np.concatenate([part.cells for part in parts]),
            np.concatenate([part.rewards for part in parts]),
        )

    def to_arrays(self) -> Arrays:
        columns = self._asdict()
        return view_to_arrays(columns.pop("view")) | columns

    @classmethod
    def from_arrays(cls, arrays: Arrays, spec: Spec) -> "Replay":
        return cls(view_from_arrays(arrays, spec), *(arrays[name] for name in cls._fields[1:]))


def view_to_arrays(view: View) -> Arrays:
    return {"states": view.states, "max_legal": view.legal[0], "min_legal": view.legal[1]}


def view_from_arrays(arrays: Arrays, spec: Spec) -> View:
    return View(spec, arrays["states"], (arrays["max_legal"], arrays["min_legal"]))
