"""The strategy that is least exploitable on average over the games that the data leave possible.

Against strategy x, column b pays x'm_b plus a normal error of variance sum_a x_a^2 s_ab^2. The mean
over draws of the worst column is concave in x, and Kelley's cutting planes maximise it: each cut is
one more column of a matrix game. Payoffs here are the seat's own, with its actions as rows.
"""

from functools import cache, partial

import numpy as np
from numpy import uintp

from zerosum.arrays import Bools, Floats, Ints
from zerosum.compiling import kernel
from zerosum.games.ragged import offsets_of
from zerosum.matrix import solve_ragged
from zerosum.matrix.vectors import WIDTH, floats, full, load, smaller, total, vectors, where

# Each of these trades the accuracy of the hedge against its time.
_DRAWS = 64
MOST_CUTS = 8
TOLERANCE = 0.03  # of the cost of the errors


def hedge(
    means: Floats, errors: Floats, rows: Ints, columns: Ints, seat: int
) -> tuple[Floats, Floats]:
    """Each game's expected worst case for max, and the seat's strategies."""
    plain = solve_ragged(means, rows, columns)
    best = (plain.max_strategy, plain.min_strategy)[seat]
    own, other = (rows, columns) if seat == 0 else (columns, rows)
    cells, actions = offsets_of(rows * columns), offsets_of(own)
    sign, noise = 1.0 - 2 * seat, noise_of(int(other.max()))
    ceilings = highest = sign * plain.value
    values, trial = np.full(len(rows), -np.inf), best.copy()
    cuts = np.empty((MOST_CUTS, len(best)))
    games = np.arange(len(rows))
    for count in range(MOST_CUTS):
        games, payoffs = cut(
            means, errors, seat, cells, actions, other, noise, games, trial, ceilings,
            highest, cuts[: count + 1], values, best,
        )  # fmt: skip
        if not len(games) or count + 1 == MOST_CUTS:
            break
        outer = solve_ragged(payoffs, own[games], other[games] + (count + 1))
        trial, ceilings = outer.max_strategy, outer.value
    return sign * values, best


def hedge_padded(means: Floats, errors: Floats, masks: tuple[Bools, Bools], seat: int) -> Floats:
    """The seat's strategies [n, actions] for games [n, A, B] with masks of their legal actions.

    The draws depend on the opponent's number of actions. Games go in groups with one number, so
    that no strategy depends on the rest of its batch.
    """
    rows, columns = (mask.sum(axis=1) for mask in masks)
    strategies, widths = np.zeros(masks[seat].shape), (columns, rows)[seat]
    for width in np.unique(widths):
        alike = widths == width
        first, second = (mask & alike[:, None] for mask in masks)
        cells = first[:, :, None] & second[:, None]
        own, spread = (x[cells].astype(np.float64) for x in (means, errors))
        found = hedge(own, spread, rows[alike], columns[alike], seat)[1]
        strategies[(first, second)[seat]] = found
    return strategies


@cache
def noise_of(columns: int) -> Floats:
    """[columns, draws] normal quantiles, paired with their negatives and shuffled by column."""
    from scipy.special import ndtri  # slow to load, and solving does without it

    half = ndtri((np.arange(_DRAWS // 2) + 0.5) / _DRAWS)
    rng = np.random.default_rng(0)
    draws = rng.permuted(np.tile(half, (columns, 1)), axis=1)
    draws *= rng.choice([-1, 1], draws.shape)
    return np.hstack([draws, -draws]) / np.sqrt(np.mean(half**2))


@partial(kernel, uses=["../matrix/vectors.py"])
def cut(
    means: Floats,
    errors: Floats,
    seat: int,
    cells: Ints,
    actions: Ints,
    other: Ints,
    noise: Floats,
    games: Ints,
    trial: Floats,
    ceilings: Floats,
    plain: Floats,
    cuts: Floats,
    values: Floats,
    best: Floats,
) -> tuple[Ints, Floats]:
    """Try a strategy in each game and add its cut. Returns the games still open, and their cuts."""
    sign, most = 1.0 - 2 * seat, len(noise)
    room = 0
    for game in games:
        room += (actions[game + 1] - actions[game]) * (other[game] + len(cuts))
    still, payoffs = np.empty(len(games), np.int64), np.empty(room)
    scratch = np.empty(4 * most + _DRAWS + WIDTH)
    centres, deviations, shares, pulls = (
        floats(scratch), floats(scratch) + most, floats(scratch) + 2 * most,
        floats(scratch) + 3 * most,
    )  # fmt: skip
    picks, normals, every = vectors(floats(scratch) + 4 * most), floats(noise), full(0) == 0
    at = kept = filled = 0
    for place, game in enumerate(games):
        first, height, width = actions[game], actions[game + 1] - actions[game], other[game]
        down, across = (width, 1) if seat == 0 else (1, height)
        own, at = at, at + height
        # The objective at the trial strategy: the mean over draws of the worst column.
        for b in range(width):
            mean = variance = 0.0
            for a in range(height):
                cell, x = uintp(cells[game] + a * down + b * across), trial[uintp(own + a)]
                mean += sign * x * means[cell]
                variance += (x * errors[cell]) ** 2
            centres[b], deviations[b] = mean, np.sqrt(variance)
        sums = full(0)
        for k in range(_DRAWS // WIDTH):
            worst, pick = full(np.inf), full(0)
            for b in range(width):
                draws = load(normals + (b * _DRAWS + k * WIDTH), every, 0)
                paid = centres[b] + deviations[b] * draws
                worst, pick = smaller(worst, paid), where(paid < worst, b, pick)
            sums, picks[k] = sums + worst, pick
        value = total(sums) / _DRAWS
        if value > values[game]:
            values[game] = value
            for a in range(height):
                best[first + a] = trial[own + a]
        slack = TOLERANCE * (plain[game] - values[game]) + 1e-12 * abs(value)
        if height == 1 or ceilings[place] - values[game] <= slack:
            continue
        # Its gradient is the new cut, from how often each column was worst and at what noise.
        for b in range(width):
            count, pull = full(0), full(0)
            for k in range(_DRAWS // WIDTH):
                count += where(picks[k] == b, 1, 0)
                pull += load(normals + (b * _DRAWS + k * WIDTH), picks[k] == b, 0)
            shares[b] = sign * total(count) / _DRAWS
            pulls[b] = total(pull) / _DRAWS / deviations[b] if deviations[b] > 0 else 0.0
        for a in range(height):
            slope, x = 0.0, trial[own + a]
            for b in range(width):
                cell = uintp(cells[game] + a * down + b * across)
                payoffs[uintp(filled + b)] = sign * means[cell]
                slope += shares[b] * means[cell] + pulls[b] * x * errors[cell] ** 2
            cuts[-1, first + a] = slope
            for made in range(len(cuts)):
                payoffs[uintp(filled + width + made)] = cuts[made, uintp(first + a)]
            filled += width + len(cuts)
        still[kept] = game
        kept += 1
    scratch[0] = 0.0  # pointers alone would not keep it alive until here
    return still[:kept], payoffs[:filled]
