"""Among a stage game's equilibria, one that plays no weakly dominated action.

An action that is never worse than a played one, and sometimes better, can take over its weight:
the strategy stays optimal, and gains if the opponent errs.
"""

from functools import partial
from math import inf

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.matrix.vectors import (
    WIDTH,
    Pointer,
    Vector,
    first,
    floats,
    full,
    gather,
    lane_numbers,
    larger,
    load,
    smaller,
    some,
    where,
)

ROUNDING = 1e-14  # of a payoff. More would find more ties, and add more to a solution's gap.
_CLEAR = 100  # a gain must be this many times the noise, so that noise alone moves no weight

Seat = tuple[Pointer, int, int]  # its strategy, how many actions, and their stride in the payoffs


@partial(kernel, uses=["../matrix/vectors.py"])
def drop_dominated(
    payoffs: Floats,
    rows: Ints,
    columns: Ints,
    xs: Floats,
    ys: Floats,
    slack: float,
    error: float,
) -> bool:
    """Changes the flat strategies in place. Payoffs within `slack` count as equal.

    Returns whether more actions could be dominated, if payoffs may be wrong by `error`.
    """
    cell = row = column = 0
    unsure = False
    for game in range(len(rows)):
        m, n = rows[game], columns[game]
        if m > 1 and n > 1:
            a = floats(payoffs) + cell
            max_seat, min_seat = (floats(xs) + row, m, n), (floats(ys) + column, n, 1)
            unsure |= _drop(a, max_seat, min_seat, 1.0, slack, error)
            unsure |= _drop(a, min_seat, max_seat, -1.0, slack, error)
        cell, row, column = cell + m * n, row + m, column + n
    return unsure


@inner
def _across(start: Pointer, count: int, stride: int) -> Vector:
    """One reply's payoffs for WIDTH actions. Lanes past `count` repeat the first."""
    lanes = lane_numbers()
    if stride == 1:
        return load(start, lanes < count, start[0])
    return gather(start, where(lanes < count, lanes * stride, 0))


@inner
def _drop(a: Pointer, seat: Seat, other: Seat, sign: float, slack: float, error: float) -> bool:
    """Compares each played action with all its rivals, one in each lane."""
    (own, actions, stride), (mix, replies, reply_stride) = seat, other
    likeliest, weight, unsure = 0, 0.0, False
    for reply in range(replies):
        likeliest, weight = reply if mix[reply] > weight else likeliest, max(mix[reply], weight)
    played = a + likeliest * reply_stride
    for action in range(actions):
        weight, best, start = own[action], action, 0
        if weight == 0:
            continue
        # A rival can only tie against a reply that is played, which rules most out at one look.
        # But rounding can put a tiny weight on any action.
        level = played[action * stride]
        near = error + _CLEAR * (slack + ROUNDING * abs(level))
        near = inf if weight < _CLEAR * ROUNDING else near
        while start < actions:
            count = actions - start
            lead = _across(played + start * stride, count, stride) - level
            rivals = (lane_numbers() < count) & (lane_numbers() != best - start)
            rivals = rivals & (larger(lead, 0 - lead) <= near)
            least, most = full(inf), full(-inf)  # of each rival's gains
            for reply in range(replies if some(rivals) else 0):
                payoffs = a + reply * reply_stride
                old = payoffs[best * stride]
                gain = (_across(payoffs + start * stride, count, stride) - old) * sign
                noise = ROUNDING * abs(old)
                least, most = smaller(least, gain + noise), larger(most, gain - _CLEAR * noise)
                if reply % WIDTH == WIDTH - 1 and not some(rivals & (least >= -error)):
                    break
            dominant = rivals & (least >= -slack) & (most > _CLEAR * slack)
            if some(dominant):
                best = start + first(dominant)
                start = best + 1  # an earlier rival that dominates this one would have been taken
            else:
                unsure |= some(rivals & (least >= -error) & (most > _CLEAR * error))
                start += WIDTH
        own[action] = 0
        own[best] += weight
    return unsure
