"""How noisy a network's targets are, and the weight decay and pooling that this calls for.

Weight decay keeps a network from fitting noise, and blurs its values. So a game without noise gets
next to none. Noise is most easily learned by heart where states never repeat and data are few.
"""

from dataclasses import astuple, dataclass

import numpy as np

from zerosum.arrays import Floats

_MEMORY = 8  # rounds over which shares are averaged: steadier, or more current
NOISY = 0.05  # the unexplained share of variance past which a game counts as wholly noisy
DECAY = 0.04  # in such a game, however many data there are
# The risk of overfitting adds a decay of 1 at so many steps for each number of a state, and falls
# as they grow. More suits numbers that are mostly noise, and blurs values that need them all.
STEPS_PER_NUMBER, _MOST_NUMBERS, _MOST_RISK = 4000, 25, 2.0
_HEADS_SHARE = 0.2  # of the added decay. More shrinks the values themselves, not only the features.
_LEAST_POOLED = 0.1  # a smaller share would not repay its time


@dataclass
class Noise:
    """Running means over recent rounds."""

    new_states: float = 1.0  # their share of the steps
    unexplained: float = 1.0  # the share of the targets' variance
    timeless: float = 0.0  # see `pooling.timelessness`

    def note_states(self, new_states: float) -> None:
        self.new_states += (new_states - self.new_states) / _MEMORY

    def note_errors(self, targets: Floats, estimates: Floats) -> None:
        if variance := targets.var():
            unexplained = min(float((targets - estimates).var() / variance), 1.0)
            self.unexplained += (unexplained - self.unexplained) / _MEMORY

    @property
    def level(self) -> float:
        return min(self.unexplained / NOISY, 1)

    @property
    def pooled(self) -> float:
        """The share of the data that is moved to other steps. Without noise, that gains nothing."""
        share = self.timeless * self.level
        return share if share >= _LEAST_POOLED else 0.0

    def risk(self, steps: int, numbers: int) -> float:
        """Of overfitting, after so many steps in states of so many numbers."""
        scarcity = STEPS_PER_NUMBER * min(numbers, _MOST_NUMBERS) / max(steps, 1)
        # Decay itself leaves variance unexplained. The square keeps it from sustaining itself.
        return min(scarcity, _MOST_RISK) * (self.new_states * self.level) ** 2

    def decays(self, risk: float) -> tuple[float, float]:
        """The trunk's and the head's."""
        floor = DECAY * self.level
        return floor + risk, floor + _HEADS_SHARE * risk

    def to_array(self) -> Floats:
        return np.array(astuple(self))
