"""The strategy that is least exploitable on average over the games that the data leave possible.

Against strategy x, column b pays x'm_b plus a normal error of variance sum_a x_a^2 s_ab^2. The mean
over draws of the worst column is concave in x, and Kelley's cutting planes maximise it: each cut is
one more column of a matrix game. Payoffs here are the seat's own, with its actions as rows.
"""

from functools import cache

import numpy as np

from zerosum.arrays import Bools, Floats, Ints
from zerosum.matrix import solve_ragged

# Each of these trades the accuracy of the hedge against its time.
_DRAWS = 64  # a whole number of vectors
MOST_CUTS = 8
TOLERANCE = 0.03  # of the cost of the errors


def hedge(
    means: Floats, errors: Floats, rows: Ints, columns: Ints, seat: int
) -> tuple[Floats, Floats]:
    """Each game's expected worst case for max, and the seat's strategies."""
    from zerosum.hypotheses.cutting_planes import improve  # it loads compiled code

    plain = solve_ragged(means, rows, columns)
    strategies = (plain.max_strategy, plain.min_strategy)[seat]
    own, other = (rows, columns) if seat == 0 else (columns, rows)
    noise = noise_of(int(other.max()))
    improve(means, errors, seat, own, other, noise, MOST_CUTS, TOLERANCE, plain.value, strategies)
    return plain.value, strategies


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
