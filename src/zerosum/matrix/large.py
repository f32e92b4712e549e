"""One large game, with its rows cut into vectors. simplex.py has the notation."""

from math import inf

from zerosum.compiling import inner
from zerosum.matrix.simplex import (
    NEGLIGIBLE,
    PIVOTS_PER_ACTION,
    SLACK,
    checked_answer,
    range_of,
)
from zerosum.matrix.vectors import (
    WIDTH,
    Pointer,
    Vector,
    Vectors,
    floats,
    full,
    gather,
    lane_numbers,
    larger,
    largest,
    load,
    smaller,
    smallest,
    some,
    total,
    where,
)

TALL = 32  # with more rows, a large game starts from a blend of columns


@inner
def _row_payoff(row: Pointer, n: int, y: Pointer, upper: float) -> float:
    """The row's payoff against y, less `upper`."""
    payoff = full(0)
    for j in range(0, n, WIDTH):
        inside = lane_numbers() < n - j
        payoff += (load(row + j, inside, upper) - upper) * load(y + j, inside, 0)
    return total(payoff)


@inner
def _steeper(
    steepest: Vector, choice: Vector, cost: Vector, norm: Vector, columns: Vector
) -> tuple[Vector, Vector]:
    """Keep in each lane the steepest descent so far, squared, and its column."""
    slope = where(cost < -NEGLIGIBLE, cost * cost / norm, 0)
    return larger(steepest, slope), where(slope > steepest, columns, choice)


@inner
def solve_large(
    a: Pointer,
    m: int,
    n: int,
    c: int,
    upper: float,
    x: Pointer,
    y: Pointer,
    room: Vectors,
    stop: Pointer,
) -> tuple[float, float]:
    """Solve one game by the steepest-edge rule. Return its value and gap.

    From a pure column, tied payoffs make many rows degenerate, and tall games stall. So those
    start from an added column n, an uneven blend of all the others.
    """
    blended = m > TALL
    # The table is stored in strips of WIDTH columns. Zeros pad both sides to whole vectors.
    strips, bands = (n + blended + WIDTH - 1) // WIDTH, (m + WIDTH - 1) // WIDTH
    height = bands * WIDTH
    table = room
    costs = table + strips * height
    nonbasic = costs + strips
    rhs = nonbasic + strips
    column = rhs + bands
    basic = floats(column + bands)
    slack_column = basic + m + 1  # where each s is, or -1 if basic; writes for y go to [-1]
    lanes = lane_numbers()

    # The first tableau. Until the end, y holds the blend and x the first column less `upper`.
    span = range_of(a, m * n, upper)
    scale = 1 / span
    if blended:
        c, blend_sum = n, 0.0
        for j in range(n):
            y[j] = 4 + (j * j * 40503 & 65535) / 65536  # a hash of j
            blend_sum += y[j]
        for j in range(n):
            y[j] /= blend_sum
    r = 0
    for i in range(m):
        x[i] = _row_payoff(a + i * n, n, y, upper) if blended else a[i * n + c] - upper
        r = i if x[i] > x[r] else r
    rhs[bands - 1] = full(0)
    for i in range(m):
        floats(rhs)[i], basic[i], slack_column[i] = (x[r] - x[i]) * scale, n + 1 + i, -1
    steepest, choice = full(0), full(0)
    for strip in range(strips):
        j, cells, columns = strip * WIDTH, table + strip * height, lanes + strip * WIDTH
        plain, replaced = (columns < n) & (columns != c), where(columns == c, 1, 0)
        reply, norm = load(a + (r * n + j), plain, upper), full(2)
        for i in range(m):
            entries = (load(a + (i * n + j), plain, upper) - reply) * scale + floats(rhs)[i]
            cells[i] = entries = where(plain, entries, 0 - replaced)
            norm += entries * entries
        for i in range(m, height):
            cells[i] = full(0)
        cells[r], nonbasic[strip] = where(plain, 1, 0), where(columns == c, n + 1 + r, columns)
        costs[strip] = cost = where(plain, (reply - upper - x[r]) * scale, replaced)
        steepest, choice = _steeper(steepest, choice, cost, norm, columns)
    floats(rhs)[r], basic[r], slack_column[r] = 1, c, c

    for _ in range(PIVOTS_PER_ACTION * (m + n)):
        if stop[0] or not some(steepest > 0):
            break
        c = int(smallest(where(steepest == largest(steepest), choice, n)))
        start = floats(table + c // WIDTH * height) + c % WIDTH
        best, choice = full(0), full(0)
        for band in range(bands):
            column[band] = entries = gather(start + band * WIDTH * WIDTH, lanes * WIDTH)
            score = entries / (rhs[band] + SLACK)
            choice, best = where(score > best, lanes + band * WIDTH, choice), larger(best, score)
        r = int(smallest(where(best == largest(best), choice, m)))
        inverse, entering_cost = 1 / floats(column)[r], floats(costs)[c]
        step = floats(rhs)[r] * inverse
        for band in range(bands):
            remaining = rhs[band] - column[band] * step
            rhs[band] = larger(0, where(lanes == r - band * WIDTH, step, remaining))
        u = floats(column)
        u[r] = -1
        steepest, choice, columns = full(0), full(0), lanes
        for strip in range(strips):
            cells, replaced = table + strip * height, columns == c
            factor = where(replaced, 1, cells[r]) * inverse
            cells[r] = full(0)
            # Two sums, so that neither waits for the other.
            even_norm, odd_norm = full(1), full(0)
            for i in range(0, m, 2):
                cells[i] = even = where(replaced, 0, cells[i]) - factor * u[i]
                cells[i + 1] = odd = where(replaced, 0, cells[i + 1]) - factor * u[i + 1]
                even_norm += even * even
                odd_norm += odd * odd
            costs[strip] = cost = where(replaced, 0, costs[strip]) - factor * entering_cost
            steepest, choice = _steeper(steepest, choice, cost, even_norm + odd_norm, columns)
            columns += WIDTH
        entering, leaving = floats(nonbasic)[c], basic[r]
        basic[r], floats(nonbasic)[c] = entering, leaving
        slack_column[int(max(entering - n - 1, -1))] = -1
        slack_column[int(max(leaving - n - 1, -1))] = c

    # Read off the strategies and check them.
    x_sum = y_sum = blend_share = 0.0
    for i in range(m):
        x[i] = max(floats(costs)[int(slack_column[i])], 0.0) if slack_column[i] >= 0 else 0.0
        x_sum += x[i]
        y_sum += floats(rhs)[i] if basic[i] <= n else 0.0
        blend_share += floats(rhs)[i] if basic[i] == n else 0.0
    if blended:
        for j in range(n):
            y[j] *= blend_share / y_sum
    for i in range(m):
        x[i] /= x_sum
        if basic[i] < n:
            y[int(basic[i])] += floats(rhs)[i] / y_sum

    conceded, least = -inf, full(inf)
    for i in range(m):
        conceded = max(conceded, _row_payoff(a + i * n, n, y, upper))
    for j in range(0, n, WIDTH):
        inside, payoff = lanes < n - j, full(0)
        for i in range(m):
            payoff += (load(a + (i * n + j), inside, upper) - upper) * x[i]
        least = smaller(least, where(inside, payoff, inf))
    return checked_answer(upper, smallest(least), conceded, x_sum * y_sum, span)
