"""A known game as sparse, ragged tables.

A node is a state, or a state at one step where dynamics depend on the clock. A cell is a node with
a pair of its actions. Each cell points to a lottery over next nodes, and cells share lotteries, so
a chance event is stored once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import kernels
from zerosum.games.ragged import Ragged, offsets_of
from zerosum.games.spec import Range

END = -1  # the successor of a joint action that ends the game; value vectors end in a 0 for it
PROBABILITY_TOLERANCE = 1e-6  # lets single-precision input pass; lotteries are then rescaled


@dataclass(frozen=True)
class Lotteries:
    """Lottery i is the entries offsets[i] to offsets[i + 1]."""

    offsets: Ints
    successors: Ints  # nodes, or END
    probabilities: Floats  # positive
    rewards: Floats  # paid on top of the cell's own

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def owners(self) -> Ints:
        """The lottery of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def _totals(self) -> Floats:
        return kernels.running_totals(self.offsets, self.probabilities)

    def draw(self, lotteries: Ints, rng: np.random.Generator) -> Ints:
        """One entry of each."""
        uniforms = rng.random(len(lotteries))
        return kernels.draw_entries(self.offsets, self._totals, lotteries, uniforms)

    def entries_of(self, lotteries: Ints) -> tuple[Ints, Ints]:
        """The entries of each lottery in turn, and which of the given ones each belongs to."""
        lengths = self.offsets[lotteries + 1] - self.offsets[lotteries]
        entries = kernels.positions_of_rows(self.offsets, lotteries)
        return entries, np.arange(len(lotteries)).repeat(lengths)

    def means(self, lotteries: Ints, values: Floats) -> Floats:
        """[K, len(lotteries)]: the expected next value, for values [K, nodes + 1]."""
        return kernels.expectations(
            self.offsets, self.successors, self.probabilities, lotteries, values
        )


@dataclass(frozen=True)
class Table:
    """Cells lie node after node, row-major. A node met only at the horizon has no actions."""

    legal: tuple[Ragged, Ragged]  # each node's action codes
    rewards: Floats  # [cells]
    lottery: Ints  # [cells]
    lotteries: Lotteries
    start: Ints  # nodes
    start_probabilities: Floats
    codes: Ints  # [nodes]: the state code of each
    steps: Ints | None = None  # [nodes]: the step of each, where dynamics depend on the clock

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def cell_offsets(self) -> Ints:
        return offsets_of(self.legal[0].lengths * self.legal[1].lengths)

    @cached_property
    def mean_rewards(self) -> Floats:
        lotteries = self.lotteries
        weighted = lotteries.probabilities * lotteries.rewards
        return self.rewards + np.bincount(lotteries.owners, weighted, len(lotteries))[self.lottery]

    @cached_property
    def heights(self) -> Ints:
        """The most steps left from each node; or, if play can cycle, [~node] for one on a cycle."""
        offsets = np.concatenate(
            [self.cell_offsets, len(self.lottery) + self.lotteries.offsets[1:]]
        )
        targets = np.concatenate([len(self) + self.lottery, self.lotteries.successors])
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

    def reward_range(self) -> Range:
        extra, firsts = self.lotteries.rewards, self.lotteries.offsets[:-1]
        low = self.rewards + np.minimum.reduceat(extra, firsts)[self.lottery]
        high = self.rewards + np.maximum.reduceat(extra, firsts)[self.lottery]
        return float(low.min()), float(high.max())


def _distinct(numbers: Ints, limit: int) -> Ints:
    if 16 * len(numbers) < limit:
        return np.unique(numbers)
    return np.flatnonzero(np.bincount(numbers, minlength=1))
