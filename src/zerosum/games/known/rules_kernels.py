"""Compiled loops over the answers of batched rules, whose arrays have the positions last.

Indices are cast to `uintp`, which spares Numba's test for negative ones.
"""

import numpy as np
from numpy import uintp

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.compiling import kernel


@kernel
def changes(mask: Bools) -> Ints:
    """For each column of a mask, how many so far have differed from the one before."""
    differs = np.zeros(mask.shape[1], np.bool_)
    for action in range(len(mask)):
        row = mask[action]
        for i in range(len(row) - 1):
            differs[i + 1] |= row[i + 1] != row[i]
    return np.cumsum(differs)


@kernel
def padded_actions(mask: Bools, changed: Ints, columns: Ints, width: int) -> Ints:
    """[width, len(columns)]: the legal actions of some columns of a mask [A, N].

    A short list is filled up with its first action. Neighbours often share a list, which is then
    made once.
    """
    padded, listed = np.empty((width, len(columns)), np.int64), np.empty(len(mask) + 1, np.int64)
    first = 0
    while first < len(columns):
        column, count, stop = uintp(columns[first]), 0, first + 1
        for action in range(len(mask)):
            listed[uintp(count)] = action
            count += mask[action, column]
        while stop < len(columns) and changed[uintp(columns[stop])] == changed[column]:
            stop += 1
        for j in range(width):
            action = listed[j if j < count else 0]
            for i in range(first, stop):
                padded[j, uintp(i)] = action
        first = stop
    return padded


@kernel
def unpad_actions(padded: Ints, offsets: Ints) -> Ints:
    flat = np.empty(offsets[-1], np.int64)
    for i in range(padded.shape[1]):
        for j in range(offsets[i + 1] - offsets[i]):
            flat[uintp(offsets[i] + j)] = padded[j, i]
    return flat


@kernel
def stage_payoffs(
    targets: Ints, rewards: Array, rows: Ints, columns: Ints, values: Floats, discount: float
) -> tuple[Floats, bool]:
    """[K, cells] from moves [A, B, N]: N games of the given shapes, each row-major.

    Also whether every target is a position or END, and every payoff finite.
    """
    count, width, end = len(rows), targets.shape[1], uintp(values.shape[1] - 1)
    flat_targets, flat_rewards, cells = targets.ravel(), rewards.ravel(), 0
    for i in range(count):
        cells += rows[i] * columns[i]
    payoffs = np.empty((len(values), cells))
    for k in range(len(values)):
        following, own, cell = values[k], payoffs[k], 0
        for i in range(count):
            for a in range(rows[i]):
                at = a * width * count + i
                for _ in range(columns[i]):
                    target = min(uintp(flat_targets[uintp(at)]), end)  # END wraps round to it
                    own[uintp(cell)] = flat_rewards[uintp(at)] + discount * following[target]
                    cell, at = cell + 1, at + count
    farthest, finite = uintp(0), True
    for at in range(len(flat_targets)):
        farthest = max(farthest, uintp(flat_targets[at] + 1))
    for cell in range(cells):
        finite &= abs(payoffs[0, cell]) < np.inf
    return payoffs, bool(finite and farthest <= end)


@kernel
def chance_values(
    chances: Floats, successors: Ints, rewards: Floats, values: Floats, discount: float
) -> Floats:
    """[K, N] from checked outcomes [outcomes, N].

    Chance pays in the step of the actions before it, which discounts these values.
    """
    count = chances.shape[1]
    totals, paid, means = np.zeros(count), np.zeros(count), np.zeros((len(values), count))
    for outcome in range(len(chances)):
        for i in range(count):
            totals[i] += chances[outcome, i]
    for outcome in range(len(chances)):
        for i in range(count):
            if chances[outcome, i] > 0:
                chance = chances[outcome, i] / totals[i]
                paid[i] += chance * rewards[outcome, i]
                for k in range(len(values)):
                    means[k, i] += chance * values[k, successors[outcome, i]]
    return means + paid / discount
