"""What the three forms of the simplex method share: the programme, its limits and the check.

A game `a` has m rows and n columns; x mixes the rows and y the columns. It is the programme

    minimise v  subject to  a y + s = v,  sum(y) = 1,  y >= 0,  s >= 0,

whose variables are labelled 0 to n - 1 (y) and n to n + m - 1 (s). The tableau is condensed, with
a row for each basic variable and a column for each other one:

    basic[i] = rhs[i] - sum_j table[i, j] nonbasic[j],    v = constant + sum_j cost[j] nonbasic[j].

At the optimum, x is the cost of s. The first basis is one column c with max's best reply r, and
its tableau is written down directly. It holds only differences of payoffs, divided by their range,
so offsets and scales drop out. The leaving row maximises table[i, c] / (rhs[i] + SLACK): that is
the ratio test, but it prefers a large pivot among rows that nearly tie, for an error of SLACK.
"""

from math import nan

from zerosum.compiling import inner
from zerosum.matrix.relative_gap import RELATIVE_TOLERANCE
from zerosum.matrix.vectors import (
    WIDTH,
    Pointer,
    Vector,
    full,
    lane_numbers,
    larger,
    largest,
    load,
    smaller,
    smallest,
    where,
)

# These three are fractions of a game's payoff range.
TOLERANCE = 1e-12  # the largest gap that passes the check
NEGLIGIBLE = 1e-14  # a cost above minus this is not worth a pivot
SLACK = 1e-14
# Outside these payoff ranges, the check itself could underflow or overflow.
LEAST_RANGE, GREATEST_RANGE = 1e-290, 1e300
EPSILON = 2.0**-52
PIVOTS_PER_ACTION = 8  # more than this means cycling


@inner
def checked_gap(
    upper: Vector, secured: Vector, conceded: Vector, sums: Vector, span: Vector
) -> Vector:
    """The gap, or NaN if it fails. `sums` multiplies the sums that x and y were divided by."""
    sound = (sums > 0.5) & (sums < 2) & (span > LEAST_RANGE) & (span < GREATEST_RANGE)
    # Where rounding about `upper` could hide a gap that matters, it stands in for the gap, which
    # sends the game to the check of relative_gap.py.
    rounding, value = secured * -EPSILON, upper + secured
    hidden = where(rounding > larger(value, 0 - value) * RELATIVE_TOLERANCE, rounding, 0)
    gap = conceded - secured
    return where(sound & (gap <= span * TOLERANCE), larger(hidden, gap), nan)


@inner
def range_of(a: Pointer, count: int, upper: float) -> float:
    """The range of that many payoffs, of which `upper` is one."""
    low, high = full(upper), full(upper)
    for k in range(0, count, WIDTH):
        entries = load(a + k, lane_numbers() < count - k, upper)
        low, high = smaller(low, entries), larger(high, entries)
    return largest(high) - smallest(low)


@inner
def checked_answer(
    upper: float, secured: float, conceded: float, sums: float, span: float
) -> tuple[float, float]:
    """One game's value and checked gap, from what its strategies earn less `upper`."""
    gap = checked_gap(full(upper), full(secured), full(conceded), full(sums), full(span))
    return upper + (secured + conceded) * 0.5, largest(gap)
