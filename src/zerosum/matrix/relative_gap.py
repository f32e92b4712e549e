"""The second check of an answer: its gap relative to the payoffs that are played.

The simplex methods work to a fraction of a game's range, which one huge penalty can make useless.
The played size is the mean absolute payoff under both strategies, plus the least absolute payoff
that is not 0. An action that nobody plays adds nothing to it.
"""

from math import inf, nan

from zerosum.compiling import inner
from zerosum.matrix.vectors import Pointer

# The largest gap, over the played size. Less would send ordinary games to the slow routes.
RELATIVE_TOLERANCE = 1e-10


@inner
def checked_relative_gap(
    a: Pointer, m: int, n: int, x: Pointer, y: Pointer, guess: float, rounding: float
) -> tuple[float, float]:
    """The value and the gap, or NaN for a gap that fails. Sums are taken about `guess`.

    What each action earns may be off by `rounding` times the size of the payoffs that it meets.
    """
    secured, conceded, played, least = inf, -inf, 0.0, inf
    excused_low, excused_high = inf, -inf
    for j in range(n):
        payoff = mean_size = 0.0
        for i in range(m):
            payoff += x[i] * (a[i * n + j] - guess)
            mean_size += x[i] * abs(a[i * n + j])
        secured, excused_low = min(secured, payoff), min(excused_low, payoff + rounding * mean_size)
    for i in range(m):
        payoff = mean_size = 0.0
        for j in range(n):
            size = abs(a[i * n + j])
            payoff += (a[i * n + j] - guess) * y[j]
            mean_size += size * y[j]
            least = min(least, size if size > 0 else inf)
        conceded = max(conceded, payoff)
        excused_high = max(excused_high, payoff - rounding * mean_size)
        played += x[i] * mean_size  # NaN, and so a failure, if a strategy is
    passed = excused_high - excused_low <= RELATIVE_TOLERANCE * (played + least)
    return guess + (secured + conceded) / 2, max(conceded - secured, 0.0) if passed else nan
