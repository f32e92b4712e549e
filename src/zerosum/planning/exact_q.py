"""The exact Q function of a solved game: one backup of its values, made when it is asked for."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import UNKNOWN, Playable, View
from zerosum.games.known.schedule import Block
from zerosum.games.ragged import Index
from zerosum.planning.q_functions import QFunction
from zerosum.planning.q_table import QRecorder, QTable

ValuesByStep = dict[int, tuple[Index, Floats]]  # as the policies' layers


class ExactQ(QFunction):
    """`solved` gives the equilibrium's values. It is called once, on first use.

    `position_values`, which include those of chance positions, spare a pass over batched rules.

    If they are long-run averages, a payoff is the average that follows, which no reward changes.
    """

    def __init__(
        self,
        game: Playable,
        solved: Callable[[], ValuesByStep],
        position_values: Floats | None = None,
        *,
        average: bool = False,
    ) -> None:
        self.game, self._solved, self._average = game, solved, average
        self._following: dict[int, Floats] = {} if position_values is None else {0: position_values}
        self._tables: dict[int, QTable] = {}
        super().__init__(game.spec)

    @cached_property
    def _values(self) -> ValuesByStep:
        return self._solved()

    def _layer(self, step: int) -> int:
        return 0 if self.game.schedule().steps is None else step

    def _look_up(self, codes: Ints, step: int) -> Floats:
        if step not in self._values:
            return np.full(len(codes), np.nan)
        index, values = self._values[step]
        rows = index.find(codes)
        return np.where(rows == UNKNOWN, np.nan, values[rows])

    def values(self, view: View, step: int) -> Floats:
        step = self._layer(step)
        return self._look_up(view.codes_in(self.game.spec.states), step)

    def payoffs(self, view: View, step: int) -> Floats:
        schedule, known = self.game.schedule(), ~np.isnan(self.values(view, step))
        step = self._layer(step)
        if not known.any():
            return np.full((len(view), *(legal.shape[1] for legal in view.legal)), np.nan)
        if schedule.blocks_of is not None:  # a game too large to hold a whole step's payoffs
            asked = np.unique(view.codes_in(self.game.spec.states)[known])
            return self._backed_up(schedule.blocks_of(asked), step).payoffs(view, step)
        if step not in self._tables:
            own = (block for when, block in schedule.blocks() if when == step)
            self._tables[step] = self._backed_up(own, step)
        return self._tables[step].payoffs(view, step)

    def _backed_up(self, blocks: Iterable[Block], step: int) -> QTable:
        recorder, following, spec = QRecorder(math.inf), self._values_after(step), self.game.spec
        for block in blocks:
            if not block.chance:
                payoffs, values = block.payoffs(following)[0], self._look_up(block.codes, step)
                if self._average:
                    payoffs -= block.payoffs(np.zeros_like(following))[0]
                recorder.add(step, block.codes, block.legal, payoffs, values)
        return recorder.finish(spec, spec.states, stationary=self.game.schedule().steps is None)

    def _values_after(self, step: int) -> Floats:
        """[1, nodes + 1], as the backward pass had them when it came to the step."""
        if step not in self._following:
            schedule = self.game.schedule()
            values = schedule.initial_values(1)
            for when, block in schedule.blocks():
                if block.chance:
                    values[:, block.nodes] = block.payoffs(values)
                elif schedule.steps is None or when == step + 1:
                    values[0, block.nodes] = self._look_up(block.codes, when)
            self._following[step] = values
        return self._following[step]
