"""OMNI-VI in its online form (Xie, Chen, Wang and Yang 2020): a bonus in every cell."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError
from zerosum.games import SIGNS, Policy, Spec, View
from zerosum.games.spec import check_number
from zerosum.hypotheses.linear import Linear, LinearPolicy
from zerosum.hypotheses.linear.confidence import LinearSet
from zerosum.hypotheses.linear.data import Ridge, linear_payoffs, widths
from zerosum.hypotheses.linear.program import Program
from zerosum.hypotheses.protocol import Member
from zerosum.learners.onemg import ONEMG
from zerosum.learners.protocol import Setting
from zerosum.options import check_names


class OmniVI(ONEMG):
    """Play the max-min policy of the ridge estimate plus beta |phi|, in the norm of 1 / Lambda.

    The features and the ridge are those of the `Linear` given. With radius="constant", as
    published, beta is `bonus` times the width of one reward's range. With "noise" it is `bonus`
    times the radius that `Linear` would take at that step.
    """

    def __init__(
        self,
        setting: Setting,
        seat: str | int = "max",
        opponent: Any = "exploiter",
        among: Any = None,
        every: int | None = None,
        bonus: float = 0.5,
        radius: str = "constant",
    ) -> None:
        if not isinstance(setting.hypotheses, Linear):
            raise InputError("omni-vi needs features: give it hypotheses='linear' or a Linear")
        check_names("radius", [radius], ["constant", "noise"])
        pointwise = _Pointwise(setting.hypotheses, check_number("bonus", bonus, 0, 1e9), radius)
        super().__init__(replace(setting, hypotheses=pointwise), seat, opponent, among, every)


@dataclass(frozen=True)
class _Pointwise:
    linear: Linear
    bonus: float
    radius: str

    def start(self, spec: Spec, failure_probability: float, rng: np.random.Generator) -> LinearSet:
        return _BonusSet(self, spec, failure_probability)


class _BonusSet(LinearSet):
    def __init__(self, own: _Pointwise, spec: Spec, failure_probability: float) -> None:
        super().__init__(own.linear, spec, failure_probability)
        self.own = own

    def radius(self, step: int, ridge: Ridge, following: Floats) -> float:
        if self.own.radius == "constant":
            return self.own.bonus * self.stages.spread
        return self.own.bonus * super().radius(step, ridge, following)

    def favourite(self, program: Program, seat: int, against: Policy | None) -> Member:
        found, radii = program.with_bonus(SIGNS[seat], self.radius)
        policy = _BonusPolicy(self.features, seat, found.thetas, against)
        policy.roots = [ridge.root for ridge in program.ridges]
        policy.betas = SIGNS[seat] * radii
        return Member(policy, found.plan.value)


class _BonusPolicy(LinearPolicy):
    roots: list[Floats]
    betas: Floats

    def payoffs(self, view: View, step: int) -> Floats:
        features, step = self.features(view), min(step, len(self.thetas) - 1)
        bonus = self.betas[step] * widths(features, self.roots[step])
        return linear_payoffs(features, self.thetas[step]) + bonus

    def to_arrays(self) -> Arrays:
        return Policy.to_arrays(self)
