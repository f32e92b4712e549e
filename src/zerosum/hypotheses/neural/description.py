"""The neural class: a network's features of the state, and a linear last layer per joint action."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games import Spec
from zerosum.games.spec import check_count, check_number
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses

if TYPE_CHECKING:
    from zerosum.hypotheses.neural.network import Design

MAX_WIDTH = 4096


@dataclass(frozen=True)
class Neural(Hypotheses):
    """Functions of a state vector, through features that a network learns.

    network(inputs, key) builds an Equinox module from one standardised state to its features.
    Without it, two hidden layers of `width` end in a softmax over `features`.
    exploration is the confidence ellipsoid's radius in standard errors.
    training multiplies the number of gradient steps.
    """

    network: Callable[[int, Any], Any] | None = None
    width: int = 64
    features: int = 32
    exploration: float = 1.0
    training: float = 1.0

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> ConfidenceSet:
        from zerosum.hypotheses.neural.confidence import NeuralSet

        exploration = check_number("exploration", self.exploration, 0, 1e6)
        training = check_number("training", self.training, 0, 100)
        return NeuralSet(spec, self.design(spec), exploration, training, rng)

    def design(self, spec: Spec) -> "Design":
        from zerosum.hypotheses.neural.network import Perceptron, design_of, is_module

        if spec.vector_size is None:
            raise InputError(
                "a network needs states that are NumPy vectors: for these, use the tabular class"
            )
        if self.network is None:
            width = check_count("width", self.width, most=MAX_WIDTH)
            features = check_count("features", self.features, 2, MAX_WIDTH)
            return design_of(Perceptron(width, features), spec.vector_size)
        if not callable(self.network) or is_module(self.network):
            raise InputError(
                "network must be a function (inputs, key) that builds an Equinox module, "
                f"not a {type(self.network).__name__}"
            )
        return design_of(self.network, spec.vector_size)
