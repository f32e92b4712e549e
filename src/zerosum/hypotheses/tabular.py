"""The class of all functions on the states seen: one interval per cell."""

from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError
from zerosum.games import SIGNS, Policy, Spec, Transitions, UniformPolicy
from zerosum.games.schedule import Block, TableBlock
from zerosum.games.spec import check_number
from zerosum.games.table_policy import PolicyRecorder
from zerosum.hypotheses.counts import Counts
from zerosum.hypotheses.protocol import Member
from zerosum.hypotheses.tabular_bounds import robust_value
from zerosum.planning.induction import settle
from zerosum.planning.stages import best_reply, equilibria, strategies_of


@dataclass(frozen=True)
class Tabular:
    """Every state for itself. `exploration` is an interval's half-width in standard errors."""

    exploration: float = 1.0

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> "TabularSet":
        check_number("exploration", self.exploration)
        if spec.continuous:
            raise InputError("these states are continuous, so no table can hold them")
        return TabularSet(self, spec, failure_probability, rng)


class TabularSet:
    def __init__(
        self, options: Tabular, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> None:
        self.options, self.spec, self.rng = options, spec, rng
        self.failure_probability = failure_probability
        self.counts = Counts(spec)
        self.returns = np.array([np.inf, -np.inf])

    def observe(self, transitions: Transitions) -> None:
        self.counts.observe(transitions)
        seen = transitions.returns
        self.returns = np.array(
            [min(self.returns[0], seen.min()), max(self.returns[1], seen.max())]
        )

    def optimistic(self, seat: int) -> Member:
        return self._plan(seat, SIGNS[seat], None)

    def pessimistic(self, policy: Policy) -> Member:
        return self._plan(1 - policy.seat, -SIGNS[policy.seat], policy)

    def recommend(self, seat: int) -> Policy:
        return self._plan(seat, 0.0, None).policy

    def bound(self, policy: Policy) -> float | None:
        if not len(self.counts):
            return None
        return robust_value(self.counts, policy, self.failure_probability)

    def _plan(self, seat: int, lean: float, against: Policy | None) -> Member:
        if not len(self.counts):
            return Member(UniformPolicy(self.spec, seat), 0.0)
        model = self.counts.empirical
        schedule, recorder = model.schedule, PolicyRecorder(seat)
        width = float(np.ptp(self.returns)) or 1.0

        def backup(step: int, block: Block, following: Floats) -> Floats:
            nonlocal recorder
            assert isinstance(block, TableBlock)
            visits = model.visits[block.cells]
            mean = block.payoffs(following)[0]
            square = model.table.lotteries.means(block.cells, following**2)[0]
            first = model.table.lotteries.means(block.cells, following)[0]
            n = np.maximum(visits, 1)
            variance = np.maximum(square - first**2, 0) + model.reward_variance[block.cells]
            bonus = self.options.exploration * (np.sqrt(variance / n) + 0.2 * width / n)
            unseen = self.returns.mean() + (lean * 2 or -SIGNS[seat] / 2) * width
            payoffs = np.where(visits > 0, mean + lean * bonus, unseen)
            payoffs = payoffs + abs(lean) * 1e-6 * width * self.rng.random(len(payoffs))
            if against is None:
                stage = equilibria(block, payoffs)
                values, mixed = stage.value, (stage.max_strategy, stage.min_strategy)[seat]
            else:
                fixed = strategies_of(against, self.counts.named_spec, block, step)
                values, mixed = best_reply(block, payoffs, fixed, against.seat)
            if schedule.cyclic:
                recorder = PolicyRecorder(seat)
            recorder.add(step, block, mixed)
            return values

        values = settle(
            schedule, backup, schedule.initial_values(1), 1e-4 * width, self.spec.cutoff
        )
        policy = recorder.finish(self.spec, self.counts.states, stationary=schedule.steps is None)
        return Member(policy, float(schedule.at_start(values[0])))

    def to_arrays(self) -> Arrays:
        return {**self.counts.to_arrays(), "returns": self.returns}

    def restore(self, arrays: Arrays) -> None:
        self.counts.restore(arrays)
        self.returns = arrays["returns"]
