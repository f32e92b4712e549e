"""The range of the rewards or returns seen so far, for games that declare none."""

import math
from typing import NamedTuple

from zerosum.arrays import Floats


class SeenRange(NamedTuple):
    """Empty until something is seen. It is saved as `np.array(range)`."""

    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def from_array(cls, array: Floats) -> "SeenRange":
        low, high = map(float, array)
        return cls(low, high)

    @property
    def empty(self) -> bool:
        return self.low > self.high

    def including(self, values: Floats) -> "SeenRange":
        low, high = values.min(initial=self.low), values.max(initial=self.high)
        return SeenRange(float(low), float(high))
