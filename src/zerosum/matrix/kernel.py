"""The simplex method in SIMD vectors, for batches of matrix games.

A game `a` has m rows and n columns; x mixes the rows and y the columns. Pure saddle points are
answered at once. Any other game is the programme

    minimise v  subject to  a y + s = v,  sum(y) = 1,  y >= 0,  s >= 0,

whose variables are labelled 0 to n - 1 (y) and n to n + m - 1 (s). The tableau is condensed, with
a row for each basic variable and a column for each other one:

    basic[i] = rhs[i] - sum_j table[i, j] nonbasic[j],    v = constant + sum_j cost[j] nonbasic[j].

At the optimum, x is the cost of s. The first basis is one column c with max's best reply r, and
its tableau is written down directly. It holds only differences of payoffs, divided by their range,
so offsets and scales drop out. The leaving row maximises table[i, c] / (rhs[i] + SLACK): that is
the ratio test, but it prefers a large pivot among rows that nearly tie, for an error of SLACK.

Small games are solved WIDTH at a time, one in each lane. A large game has its rows cut into
vectors. The route depends on the shape alone and lanes never mix, so a game's answer does not
depend on its batch. Each answer is checked against the payoffs, and a failure gets a gap of NaN.

The kernels call each other, so they share this file: Numba's cache watches only the caller's.
"""

from functools import partial
from math import inf, isnan, nan

from numba import types

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner, kernel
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
    scatter,
    smaller,
    smallest,
    some,
    total,
    vectors,
    where,
)

# These three are fractions of a game's payoff range.
TOLERANCE = 1e-12  # the largest gap that passes the check
NEGLIGIBLE = 1e-14  # a cost above minus this is not worth a pivot
SLACK = 1e-14
# Outside these payoff ranges, the check itself could underflow or overflow.
LEAST_RANGE, GREATEST_RANGE = 1e-290, 1e300
PIVOTS_PER_ACTION = 8  # more than this means cycling
SMALL = 256  # the most payoffs of a small game
TALL = 32  # with more rows, a large game starts from a blend of columns

SOLVED, FAILED, NOT_FINITE = range(3)

# A queue holds small games of one shape until they fill the lanes. These are offsets into it:
# five vectors with a lane for each game, then three numbers.
GAME, PAYOFFS_AT, X_AT, Y_AT, SAFEST, LENGTH, QUEUE_SIZE = range(0, 7 * WIDTH, WIDTH)
ROWS, COLUMNS = LENGTH + 1, LENGTH + 2
MOST_QUEUES = 512  # a power of two. Shapes that hash to one queue take turns in it.

_counts = types.Array(types.int64, 1, "C", readonly=True)
_input = types.Array(types.float64, 1, "C", readonly=True)
SIGNATURE = (_input, _counts, _counts, *[types.float64[::1]] * 5)


@inner
def _find_saddle(a: Pointer, m: int, n: int) -> tuple[float, int, int]:
    """Return (upper, r, c): min's safest column c concedes `upper`, and row r secures as much.

    Without a saddle point r is -1. If any payoff is not finite, `upper` is NaN.
    """
    ceiling, safest, checksum = full(inf), full(0), full(0)
    for j in range(0, n, WIDTH):
        columns = lane_numbers() + j
        top = full(-inf)
        for i in range(m):
            entries = load(a + (i * n + j), columns < n, 0)
            top = larger(top, entries)
            checksum += entries * 0
        safer = (top < ceiling) & (columns < n)
        ceiling, safest = where(safer, top, ceiling), where(safer, columns, safest)
    upper = smallest(ceiling)
    r = -1
    for i in range(m):
        worst = full(upper)
        for j in range(0, n, WIDTH):
            worst = smaller(worst, load(a + (i * n + j), lane_numbers() < n - j, upper))
        r = r if some(worst < upper) or r >= 0 else i
    return upper + total(checksum), r, int(smallest(where(ceiling == upper, safest, n)))


@inner
def _solve_small(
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
    gap = _checked_gap(secured, conceded, x_sum * y_sum, span)
    scatter(values, gather(queue + GAME, games), upper + (secured + conceded) * 0.5)
    scatter(gaps, gather(queue + GAME, games), gap)
    return not total(gap) >= 0


@inner
def _checked_gap(secured: Vector, conceded: Vector, sums: Vector, span: Vector) -> Vector:
    """The gap, or NaN if it fails. `sums` multiplies the sums that x and y were divided by."""
    sound = (sums > 0.5) & (sums < 2) & (span > LEAST_RANGE) & (span < GREATEST_RANGE)
    gap = conceded - secured
    return where(sound & (gap <= span * TOLERANCE), larger(0, gap), nan)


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
def _solve_large(
    a: Pointer, m: int, n: int, c: int, upper: float, x: Pointer, y: Pointer, room: Vectors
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
    low, high = full(upper), full(upper)
    for k in range(0, m * n, WIDTH):
        entries = load(a + k, lanes < m * n - k, upper)
        low, high = smaller(low, entries), larger(high, entries)
    span = largest(high) - smallest(low)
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
        if not some(steepest > 0):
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
    secured = smallest(least)
    gap = _checked_gap(full(secured), full(conceded), full(x_sum * y_sum), full(span))
    return upper + (secured + conceded) * 0.5, largest(gap)


@partial(kernel, signature=(_counts, _counts))
def measure(rows: Ints, columns: Ints) -> tuple[int, int, int, int]:
    """The lengths of the payoffs (-1 if a game is empty), both strategies and the scratch array."""
    cells = x_length = y_length = widest = 0
    fewest = 1
    for game in range(len(rows)):
        m, n = rows[game], columns[game]
        cells, x_length, y_length = cells + m * n, x_length + m, y_length + n
        widest, fewest = max(widest, (m + 2 * WIDTH) * (n + 2 * WIDTH)), min(fewest, m, n)
    # Room for the widest large game, the queues and the largest small games.
    scratch = widest + min(2 * len(rows), MOST_QUEUES) * QUEUE_SIZE + 6 * SMALL * WIDTH
    return cells if fewest > 0 else -1, x_length, y_length, scratch


@partial(kernel, signature=SIGNATURE)
def solve_games(
    payoffs: Floats,
    rows: Ints,
    columns: Ints,
    values: Floats,
    gaps: Floats,
    xs: Floats,
    ys: Floats,
    scratch: Floats,
) -> int:
    """Fill the outputs, whose lengths `measure` gives; xs and ys start as zeros.

    Return SOLVED; FAILED if some gap is NaN; or NOT_FINITE, with the outputs unfinished.
    """
    outputs = floats(values), floats(gaps), floats(xs), floats(ys)
    queues, queue_count = floats(scratch), MOST_QUEUES
    while queue_count > 2 * len(rows):
        queue_count //= 2
    room = vectors(queues + queue_count * QUEUE_SIZE)
    for k in range(queue_count):
        queues[k * QUEUE_SIZE + LENGTH] = 0
    failed = False
    at = x_at = y_at = 0
    for game in range(len(rows)):
        m, n = rows[game], columns[game]
        a, x, y = floats(payoffs) + at, floats(xs) + x_at, floats(ys) + y_at
        upper, r, c = _find_saddle(a, m, n)
        if isnan(upper):
            return NOT_FINITE
        if r >= 0:
            values[game], gaps[game], x[r], y[c] = upper, 0, 1, 1
        elif m * n > SMALL:
            values[game], gaps[game] = _solve_large(a, m, n, c, upper, x, y, room)
            failed |= not gaps[game] >= 0
        else:
            queue = queues + ((17 * m + n) & (queue_count - 1)) * QUEUE_SIZE
            if (queue[LENGTH] > 0) & ((queue[ROWS] != m) | (queue[COLUMNS] != n)):
                failed |= _solve_small(floats(payoffs), queue, outputs, room)
            lane = queue + int(queue[LENGTH])
            lane[GAME], lane[PAYOFFS_AT], lane[SAFEST] = game, at, c
            lane[X_AT], lane[Y_AT], queue[ROWS], queue[COLUMNS] = x_at, y_at, m, n
            queue[LENGTH] += 1
            if queue[LENGTH] == WIDTH:
                failed |= _solve_small(floats(payoffs), queue, outputs, room)
        at, x_at, y_at = at + m * n, x_at + m, y_at + n
    for k in range(queue_count):
        if queues[k * QUEUE_SIZE + LENGTH] > 0:
            failed |= _solve_small(floats(payoffs), queues + k * QUEUE_SIZE, outputs, room)
    return FAILED if failed else SOLVED
