"""A known game as sparse, ragged tables: the expansion of all of its nodes, and a start.

A node is a state, or a state at one step where dynamics depend on the clock.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import kernels
from zerosum.games.known.expansion import END, Expansion

PROBABILITY_TOLERANCE = 1e-6  # lets single-precision input pass; lotteries are then rescaled


@dataclass(frozen=True)
class Table(Expansion):
    """A node that is met only at the horizon has no actions."""

    start: Ints  # nodes
    start_probabilities: Floats
    codes: Ints  # [nodes]: the state code of each
    steps: Ints | None = None  # [nodes]: the step of each, where dynamics depend on the clock

    @staticmethod
    def of(
        whole: Expansion, start: tuple[Ints, Floats], codes: Ints, steps: Ints | None = None
    ) -> "Table":
        """From the expansion of every node in order, and the first nodes with their chances."""
        return Table(
            whole.legal, whole.rewards, whole.lottery, whole.lotteries, *start, codes, steps
        )

    def __len__(self) -> int:
        return len(self.codes)

    def checked(self, nodes: Any) -> Ints:
        """Nodes that a user may have made up. Compiled code would read past the arrays' ends."""
        nodes = np.asarray(nodes, dtype=np.int64)
        # As unsigned numbers, negative ones are the largest.
        if np.count_nonzero(nodes.view(np.uint64) >= len(self.codes)):
            raise InputError(
                f"states must be as reset and step give them, from 0 to {len(self) - 1}, of "
                f"episodes that are not over: not {nodes[(nodes < 0) | (nodes >= len(self))][0]}"
            )
        return nodes

    def expand(self, nodes: Ints) -> Expansion:
        cells, legal = self.cells_of(nodes), (self.legal[0].take(nodes), self.legal[1].take(nodes))
        return Expansion(legal, self.rewards[cells], self.lottery[cells], self.lotteries)

    @cached_property
    def heights(self) -> Ints:
        """The most steps left from each node; or, if play can cycle, [~node] for one on a cycle."""
        lotteries, cells = self.lotteries, len(self.lottery)
        # Short numbers, as this graph would else set the peak memory of building a game.
        kind: Any = np.int32 if len(self) + cells + len(lotteries.successors) < 2**31 else np.int64
        offsets = np.concatenate([self.cell_offsets, lotteries.offsets[1:]], dtype=kind)
        targets = np.concatenate([self.lottery, lotteries.successors], dtype=kind)
        offsets[len(self) + 1 :] += cells
        targets[:cells] += len(self)
        order = kernels.postorder(offsets, targets, True)
        if order[0] < 0:
            return order.copy()
        # The graph alternates nodes and lotteries, so a step is two edges.
        return (kernels.heights(offsets, targets, order)[: len(self)] + 1) // 2

    @property
    def cyclic(self) -> bool:
        return bool(self.heights[0] < 0)

    def cells_of(self, nodes: Ints) -> Ints:
        return kernels.positions_of_rows(self.cell_offsets, nodes)

    def cells_played(self, nodes: Ints, a: Ints, b: Ints) -> Ints:
        """The cell of each node under the action codes a and b."""
        first, second = ((listed.offsets, listed.values) for listed in self.legal)
        cells, bad = kernels.cells_played(first, second, self.cell_offsets, nodes, a, b)
        if bad >= 0:
            raise InputError(
                f"the action codes ({a[bad]}, {b[bad]}) are not legal in node {nodes[bad]}"
            )
        return cells

    def successors_of(self, nodes: Ints) -> Ints:
        """The distinct nodes one step away, ascending."""
        lotteries = _distinct(self.lottery[self.cells_of(nodes)], len(self.lotteries))
        entries = kernels.positions_of_rows(self.lotteries.offsets, lotteries)
        successors = self.lotteries.successors[entries]
        return _distinct(successors[successors != END], len(self))


def _distinct(numbers: Ints, limit: int) -> Ints:
    if 16 * len(numbers) < limit:
        return np.unique(numbers)
    return np.flatnonzero(np.bincount(numbers, minlength=1))
