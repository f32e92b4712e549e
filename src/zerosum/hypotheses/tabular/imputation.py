"""Gaussian imputation of untried cells, from other states that offer the same actions.

The payoff matrices of such states are taken as draws from one normal law, fitted to what is known
of them. An untried cell then gets its mean given the tried cells of its own state.
"""

from functools import partial

import numpy as np
from numpy import uint64, uintp

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.games.known.schedule import TableBlock
from zerosum.matrix.vectors import Pointer, floats

_FEWEST_STATES = 5  # fewer would reach more states, with a covariance that is mostly noise
_MOST_CELLS = 16  # the work grows as the cube of this, and the states needed as its square
_ROUNDS = 2  # of EM; each conditions the law on each state


def impute(block: TableBlock, tried: Bools, means: Floats, errors: Floats) -> None:
    """Improve the untried cells' means and errors in place."""
    first, second = block.legal
    kinds, firsts = _kinds(first.offsets, first.values, second.offsets, second.values, tried)
    if len(kinds) >= _FEWEST_STATES:
        order = np.argsort(kinds, kind="stable")
        _impute(kinds[order], firsts[order], tried, means, errors)


@kernel
def _kinds(
    max_offsets: Ints, max_actions: Ints, min_offsets: Ints, min_actions: Ints, tried: Bools
) -> tuple[Array, Ints]:
    """Of each small state with a tried cell: a hash of its actions, and its first cell.

    The hash's last byte is the number of cells.
    """
    kinds, firsts = np.empty(len(max_offsets), uint64), np.empty(len(max_offsets), np.int64)
    count = first = 0
    for state in range(len(max_offsets) - 1):
        rows = max_offsets[state + 1] - max_offsets[state]
        size, known = rows * (min_offsets[state + 1] - min_offsets[state]), False
        for cell in range(first, first + size if size <= _MOST_CELLS else first):
            known |= tried[cell]
        if known:
            kind = uint64(rows)
            for offsets, actions in (max_offsets, max_actions), (min_offsets, min_actions):
                for place in range(offsets[state], offsets[state + 1]):
                    kind = (kind + uint64(actions[place])) * uint64(0x9E3779B97F4A7C15)
                    kind ^= kind >> uint64(32)
            kinds[count], firsts[count], count = kind << uint64(8) | uint64(size), first, count + 1
        first += size
    return kinds[:count], firsts[:count]


@partial(kernel, uses=["../../matrix/vectors.py"], reorders=True)
def _impute(kinds: Array, firsts: Ints, tried: Bools, means: Floats, errors: Floats) -> None:
    """States of one kind lie together."""
    start = 0
    for stop in range(1, len(kinds) + 1):
        if stop == len(kinds) or kinds[stop] != kinds[start]:
            if stop - start >= _FEWEST_STATES:
                _fit(firsts[start:stop], int(kinds[start] & uint64(255)), tried, means, errors)
            start = stop


@inner
def _fit(firsts: Ints, size: int, tried: Bools, means: Floats, errors: Floats) -> None:
    """Expectation-maximisation on the states of one kind."""
    count, levels = len(firsts), np.zeros(len(firsts))
    centre = spread = level = square = untried = 0.0
    for state, first in enumerate(firsts):
        for cell in range(first, first + size):
            levels[state] += means[cell] / size
            untried += not tried[cell]
        for cell in range(first, first + size):
            spread += (means[cell] - levels[state]) ** 2 / (size * count)
        centre, square = centre + levels[state] / count, square + means[first] ** 2 / count
    if not (untried and spread > 1e-18 * square):  # it must vary by more than rounding
        return
    for state in range(count):
        level += (levels[state] - centre) ** 2 / count
    # Rows are of full width, so that each is a few vectors.
    shape = _MOST_CELLS, _MOST_CELLS
    moments, totals, covariance = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    filled, missing, order = np.zeros(_MOST_CELLS), np.zeros(_MOST_CELLS), np.empty(size, uintp)
    for fitted in range(_ROUNDS + 1):
        # The prior is one more state's worth of white noise, around a level that its cells share.
        for i in range(size):
            for j in range(size):
                moments[i, j], totals[i, j] = totals[i, j] / (count + 1), level + spread * (i == j)
        for first in firsts:
            known, last = 0, size - 1  # tried cells go to the front of the order, the rest behind
            for i in range(size):
                order[known] = order[last] = i
                known, last = known + tried[first + i], last - (not tried[first + i])
                missing[i] = not tried[first + i]
            if fitted and known < size:
                own = floats(means) + first, floats(errors) + first
                _condition(moments, order, known, *own, centre, 1e-9 * spread, covariance, filled)
            if fitted == _ROUNDS:
                continue
            for i in range(size):
                filled[i] = means[first + i] - centre
            for i in range(size):
                mean, unsure = filled[i], missing[i] * (fitted > 0)
                for j in range(_MOST_CELLS):
                    totals[i, j] += mean * filled[j] + unsure * missing[j] * covariance[i, j]
                totals[i, i] += (missing[i] - unsure) * errors[first + i] ** 2


@inner
def _condition(
    moments: Floats,
    order: Array,
    known: int,
    means: Pointer,
    errors: Pointer,
    centre: float,
    least_noise: float,
    covariance: Floats,
    shifts: Floats,
) -> None:
    """Condition on the first `known` cells of that order in turn, as a Kalman filter does.

    The others get their means and errors, and their rows of `covariance`.
    """
    for i in range(len(order)):
        shifts[i] = 0.0
        for j in range(_MOST_CELLS):
            covariance[i, j] = moments[i, j]
    for done in range(known):
        k = order[done]
        precision = 1 / (max(covariance[k, k], 0.0) + errors[k] ** 2 + least_noise)
        surprise = means[k] - centre - shifts[k]
        for later in range(done + 1, len(order)):
            i = order[uintp(later)]
            gain = covariance[k, i] * precision
            shifts[i] += gain * surprise
            for j in range(_MOST_CELLS):
                covariance[i, j] -= gain * covariance[k, j]
    for later in range(known, len(order)):
        i = order[uintp(later)]
        means[i], errors[i] = centre + shifts[i], np.sqrt(abs(covariance[i, i]))
