"""Summaries over seeds. Medians suit log scales, and runs that never reached a target."""

import math
from collections.abc import Sequence

import numpy as np

from zerosum.arrays import Floats

CONFIDENCE = 0.95


def median_interval(samples: Floats) -> tuple[Floats, Floats, Floats]:
    """The median over the first axis, between the order statistics that hold it with 95%.

    This assumes nothing of the distribution. Fewer than six seeds cannot give 95%: the interval
    is then their range.
    """
    n, ordered = len(samples), np.sort(samples, axis=0)
    rank, below = 0, 1  # the ways for at most `rank` of n samples to fall below the median
    while 2 * (below := below + math.comb(n, rank + 1)) / 2**n <= 1 - CONFIDENCE:
        rank += 1
    return (ordered[(n - 1) // 2] + ordered[n // 2]) / 2, ordered[rank], ordered[n - 1 - rank]


def exponent(x: Sequence[float] | Floats, y: Sequence[float] | Floats) -> float | None:
    """The least-squares power of x in y, where there are two points and all are positive."""
    points = np.array([x, y], dtype=float)
    if len(set(x)) < 2 or not (np.isfinite(points) & (points > 0)).all():
        return None
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])
