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

    Their metric, k-means landmarks, width and ridge are those that best predict held-out
    transitions, so inputs and rewards need no scaling. The choice is made afresh as the data grow,
    and is final by 524,288 transitions, or sooner with more than 64 inputs. Each pair of actions
    has weights of its own, which are drawn towards common ones. Optimism is a heuristic bonus near
    each landmark.

    Landmarks cover only a few directions finely; where many inputs matter at once, try `Neural`.
    Pairs of actions, times steps if the dynamics depend on the clock, times landmarks squared stay
    within 2^24, so games with many actions get fewer landmarks. More than 4,194,304 such pairs are
    refused.

    Args:
        exploration: The bonus, in standard errors.
        landmarks: The most that may be used, up to 1,024. Time grows with its square or cube.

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
