"""The route that cannot fail: the simplex method on whole numbers of any length."""

from fractions import Fraction

import numpy as np

from zerosum.arrays import Array, Floats


def solve_exactly(payoffs: Floats) -> tuple[float, Floats, Floats, float]:
    """The value, both strategies and their gap, for one game with finite payoffs."""
    ratios = [entry.as_integer_ratio() for entry in payoffs.ravel().tolist()]
    unit = max(denominator for _, denominator in ratios)
    whole = np.array([top * (unit // bottom) for top, bottom in ratios], dtype=object)
    whole = whole.reshape(payoffs.shape)
    x, y = _weights(whole - whole.min() + 1)
    value = Fraction(x @ whole @ y, x.sum() * y.sum() * unit)
    x, y = (x / x.sum()).astype(float), (y / y.sum()).astype(float)
    # Rounding the strategies opens a gap, so measure it on what is returned.
    p, q = (np.array([Fraction(weight) for weight in mix]) for mix in (x, y))
    gap = ((whole @ q).max() / q.sum() - (p @ whole).min() / p.sum()) / unit
    return float(value), x, y, float(gap)


def _weights(positive: Array) -> tuple[Array, Array]:
    """Maximise sum(y) with positive @ y <= 1, by Bland's rule and fraction-free pivots."""
    rows, columns = positive.shape
    table = np.ones((rows + 1, columns + 1), dtype=object)
    table[:-1, :-1] = positive
    table[-1] = [-1] * columns + [0]
    nonbasic, basic = list(range(columns)), list(range(columns, columns + rows))
    divisor = 1
    while improving := [j for j in range(columns) if table[-1, j] < 0]:
        c = min(improving, key=nonbasic.__getitem__)
        r = min(
            (i for i in range(rows) if table[i, c] > 0),
            key=lambda i: (Fraction(table[i, -1], table[i, c]), basic[i]),
        )
        pivot, row, column = table[r, c], table[r].copy(), table[:, c].copy()
        table = (table * pivot - np.outer(column, row)) // divisor
        table[r], table[:, c], table[r, c] = row, -column, divisor
        divisor = pivot
        basic[r], nonbasic[c] = nonbasic[c], basic[r]
    duals, primals = np.zeros((2, columns + rows), dtype=object)
    duals[nonbasic], primals[basic] = table[-1, :-1], table[:-1, -1]
    return duals[columns:], primals[:columns]
