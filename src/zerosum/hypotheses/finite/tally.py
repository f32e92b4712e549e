"""All that squared Bellman losses need of the data: counts of moves, and sums of rewards."""

from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints
from zerosum.games.ragged import offsets_of, sum_by
from zerosum.hypotheses.models.board import START, Board, Moves, run_starts


class Sample(NamedTuple):
    """The cells of one step that were visited."""

    cells: Ints
    visits: Floats
    rewards: Floats  # means
    flows: Any  # [cells, S + 1], sparse: the share of visits that led to each state
    discount: float

    def targets(self, following: Floats) -> Floats:
        """[cells, J]: the mean of r + V(x') for each of the next values [J, S + 1]."""
        return self.rewards[:, None] + self.discount * (self.flows @ following.T)


class Tally:
    def __init__(self, board: Board) -> None:
        self.board = board
        self._firsts = offsets_of(np.array([1, *(stage.playable.size for stage in board.stages)]))
        self.keys = np.zeros(0, dtype=np.int64)  # ascending: by step, cell and successor
        self.counts, self.rewards = np.zeros((2, 0))
        self.reward_range = np.array([np.inf, -np.inf])
        self._samples: dict[int, Sample] | None = None

    def add(self, moves: Moves) -> None:
        cells = self._firsts[moves.steps - START] + moves.cells
        keys = np.append(self.keys, cells * (self.board.end + 1) + moves.successors)
        self.keys, places = np.unique(keys, return_inverse=True)
        self.counts = sum_by(places, np.append(self.counts, moves.counts))
        self.rewards = sum_by(places, np.append(self.rewards, moves.counts * moves.rewards))
        seen = np.append(moves.rewards[moves.steps != START], self.reward_range)
        seen = seen[np.isfinite(seen)]
        self.reward_range, self._samples = np.array([seen.min(), seen.max()]), None

    def samples(self) -> dict[int, Sample]:
        """By step, for those that were reached."""
        if self._samples is None:
            cells = self.keys // (self.board.end + 1)
            edges = np.searchsorted(cells, self._firsts).tolist()
            self._samples = {
                number + START: self._sample(number, slice(first, edges[number + 1]))
                for number, first in enumerate(edges[:-1])
                if first < edges[number + 1]
            }
        return self._samples

    def _sample(self, number: int, own: slice) -> Sample:
        from scipy import sparse

        cells, successors = np.divmod(self.keys[own], self.board.end + 1)
        firsts = run_starts(cells)
        edges, visits = np.append(firsts, len(cells)), np.add.reduceat(self.counts[own], firsts)
        shares = self.counts[own] / visits.repeat(np.diff(edges))
        return Sample(
            cells[firsts] - self._firsts[number],
            visits,
            np.add.reduceat(self.rewards[own], firsts) / visits,
            sparse.csr_array((shares, successors, edges), (len(firsts), self.board.end + 1)),
            self.board.discount(number + START),
        )

    def to_arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in ("keys", "counts", "rewards", "reward_range")}

    def restore(self, arrays: Arrays) -> None:
        for name in self.to_arrays():
            setattr(self, name, arrays[name])
        self._samples = None
