"""The simplex method for batches of matrix games."""

import numpy as np
from numba import njit

from zerosum.arrays import Floats, Ints


@njit(cache=True, nogil=True, error_model="numpy")
def solve_games(
    payoffs: Floats, rows: Ints, columns: Ints, value: Floats, gap: Floats, xs: Floats, ys: Floats
) -> int:
    """Fill the outputs and count the games that failed their check, whose gap is NaN."""
    table = np.empty((rows.max() + 1, columns.max() + 1))
    basic = np.empty(rows.max(), np.int64)
    nonbasic = np.empty(columns.max(), np.int64)
    failures = at = at_x = at_y = 0
    for game in range(len(rows)):
        m, n = rows[game], columns[game]
        a = payoffs[at : at + m * n].reshape((m, n))
        x, y = xs[at_x : at_x + m], ys[at_y : at_y + n]
        at, at_x, at_y = at + m * n, at_x + m, at_y + n
        low = a.min()
        span = a.max() - low
        if span == 0:
            span = 1.0
        for i in range(m):
            for j in range(n):
                table[i, j] = (a[i, j] - low) / span + 1
            table[i, n], basic[i], x[i] = 1, n + i, 0
        for j in range(n):
            table[m, j], nonbasic[j], y[j] = -1, j, 0
        table[m, n] = 0
        for _ in range(20 * (m + n)):
            c = 0
            for j in range(n):
                if table[m, j] < table[m, c]:
                    c = j
            if not table[m, c] < -1e-14:
                break
            limit, r, pivot = np.inf, -1, 0.0
            for i in range(m):
                if table[i, c] > 0:
                    limit = min(limit, (max(table[i, n], 0) + 1e-14) / table[i, c])
            for i in range(m):
                if table[i, c] > pivot and table[i, n] <= limit * table[i, c]:
                    r, pivot = i, table[i, c]
            if r < 0:
                break
            table[r, c] = 1
            for j in range(n + 1):
                table[r, j] /= pivot
            for i in range(m + 1):
                if i != r:
                    factor, table[i, c] = table[i, c], 0
                    for j in range(n + 1):
                        table[i, j] -= factor * table[r, j]
            basic[r], nonbasic[c] = nonbasic[c], basic[r]
        for i in range(m):
            if basic[i] < n:
                y[basic[i]] = max(table[i, n], 0)
        for j in range(n):
            if nonbasic[j] >= n:
                x[nonbasic[j] - n] = max(table[m, j], 0)
        x /= x.sum()
        y /= y.sum()
        lower, upper, checksum = np.inf, -np.inf, 0.0
        for i in range(m):
            total = 0.0
            for j in range(n):
                total += (a[i, j] - low) / span * y[j]
            upper, checksum = max(upper, total), checksum + total
        for j in range(n):
            total = 0.0
            for i in range(m):
                total += (a[i, j] - low) / span * x[i]
            lower, checksum = min(lower, total), checksum + total
        value[game], gap[game] = low + span * (lower + upper) / 2, span * max(upper - lower, 0)
        if not (upper - lower <= 1e-12 and checksum < np.inf and 1e-290 < span < 1e300):
            gap[game] = np.nan
            failures += 1
    return failures
