"""The compiled loop over a batch of matrix games, which sends each to the method that suits it.

Pure saddle points are answered at once. Otherwise the route depends on the shape alone and lanes
never mix, so a game's answer does not depend on its batch. Each answer is checked against the
payoffs, and a failure gets a gap of NaN.
"""

from functools import partial
from math import inf, isnan

from numba import types

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.matrix.large import solve_large
from zerosum.matrix.relative_gap import RELATIVE_TOLERANCE, checked_relative_gap
from zerosum.matrix.small import (
    COLUMNS,
    GAME,
    LENGTH,
    PAYOFFS_AT,
    QUEUE_SIZE,
    ROWS,
    SAFEST,
    SMALL,
    X_AT,
    Y_AT,
    solve_small,
)
from zerosum.matrix.vectors import (
    WIDTH,
    Pointer,
    floats,
    full,
    lane_numbers,
    larger,
    load,
    smaller,
    smallest,
    some,
    total,
    vectors,
    where,
)
from zerosum.matrix.wide import WIDE, WIDE_FOR_TWO, solve_two_rows, solve_wide

SOLVED, FAILED, NOT_FINITE = range(3)

MOST_QUEUES = 512  # a power of two. Shapes that hash to one queue take turns in it.

SOURCES = ("large.py", "simplex.py", "small.py", "relative_gap.py", "vectors.py", "wide.py")
_counts = types.Array(types.int64, 1, "C", readonly=True)
_input = types.Array(types.float64, 1, "C", readonly=True)
SIGNATURE = (_input, _counts, _counts, *[types.float64[::1]] * 6)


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


@partial(kernel, signature=(_counts, _counts), uses=SOURCES)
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


@partial(kernel, signature=SIGNATURE, uses=SOURCES)
def solve_games(
    payoffs: Floats,
    rows: Ints,
    columns: Ints,
    values: Floats,
    gaps: Floats,
    xs: Floats,
    ys: Floats,
    stop: Floats,
    scratch: Floats,
) -> int:
    """Fill the outputs, whose lengths `measure` gives; xs and ys start as zeros.

    Return SOLVED; FAILED if some gap is NaN; or NOT_FINITE, with the outputs unfinished.
    Another thread may set `stop[0]`, which ends the work early, with outputs that mean nothing.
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
        if isnan(upper) or stop[0]:
            return NOT_FINITE
        if r >= 0:
            values[game], gaps[game], x[r], y[c] = upper, 0, 1, 1
        elif m * n > SMALL or n >= (WIDE_FOR_TWO if m == 2 else WIDE):
            if m == 2:
                values[game], gaps[game] = solve_two_rows(a, n, upper, x, y, room)
            elif m <= WIDTH:
                values[game], gaps[game] = solve_wide(a, m, n, c, upper, x, y, room)
            else:
                values[game], gaps[game] = solve_large(a, m, n, c, upper, x, y, room, floats(stop))
            failed |= not gaps[game] >= 0
        else:
            queue = queues + ((17 * m + n) & (queue_count - 1)) * QUEUE_SIZE
            if (queue[LENGTH] > 0) & ((queue[ROWS] != m) | (queue[COLUMNS] != n)):
                failed |= solve_small(floats(payoffs), queue, outputs, room)
            lane = queue + int(queue[LENGTH])
            lane[GAME], lane[PAYOFFS_AT], lane[SAFEST] = game, at, c
            lane[X_AT], lane[Y_AT], queue[ROWS], queue[COLUMNS] = x_at, y_at, m, n
            queue[LENGTH] += 1
            if queue[LENGTH] == WIDTH:
                failed |= solve_small(floats(payoffs), queue, outputs, room)
        at, x_at, y_at = at + m * n, x_at + m, y_at + n
    for k in range(queue_count):
        if queues[k * QUEUE_SIZE + LENGTH] > 0:
            failed |= solve_small(floats(payoffs), queues + k * QUEUE_SIZE, outputs, room)
    unsure = False  # the played size is at least the value's, which spares most games that check
    for game in range(len(rows)):
        unsure |= gaps[game] > RELATIVE_TOLERANCE * abs(values[game])
    at = x_at = y_at = 0
    for game in range(len(rows) if unsure else 0):
        m, n = rows[game], columns[game]
        if gaps[game] > RELATIVE_TOLERANCE * abs(values[game]):
            a, x, y = floats(payoffs) + at, floats(xs) + x_at, floats(ys) + y_at
            values[game], gaps[game] = checked_relative_gap(a, m, n, x, y, values[game], 0.0)
            failed |= isnan(gaps[game])
        at, x_at, y_at = at + m * n, x_at + m, y_at + n
    return FAILED if failed else SOLVED
