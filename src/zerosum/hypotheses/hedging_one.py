"""`hedging.hedge` for a single game, in one call: there, Python's share of the time is the most."""

from functools import partial

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.compiling import kernel
from zerosum.hypotheses.cutting_planes import USES, improve
from zerosum.hypotheses.hedging import MOST_CUTS, TOLERANCE
from zerosum.matrix.kernel import SOLVED, measure, solve_games


@partial(kernel, uses=("hedging.py", "cutting_planes.py", *USES))
def hedge_one(
    samples: Array, rows: Ints, columns: Ints, seat: int, factor: float, noise: Floats
) -> Floats:
    """The seat's strategy among those rows or columns of samples [k, A, B]. NaN if that fails.

    A payoff's error is `factor` times its deviation among the samples.
    """
    height, width, count = len(rows), len(columns), len(samples)
    means, errors = np.empty(height * width), np.empty(height * width)
    for cell in range(height * width):
        a, b, total, square = rows[cell // width], columns[cell % width], 0.0, 0.0
        for k in range(count):
            total += samples[k, a, b]
        for k in range(count):
            square += (samples[k, a, b] - total / count) ** 2
        means[cell], errors[cell] = total / count, factor * np.sqrt(square / count)
    m, n, value, gap = np.full(1, height), np.full(1, width), np.empty(1), np.empty(1)
    x, y, scratch = np.zeros(height), np.zeros(width), np.empty(measure(m, n)[3])
    best, own, other = (y, n, m) if seat else (x, m, n)
    if solve_games(means, m, n, value, gap, x, y, np.zeros(1), scratch) != SOLVED:
        best[0] = np.nan
    elif factor:
        improve(means, errors, seat, own, other, noise, MOST_CUTS, TOLERANCE, value, best)
    return best
