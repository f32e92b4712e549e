"""Blocks of stage games that ask batched rules, and store no transitions."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import kernels
from zerosum.games.known import checked_rules as checked
from zerosum.games.known import rules_kernels
from zerosum.games.known.rules import Rules
from zerosum.games.known.schedule import Block, group_by
from zerosum.games.ragged import Ragged, offsets_of

# A block's arrays should stay in the processor's cache, where strides of 2**n would collide.
STATES_PER_CHUNK = 15_000
_CELLS_PER_BLOCK = 125_000


class StateBlock(Block):
    """States with similar numbers of actions, put to the rules in one call.

    The state axis comes last there, where NumPy is fastest, and short lists repeat an action.
    """

    def __init__(
        self, rules: Rules, states: Ints, lengths: list[Ints], padded: list[Ints], discount: float
    ) -> None:
        self.nodes = self.codes = states
        self.rules, self.discount = rules, discount
        self._lengths, self._padded = lengths, padded

    @property
    def shapes(self) -> tuple[Ints, Ints]:
        return self._lengths[0], self._lengths[1]

    @cached_property
    def legal(self) -> tuple[Ragged, Ragged]:  # type: ignore[override]
        first, second = (
            Ragged(offsets, rules_kernels.unpad_actions(padded, offsets))
            for padded, offsets in zip(self._padded, map(offsets_of, self._lengths), strict=True)
        )
        return first, second

    @property
    def question(self) -> tuple[Rules, Ints, Ints, Ints]:
        return self.rules, self.nodes, self._padded[0][:, None], self._padded[1][None]

    def payoffs(self, values: Floats) -> Floats:
        moves = checked.unchecked_move(*self.question)
        payoffs, sound = rules_kernels.stage_payoffs(*moves, *self.shapes, values, self.discount)
        return payoffs if sound else MovedBlock(self).payoffs(values)  # which names the fault


class MovedBlock(Block):
    """A block with the rules' checked answers, cell by cell."""

    def __init__(self, block: StateBlock) -> None:
        self.nodes, self.codes, self.legal = block.nodes, block.codes, block.legal
        self._rules, self._discount = block.rules, block.discount
        moves = checked.move(*block.question)
        self.targets, self.rewards = kernels.unpad_moves(*moves, *block.shapes)

    def payoffs(self, values: Floats) -> Floats:
        payoffs = kernels.add_continuations(self.rewards, self.targets, values, self._discount)
        if (unsolved := np.isnan(payoffs[0])).any():
            owners = self.nodes.repeat(np.multiply(*self.shapes))
            state = self._rules.label(int(owners[unsolved][0]))
            raise InputError(f"state {state!r} leads to a position whose level() is not lower")
        return payoffs


class ChanceBlock(Block):
    chance = True

    def __init__(self, rules: Rules, positions: Ints, discount: float) -> None:
        self.nodes = self.codes = positions
        self._outcomes, self._discount = checked.outcomes(rules, positions), discount

    def payoffs(self, values: Floats) -> Floats:
        means = rules_kernels.chance_values(*self._outcomes, values, self._discount)
        if (unsolved := np.isnan(means[0])).any():
            position = self.nodes[unsolved][0]
            raise InputError(f"chance position {position} leads to a state of a higher level()")
        return means


def state_blocks(rules: Rules, states: Ints, discount: float) -> Iterator[tuple[Ints, StateBlock]]:
    """The states' stage games in blocks, each with its rows among the states."""
    for first in range(0, len(states), STATES_PER_CHUNK):
        chunk = states[first : first + STATES_PER_CHUNK]
        masks, counts = checked.legal(rules, chunk)
        changed = [rules_kernels.changes(mask) for mask in masks]
        for rows in _alike(*counts):
            lengths = [own.take(rows) for own in counts]
            padded = [
                rules_kernels.padded_actions(mask, changes, rows, own.max())
                for mask, changes, own in zip(masks, changed, lengths, strict=True)
            ]
            yield first + rows, StateBlock(rules, chunk.take(rows), lengths, padded, discount)


def _alike(rows: Ints, columns: Ints) -> Iterator[Ints]:
    """Counts within a factor of two share a block, which limits the cost of its padding."""
    places = np.arange(len(rows))
    groups: Iterable[tuple[Ints, int]] = [(places, rows[0] * columns[0])]
    if (rows != rows[0]).any() or (columns != columns[0]).any():
        keys = (64 * np.frexp(rows)[1] + np.frexp(columns)[1]).astype(np.int16)
        groups = ((own, rows[own].max() * columns[own].max()) for own in group_by(places, keys))
    for group, cells in groups:
        size = max(_CELLS_PER_BLOCK // cells, 1)
        for done in range(0, len(group), size):
            yield group[done : done + size]
