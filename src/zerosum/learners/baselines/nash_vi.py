"""Optimistic Nash value iteration (Liu, Yu, Bai and Jin 2021, Algorithm 1)."""

import math
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints, nest, part
from zerosum.games import SEAT_NAMES, SEATS, TablePolicy, Transitions
from zerosum.games.kernels import positions_of_rows
from zerosum.games.known.schedule import TableBlock
from zerosum.games.ragged import offsets_of
from zerosum.games.spec import check_number
from zerosum.learners.baselines import tabular_kernels
from zerosum.learners.baselines.mediator import JointStrategies, mediated
from zerosum.learners.baselines.tabular import SELF_PLAY, TIE, TabularBaseline
from zerosum.learners.protocol import Pair, Setting
from zerosum.matrix import solve_ragged
from zerosum.options import check_names


class _CorrelatedPlan(NamedTuple):
    joint: JointStrategies
    gap: float  # the upper value less the lower, at the start


class NashVI(TabularBaseline):
    """Keep an upper and a lower Q, and play a coarse correlated equilibrium of the two.

    A cell played n times has the bonus `bonus * (sqrt(variance / n) + tail * range / n)`, plus
    `coupling / H` of the gap between the two values where it leads. The paper's constant and
    logarithm are folded into `bonus`, and its factor H S into `tail`.

    inequality: "bernstein" takes the variance seen, and "hoeffding" the greatest possible.
    answer: "narrowest" hands back the marginals of the plan with the least gap, as published;
        "latest" those of the last plan; "model" an equilibrium of the observed frequencies.
    """

    def __init__(
        self,
        setting: Setting,
        bonus: float = 0.2,
        tail: float = 0.1,
        coupling: float = 1.0,
        inequality: str = "bernstein",
        answer: str = "narrowest",
        *,
        seat: str | int = "max",
        opponent: Any = SELF_PLAY,
        among: Any = None,
        every: int | None = None,
    ) -> None:
        super().__init__(setting, seat=seat, opponent=opponent, among=among, every=every)
        check_names("inequality", [inequality], ["bernstein", "hoeffding"])
        check_names("answer", [answer], ["narrowest", "latest", "model"])
        self.bonus, self.tail, self.coupling = (
            check_number(name, value, 0, 1e9)
            for name, value in (("bonus", bonus), ("tail", tail), ("coupling", coupling))
        )
        self.inequality, self.answer, self.rng = inequality, answer, setting.rng
        self.least_gap, self.narrowest = math.inf, self.uniform()
        self._latest: _CorrelatedPlan | None = None

    def behaviour(self) -> Pair:
        if not self.played:
            return self.uniform()
        plan = self._plan()
        if self.answer == "narrowest" and plan.gap <= self.least_gap:
            self.least_gap, self.narrowest = plan.gap, self._marginals(plan)
        if not self.self_play:  # an opponent takes no advice
            return self._marginals(plan)
        return mediated(plan.joint, self.spec, self.counts.states, self.rng)

    def observe(self, transitions: Transitions) -> None:
        super().observe(transitions)
        self._latest = None

    def recommend(self) -> Pair:
        if self.answer == "model" or not self.played:
            return self.model_equilibrium(untried=0.5)
        plan = self._plan()
        return self._marginals(plan) if plan.gap <= self.least_gap else self.narrowest

    def _plan(self) -> _CorrelatedPlan:
        if self._latest is None:
            joint: JointStrategies = {}

            def backup(step: int, block: TableBlock, following: Floats) -> Floats:
                upper, lower = self._intervals(step, block, following)
                rows, columns = (listing.lengths for listing in block.legal)
                chances = coarse_correlated(upper, lower, rows, columns, TIE * self.width())
                joint[step, block] = chances
                firsts = offsets_of(rows * columns)[:-1]
                return np.array([np.add.reduceat(chances * q, firsts) for q in (upper, lower)])

            high, low = self.plan(backup, unknown=(1.0, 0.0))
            self._latest = _CorrelatedPlan(joint, float(high - low))
        return self._latest

    def _intervals(self, step: int, block: TableBlock, following: Floats) -> tuple[Floats, Floats]:
        model, cells, width = self.counts.empirical, block.cells, self.width(step)
        seen = model.table.lotteries
        upper, lower, variance = tabular_kernels.outcome_moments(
            seen.offsets, seen.successors, seen.probabilities, seen.rewards,
            cells, following, self.spec.discount,
        )  # fmt: skip
        visits = model.visits[cells]
        n = np.maximum(visits, 1)
        variance += model.reward_variance[cells]
        spread = variance if self.inequality == "bernstein" else width**2 / 4
        bonus = self.bonus * (np.sqrt(spread / n) + self.tail * width / n)
        bonus += self.coupling / self.spec.cutoff * (upper - lower)
        bonus[visits == 0] = np.inf
        low, high = self.limits(step)
        return (upper + bonus).clip(low, high), (lower - bonus).clip(low, high)

    def _marginals(self, plan: _CorrelatedPlan) -> Pair:
        return self.policies(
            (step, block, tabular_kernels.marginals(chances, *(m.lengths for m in block.legal)))
            for (step, block), chances in plan.joint.items()
        )

    def to_arrays(self) -> Arrays:
        arrays = {**super().to_arrays(), "least_gap": np.array(self.least_gap)}
        for name, policy in zip(SEAT_NAMES, self.narrowest, strict=True):
            arrays |= nest(name, policy.to_arrays())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.least_gap = float(arrays["least_gap"])
        if self.least_gap < math.inf:
            first, second = (
                TablePolicy.from_arrays(part(SEAT_NAMES[seat], arrays), self.spec, seat)
                for seat in SEATS
            )
            self.narrowest = first, second


def coarse_correlated(
    upper: Floats, lower: Floats, rows: Ints, columns: Ints, tie: float
) -> Floats:
    """Chances of cells such that max cannot raise `upper` alone, nor min reduce `lower`.

    An even mix of the pure equilibria will do where there are any, and it favours no action among
    equals. Elsewhere joint actions play a zero-sum game against deviations, worth at least 0.
    """
    joint, lacking = tabular_kernels.pure_equilibria(upper, lower, rows, columns, tie)
    games, offsets = np.flatnonzero(lacking), offsets_of(rows * columns)
    if len(games):
        m, n = rows[games], columns[games]
        losses = tabular_kernels.deviation_games(upper, lower, offsets[games], m, n)
        joint[positions_of_rows(offsets, games)] = solve_ragged(losses, m * n, m + n).max_strategy
    return joint
