"""Values that are linear in known features (Algorithm 4)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError
from zerosum.games import SIGNS, Policy, Spec, Transitions, UniformPolicy, View
from zerosum.games.spec import check_number
from zerosum.hypotheses.linear.data import Data, Ridge
from zerosum.hypotheses.linear.features import Features
from zerosum.hypotheses.linear.policy import LinearPolicy
from zerosum.hypotheses.linear.program import Fitted, Program
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, Member
from zerosum.hypotheses.stages import Stages

_LEAST_NOISE = 0.05  # of the rewards' spread, so that untried moves stay worth a try


@dataclass(frozen=True, eq=False)
class Linear(Hypotheses):
    """Q_h(x, a, b) = features(x, a, b)' theta_h, plus a constant.

    features: an array [S, A, B, d], or a function from a batch of states to [N, A, B, d]. By
        default the game's own.
    exploration: the set's radius, in standard deviations of the regression's noise.
    ridge: the penalty on the weights, for features scaled to a range of 1.
    norm: a limit on the Euclidean norm of Q*'s weights at every step. With it the set is the
        paper's, which holds Q* but for the failure probability, and explores far longer.
    """

    features: Any = None
    exploration: float = 3.5
    ridge: float = 1.0
    norm: float | None = None

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> "LinearSet":
        return LinearSet(self, spec, failure_probability)


class LinearSet(ConfidenceSet):
    def __init__(self, options: Linear, spec: Spec, failure_probability: float) -> None:
        check_number("exploration", options.exploration, 0, 1e9)
        check_number("ridge", options.ridge, 1e-6, 1e9)
        if options.norm is not None:
            check_number("norm", options.norm, 0, 1e100)
            if spec.reward_range is None:
                raise InputError("Linear's norm needs a game that declares its reward_range")
        self.options, self.spec, self.failure_probability = options, spec, failure_probability
        self.features, self.stages = Features(options.features, spec), Stages(spec)
        self.data = Data(self.features, self.stages)

    def observe(self, transitions: Transitions) -> None:
        self.data.observe(transitions)
        self.__dict__.pop("ridges", None)

    @cached_property
    def ridges(self) -> list[Ridge]:
        """By layer."""
        data, (least, most) = self.data, self.data.extremes
        if self.options.norm is None:
            # Scaled features and a free intercept, so that no unit or offset matters.
            ranges = np.where(most > least, most - least, abs(most))
            ranges[ranges == 0] = ranges.max() or 1.0
            penalty = np.append(self.options.ridge * ranges**2, 0.0)
        else:
            penalty = np.ones(len(most) + 1)
        layers = zip(data.moments, data.landings, strict=True)
        return [Ridge(moments, sums, penalty, self.spec.discount) for moments, sums in layers]

    def radius(self, step: int, ridge: Ridge, following: Floats) -> float:
        spread, norm = self.stages.spread, self.options.norm
        if norm is None:
            prior = len(ridge.gram)  # as many imagined moves as weights, each of the worst noise
            variance = (ridge.residual(following) + prior * spread**2 / 4) / (ridge.count + prior)
            return self.options.exploration * (math.sqrt(variance) + _LEAST_NOISE * spread)
        # The self-normalised bound of Abbasi-Yadkori, Pal and Szepesvari, for the fixed V*.
        low, high = self.stages.limits()(step + 1)
        noise = (spread + self.spec.discount * (high - low)) / 2
        volume = -2 * np.log(np.diag(ridge.root)).sum()
        odds = self.stages.steps / self.failure_probability
        return noise * math.sqrt(volume + 2 * math.log(odds)) + norm

    def optimistic(self, seat: int) -> Member:
        return self._member(seat, None)

    def pessimistic(self, policy: Policy) -> Member:
        return self._member(1 - policy.seat, policy)

    def _member(self, seat: int, against: Policy | None) -> Member:
        if not self.stages.started:
            return Member(_Opening(self.features, seat), 0.0)
        return self.favourite(Program(self.data, self.ridges, against), seat, against)

    def favourite(self, program: Program, seat: int, against: Policy | None) -> Member:
        found = program.search(SIGNS[seat], self.radius)
        return Member(LinearPolicy(self.features, seat, found.thetas, against), found.plan.value)

    def recommend(self, seat: int) -> Policy:
        return self._likeliest(seat, None)

    def exploiter(self, policy: Policy) -> Policy:
        """The best response to the policy in the plain estimate."""
        return self._likeliest(1 - policy.seat, policy)

    def _likeliest(self, seat: int, against: Policy | None) -> Policy:
        if not self.stages.started:
            return UniformPolicy(self.spec, seat)
        program = Program(self.data, self.ridges, against)
        found: Fitted = program.evaluate(np.zeros(program.shape))
        return LinearPolicy(self.features, seat, found.thetas, against)

    def bound(self, policy: Policy) -> float | None:
        """None: a learned policy's worth would need a radius that holds for every V at once."""
        return None

    def to_arrays(self) -> Arrays:
        return self.data.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        self.data.restore(arrays)


class _Opening(UniformPolicy):
    """Looks at the features before the first move, so that faulty ones cost no episode."""

    def __init__(self, features: Features, seat: int) -> None:
        super().__init__(features.spec, seat)
        self.features = features

    def _in_own_actions(self, view: View) -> View:
        return view

    def weights(self, view: View, step: int) -> Floats:
        self.features(view.take(slice(2)))
        return super().weights(view, step)
