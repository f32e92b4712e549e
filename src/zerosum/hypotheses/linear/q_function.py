"""One member of the linear class, and its saved form."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Arrays, Floats
from zerosum.errors import InputError
from zerosum.games import Spec, View
from zerosum.hypotheses.linear.features import Features
from zerosum.planning.q_functions import QFunction, steps_of

_NUMBERS_PER_CHUNK = 2**17  # larger chunks take fewer calls, and smaller ones stay in the cache


class Weights(NamedTuple):
    """One step's Q = (phi, 1) theta + bonus * |(phi, 1) root|."""

    theta: Floats  # [d + 1], with the intercept last
    bonus: float = 0.0
    root: Floats | None = None  # of 1 / Lambda, if there is a bonus

    def payoffs(self, features: Floats, widths_under: Callable[[Floats], Floats]) -> Floats:
        """[n, A, B] from features [n, A, B, d], and a function from a root to their `widths`."""
        payoffs = features.reshape(-1, len(self.theta) - 1) @ self.theta[:-1]
        payoffs += self.theta[-1]
        payoffs = payoffs.reshape(features.shape[:3])
        return payoffs if self.root is None else payoffs + self.bonus * widths_under(self.root)


def widths(features: Floats, root: Floats) -> Floats:
    """[n, A, B]: each feature vector's norm under `root @ root.T`."""
    flat = features.reshape(-1, len(root) - 1)
    squares, size = np.empty(len(flat)), max(_NUMBERS_PER_CHUNK // len(root), 256)
    for first in range(0, len(flat), size):
        whitened = flat[first : first + size] @ root[:-1]
        whitened += root[-1]
        squares[first : first + size] = np.einsum("nd,nd->n", whitened, whitened)
    return np.sqrt(squares).reshape(features.shape[:3])


class LinearQ(QFunction):
    kind = "linear"

    def __init__(self, features: Features, weights: Sequence[Weights]) -> None:
        super().__init__(features.spec)
        self.features, self.weights = features, weights

    @property
    def thetas(self) -> Floats:
        """[steps, d + 1]."""
        return np.array([weights.theta for weights in self.weights])

    def payoffs(self, view: View, step: int) -> Floats:
        features, weights = self.features(view), self.weights[min(step, len(self.weights) - 1)]
        return weights.payoffs(features, partial(widths, features))

    def to_arrays(self) -> Arrays:
        if any(weights.bonus for weights in self.weights):
            raise InputError("a linear function with a bonus cannot be saved")
        features = self.features
        arrays = {"thetas": self.thetas, "by_place": np.array(features.by_place)}
        if features.own:
            return {**arrays, "own_features": np.array(True)}
        return arrays if features.table is None else {**arrays, "features": features.table}

    @classmethod
    def with_features(cls, arrays: Arrays, spec: Spec, function: Any) -> "LinearQ":
        """The inverse of `to_arrays`. `function` is used if the arrays hold no features."""
        given = arrays.get("features")
        if given is None and "own_features" not in arrays and (given := function) is None:
            raise InputError(
                "this policy's features are a function, which a folder cannot hold: pass them "
                "again, as load_run(folder, game, Linear(features)) or --learned-with file.py:name"
            )
        features = Features(given, spec, bool(arrays["by_place"]))
        thetas = arrays["thetas"].astype(np.float64)
        if thetas.ndim != 2 or len(thetas) != steps_of(spec) or not np.isfinite(thetas).all():
            raise ValueError("its weights do not fit the game")
        if features.dimension not in (None, needed := thetas.shape[1] - 1):
            raise InputError(f"the policy needs {needed} features, not {features.dimension}")
        features.dimension = needed
        return cls(features, [Weights(theta) for theta in thetas])
