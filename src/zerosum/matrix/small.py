"""Small games, solved WIDTH at a time with one in each lane. simplex.py has the notation."""

from math import inf

from zerosum.compiling import inner
from zerosum.matrix.simplex import NEGLIGIBLE, PIVOTS_PER_ACTION, SLACK, checked_gap
from zerosum.matrix.vectors import (
    WIDTH,
    Pointer,
    Vectors,
    floats,
    full,
    gather,
    lane_numbers,
    larger,
    scatter,
    smaller,
    some,
    total,
    where,
)

SMALL = 640  # the most payoffs of a small game

# A queue holds small games of one shape until they fill the lanes. These are offsets into it:
# five vectors with a lane for each game, then three numbers.
GAME, PAYOFFS_AT, X_AT, Y_AT, SAFEST, LENGTH, QUEUE_SIZE = range(0, 7 * WIDTH, WIDTH)
ROWS, COLUMNS = LENGTH + 1, LENGTH + 2


@inner
def solve_small(
    payoffs: Pointer, queue: Pointer, outputs: tuple[Pointer, ...], room: Vectors
) -> bool:
    """Empty a queue: solve its games, one in each lane, by Dantzig's rule. Say if any failed."""
    m, n, lanes = int(queue[ROWS]), int(queue[COLUMNS]), lane_numbers()
    games = where(lanes < queue[LENGTH], lanes, 0)  # spare lanes repeat the first game
    at, c = gather(queue + PAYOFFS_AT, games), gather(queue + SAFEST, games)
    queue[LENGTH] = 0
    # The table is stored by columns, with the costs as row m and the rhs as column n.
    height = m + 1
    a = room  # the payoffs less `upper`
    table = a + m * n
    rhs = table + n * height
    column = rhs + height
    kept = column + height  # 0 in the pivot row, else 1
    basic = kept + height
    nonbasic = basic + m
    mix = nonbasic + n  # y and x, by label

    # The first tableau.
    upper, r = full(-inf), full(0)
    for i in range(m):
        column[i] = entry = gather(payoffs + i * n, at + c)
        r, upper = where(entry > upper, i, r), larger(upper, entry)
    low, high = full(0), full(0)
    for k in range(m * n):
        a[k] = entry = gather(payoffs + k, at) - upper
        low, high = smaller(low, entry), larger(high, entry)
    span = high - low
    scale = 1 / span
    for i in range(m):
        column[i] = (upper - column[i]) * scale
        rhs[i] = where(r == i, 1, column[i])
        basic[i] = where(r == i, c, n + i)
    for j in range(n):
        cost = (gather(payoffs + j, at + r * n) - upper) * scale
        replaced = c == j
        for i in range(m):
            entry = where(r == i, 1, a[i * n + j] * scale - cost + column[i])
            table[j * height + i] = where(replaced, where(r == i, 0, -1), entry)
        table[j * height + m] = where(replaced, 1, cost)
        nonbasic[j] = where(replaced, r + n, j)
    rhs[m] = full(0)

    for _ in range(PIVOTS_PER_ACTION * (m + n)):
        best, c, entering = full(-NEGLIGIBLE), full(0), full(0)
        for j in range(n):
            cost = table[j * height + m]
            better = cost < best
            best, c = smaller(best, cost), where(better, j, c)
            entering = where(better, nonbasic[j], entering)
        active = best < -NEGLIGIBLE
        if not some(active):
            break
        column[m] = best
        best, r, pivot, leaving = full(0), full(0), full(1), basic[0]
        for i in range(m):
            column[i] = entry = gather(floats(table + i), c * (height * WIDTH) + lanes)
            rhs[i] = larger(0, rhs[i])
            score = entry / (rhs[i] + SLACK)
            better = score > best
            best, r = larger(best, score), where(better, i, r)
            pivot, leaving = where(better, entry, pivot), where(better, basic[i], leaving)
        # A finished lane matches no row or column and subtracts zero, so it stays as it is.
        row_at = r * WIDTH + lanes
        inverse, r, c = where(active, 1 / pivot, 0), where(active, r, -1), where(active, c, -1)
        for i in range(m):
            column[i], kept[i] = where(r == i, -1, column[i]), where(r == i, 0, 1)
            basic[i] = where(r == i, entering, basic[i])
        kept[m] = full(1)
        for j in range(n):
            nonbasic[j] = where(c == j, leaving, nonbasic[j])
        for j in range(n + 1):
            cells, replaced = table + j * height, c == j
            factor = where(replaced, 1, gather(floats(cells), row_at)) * inverse
            for i in range(height):
                cells[i] = where(replaced, 0, cells[i] * kept[i]) - column[i] * factor

    # Read off the strategies and check them.
    y, x = mix, mix + n
    x_sum, y_sum = full(0), full(0)
    for i in range(m):
        weight = where(basic[i] < n, larger(0, rhs[i]), 0)
        scatter(floats(mix), basic[i] * WIDTH + lanes, weight)
        y_sum += weight
    for j in range(n):
        weight = where(nonbasic[j] >= n, larger(0, table[j * height + m]), 0)
        scatter(floats(mix), nonbasic[j] * WIDTH + lanes, weight)
        x_sum += weight

    values, gaps, xs, ys = outputs
    x_at, y_at = gather(queue + X_AT, games), gather(queue + Y_AT, games)
    for i in range(m):
        x[i] /= x_sum
        scatter(xs + i, x_at, x[i])
    secured, conceded = full(inf), full(-inf)
    for j in range(n):
        y[j] /= y_sum
        scatter(ys + j, y_at, y[j])
        payoff = full(0)
        for i in range(m):
            payoff += x[i] * a[i * n + j]
        secured = smaller(secured, payoff)
    for i in range(m):
        payoff = full(0)
        for j in range(n):
            payoff += a[i * n + j] * y[j]
        conceded = larger(conceded, payoff)
    gap = checked_gap(upper, secured, conceded, x_sum * y_sum, span)
    scatter(values, gather(queue + GAME, games), upper + (secured + conceded) * 0.5)
    scatter(gaps, gather(queue + GAME, games), gap)
    return not total(gap) >= 0
