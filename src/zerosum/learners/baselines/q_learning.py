"""Two model-free players, each with Q tables of its own. All values are in max's rewards."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints, nest, part
from zerosum.errors import TooLargeError
from zerosum.games import END, SEAT_NAMES, SEATS, SIGNS, Table, Transitions
from zerosum.games.kernels import positions_of_rows
from zerosum.games.known.schedule import TableBlock, group_by
from zerosum.games.ragged import offsets_of
from zerosum.games.spec import check_number
from zerosum.hypotheses.counts import MAX_CELLS
from zerosum.learners.baselines import tabular_kernels
from zerosum.learners.baselines.tabular import SELF_PLAY, Dithering, TabularBaseline
from zerosum.learners.protocol import Pair, Setting


class _Tables(NamedTuple):
    """One seat's. An entry is what the seat keeps a Q for: a cell, or an action of its own."""

    offsets: Ints  # [nodes + 1]: where each node's entries lie
    action_offsets: Ints  # [nodes + 1]
    visits: Floats  # [entries]
    q: Floats  # [layers, entries]
    strategies: Floats  # [layers, actions]
    values: Floats  # [layers, nodes + 1]


class QLearning(TabularBaseline):
    """Each transition updates its Q once. A round's are taken last step first.

    Where one state serves several steps of a horizon, each step has a layer of the tables, and a
    transition updates every layer. So these learners pool experience as the model-based ones do.

    exploration, warm_up: see `Dithering`.
    rate: the n-th update of a Q has the weight rate / (rate + n - 1); 1 takes a plain mean.
    optimism: a seat's Q starts at its best possible value at 1, and at its worst at -1.
    """

    def __init__(
        self,
        setting: Setting,
        exploration: float = 0.3,
        warm_up: float = 0,
        rate: float = 2.0,
        optimism: float = 0.0,
        *,
        seat: str | int = "max",
        opponent: Any = SELF_PLAY,
        among: Any = None,
        every: int | None = None,
    ) -> None:
        super().__init__(setting, seat=seat, opponent=opponent, among=among, every=every)
        self.dithering = Dithering(exploration, warm_up)
        self.rate = check_number("rate", rate, 1e-3, 1e9)
        self.optimism = check_number("optimism", optimism, -1, 1)
        self.pooled = self.spec.horizon is not None and not self.spec.clocked
        self.layers = self.spec.cutoff if self.pooled else 1
        none, empty = np.zeros(1, np.int64), np.zeros((self.layers, 0))
        blank = _Tables(none, none, np.zeros(0), empty, empty, np.zeros((self.layers, 1)))
        self.tables = [blank, blank]
        self._policies: Pair | None = None

    @abstractmethod
    def entry_offsets(self, table: Table, seat: int) -> Ints:
        """[nodes + 1]: where each node's entries lie."""

    @abstractmethod
    def entries(self, table: Table, seat: int, nodes: Ints, cells: Ints) -> Ints:
        """The entry that each transition updates."""

    @abstractmethod
    def decide(self, block: TableBlock, q: Floats, seat: int) -> tuple[Floats, Floats]:
        """The values of the block's nodes and the seat's strategies, from their entries' Q."""

    def behaviour(self) -> Pair:
        return self.dithering.around(self.recommend(), self.played)

    def observe(self, transitions: Transitions) -> None:
        self._policies = None
        nodes, cells = self._count(transitions)
        table, discount = self.counts.empirical.table, self.spec.discount
        self.tables = [self._grown(table, seat) for seat in SEATS]
        sources = nodes[transitions.source]
        targets = np.where(transitions.target == END, END, nodes[transitions.target])
        for batch in self._passes(transitions):
            rewards, reached = transitions.rewards[batch], targets[batch]
            block = TableBlock(table, np.flatnonzero(np.bincount(sources[batch])), discount)
            for seat, own in enumerate(self.tables):
                entries = self.entries(table, seat, sources[batch], cells[batch])
                rates = tabular_kernels.learning_rates(own.visits, entries, self.rate)
                touched = positions_of_rows(own.offsets, block.nodes)
                actions = positions_of_rows(own.action_offsets, block.nodes)
                following = np.zeros(len(table) + 1) if self.pooled else own.values[0]
                for layer in reversed(range(self.layers)):
                    q = own.q[layer]
                    tabular_kernels.q_updates(
                        q, entries, rates, rewards, reached, following, discount
                    )
                    following = own.values[layer]
                    decided = self.decide(block, q[touched], seat)
                    following[block.nodes], own.strategies[layer, actions] = decided

    def _passes(self, transitions: Transitions) -> Iterator[Ints]:
        batch = np.arange(len(transitions.source))
        if self.pooled:
            return iter([np.argsort(transitions.episode, kind="stable")])
        return group_by(batch, -transitions.steps[transitions.source])

    def _grown(self, table: Table, seat: int) -> _Tables:
        """The seat's tables, with room for the nodes and actions that are new."""
        old, offsets = self.tables[seat], self.entry_offsets(table, seat)
        if np.array_equal(offsets, old.offsets):
            return old
        if self.layers * offsets[-1] > MAX_CELLS:
            raise TooLargeError(
                f"the Q tables pass the limit of {MAX_CELLS:,} entries: use a shorter horizon"
            )
        share = (1 + SIGNS[seat] * self.optimism) / 2
        steps = np.arange(self.layers)[:, None] + (0 if table.steps is None else table.steps)
        by_step = np.array([self.between(step, share) for step in range(steps.max() + 1)])
        values = np.zeros((self.layers, len(table) + 1))
        values[:, :-1] = by_step[steps]
        new = _Tables(
            offsets,
            offsets_of(table.legal[seat].lengths),
            np.zeros(offsets[-1]),
            np.repeat(values[:, :-1], np.diff(offsets), axis=1),
            np.zeros((self.layers, len(table.legal[seat].values))),
            values,
        )
        known = np.flatnonzero(np.diff(old.offsets))
        entries = positions_of_rows(offsets, known)
        new.visits[entries], new.q[:, entries] = old.visits, old.q
        new.strategies[:, positions_of_rows(new.action_offsets, known)] = old.strategies
        new.values[:, known] = old.values[:, known]
        return new

    def recommend(self) -> Pair:
        if not self.played:
            return self.uniform()
        if self._policies is None:
            stages = []
            for step, block in self.counts.empirical.schedule.blocks():
                layer = step if self.pooled else 0
                first, second = (
                    own.strategies[layer, positions_of_rows(own.action_offsets, block.nodes)]
                    for own in self.tables
                )
                stages.append((step, block, (first, second)))
            self._policies = self.policies(stages)
        return self._policies

    def to_arrays(self) -> Arrays:
        arrays = super().to_arrays()
        for name, own in zip(SEAT_NAMES, self.tables, strict=True):
            arrays |= nest(name, {field: x.copy() for field, x in own._asdict().items()})
        return arrays

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.tables = [_Tables(**part(name, arrays)) for name in SEAT_NAMES]
