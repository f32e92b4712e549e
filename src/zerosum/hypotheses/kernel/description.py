"""The kernel class, as users give it."""

from dataclasses import dataclass

import numpy as np

from zerosum.errors import InputError
from zerosum.games import Spec
from zerosum.games.spec import check_count, check_number
from zerosum.hypotheses.fitted import FittedSet
from zerosum.hypotheses.kernel.feature_map import KernelMap
from zerosum.hypotheses.kernel.selection import SIZES
from zerosum.hypotheses.protocol import Hypotheses


@dataclass(frozen=True)
class Kernel(Hypotheses):
    """Functions that are smooth in a vector state: normalised Gaussian radial basis functions.

    Their metric, landmarks and width are chosen from the data.

    Args:
        exploration: The bonus, in standard errors.
        landmarks: The most that may be used. Time grows with its square or cube.

    Example:
        >>> game = zs.load("rich-lock:horizon=2,actions=3,inputs=4")
        >>> run = zs.learn(game, hypotheses=zs.Kernel(landmarks=8), episodes=1000, replan=0.5)
        >>> run.nash_conv < 0.1
        True
    """

    exploration: float = 1.0
    landmarks: int = 256

    def start(self, spec: Spec, failure_probability: float, rng: np.random.Generator) -> FittedSet:
        exploration = check_number("exploration", self.exploration, 0, 1e9)
        landmarks = check_count("landmarks", self.landmarks, most=SIZES[-1])
        if spec.vector_size is None:
            raise InputError("Kernel needs states that are NumPy vectors: these suit Tabular")
        return FittedSet(KernelMap(spec, exploration, landmarks, rng))
