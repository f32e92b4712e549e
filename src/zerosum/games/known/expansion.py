"""The stage games of some states, as plain arrays. Tables and schedules are made from these.

A cell is a state with a pair of its actions. Each cell points to a lottery over next states, and
cells share lotteries, so a chance event is stored once.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.games import kernels
from zerosum.games.ragged import Ragged, offsets_of, owners_of
from zerosum.games.spec import Range

END = -1  # the successor of a joint action that ends the game; value vectors end in a 0 for it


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
        return owners_of(self.offsets)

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


class FlatOutcomes(NamedTuple):
    """One entry for each outcome of each legal joint action. A joint action's lie together."""

    row: Ints  # which of the states is played from
    a: Ints  # action codes
    b: Ints
    probabilities: Floats  # given the state and both actions
    rewards: Floats  # max's
    successors: Array  # states, which mean nothing where `over`
    over: Bools


@dataclass(frozen=True)
class Expansion:
    """Cells lie state after state, each row-major."""

    legal: tuple[Ragged, Ragged]  # each state's action codes
    rewards: Floats  # [cells]
    lottery: Ints  # [cells]
    lotteries: Lotteries
    # Where states are objects and not numbers: those that the lotteries' successors index.
    reached: Array | None = field(default=None, kw_only=True)

    @cached_property
    def cell_offsets(self) -> Ints:
        return offsets_of(self.legal[0].lengths * self.legal[1].lengths)

    @cached_property
    def mean_rewards(self) -> Floats:
        lotteries = self.lotteries
        weighted = lotteries.probabilities * lotteries.rewards
        return self.rewards + np.bincount(lotteries.owners, weighted, len(lotteries))[self.lottery]

    def reward_range(self) -> Range:
        extra, firsts = self.lotteries.rewards, self.lotteries.offsets[:-1]
        low, high = (
            float(end.reduce(end.reduceat(extra, firsts)[self.lottery] + self.rewards))
            for end in (np.minimum, np.maximum)
        )
        return low, high

    def outcomes(self) -> FlatOutcomes:
        """The same law with no lottery shared, which is simpler to read and takes more room."""
        lotteries = self.lotteries
        entries, cells = lotteries.entries_of(self.lottery)
        successors = lotteries.successors[entries]
        return FlatOutcomes(
            *joint_actions_at(self.legal, cells),
            lotteries.probabilities[entries],
            self.rewards[cells] + lotteries.rewards[entries],
            successors if self.reached is None else self.reached[successors],
            successors == END,
        )


def joint_actions_at(legal: tuple[Ragged, Ragged], cells: Ints) -> tuple[Ints, Ints, Ints]:
    """Each cell's row among the states that have these actions, and both its action codes."""
    first, second = legal
    offsets = offsets_of(first.lengths * second.lengths)
    row = np.searchsorted(offsets, cells, side="right") - 1
    i, j = np.divmod(cells - offsets[row], second.lengths[row])
    return row, first.values[first.offsets[row] + i], second.values[second.offsets[row] + j]
