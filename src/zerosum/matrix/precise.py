"""The first repair: the simplex method again, with twice the digits.

Near-ties force tiny pivots, and each of those multiplies earlier rounding errors. Here a number is
the unevaluated sum of two floats (Dekker's double-length arithmetic, about 32 digits), which
leaves enough. Payoffs are mapped onto [1, 2], so the programme is: maximise sum(y) subject to
a y <= 1. Its condensed tableau, labels and pivot rules are as in large.py.
"""

from functools import partial
from math import frexp, inf, isnan, ldexp

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.matrix.kernel import SIGNATURE
from zerosum.matrix.simplex import PIVOTS_PER_ACTION, TOLERANCE

NEGLIGIBLE = 1e-15
SLACK = 1e-16


@inner
def _halves(a: float) -> tuple[float, float]:
    """Split into two numbers of 26 bits each, whose products are exact."""
    spread = a * (2.0**27 + 1)
    top = spread - (spread - a)
    return top, a - top


@inner
def _less_product(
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
    inverse_rest = inverse * _less_product(1.0, 0.0, table[r, c], rest[r, c], inverse, 0.0)[0]
    row, row_rest = table[r], rest[r]
    row[c], row_rest[c] = 1, 0
    for j in range(len(row)):
        row[j], row_rest[j] = _less_product(0.0, 0.0, -inverse, -inverse_rest, row[j], row_rest[j])
    for i in range(len(table)):
        if i != r:
            factor, factor_rest = table[i, c], rest[i, c]
            table[i, c] = rest[i, c] = 0
            for j in range(len(row)):
                table[i, j], rest[i, j] = _less_product(
                    table[i, j], rest[i, j], factor, factor_rest, row[j], row_rest[j]
                )


@inner
def _optimise(a: Floats, x: Floats, y: Floats) -> None:
    """Write both strategies for payoffs in [0, 1]."""
    m, n = a.shape
    table, rest = np.zeros((m + 1, n + 1)), np.zeros((m + 1, n + 1))
    labels = np.empty(n + m, np.int64)  # nonbasic, then basic
    for i in range(m):
        # Uneven last digits keep tied payoffs from stalling the method.
        table[i, n], labels[n + i], x[i] = 1 + i % 251 * 2.0**-52, n + i, 0
        for j in range(n):
            table[i, j] = a[i, j] + 1
    for j in range(n):
        table[m, j], labels[j], y[j] = -1, j, 0
    for _ in range(PIVOTS_PER_ACTION * (m + n)):
        best, c = 0.0, -1
        for j in range(n):
            if table[m, j] < -NEGLIGIBLE:
                norm = 1.0
                for i in range(m):
                    norm += table[i, j] * table[i, j]
                score = table[m, j] * table[m, j] / norm
                if score > best:
                    best, c = score, j
        if c < 0:
            break
        best, r = 0.0, 0
        for i in range(m):
            if table[i, n] < 0:
                table[i, n] = rest[i, n] = 0
            score = table[i, c] / (table[i, n] + SLACK)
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
def _solve(payoffs: Floats, x: Floats, y: Floats) -> tuple[float, float]:
    """The value and the checked gap of a game that has no saddle point."""
    m, n = len(x), len(y)
    low, high = inf, -inf
    for entry in payoffs:
        low, high = min(low, entry), max(high, entry)
    # A power of two comes out first, so that the range neither overflows nor underflows.
    exponent = frexp(max(-low, high))[1]
    low, high = ldexp(low, -exponent), ldexp(high, -exponent)
    span = high - low
    a = np.empty((m, n))
    for i in range(m):
        for j in range(n):
            a[i, j] = (ldexp(payoffs[i * n + j], -exponent) - low) / span
    _optimise(a, x, y)
    _normalise(x)
    _normalise(y)
    secured, conceded = inf, -inf
    for j in range(n):
        payoff = 0.0
        for i in range(m):
            payoff += x[i] * a[i, j]
        secured = min(secured, payoff) if payoff >= 0 else -inf
    for i in range(m):
        payoff = 0.0
        for j in range(n):
            payoff += a[i, j] * y[j]
        conceded = max(conceded, payoff) if payoff >= 0 else inf
    gap = conceded - secured
    if not gap <= TOLERANCE:
        return np.nan, np.nan
    value = min(low + span * (secured + conceded) / 2, high)
    return ldexp(value, exponent), ldexp(span * max(gap, 0.0), exponent)


@partial(kernel, signature=SIGNATURE[:-1], uses=["simplex.py"])
def repair_games(
    payoffs: Floats, rows: Ints, columns: Ints, values: Floats, gaps: Floats, xs: Floats, ys: Floats
) -> bool:
    """Solve again each game whose gap is NaN. Say whether any still is."""
    failed = False
    at = x_at = y_at = 0
    for game in range(len(rows)):
        m, n = rows[game], columns[game]
        if isnan(gaps[game]):
            x, y = xs[x_at : x_at + m], ys[y_at : y_at + n]
            values[game], gaps[game] = _solve(payoffs[at : at + m * n], x, y)
            failed |= isnan(gaps[game])
        at, x_at, y_at = at + m * n, x_at + m, y_at + n
    return failed
