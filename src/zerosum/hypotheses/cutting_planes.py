"""The compiled loops of `hedging.py`, which gives the method. They run on vectors of draws."""

from functools import partial

import numpy as np
from numpy import uintp

from zerosum.arrays import Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.matrix.kernel import SOURCES, measure, solve_games
from zerosum.matrix.vectors import (
    WIDTH,
    Pointer,
    Vectors,
    floats,
    full,
    load,
    smaller,
    total,
    vectors,
    where,
)

USES = tuple(f"../matrix/{name}" for name in ("kernel.py", *SOURCES))
_GAMES_AT_ONCE = 256  # more fill the solver's lanes better, and fit the cache worse


@partial(kernel, uses=USES)
def improve(
    means: Floats,
    errors: Floats,
    seat: int,
    own: Ints,
    other: Ints,
    noise: Floats,
    most_cuts: int,
    tolerance: float,
    values: Floats,
    best: Floats,
) -> None:
    """Turn the plain games' values and the seat's strategies into hedged ones, in place."""
    sign, draws, count = 1.0 - 2 * seat, noise.shape[1], min(len(own), _GAMES_AT_ONCE)
    # The games still open, with their first cells and actions; and their games of cuts.
    games = np.empty((count, 3), np.int64)
    heights = np.empty(count, np.int64)
    widths = np.empty(count, np.int64)
    plain, ceilings, gaps, stop = np.empty(count), np.empty(count), np.empty(count), np.zeros(1)
    room = np.empty(4 * len(noise) + draws + WIDTH)
    figures, picks = floats(room), vectors(floats(room) + 4 * len(noise))
    cell = action = 0
    for start in range(0, len(own), _GAMES_AT_ONCE):
        still, first_action, first_cell = min(count, len(own) - start), action, cell
        for place in range(still):
            game = start + place
            games[place, 0], games[place, 1], games[place, 2] = game, cell, action
            plain[place] = ceilings[place] = sign * values[game]
            values[game] = -sign * np.inf
            cell += own[game] * other[game]
            action += own[game]
        trial, cuts = best[first_action:action].copy(), np.empty((action - first_action, most_cuts))
        payoffs = np.empty(cell - first_cell + cuts.size)
        for made in range(1, most_cuts + 1):
            at = kept = filled = 0
            for place in range(still):
                game, first = games[place, 0], games[place, 2]
                height, width, x = own[game], other[game], floats(trial) + at
                laws = floats(means) + games[place, 1], floats(errors) + games[place, 1]
                shape, at = (seat, height, width), at + height
                value = _objective(laws, shape, x, floats(noise), draws, figures, picks)
                if value > sign * values[game]:
                    values[game] = sign * value
                    for a in range(height):
                        best[uintp(first + a)] = x[a]
                reached = sign * values[game]
                slack = tolerance * (plain[game - start] - reached) + 1e-12 * abs(value)
                if made == most_cuts or height == 1 or not ceilings[place] - reached > slack:
                    continue
                earlier = floats(cuts) + (first - first_action) * most_cuts
                _cut(
                    laws,
                    shape,
                    x,
                    floats(noise),
                    draws,
                    figures,
                    picks,
                    earlier,
                    most_cuts,
                    made,
                    floats(payoffs) + filled,
                )
                games[kept, 0], games[kept, 1], games[kept, 2] = game, games[place, 1], first
                heights[kept], widths[kept] = height, width + made
                kept, filled = kept + 1, filled + height * (width + made)
            still = kept
            if not still:
                break
            _, rows, columns, scratch = measure(heights[:still], widths[:still])
            trial, replies = np.zeros(rows), np.zeros(columns)
            solve_games(
                payoffs[:filled], heights[:still], widths[:still], ceilings[:still], gaps[:still],
                trial, replies, stop, np.empty(scratch),
            )  # fmt: skip
    room[0] = 0.0  # pointers alone would not keep it alive


@inner
def _objective(
    laws: tuple[Pointer, Pointer],
    shape: tuple[int, int, int],
    x: Pointer,
    noise: Pointer,
    draws: int,
    figures: Pointer,
    picks: Vectors,
) -> float:
    """The mean over draws of the worst column. Notes which that was, and the columns' moments."""
    (means, errors), (seat, height, width) = laws, shape
    down, across = (width, 1) if seat == 0 else (1, height)
    centres, deviations, mass = figures, figures + width, 0.0
    for b in range(width):
        mean = variance = 0.0
        for a in range(height):
            mean += x[a] * means[a * down + b * across]
            variance += (x[a] * errors[a * down + b * across]) ** 2
        centres[b], deviations[b] = (1 - 2 * seat) * mean, np.sqrt(variance)
    sums = full(0)
    for k in range(draws // WIDTH):
        worst, pick = full(np.inf), full(0)
        for b in range(width):
            paid = centres[b] + deviations[b] * load(
                noise + (b * draws + k * WIDTH), full(0) == 0, 0
            )
            worst, pick = smaller(worst, paid), where(paid < worst, b, pick)
        sums, picks[k] = sums + worst, pick
    for a in range(height):
        mass += x[a]
    # A trial need not be optimal, but a solver that failed may have given no strategy at all.
    return total(sums) / draws if abs(mass - 1) < 1e-9 else np.nan


@inner
def _cut(
    laws: tuple[Pointer, Pointer],
    shape: tuple[int, int, int],
    x: Pointer,
    noise: Pointer,
    draws: int,
    figures: Pointer,
    picks: Vectors,
    cuts: Pointer,
    most_cuts: int,
    made: int,
    payoffs: Pointer,
) -> None:
    """Add the objective's gradient to the cuts [height, most_cuts], and lay out their game.

    It comes from how often each column was worst, and at what noise.
    """
    (means, errors), (seat, height, width) = laws, shape
    down, across = (width, 1) if seat == 0 else (1, height)
    deviations, shares, pulls = figures + width, figures + 2 * width, figures + 3 * width
    for b in range(width):
        count, pull = full(0), full(0)
        for k in range(draws // WIDTH):
            count += where(picks[k] == b, 1, 0)
            pull += load(noise + (b * draws + k * WIDTH), picks[k] == b, 0)
        shares[b] = total(count) / draws
        pulls[b] = total(pull) / (draws * deviations[b]) if deviations[b] > 0 else 0.0
    for a in range(height):
        row, own, slope = payoffs + a * (width + made), cuts + a * most_cuts, 0.0
        for b in range(width):
            row[b] = (1 - 2 * seat) * means[a * down + b * across]
            slope += shares[b] * row[b] + pulls[b] * x[a] * errors[a * down + b * across] ** 2
        own[made - 1] = slope
        for cut in range(made):
            row[width + cut] = own[cut]
