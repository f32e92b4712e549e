"""The first repair: the simplex method again, with twice the digits.

Near-ties force tiny pivots, and each of those multiplies earlier rounding errors. Here a number is
the unevaluated sum of two floats (Dekker's double-length arithmetic, about 32 digits), which
leaves enough. Payoffs are shifted and scaled so that the pure maximin and minimax, between
which the value lies, fall in [1/2, 3]; a huge penalty then leaves the other payoffs their digits.
The programme is: maximise sum(y) subject to a y <= 1. Its condensed tableau, labels and pivot
rules are as in large.py.
"""

from functools import partial
from math import frexp, inf, isnan, ldexp

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.matrix.kernel import SIGNATURE
from zerosum.matrix.relative_gap import checked_relative_gap
from zerosum.matrix.simplex import PIVOTS_PER_ACTION, TOLERANCE

# As in simplex.py, once divided by the size of the largest scaled payoff.
NEGLIGIBLE = 1e-15
SLACK = 1e-16
# Scaled payoffs are clipped to this size. More would change the game less, and cost more digits.
GREATEST = 1e14
_DETERRENT = 1e-11  # a weight this small, on an action with a clipped loss, is due to the clipping
# Where huge payoffs of both signs cancel, rounded strategies cannot meet the relative tolerance. A
# game of more payoffs than this is then excused that rounding, as exact arithmetic would be slow.
_MOST_EXACT, _ROUNDING = 400, 1e-13
_ROOM = 900  # the binary exponent of the largest payoff, which leaves small ones their digits


@inner
def _halves(a: float) -> tuple[float, float]:
    """Split into two numbers of 26 bits each, whose products are exact."""
    spread = a * (2.0**27 + 1)
    top = spread - (spread - a)
    return top, a - top


@inner
def less_product(
    a: float, a_rest: float, b: float, b_rest: float, c: float, c_rest: float
) -> tuple[float, float]:
    """a - b c, in double length."""
    (b1, b2), (c1, c2) = _halves(b), _halves(c)
    product = b * c
    product_rest = b1 * c1 - product + b1 * c2 + b2 * c1 + b2 * c2 + (b * c_rest + b_rest * c)
    rough = a - product
    taken = a - rough
    rest = (a - (rough + taken)) + (taken - product) + (a_rest - product_rest)
    result = rough + rest
    return result, rest - (result - rough)


@inner
def _pivot(table: Floats, rest: Floats, r: int, c: int) -> None:
    inverse = 1 / table[r, c]
    inverse_rest = inverse * less_product(1.0, 0.0, table[r, c], rest[r, c], inverse, 0.0)[0]
    row, row_rest = table[r], rest[r]
    row[c], row_rest[c] = 1, 0
    for j in range(len(row)):
        row[j], row_rest[j] = less_product(0.0, 0.0, -inverse, -inverse_rest, row[j], row_rest[j])
    for i in range(len(table)):
        if i != r:
            factor, factor_rest = table[i, c], rest[i, c]
            table[i, c] = rest[i, c] = 0
            for j in range(len(row)):
                table[i, j], rest[i, j] = less_product(
                    table[i, j], rest[i, j], factor, factor_rest, row[j], row_rest[j]
                )


@inner
def _optimise(a: Floats, shift: float, x: Floats, y: Floats, stop: Floats) -> None:
    """Write both seats' weights for the payoffs a + shift."""
    m, n = a.shape
    table, rest = np.zeros((m + 1, n + 1)), np.zeros((m + 1, n + 1))
    labels = np.empty(n + m, np.int64)  # nonbasic, then basic
    size = 1.0
    for i in range(m):
        # Uneven last digits keep tied payoffs from stalling the method.
        table[i, n], labels[n + i], x[i] = 1 + i % 251 * 2.0**-52, n + i, 0
        for j in range(n):
            table[i, j], rest[i, j] = less_product(a[i, j], 0.0, -shift, 0.0, 1.0, 0.0)
            size = max(size, abs(table[i, j]))
    negligible, slack = NEGLIGIBLE / size, SLACK / size
    for j in range(n):
        table[m, j], labels[j], y[j] = -1, j, 0
    for _ in range(PIVOTS_PER_ACTION * (m + n)):
        best, c = 0.0, -1
        for j in range(n):
            if table[m, j] < -negligible:
                norm = 1.0
                for i in range(m):
                    norm += table[i, j] * table[i, j]
                score = table[m, j] * table[m, j] / norm
                if score > best:
                    best, c = score, j
        if c < 0 or stop[0]:
            break
        best, r = 0.0, 0
        for i in range(m):
            if table[i, n] < 0:
                table[i, n] = rest[i, n] = 0
            score = table[i, c] / (table[i, n] + slack)
            if score > best:
                best, r = score, i
        _pivot(table, rest, r, c)
        labels[c], labels[n + r] = labels[n + r], labels[c]
    for i in range(m):
        if labels[n + i] < n and table[i, n] > 0:
            y[labels[n + i]] = table[i, n]
    for j in range(n):
        if labels[j] >= n and table[m, j] > 0:
            x[labels[j] - n] = table[m, j]


@inner
def _normalise(mix: Floats) -> None:
    weight = 0.0
    for share in mix:
        weight += share
    for k in range(len(mix)):
        mix[k] /= weight


@inner
def _pure_bounds(payoffs: Floats, m: int, n: int) -> tuple[float, float]:
    """What max's safest row secures, and what min's safest column concedes."""
    maximin, minimax = -inf, inf
    for i in range(m):
        worst = inf
        for j in range(n):
            worst = min(worst, payoffs[i * n + j])
        maximin = max(maximin, worst)
    for j in range(n):
        worst = -inf
        for i in range(m):
            worst = max(worst, payoffs[i * n + j])
        minimax = min(minimax, worst)
    return maximin, minimax


@inner
def _solve(payoffs: Floats, x: Floats, y: Floats, stop: Floats) -> tuple[float, float]:
    """The value and the checked gap of a game that has no saddle point."""
    m, n = len(x), len(y)
    low, high = inf, -inf
    for entry in payoffs:
        low, high = min(low, entry), max(high, entry)
    # Scaling by powers of two is exact. The first keeps differences from overflowing.
    exponent = frexp(max(-low, high))[1] - _ROOM
    scaled = np.empty(m * n)
    for k in range(m * n):
        scaled[k] = ldexp(payoffs[k], -exponent)
    maximin, minimax = _pure_bounds(scaled, m, n)
    width, unit = frexp(minimax - maximin)
    floor = ldexp(maximin, -unit)
    a = np.empty((m, n))
    for i in range(m):
        for j in range(n):
            entry = ldexp(scaled[i * n + j], -unit)
            a[i, j] = min(max(entry, floor - GREATEST), floor + GREATEST)
    _optimise(a, np.ceil(width - floor), x, y, stop)
    _normalise(x)
    _normalise(y)
    for i in range(m):
        for j in range(n):
            x[i] *= not (a[i, j] <= floor - GREATEST and x[i] < _DETERRENT)
            y[j] *= not (a[i, j] >= floor + GREATEST and y[j] < _DETERRENT)
    _normalise(x)
    _normalise(y)
    rounding = _ROUNDING if m * n > _MOST_EXACT else 0.0
    value, _ = checked_relative_gap(scaled, m, n, x, y, maximin, rounding)
    value, gap = checked_relative_gap(scaled, m, n, x, y, value, rounding)
    span = ldexp(high, -exponent) - ldexp(low, -exponent)
    if not gap <= TOLERANCE * span:
        return np.nan, np.nan
    value = min(max(value, maximin), minimax)
    return ldexp(value, exponent), ldexp(gap, exponent)


@partial(kernel, signature=SIGNATURE[:-1], uses=["simplex.py", "relative_gap.py"])
def repair_games(
    payoffs: Floats,
    rows: Ints,
    columns: Ints,
    values: Floats,
    gaps: Floats,
    xs: Floats,
    ys: Floats,
    stop: Floats,
) -> bool:
    """Solve again each game whose gap is NaN. Say whether any still is."""
    failed = False
    at = x_at = y_at = 0
    for game in range(len(rows)):
        m, n = rows[game], columns[game]
        if isnan(gaps[game]) and not stop[0]:
            x, y = xs[x_at : x_at + m], ys[y_at : y_at + n]
            values[game], gaps[game] = _solve(payoffs[at : at + m * n], x, y, stop)
            failed |= isnan(gaps[game])
        at, x_at, y_at = at + m * n, x_at + m, y_at + n
    return failed
