"""The linear class, as users give it (Algorithm 4)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError
from zerosum.games import Spec
from zerosum.games.spec import check_number
from zerosum.hypotheses.fitted import FittedSet
from zerosum.hypotheses.linear.data import Regression
from zerosum.hypotheses.linear.feature_map import LinearMap, Radius
from zerosum.hypotheses.linear.features import Features
from zerosum.hypotheses.linear.program import Program
from zerosum.hypotheses.linear.q_function import LinearQ
from zerosum.hypotheses.protocol import Hypotheses
from zerosum.hypotheses.stages import Stages

# Added to the noise's deviation, as a share of the rewards' spread. More keeps untried actions
# attractive in a game without noise; less wastes fewer episodes on them.
_LEAST_NOISE = 0.05


@dataclass(frozen=True, eq=False)
class Linear(Hypotheses):
    """The functions Q_h(x, a, b) = features(x, a, b)' theta_h, plus a constant.

    Nothing checks that the game is linear in the features; if it is not, NashConv stops falling. At
    the defaults, the units of features and rewards do not matter. There may be 4,096 features.
    Those of the states visited are kept, and a run is stopped past 400 million numbers (3.2 GB).

    Along the features' axes, states and actions that are the numbers from 0 index themselves, and
    others go in the order of `game.spec.states` and `game.spec.actions`. If a simulator lists its
    actions state by state, place i is the state's i-th action. Entries of illegal actions must be
    finite. Vector states need a function, which gets an array of numbers or vectors, or else a
    list.

    With `norm` and a declared `reward_range`, the radius at step h is R / 2 * sqrt(log det Lambda +
    2 log(H / p)) + norm. R is the width of the targets' range, Lambda the features' Gram matrix
    with a ridge of 1, and p the failure probability. Even this gives no `run.bounds`, which would
    need a radius that holds for all value functions at once.

    Args:
        features: An array [S, A, B, d], or a function from a batch of states to [N, A, B, d]. By
            default the game's own.
        exploration: The set's radius, in standard deviations of the regression's noise.
        ridge: The penalty on the weights, for features scaled to a range of 1.
        norm: A limit on the Euclidean norm of Q*'s weights at every step. With it the set is the
            paper's, which holds Q* but for the failure probability, and explores far longer.

    Example:
        >>> game = zs.load("linear:states=10,dimension=3")
        >>> run = zs.learn(game, hypotheses=zs.Linear(game.features), episodes=1000, replan=0.5)
        >>> run.nash_conv < 0.1
        True
    """

    features: Any = None
    exploration: float = 3.5
    ridge: float = 1.0
    norm: float | None = None

    def start(self, spec: Spec, failure_probability: float, rng: np.random.Generator) -> FittedSet:
        features = self.feature_map(spec, self.radius(failure_probability))
        return FittedSet(
            features, lambda iteration, sign: Program(features, iteration).search(sign)
        )

    def feature_map(self, spec: Spec, radius: Radius) -> LinearMap:
        """The regression on these features, whose bonus has that radius."""
        check_number("exploration", self.exploration, 0, 1e9)
        check_number("ridge", self.ridge, 1e-6, 1e9)
        if self.norm is not None:
            check_number("norm", self.norm, 0, 1e100)
            if spec.reward_range is None:
                raise InputError("Linear's norm needs a game that declares its reward_range")
        return LinearMap(Features(self.features, spec), self._penalty, radius)

    def _penalty(self, least: Floats, most: Floats) -> Floats:
        if self.norm is not None:
            return np.ones(len(most) + 1)
        # Scaled features and a free intercept, so that no unit or offset matters.
        ranges = np.where(most > least, most - least, abs(most))
        ranges[ranges == 0] = ranges.max() or 1.0
        return np.append(self.ridge * ranges**2, 0.0)

    def radius(self, failure_probability: float) -> Radius:
        """How far each step's weights may be from their estimate, in the norm of Lambda."""

        def from_residuals(stages: Stages, step: int, fit: Regression, following: Floats) -> float:
            # A prior of one transition for each weight, each with the largest possible variance.
            prior, spread = len(fit.ridge.matrix), stages.spread
            variance = (fit.residual(following) + prior * spread**2 / 4) / (fit.count + prior)
            return self.exploration * (math.sqrt(variance) + _LEAST_NOISE * spread)

        def self_normalised(stages: Stages, step: int, fit: Regression, following: Floats) -> float:
            # The bound of Abbasi-Yadkori, Pal and Szepesvari (2011), for the fixed V*.
            assert self.norm is not None
            low, high = stages.limits()(step + 1)
            noise = (stages.spread + stages.spec.discount * (high - low)) / 2
            log_odds = math.log(stages.steps / failure_probability)
            return noise * math.sqrt(fit.ridge.log_determinant() + 2 * log_odds) + self.norm

        return from_residuals if self.norm is None else self_normalised


def read_q_function(arrays: Arrays, spec: Spec, hypotheses: Any) -> LinearQ:
    """A saved Q. Features that are a function come from the `Linear` that the caller gave."""
    given = hypotheses.features if isinstance(hypotheses, Linear) else None
    return LinearQ.with_features(arrays, spec, given)
