"""What the tabular baselines share: counts, limits on values, dithering and the model's answer."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints, nest, part
from zerosum.errors import InputError
from zerosum.games import SEATS, Transitions, UniformPolicy
from zerosum.games.known.induction import settle
from zerosum.games.known.schedule import Block, TableBlock
from zerosum.games.policies.table import PolicyRecorder
from zerosum.games.spec import Range, check_number, check_seat
from zerosum.hypotheses.counts import Counts
from zerosum.hypotheses.ranges import SeenRange
from zerosum.hypotheses.tabular import Tabular
from zerosum.learners.baselines import tabular_kernels
from zerosum.learners.dithering import EpsilonGreedy
from zerosum.learners.opponents import make_opponent
from zerosum.learners.protocol import Learner, Pair, Round, Setting
from zerosum.planning.q_table import QRecorder, QTable
from zerosum.planning.stages import equilibria

SELF_PLAY = "self-play"
TIE = 1e-9  # values this close, as a share of their range, count as equal
_SETTLED = 1e-4  # where play can cycle, sweeps end once values move by this share of their range

Strategies = tuple[Floats, Floats]


class TabularBaseline(Learner):
    """Numbers the states as it meets them, and pools steps wherever the game allows it.

    By default it plays both seats. With any `opponent` of ONEMG's but "exploiter", it plays only
    `seat`. It sees both players' actions, so it still learns a policy for each.

    To be on the same footing as our learners, it departs from its source in three ways: it changes
    policy between rounds, as `replan` sets; it pools steps; and its constants are options.
    `run.value_at` gives the values of the game of the observed frequencies.
    """

    def __init__(
        self, setting: Setting, *, seat: str | int, opponent: Any, among: Any, every: int | None
    ) -> None:
        if setting.spec.continuous:
            raise InputError("these states are continuous, so no table can hold them")
        if not setting.spec.shared_view:
            raise InputError("a tabular baseline needs both players to observe the same state")
        super().__init__(setting)
        self.spec = setting.spec
        self.counts = Counts(setting.spec)
        self.played = 0
        # Both hold 0, which is what follows the end of a game.
        self.rewards_seen = self.returns_seen = SeenRange(0.0, 0.0)
        self.seat = check_seat(seat)
        self.self_play = isinstance(opponent, str) and opponent == SELF_PLAY
        own = {SELF_PLAY: lambda policy: self.behaviour()[1 - policy.seat]}
        for_rivals = replace(setting, hypotheses=Tabular())
        self.opponent = make_opponent(opponent, for_rivals, 1 - self.seat, own, among, every)

    @abstractmethod
    def behaviour(self) -> Pair:
        """The policies that explore in the next round."""

    def propose(self, episodes: int) -> Round:
        policies = self.behaviour()
        if self.self_play:
            return Round(policies, episodes)
        own = policies[self.seat]
        return Round.of(own, *self.opponent.meet(own, episodes))

    def observe(self, transitions: Transitions) -> None:
        self._count(transitions)

    def _count(self, transitions: Transitions) -> tuple[Ints, Ints]:
        """Returns the node of each position and the cell of each transition."""
        self.opponent.observe(transitions)
        self.played += transitions.episodes
        self.rewards_seen = self.rewards_seen.including(transitions.rewards)
        self.returns_seen = self.returns_seen.including(transitions.returns)
        return self.counts.observe(transitions)

    def limits(self, step: int) -> Range:
        """Where the value still to come lies. With no range declared, as seen so far."""
        rewards, returns = self.rewards_seen, self.returns_seen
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
        rows, columns = (listing.lengths for listing in block.legal)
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
        unshown = np.flatnonzero(model.table.legal[0].lengths == 0)

        def guess(step: int) -> Floats:
            return np.array([[self.between(step, share)] for share in unknown])

        def checked(step: int, block: TableBlock, following: Floats) -> Floats:
            if len(unshown):
                following[:, unshown] = guess(step + 1)
            return backup(step, block, following)

        values = schedule.initial_values(len(unknown))
        values = settle(schedule, checked, values, _SETTLED * self.width(), self.spec.cutoff)
        return schedule.at_start(values)

    def model_equilibrium(self, untried: float, recorder: QRecorder | None = None) -> Pair:
        """An equilibrium of the empirical game, with untried cells `between` the limits."""
        if not self.played:
            return self.uniform()
        visits, found = self.counts.empirical.visits, {}

        def backup(step: int, block: TableBlock, following: Floats) -> Floats:
            tried = visits[block.cells] > 0
            payoffs = np.where(tried, block.payoffs(following)[0], self.between(step, untried))
            values, found[step, block] = self.even_equilibria(block, payoffs)
            if recorder is not None:
                recorder.add(step, block.codes, block.legal, payoffs, values)
            return values

        self.plan(backup, (untried,))
        return self.policies((*where, strategies) for where, strategies in found.items())

    def q_function(self) -> QTable | None:
        """That of the empirical game, whatever the baseline itself keeps."""
        if not self.played:
            return None
        recorder = QRecorder()
        self.model_equilibrium(0.5, recorder)
        return recorder.finish(self.spec, self.counts.states, stationary=self.spec.horizon is None)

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
        return {
            **self.counts.to_arrays(),
            "played": np.array(self.played),
            "seen": np.array([self.rewards_seen, self.returns_seen]),
            **nest("opponent", self.opponent.to_arrays()),
        }

    def restore(self, arrays: Arrays) -> None:
        self.counts.restore(arrays)
        self.played = int(arrays["played"])
        self.rewards_seen, self.returns_seen = map(SeenRange.from_array, arrays["seen"])
        self.opponent.restore(part("opponent", arrays))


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
        return EpsilonGreedy(policies[0], epsilon), EpsilonGreedy(policies[1], epsilon)
