"""Compiled loops over ragged stage games: payoffs lie game after game, each row-major."""

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games.kernels import kernel


@kernel
def action_values(payoffs: Floats, rows: Ints, columns: Ints, mixed: Floats, seat: int) -> Floats:
    """Max's payoff for each action of the opponent of `seat`, who plays the `mixed` strategies."""
    values = np.zeros(columns.sum() if seat == 0 else rows.sum())
    cell = row = column = 0
    for game in range(len(rows)):
        height, width = rows[game], columns[game]
        for a in range(height):
            if seat == 1:
                total = 0.0
                for b in range(width):
                    total += payoffs[cell + b] * mixed[column + b]
                values[row + a] = total
            elif mixed[row + a] > 0:
                for b in range(width):
                    values[column + b] += payoffs[cell + b] * mixed[row + a]
            cell += width
        row += height
        column += width
    return values


@kernel
def best_actions(values: Floats, lengths: Ints, sign: float) -> tuple[Floats, Floats]:
    """Each row's best value for a player who maximises sign * value, and the pure strategies."""
    best, pure = np.empty(len(lengths)), np.zeros(len(values))
    first = 0
    for game in range(len(lengths)):
        chosen = first
        for entry in range(first + 1, first + lengths[game]):
            if sign * values[entry] > sign * values[chosen]:
                chosen = entry
        best[game], pure[chosen] = values[chosen], 1.0
        first += lengths[game]
    return best, pure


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
