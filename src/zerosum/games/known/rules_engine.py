"""Stage games and tables from one set of batched rules."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.games import kernels
from zerosum.games.known import checked_rules as checked
from zerosum.games.known import rules_blocks
from zerosum.games.known.expansion import END, Expansion, Lotteries
from zerosum.games.known.levels import by_level
from zerosum.games.known.rules import Rules
from zerosum.games.known.rules_blocks import ChanceBlock, MovedBlock, StateBlock, state_blocks
from zerosum.games.known.schedule import MAX_STAGE_GAMES, Block, Schedule
from zerosum.games.known.table import Table
from zerosum.games.ragged import Ragged, offsets_of, sum_by

MAX_TABLE_CELLS = 50_000_000
MAX_STREAMED_POSITIONS, MAX_STREAMED_CELLS = 2_000_000_000, 100_000_000_000
_VAST_CELLS = 5_000_000_000
_KEPT_CELLS = 2_000_000  # a game this small keeps its blocks, since runs score it again and again
_KEPT_BYTES = 30_000_000  # just under the most that glibc will keep; see `_by_level`
_SAMPLE = 1000  # positions; more judge a game's size and identity better, and load it slower
_CELLS_PER_PART = 200_000  # of `answers`. Saved fingerprints depend on it.
_STRIDE = 2**89 - 1  # a prime


class RulesEngine:
    """Everything that a `Game` derives from batched rules."""

    def __init__(self, rules: Rules, discount: float) -> None:
        self.rules, self.discount = rules, discount
        self._kept: list[tuple[int, Block]] = []

    @cached_property
    def longest(self) -> int | None:
        """The most steps that the levels allow, if the rules have levels."""
        levels = checked.levels(self.rules, self.opening.successors)
        return None if levels is None else max(int(levels.max()), 1)

    @cached_property
    def opening(self) -> Lotteries:
        start = np.array([self.rules.start])
        if self.rules.start < self.rules.states:
            return Lotteries(np.arange(2), start, np.ones(1), np.zeros(1))
        opening = checked.lotteries(self.rules, start)
        if opening.rewards.any() or (opening.successors == END).any():
            raise InputError("the chance position at the start may neither pay nor end the game")
        return opening

    def _start(self) -> tuple[Ints, Floats]:
        states, places = np.unique(self.opening.successors, return_inverse=True)
        return states, sum_by(places, self.opening.probabilities)

    def schedule(self) -> Schedule:
        """Level by level, with no transitions kept."""
        rules = self.rules
        size = rules.states + rules.chances
        _check_size(size, "positions" if rules.chances else "states", MAX_STREAMED_POSITIONS)
        _check_size(self.cells, "joint actions", MAX_STREAMED_CELLS)
        return Schedule(
            size,
            *self._start(),
            self.discount,
            self._kept_blocks if self.cells + rules.chances <= _KEPT_CELLS else self._by_level,
            blocks_of=self._state_blocks,
            unsolved=np.nan,
            vast=max(rules.states, rules.chances) > MAX_STAGE_GAMES or self.cells > _VAST_CELLS,
        )

    def _kept_blocks(self) -> list[tuple[int, Block]]:
        self._kept = self._kept or [
            (0, MovedBlock(block) if isinstance(block, StateBlock) else block)
            for _, block in self._by_level()
        ]
        return self._kept

    @cached_property
    def cells(self) -> float:
        """About how many joint actions the states have, judged by a sample."""
        rows, columns = checked.legal(self.rules, spread(0, self.rules.states))[1]
        return float((rows * columns).mean() * self.rules.states)

    def check_table_size(self) -> None:
        _check_size(self.rules.states, "states", MAX_STAGE_GAMES)
        _check_size(self.rules.chances, "chance positions", MAX_STAGE_GAMES)
        _check_size(self.cells, "joint actions", MAX_TABLE_CELLS)

    def sample(self) -> Iterator[Array]:
        """What the rules answer in some of their positions, to tell a game without its table."""
        rules = self.rules
        yield np.array([rules.states, rules.chances, rules.start])
        for block in map(MovedBlock, self._state_blocks(spread(0, rules.states))):
            yield from (block.legal[0].values, block.legal[1].values, block.targets, block.rewards)
        if rules.chances:
            lotteries = checked.lotteries(rules, spread(rules.states, rules.chances))
            yield from (lotteries.successors, lotteries.probabilities, lotteries.rewards)

    def answers(self) -> Iterator[Array]:
        """All that they answer, a part at a time."""
        rules = self.rules
        yield np.array([rules.states, rules.chances, rules.start])
        most = max(int(_CELLS_PER_PART * rules.states / self.cells), 1)
        for states in _chunks(np.arange(rules.states), most):
            (first, second), *moves = self._moves(states)
            yield from (first.lengths, first.values, second.lengths, second.values, *moves)
        for positions in _chunks(rules.states + np.arange(rules.chances), most):
            lotteries = checked.lotteries(rules, positions)
            yield from (lotteries.successors, lotteries.probabilities, lotteries.rewards)

    def _by_level(self) -> Iterator[tuple[int, Block]]:
        # Freeing one large array raises the size up to which glibc keeps freed memory. Otherwise it
        # hands every block's arrays back to the system, and a quarter of the time goes on paging.
        np.empty(_KEPT_BYTES, np.uint8)
        for nodes in by_level(self.rules, rules_blocks.STATES_PER_CHUNK):
            if nodes[0] >= self.rules.states:
                yield 0, ChanceBlock(self.rules, nodes, self.discount)
            else:
                yield from ((0, block) for block in self._state_blocks(nodes))

    def _state_blocks(self, states: Ints) -> Iterator[StateBlock]:
        return (block for _, block in state_blocks(self.rules, states, self.discount))

    def table(self) -> Table:
        self.check_table_size()
        states = np.arange(self.rules.states)
        return Table.of(self.expand(states), self._start(), codes=states)

    def _moves(self, states: Ints) -> tuple[tuple[Ragged, Ragged], Floats, Ints]:
        """The blocks that `schedule` streams, put back in the order of the states."""
        none = [np.zeros((1, 0), dtype=bool)] * 2  # rules are never asked about no states
        masks = checked.legal(self.rules, states)[0] if len(states) else none
        first, second = (Ragged.from_mask(mask.T) for mask in masks)
        offsets = offsets_of(first.lengths * second.lengths)
        rewards, targets = np.empty(offsets[-1]), np.empty(offsets[-1], dtype=np.int64)
        for rows, block in state_blocks(self.rules, states, self.discount):
            cells, moved = kernels.positions_of_rows(offsets, rows), MovedBlock(block)
            rewards[cells], targets[cells] = moved.rewards, moved.targets
        return (first, second), rewards, targets

    def expand(self, states: Ints) -> Expansion:
        legal, rewards, targets = self._moves(states)
        size = self.rules.states + self.rules.chances
        targets[targets == END] = size
        if len(states) < self.rules.states:
            positions, targets = np.unique(targets, return_inverse=True)
        else:  # nearly all of them are needed, and a sort would be slow
            positions = np.arange(size + 1)
        return Expansion(legal, rewards, targets, self._lotteries_at(positions))

    def _lotteries_at(self, positions: Ints) -> Lotteries:
        """One for each of some ascending positions. The number after the last stands for END."""
        rules = self.rules
        edges = np.searchsorted(positions, [rules.states, rules.states + rules.chances])
        states, chances, end = np.split(positions, edges)
        chunks = _chunks(chances, rules_blocks.STATES_PER_CHUNK)
        drawn = [checked.lotteries(rules, chunk) for chunk in chunks]
        return _joined([_sure(states), *drawn, _sure(np.full(len(end), END))])


def _joined(parts: list[Lotteries]) -> Lotteries:
    return Lotteries(
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.successors for part in parts]),
        np.concatenate([part.probabilities for part in parts]),
        np.concatenate([part.rewards for part in parts]),
    )


def _chunks(positions: Ints, most: int) -> Iterator[Ints]:
    return (positions[done : done + most] for done in range(0, len(positions), most))


def _check_size(count: float, kind: str, most: int) -> None:
    if count > most:
        shown = f"about {count:.2g}" if isinstance(count, float) else f"{count:,}"
        stored = "a stored table (solve needs none if the rules have level() and no horizon)"
        purpose = stored if most < MAX_STREAMED_POSITIONS else "exact planning"
        raise TooLargeError(
            f"the game has {shown} {kind}, past the limit of {most:,} for {purpose}; "
            "it can still be learned"
        )


def spread(first: int, count: int) -> Ints:
    """A sample of the positions. A prime stride does not fall in step with their numbering."""
    return np.array([int(first) + k * _STRIDE % int(count) for k in range(min(count, _SAMPLE))])


def _sure(successors: Ints) -> Lotteries:
    count = len(successors)
    return Lotteries(np.arange(count + 1), successors, np.ones(count), np.zeros(count))
