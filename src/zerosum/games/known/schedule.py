"""The one source of stage games: blocks of states, in an order fit for backward induction."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import TooLargeError
from zerosum.games import kernels
from zerosum.games.known.large_arrays import filled
from zerosum.games.known.table import Table
from zerosum.games.ragged import Ragged

MAX_STAGE_GAMES = 50_000_000
# Up to so many cells over all steps, every state is solved at every step. More would solve states
# that play cannot reach there, and fewer would search for those that it can.
_CHEAP_CELLS = 2_000_000


class Block:
    """Stage games that can be solved together. A subclass gives `payoffs`."""

    nodes: Ints
    codes: Ints  # of each node's state
    legal: tuple[Ragged, Ragged]  # each node's legal action codes
    chance = False  # nobody moves: `payoffs` gives the nodes' values, and there are no actions
    tabulated = False  # it reads the game's stored table

    @property
    def shapes(self) -> tuple[Ints, Ints]:
        """How many actions each node has, for max and for min."""
        return self.legal[0].lengths, self.legal[1].lengths

    def payoffs(self, values: Floats) -> Floats:
        """[K, cells] from the next values [K, nodes + 1]: game after game, each row-major."""
        raise NotImplementedError


SomeBlock = TypeVar("SomeBlock", bound=Block, covariant=True)


@dataclass(frozen=True)
class BlockSchedule(Generic[SomeBlock]):
    """Blocks with their steps, last first. Where `steps` is None, values ignore the step."""

    size: int  # nodes
    start: Ints
    start_probabilities: Floats
    discount: float
    blocks: Callable[[], Iterable[tuple[int, SomeBlock]]]
    steps: int | None = None
    cyclic: bool = False  # the one block leads back into itself, so it needs a fixed point
    unsolved: float = 0.0  # the value of a node before its block's turn
    # Where no tables are kept and nodes are state codes: the stage games of any states.
    blocks_of: Callable[[Ints], Iterable[Block]] | None = None
    vast: bool = False  # a pass takes minutes, so none should be made that was not asked for

    def initial_values(self, rows: int) -> Floats:
        values = filled((rows, self.size + 1), np.float64(self.unsolved))
        values[:, -1] = 0.0
        return values

    def at_start(self, values: Floats) -> Floats:
        return values[..., self.start] @ self.start_probabilities


class TableBlock(Block):
    """Some nodes of a table."""

    tabulated = True

    def __init__(self, table: Table, nodes: Ints, discount: float) -> None:
        self.table, self.nodes, self.discount = table, nodes, discount
        self._whole = len(nodes) == len(table) and bool((nodes[1:] > nodes[:-1]).all())

    @cached_property
    def codes(self) -> Ints:  # type: ignore[override]
        return self.table.codes[self.nodes]

    @cached_property
    def legal(self) -> tuple[Ragged, Ragged]:  # type: ignore[override]
        if self._whole:
            return self.table.legal
        return self.table.legal[0].take(self.nodes), self.table.legal[1].take(self.nodes)

    @cached_property
    def cells(self) -> Ints:
        return self.table.cells_of(self.nodes)

    @cached_property
    def rewards(self) -> Floats:
        return self._own(self.table.mean_rewards)

    @cached_property
    def lotteries(self) -> tuple[Ints, Ints]:
        """The lotteries to average over, and each cell's place among them."""
        used, count = self._own(self.table.lottery), len(self.table.lotteries)
        if count <= 2 * len(used):
            return np.arange(count), used
        return np.unique(used, return_inverse=True)

    def plus(self, reward: float) -> "TableBlock":
        """The same stage games with that much added to every reward."""
        other = copy(self)
        other.rewards, other.lotteries = self.rewards + reward, self.lotteries
        return other

    def _own(self, by_cell: Array) -> Array:
        return by_cell if self._whole else by_cell[self.cells]

    def payoffs(self, values: Floats) -> Floats:
        lotteries, places = self.lotteries
        means = self.table.lotteries.means(lotteries, values)
        return kernels.add_continuations(self.rewards, places, means, self.discount)


Schedule = BlockSchedule[Block]
TableSchedule = BlockSchedule[TableBlock]


def schedule_of(table: Table, horizon: int | None, discount: float) -> TableSchedule:
    """Step by step under a horizon; otherwise by steps left, or as one block if play can cycle."""
    playable = np.flatnonzero(np.diff(table.cell_offsets))
    if horizon is not None:
        layers = _layers(table, playable, horizon)
        steps = range(len(layers) - 1, -1, -1)
        order = [(step, layers[step]) for step in steps if len(layers[step])]
    elif table.cyclic:
        order = [(0, playable)]
    else:
        order = [(0, nodes) for nodes in group_by(playable, table.heights[playable])]
    # Steps with the same nodes share a block, and so what it has worked out.
    shared = {id(nodes): TableBlock(table, nodes, discount) for _, nodes in order}
    blocks = [(step, shared[id(nodes)]) for step, nodes in order]
    return BlockSchedule(
        len(table),
        table.start,
        table.start_probabilities,
        discount,
        blocks.copy,
        steps=horizon,
        cyclic=horizon is None and table.cyclic,
    )


def group_by(items: Ints, keys: Ints) -> Iterator[Ints]:
    """The items that share a key, in ascending order of keys."""
    if len(keys) and keys.min() == keys.max():
        yield items
        return
    order = np.argsort(keys, kind="stable")
    ascending = keys[order]
    yield from np.split(items[order], np.flatnonzero(ascending[1:] != ascending[:-1]) + 1)


def _layers(table: Table, playable: Ints, horizon: int) -> list[Ints]:
    """The nodes to solve at each step: all of them, unless most cannot be reached there."""
    if table.steps is not None:
        by_step = {int(table.steps[n[0]]): n for n in group_by(playable, table.steps[playable])}
        return [by_step.get(step, playable[:0]) for step in range(horizon)]
    closed = len(playable) == len(table)
    if closed and horizon * len(table.lottery) <= _CHEAP_CELLS:
        return [playable] * horizon
    layers, total = [table.start], len(table.start)
    while len(layers) < horizon:
        last = layers[-1]
        if len(layers) < 2 or last is not layers[-2]:
            following = table.successors_of(last)
            following = following[table.legal[0].lengths[following] > 0]
            last = last if np.array_equal(following, last) else following
        layers.append(last)
        total += len(last)
        if total > MAX_STAGE_GAMES:
            raise TooLargeError(
                f"{len(table):,} states over a horizon of {horizon:,} pass the limit of "
                f"{MAX_STAGE_GAMES:,} stage games: use a discount, or a shorter horizon"
            )
    return [playable] * horizon if closed and horizon * len(table) <= 2 * total else layers
