"""What the tabular baselines share: counts, limits on values, dithering and the model's answer."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError
from zerosum.games import SEATS, Policy, Transitions, UniformPolicy, View
from zerosum.games.known.schedule import Block, TableBlock
from zerosum.games.policies.table import PolicyRecorder
from zerosum.games.spec import Range, check_number
from zerosum.hypotheses.counts import Counts
from zerosum.learners.baselines import tabular_kernels
from zerosum.learners.protocol import Learner, Pair, Setting
from zerosum.planning.induction import settle
from zerosum.planning.stages import equilibria

TIE = 1e-9  # values this close, as a share of their range, count as equal
_SETTLED = 1e-4  # where play can cycle, sweeps end once values move by this share of their range

Strategies = tuple[Floats, Floats]


class TabularBaseline(Learner):
    """Numbers the states as it meets them, and pools steps wherever the game allows it."""

    takes_hypotheses = False

    def __init__(self, setting: Setting) -> None:
        if setting.spec.continuous:
            raise InputError("these states are continuous, so no table can hold them")
        if not setting.spec.shared_view:
            raise InputError("a tabular baseline needs both players to observe the same state")
        self.spec = setting.spec
        self.counts = Counts(setting.spec)
        self.played = 0
        self.seen = np.zeros((2, 2))  # the least and the greatest of the rewards, and of returns

    def observe(self, transitions: Transitions) -> None:
        self._note(transitions)
        self.counts.observe(transitions)

    def _note(self, transitions: Transitions) -> None:
        self.played += transitions.episodes
        for row, found in zip(self.seen, (transitions.rewards, transitions.returns), strict=True):
            row[:] = found.min(initial=row[0]), found.max(initial=row[1])

    def limits(self, step: int) -> Range:
        """Where the value still to come lies. With no range declared, as seen so far."""
        rewards, returns = ((low, high) for low, high in self.seen.tolist())
        otherwise = (-math.inf, math.inf) if self.spec.reward_range else returns
        least, most = self.spec.return_range or otherwise
        spec = self.spec if self.spec.reward_range else replace(self.spec, reward_range=rewards)
        low, high = spec.value_range(step) or returns
        return max(low, min(least, 0.0)), min(high, max(most, 0.0))

    def width(self, step: int = 0) -> float:
        low, high = self.limits(step)
        return high - low or 1.0

    def between(self, step: int, share: float) -> float:
        """The lower limit at share 0, and the upper at 1."""
        low, high = self.limits(step)
        return low + share * (high - low)

    def even_equilibria(self, block: Block, payoffs: Floats) -> tuple[Floats, Strategies]:
        """Values and strategies. Pure actions that secure the value are played equally often."""
        stage = equilibria(block, payoffs)
        strategies = stage.max_strategy, stage.min_strategy
        rows, columns = (menu.lengths for menu in block.menus)
        tie = TIE * self.width()
        tabular_kernels.spread_ties(payoffs, rows, columns, stage.value, tie, *strategies)
        return stage.value, strategies

    def plan(
        self, backup: Callable[[int, TableBlock, Floats], Floats], unknown: tuple[float, ...]
    ) -> Floats:
        """Back up the empirical game, and return the values at the start.

        There is one row of values for each of `unknown`, which says where `between` the limits
        that row puts a state whose actions have not been shown.
        """
        model = self.counts.empirical
        schedule = model.schedule
        unshown = np.flatnonzero(model.table.menus[0].lengths == 0)

        def guess(step: int) -> Floats:
            return np.array([[self.between(step, share)] for share in unknown])

        def checked(step: int, block: Block, following: Floats) -> Floats:
            assert isinstance(block, TableBlock)
            if len(unshown):
                following[:, unshown] = guess(step + 1)
            return backup(step, block, following)

        values = schedule.initial_values(len(unknown))
        values = settle(schedule, checked, values, _SETTLED * self.width(), self.spec.cutoff)
        return schedule.at_start(values)

    def model_equilibrium(self, untried: float) -> Pair:
        """An equilibrium of the empirical game, with untried moves `between` the limits."""
        if not self.played:
            return self.uniform()
        visits, found = self.counts.empirical.visits, {}

        def backup(step: int, block: TableBlock, following: Floats) -> Floats:
            tried = visits[block.cells] > 0
            payoffs = np.where(tried, block.payoffs(following)[0], self.between(step, untried))
            values, found[step, block] = self.even_equilibria(block, payoffs)
            return values

        self.plan(backup, (untried,))
        return self.policies((*where, strategies) for where, strategies in found.items())

    def policies(self, stages: Iterable[tuple[int, Block, Strategies]]) -> Pair:
        recorders = [PolicyRecorder(seat) for seat in SEATS]
        for step, block, strategies in stages:
            for seat in SEATS:
                recorders[seat].add(step, block, strategies[seat])
        first, second = (
            recorder.finish(self.spec, self.counts.states, stationary=self.spec.horizon is None)
            for recorder in recorders
        )
        return first, second

    def uniform(self) -> Pair:
        return UniformPolicy(self.spec, 0), UniformPolicy(self.spec, 1)

    def to_arrays(self) -> Arrays:
        return {**self.counts.to_arrays(), "played": np.array(self.played), "seen": self.seen}

    def restore(self, arrays: Arrays) -> None:
        self.counts.restore(arrays)
        self.played, self.seen = int(arrays["played"]), arrays["seen"].copy()


@dataclass(frozen=True)
class Dithering:
    """Epsilon-greedy play. Epsilon falls from 1 to `exploration`, by 1/e in `warm_up` episodes."""

    exploration: float
    warm_up: float

    def __post_init__(self) -> None:
        check_number("exploration", self.exploration, 0, 1)
        check_number("warm_up", self.warm_up)

    def around(self, policies: Pair, played: int) -> Pair:
        early = math.exp(-played / self.warm_up) if self.warm_up else 0.0
        epsilon = self.exploration + (1 - self.exploration) * early
        return _Dithered(policies[0], epsilon), _Dithered(policies[1], epsilon)


class _Dithered(Policy):
    def __init__(self, policy: Policy, epsilon: float) -> None:
        super().__init__(policy.spec, policy.seat, stationary=policy.stationary)
        self.policy, self.epsilon = policy, epsilon

    def weights(self, view: View, step: int) -> Floats:
        weights = self.policy.weights(view, step)
        tabular_kernels.dither(weights, view.legal[self.seat], self.epsilon)
        return weights
