"""One game of few rows and many columns, by the revised simplex method.

With the payoffs mapped into [1, 3], the programme is: maximise sum(y) subject to a y + s = 1. Only
the inverse of the basis is kept, with a row in each lane, so a pivot reads the payoffs once and
writes next to nothing. The prices of s are max's strategy, and min's best reply to it enters.
"""

from math import inf

from zerosum.compiling import inner
from zerosum.matrix.simplex import NEGLIGIBLE, PIVOTS_PER_ACTION, SLACK, checked_answer, range_of
from zerosum.matrix.vectors import (
    WIDTH,
    Pointer,
    Vectors,
    first,
    floats,
    full,
    gather,
    lane_numbers,
    larger,
    largest,
    load,
    smaller,
    smallest,
    total,
    where,
)

WIDE, WIDE_FOR_TWO = 33, 17  # with fewer columns, a whole tableau is faster


@inner
def _best_reply(
    a: Pointer, m: int, n: int, x: Pointer, upper: float, room: Vectors
) -> tuple[float, int]:
    """The least that the weights x earn in any column, on payoffs less `upper`, and that column."""
    least, choice, columns = full(inf), full(0), lane_numbers()
    for j in range(0, n, WIDTH):
        inside = columns < n
        payoff = where(inside, 0, inf)
        for i in range(m):
            payoff += (load(a + (i * n + j), inside, upper) - upper) * x[i]
        choice, least = where(payoff < least, columns, choice), smaller(least, payoff)
        columns += WIDTH
    earned, room[0] = smallest(least), choice
    return earned, int(floats(room)[first(least == earned)])


@inner
def solve_wide(
    a: Pointer, m: int, n: int, c: int, upper: float, x: Pointer, y: Pointer, room: Vectors
) -> tuple[float, float]:
    """Solve one game of at most WIDTH rows, starting with column c. Return its value and gap."""
    span, lanes = range_of(a, m * n, upper), lane_numbers()
    scale = 1 / span
    inverse = room  # by columns
    for i in range(m):
        inverse[i] = where(lanes == i, 1, 0)
    rhs, basic, cost = where(lanes < m, 1, 0), lanes + n, -1.0

    for _ in range(PIVOTS_PER_ACTION * (m + n)):
        column = inverse[max(c - n, 0)]
        if c < n:
            column = full(0)
            for i in range(m):
                column += inverse[i] * ((a[i * n + c] - upper) * scale + 2)
        room[m], room[m + 1] = 1 / column, rhs
        score = column / (rhs + SLACK)
        r = first(score == largest(score))
        pivot_row = lanes == r
        reciprocal = floats(room + m)[r]
        change, gain = where(pivot_row, 1, 0 - column) * reciprocal, cost * reciprocal
        rhs = larger(0, where(pivot_row, 0, rhs) + change * floats(room + m + 1)[r])
        basic = where(pivot_row, c, basic)
        price_sum, cost = 0.0, 0.0
        for i in range(m):
            entry = floats(inverse + i)[r]
            inverse[i] = where(pivot_row, 0, inverse[i]) + change * entry
            x[i] -= gain * entry
            price_sum += x[i]
            c, cost = n + i if x[i] < cost else c, min(cost, x[i])
        if cost >= -NEGLIGIBLE:  # no price is negative, so a column of the game enters
            earned, c = _best_reply(a, m, n, x, upper, room + m)
            cost = earned * scale + 2 * price_sum - 1
            if not cost < -NEGLIGIBLE:
                break

    x_sum, y_sum = 0.0, total(where(basic < n, rhs, 0))
    room[0], room[1] = where(basic < n, basic, 0), where(basic < n, rhs / y_sum, 0)
    for i in range(m):
        x[i] = max(x[i], 0.0)
        x_sum += x[i]
    conceded, rows = full(0), where(lanes < m, lanes * n, 0)
    for i in range(m):
        j, weight = int(floats(room)[i]), floats(room + 1)[i]
        x[i], y[j] = x[i] / x_sum, y[j] + weight
        conceded += (gather(a + j, rows) - upper) * weight
    secured = _best_reply(a, m, n, x, upper, room)[0]
    return checked_answer(upper, secured, largest(conceded), x_sum / y_sum, span)


@inner
def solve_two_rows(
    a: Pointer, n: int, upper: float, x: Pointer, y: Pointer, room: Vectors
) -> tuple[float, float]:
    """The same in closed form: the basis is one column that favours each row.

    Without a saddle point, the best reply to either row favours the other one.
    """
    span = range_of(a, 2 * n, upper)
    x[0] = 1
    low, high = _best_reply(a, 1, n, x, upper, room)[1], _best_reply(a + n, 1, n, x, upper, room)[1]
    fall = rise = earned = 0.0
    for _ in range(n):
        fall, rise = a[n + low] - a[low], a[high] - a[n + high]
        top, bottom = max(a[n + low] - a[n + high], 0.0), max(a[high] - a[low], 0.0)
        x[0], x[1] = top / (top + bottom), bottom / (top + bottom)
        earned, c = _best_reply(a, 2, n, x, upper, room)
        hoped = x[0] * (a[low] - upper) + x[1] * (a[n + low] - upper)
        if not earned < hoped - NEGLIGIBLE * span:
            break
        low, high = (c, high) if a[c] < a[n + c] else (low, c)
    y[low], y[high] = rise / (fall + rise), fall / (fall + rise)
    conceded = max(
        (a[low] - upper) * y[low] + (a[high] - upper) * y[high],
        (a[n + low] - upper) * y[low] + (a[n + high] - upper) * y[high],
    )
    return checked_answer(upper, earned, conceded, (x[0] + x[1]) * (y[low] + y[high]), span)
