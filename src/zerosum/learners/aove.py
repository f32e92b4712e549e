"""AOVE (Algorithm 3): self-play by alternate optimism."""

import numpy as np

from zerosum.arrays import Arrays
from zerosum.games import MAX
from zerosum.learners.protocol import Match, SetLearner, Setting


class AOVE(SetLearner):
    """The seats take turns on one shared data set."""

    regret = "policy"

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.seat = MAX

    def propose(self, episodes: int) -> Match:
        hopeful = self.set.optimistic(self.seat).policy  # line 5
        exploiter = self.set.pessimistic(hopeful).policy  # line 6
        self.seat = 1 - self.seat
        return Match.of(hopeful, exploiter, episodes)

    def to_arrays(self) -> Arrays:
        return {**super().to_arrays(), "aove_seat": np.array(self.seat)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.seat = int(arrays["aove_seat"])
