"""Experience as counts on a `StateActionIndex`, for classes that list their states in advance.

`Counts` does the same job where states are numbered as they are met.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats, Ints


class TransitionCounts(NamedTuple):
    """Distinct observed transitions, in ascending order of steps, cells and successors."""

    steps: Ints
    cells: Ints
    successors: Ints  # state codes; S at the end of the game, and after the last step
    rewards: Floats
    counts: Floats

    @staticmethod
    def merge(*parts: "TransitionCounts") -> "TransitionCounts":
        """Add up the counts of transitions that are equal, rewards included."""
        *keys, counts = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort(keys[::-1])
        keys = [key[order] for key in keys]
        firsts = run_starts(*keys)
        steps, cells, successors, rewards = (key[firsts] for key in keys)
        totals = np.add.reduceat(counts[order], firsts)
        return TransitionCounts(steps, cells, successors, rewards, totals)

    def with_mean_rewards(self) -> "TransitionCounts":
        """One entry for each cell and successor, so that noisy rewards take no more room."""
        firsts = run_starts(self.steps, self.cells, self.successors)
        counts = np.add.reduceat(self.counts, firsts)
        means = np.add.reduceat(self.counts * self.rewards, firsts) / counts
        return self.take(firsts)._replace(rewards=means, counts=counts)

    def take(self, entries: Ints | slice) -> "TransitionCounts":
        return TransitionCounts._make(field[entries] for field in self)

    def by_step(self) -> Iterator[tuple[int, "TransitionCounts"]]:
        edges = [*run_starts(self.steps).tolist(), len(self.steps)]
        for first, last in pairwise(edges):
            yield int(self.steps[first]), self.take(slice(first, last))


NO_TRANSITIONS = TransitionCounts._make([*np.zeros((3, 0), dtype=np.int64), *np.zeros((2, 0))])


def run_starts(*keys: Ints | Floats) -> Ints:
    """Where each run of equal keys begins."""
    new = np.zeros(len(keys[0]), dtype=bool)
    new[:1] = True
    for key in keys:
        new[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(new)
