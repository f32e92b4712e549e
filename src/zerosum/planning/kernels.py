"""Compiled loops over ragged stage games: payoffs lie game after game, each row-major.

Indices are cast to `uintp` in the hottest loops, which spares Numba's test for negative ones.
"""

import numpy as np
from numpy import uintp

from zerosum.arrays import Floats, Ints
from zerosum.compiling import kernel


@kernel
def best_replies(
    payoffs: Floats, rows: Ints, columns: Ints, mixed: Floats, seat: int
) -> tuple[Floats, Floats]:
    """Max's payoffs when the seat's `mixed` strategies meet their best replies, and the replies."""
    own, other, sign = (rows, columns, 1.0) if seat == 0 else (columns, rows, -1.0)
    values, replies = np.empty(len(rows)), np.zeros(other.sum())
    cell = first_own = first_other = 0
    for game in range(len(rows)):
        own_stride, other_stride = (columns[game], 1) if seat == 0 else (1, columns[game])
        least, chosen = np.inf, 0
        for reply in range(other[game]):
            total, at = 0.0, cell + reply * other_stride
            for action in range(own[game]):
                total += mixed[uintp(first_own + action)] * payoffs[uintp(at + action * own_stride)]
            chosen = reply if sign * total < least else chosen
            least = min(least, sign * total)
        values[game], replies[first_other + chosen] = sign * least, 1.0
        cell += rows[game] * columns[game]
        first_own += own[game]
        first_other += other[game]
    return values, replies


@kernel
def joint_probabilities(rows: Ints, columns: Ints, first: Floats, second: Floats) -> Floats:
    """The chance of each cell when both seats play their mixed strategies."""
    joint = np.empty((rows * columns).sum())
    cell = row = column = 0
    for game in range(len(rows)):
        for a in range(rows[game]):
            for b in range(columns[game]):
                joint[cell] = first[row + a] * second[column + b]
                cell += 1
        row += rows[game]
        column += columns[game]
    return joint


@kernel
def link(
    rows: Ints,
    columns: Ints,
    first: Floats,
    second: Floats,
    lottery: Ints,
    offsets: Ints,
    successors: Ints,
    probabilities: Floats,
    targets: Ints,
    weights: Floats,
) -> tuple[Ints, Floats]:
    """Fill `targets` and `weights` with where each node leads under both strategies.

    Return the nodes' offsets into them, and gains of 1 / (1 - weight) in place of self-loops.
    """
    starts, gains = np.zeros(len(rows) + 1, np.int64), np.empty(len(rows))
    cell = row = column = filled = 0
    for node in range(len(rows)):
        stay = 0.0
        for a in range(rows[node]):
            for b in range(columns[node] if first[row + a] > 0 else 0):
                joint, drawn = first[row + a] * second[column + b], lottery[cell + b]
                if joint > 0:
                    for entry in range(offsets[drawn], offsets[drawn + 1]):
                        target, weight = successors[entry], joint * probabilities[entry]
                        if target == node:
                            stay += weight
                        elif target >= 0:
                            targets[filled], weights[filled] = target, weight
                            filled += 1
            cell += columns[node]
        row += rows[node]
        column += columns[node]
        starts[node + 1], gains[node] = filled, 1 / (1 - stay)
    return starts, gains


@kernel
def sweep(
    order: Ints,
    starts: Ints,
    stops: Ints,
    targets: Ints,
    weights: Floats,
    gains: Floats,
    terms: Floats,
    sums: Floats,
    most: int,
    small: float,
) -> float:
    """Gauss-Seidel sweeps of `sums`, until the largest change, which is returned, is small.

    The edges of the k-th node in the order run from starts[k] to stops[k].
    """
    change = np.inf
    for _ in range(most):
        change = 0.0
        for k in range(len(order)):
            node = uintp(order[k])
            total = terms[node]
            for entry in range(starts[k], stops[k]):
                total += weights[uintp(entry)] * sums[uintp(targets[uintp(entry)])]
            total *= gains[node]
            change, sums[node] = max(change, abs(total - sums[node])), total
        if change <= small:
            break
    return change
