"""Policies of large batched rules, which keep one value a position and no strategies.

Asked about a state, such a policy solves that state's stage game on the values that follow. A stage
game's answer does not depend on its batch, so it is the one that the backward pass found.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import UNKNOWN, Policy, Spec, View
from zerosum.games.known.induction import induct
from zerosum.games.known.rules_engine import spread
from zerosum.games.known.schedule import Block, Schedule
from zerosum.games.policies import table
from zerosum.games.policies.table import Layer, PolicyRecorder, check_table_size
from zerosum.games.ragged import EveryCode
from zerosum.games.states.reader import ActionLists
from zerosum.planning.dominance import ROUNDING
from zerosum.planning.exact_q import ValuesByStep
from zerosum.planning.planned import PlannedPolicy
from zerosum.planning.stages import best_reply, equilibria, strategies_of, undominated_equilibria

_AGREEMENT = 1e-9  # of a stage game's payoffs: saved values may come from another processor


def needs_replanning(spec: Spec, schedule: Schedule) -> bool:
    return schedule.blocks_of is not None and len(spec.states) > table.MAX_SAVED_STATES


def values_alone(schedule: Schedule, longest: int) -> tuple[Floats, float]:
    """The values [1, nodes + 1], and the most that either replanned policy can fall short of them.

    In each stage game a strategy falls short by at most the gap, and by what dropping dominated
    actions takes for rounding. Play meets at most `longest` stage games, and one of each block.
    """
    slips = []

    def backup(step: int, block: Block, following: Floats) -> Floats:
        stage = equilibria(block, block.payoffs(following)[0])
        slips.append(stage.gap.max() + ROUNDING * abs(stage.value).max())
        return stage.value

    values = induct(schedule, backup, schedule.initial_values(1))
    return values, float(np.sort(slips)[-longest:].sum())


def by_state(values: Floats, spec: Spec) -> ValuesByStep:
    return {0: (EveryCode(len(spec.states)), values[0, : len(spec.states)])}


def solves(values: Floats, spec: Spec, schedule: Schedule) -> bool:
    """Whether the values satisfy Shapley's equation in a sample of the states."""
    return all(
        abs(equilibria(block, payoffs).value - values[0, block.nodes]).max()
        <= _AGREEMENT * abs(payoffs).max()
        for block, payoffs in _sample(values, spec, schedule)
    )


def usual_payoff(values: Floats, spec: Spec, schedule: Schedule) -> float:
    """The median size of those that are not 0, in a sample of the states."""
    sizes = abs(np.concatenate([payoffs for _, payoffs in _sample(values, spec, schedule)]))
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0


def _sample(values: Floats, spec: Spec, schedule: Schedule) -> Iterator[tuple[Block, Floats]]:
    assert schedule.blocks_of is not None
    for block in schedule.blocks_of(spread(0, len(spec.states))):
        yield block, block.payoffs(values)[0]


class ReplannedPolicy(PlannedPolicy):
    """An equilibrium policy, or with `against` a best response, from its values [1, nodes + 1].

    If its game is small enough for a table of strategies, it makes one on first use.
    """

    position_values: Floats

    def __init__(
        self,
        spec: Spec,
        seat: int,
        schedule: Schedule,
        values: Floats,
        against: Policy | None = None,
    ) -> None:
        Policy.__init__(self, spec, seat, stationary=True)
        self.states, self.position_values = spec.states, values
        self.schedule, self._against = schedule, against
        self._large = needs_replanning(spec, schedule)

    @cached_property
    def layers(self) -> dict[int, Layer]:  # type: ignore[override]
        check_table_size(len(self.states))
        return self._table_of(np.arange(len(self.states))).layers

    def chances_at(self, state: Any, step: int, lists: ActionLists) -> Floats | None:
        return None if self._large else super().chances_at(state, step, lists)

    def weights(self, view: View, step: int) -> Floats:
        if not self._large:
            return super().weights(view, step)
        codes = view.codes_in(self.states)
        return self._table_of(np.unique(codes[codes != UNKNOWN])).weights(view, step)

    def _table_of(self, codes: Ints) -> PlannedPolicy:
        assert self.schedule.blocks_of is not None
        recorder = PolicyRecorder(self.seat)
        for block in self.schedule.blocks_of(codes):
            recorder.add(0, block, self.strategies_in(block))
        return PlannedPolicy.of(recorder.finish(self.spec, self.states, stationary=True))

    def strategies_in(self, block: Block) -> Floats:
        """For a block of its own schedule."""
        payoffs = block.payoffs(self.position_values)[0]
        if self._against is None:
            stage = undominated_equilibria(block, payoffs)
            return (stage.max_strategy, stage.min_strategy)[self.seat]
        fixed = strategies_of(self._against, self.spec, block, 0)
        return best_reply(block, payoffs, fixed, self._against.seat).strategies
