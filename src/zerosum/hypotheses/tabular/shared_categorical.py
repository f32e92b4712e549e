"""A categorical law that many cells share up to a permutation of their successors.

An example is 0.8 to move and 0.2 to slip, whatever each leads to. The law is fitted by EM, with the
permutation as the hidden variable. It has `size` chances, and only the first `count` patterns may
have it. Patterns are the last axis of each array, so that the loops over them run on vectors:

    counts [i, p]       the draws of the i-th successor, padded with zeros
    cells [p]           how many cells have the pattern
    matches [i, j, p]   the probability that the i-th successor has the j-th chance
    given [j, p]        the draws that one such cell gives to the j-th chance
"""

import math
from itertools import permutations

import numpy as np
from numpy import uintp

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner

MOST_SUCCESSORS = 4  # the work grows as its factorial
_FACTORIALS = np.array([math.factorial(count) for count in range(MOST_SUCCESSORS + 1)])
# The first k! orders move only the first k successors.
_ORDERS = np.array([x[::-1] for x in permutations(range(MOST_SUCCESSORS)[::-1])], dtype=uintp)


@inner
def quick_exp(x: float) -> float:
    """For x <= 0, to within 1e-12, and at least exp(-64). Unlike `exp`, it runs on vectors."""
    y = (x if x > -64 else -64.0) / 256
    power = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120)))))
    for _ in range(8):
        power *= power
    return power


@inner
def begin(size: int, count: int, counts: Floats, seen: Ints, given: Floats) -> None:
    """At first, a cell that has shown every successor matches them by rank."""
    for p in range(count):
        for i in range(size if seen[p] == size else 0):
            rank = 0
            for j in range(size):
                rank += counts[j, p] < counts[i, p] or (counts[j, p] == counts[i, p] and j < i)
            given[rank, p] = counts[i, p]


@inner
def _pooled(size: int, count: int, cells: Floats, given: Floats) -> tuple[Floats, float]:
    """The draws behind each chance, with one more for the prior, and their sum."""
    pooled, total = np.empty(size), 0.0
    for j in range(size):
        draws = 1.0
        for p in range(count):
            draws += cells[p] * given[j, p]
        pooled[j], total = draws, total + draws
    return pooled, total


@inner
def likelihoods(
    size: int,
    count: int,
    counts: Floats,
    seen: Ints,
    cells: Floats,
    scales: Floats,
    given: Floats,
    matches: Floats,
) -> Floats:
    """The E step, which renews `matches`. Each likelihood is divided by exp(its scale).

    A pattern is judged by the chances of all other cells, so that none fits itself.
    """
    (pooled, total), orders = _pooled(size, count, cells, given), _FACTORIALS[size]
    logs, weights = np.zeros((MOST_SUCCESSORS, count)), np.empty((orders, count))
    tops, totals = np.empty(count), np.zeros(count)
    for p in range(count):
        others, tops[p] = total - (given[0, p] + given[1, p] + given[2, p] + given[3, p]), -np.inf
        for j in range(size):
            logs[j, p] = np.log((pooled[j] - given[j, p]) / others)
    for order in range(orders):
        for p in range(count):
            log = 0.0
            for i in range(MOST_SUCCESSORS):
                log += counts[i, p] * logs[_ORDERS[order, i], p]
            weights[order, p], tops[p] = log, log if log > tops[p] else tops[p]
    for order in range(orders):
        for p in range(count):
            weights[order, p] = quick_exp(weights[order, p] - tops[p])
            totals[p] += weights[order, p]
    for i in range(size):
        for j in range(size):
            for p in range(count):
                matches[i, j, p] = 0.0
            for order in range(orders):
                for p in range(count if _ORDERS[order, i] == j else 0):
                    matches[i, j, p] += weights[order, p]
            for p in range(count):
                matches[i, j, p] /= totals[p]
    for p in range(count):  # orders that differ only in successors not seen are one
        totals[p] *= np.exp(min(max(tops[p] - scales[p], -200), 200)) / _FACTORIALS[size - seen[p]]
    return totals


@inner
def refit(size: int, memberships: Floats, counts: Floats, given: Floats, matches: Floats) -> None:
    """The M step, from each pattern's chance of having this law."""
    for j in range(size):
        for p in range(len(memberships)):
            draws = 0.0
            for i in range(MOST_SUCCESSORS):
                draws += counts[i, p] * matches[i, j, p]
            given[j, p] = memberships[p] * draws


@inner
def posterior(
    size: int, count: int, seen: Ints, cells: Floats, given: Floats, matches: Floats, out: Floats
) -> None:
    """For cells of this law: the two variances of `TransitionPosterior`, then their chances."""
    chances, total = _pooled(size, count, cells, given)
    impurity = 1.0
    for j in range(size):
        chances[j] /= total
        impurity -= chances[j] ** 2
    for p in range(count):
        disorder = 0.0
        for i in range(size):
            mean = square = 0.0
            for j in range(size):
                mean += matches[i, j, p] * chances[j]
                square += matches[i, j, p] * chances[j] ** 2
            out[p, 2 + i] = mean
            if i < seen[p]:
                disorder += square - mean * mean
            else:
                out[p, 1] += square
        out[p, 0] = 1 / total + max(disorder / impurity, 0.0)
