"""What stationary strategies are sure to secure under a discount g < 1, rounding included.

Figures are in the fixed seat's rewards, and T v is the least that its strategies earn on next
values v. For any v, with c = min(T v - v, 0) over states, they secure at least T v + g c / (1 - g).

That magnifies an error in c by 1 / (1 - g), and the values are as many times the rewards. So the
residual T v - v is found in double length, and lowered by a bound on what rounding is left. Each
lottery and strategy counts as scaled to sum to exactly 1. A policy rounds its chances once more
when it is asked for them, which is allowed for too.

The residual of a huge value is large through rounding alone, and would spoil every state's bound.
So such states then keep their bounds, which hold, and the argument is made again for the others.
"""

import math
from functools import partial

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.games import SIGNS, Table
from zerosum.matrix.precise import less_product

_ROUNDING = 2.0**-53  # of one operation, relative to its result
_DOUBLE_ROUNDING = 2.0**-100  # of a few in double length, relative to their operands
_EXPONENT = 900  # that of the largest number, so that no product overflows or loses digits
_SAME_SIZE = 1e-3  # values down to this share of the largest keep their bounds together

Double = tuple[float, float]  # an unevaluated sum


def secured(
    table: Table,
    discount: float,
    strategies: Floats,
    seat: int,
    values: Floats,
    huge: float,
    tolerance: float,
) -> Floats:
    """Bounds [nodes + 1] in max's rewards, from any values [nodes + 1] less their last.

    Values beyond `huge` may not cost the others more than `tolerance`.
    """
    sign, lotteries = SIGNS[seat], table.lotteries
    parts = values, table.rewards, lotteries.rewards
    largest = max(max(part.max(), -part.min()) for part in parts)
    scale = sign * 2.0 ** min(_EXPONENT - math.frexp(largest)[1], _EXPONENT)
    high, low = _difference(scale * values, scale * values[-1])
    residuals = partial(
        _residuals, table.legal[seat].offsets, table.legal[1 - seat].offsets, table.cell_offsets,
        table.rewards, table.lottery,
        lotteries.offsets, lotteries.successors, lotteries.probabilities, lotteries.rewards,
        discount, strategies, seat, scale,
    )  # fmt: skip
    bounds, sizes = np.full(len(table), -np.inf), abs(values[:-1] - values[-1])
    unsettled = np.ones(len(table), bool)
    while unsettled.any():
        residual = residuals(high, low)
        shortfall = min(residual[unsettled].min(), 0.0) * discount / (1 - discount)
        change = low[:-1] + residual + shortfall
        change -= 8 * _ROUNDING * (abs(low[:-1]) + abs(residual) - shortfall)
        found, rest = _difference(high[:-1], -change)
        found = np.where(rest < 0, np.nextafter(found, -np.inf), found)
        np.maximum(bounds, found, out=bounds, where=unsettled)
        top = sizes[unsettled].max()
        if -shortfall / abs(scale) <= tolerance or top <= huge:
            break
        unsettled &= sizes < max(_SAME_SIZE * top, huge)
        high[:-1][~unsettled], low[:-1][~unsettled] = bounds[~unsettled], 0.0
    return np.append(bounds / scale, 0.0)


def mean_bound(bounds: Floats, chances: Floats, seat: int) -> float:
    """The mean of a seat's bounds, in max's rewards, rounded against the seat."""
    if bounds.min() == bounds.max():
        return float(bounds[0])
    terms = bounds * chances
    mean = math.fsum(terms) / math.fsum(chances)
    return mean - SIGNS[seat] * 6 * _ROUNDING * float(abs(terms).sum())


def _difference(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """a - b, and exactly what its rounding lost (Knuth's two-sum)."""
    rough = a - b
    taken = a - rough
    return rough, (a - (rough + taken)) + (taken - b)


@inner
def _plus(a: Double, factor: float, b: Double) -> Double:
    """a + factor b."""
    return less_product(a[0], a[1], -factor, 0.0, b[0], b[1])


@partial(kernel, uses=["../matrix/precise.py"])
def _residuals(
    own_offsets: Ints,
    other_offsets: Ints,
    cell_offsets: Ints,
    sure_rewards: Floats,
    lottery: Ints,
    offsets: Ints,
    successors: Ints,
    probabilities: Floats,
    rewards: Floats,
    discount: float,
    strategies: Floats,
    seat: int,
    scale: float,
    high: Floats,
    low: Floats,
) -> Floats:
    """No more than T v - v, where v is high + low, and rewards are multiplied by `scale`."""
    means = np.empty((len(offsets) - 1, 3))  # of the lotteries met: two parts, and their error
    met, residuals = np.zeros(len(means), np.bool_), np.full(len(high) - 1, np.inf)
    for node in range(len(residuals)):
        first, height = own_offsets[node], own_offsets[node + 1] - own_offsets[node]
        width = other_offsets[node + 1] - other_offsets[node]
        down, across = (width, 1) if seat == 0 else (1, height)
        for b in range(width):
            total, weight, spread, error, played = (0.0, 0.0), 0.0, 0.0, 0.0, 0
            for a in range(height):
                chance, cell = strategies[first + a], cell_offsets[node] + a * down + b * across
                if chance == 0:
                    continue
                row = lottery[cell]
                if not met[row]:
                    mean, mass, size = (0.0, 0.0), (0.0, 0.0), 0.0
                    for entry in range(offsets[row], offsets[row + 1]):
                        p, paid, to = (
                            probabilities[entry],
                            scale * rewards[entry],
                            successors[entry],
                        )
                        mean = _plus(mean, p, _plus((paid, 0.0), discount, (high[to], low[to])))
                        mass = _plus(mass, p, (1.0, 0.0))
                        size += p * (abs(paid) + abs(high[to]))
                    met[row], means[row, 0] = True, mean[0] / mass[0]
                    means[row, 1] = _plus(mean, -means[row, 0], mass)[0] / mass[0]
                    means[row, 2] = (offsets[row + 1] - offsets[row]) * size
                paid = scale * sure_rewards[cell]
                gain = _plus((paid, 0.0), -1.0, (high[node], low[node]))
                gain = _plus(gain, 1.0, (means[row, 0], means[row, 1]))
                total, weight, played = _plus(total, chance, gain), weight + chance, played + 1
                spread += chance * abs(gain[0])
                error += chance * height * (means[row, 2] + abs(paid) + abs(high[node]))
            error = _DOUBLE_ROUNDING * error + (played + 3) * _ROUNDING * abs(total[0])
            error += 1.01 * _ROUNDING * spread if played > 1 else 0.0
            residuals[node] = min(residuals[node], (total[0] - error) / weight)
    return residuals
