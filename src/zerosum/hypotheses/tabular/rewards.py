"""What each cell pays: sample means, with their noise pooled over the game."""

from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import END
from zerosum.games.ragged import sum_by
from zerosum.hypotheses.counts import Empirical

# What the noise of the whole game counts for in a cell's own. More steadies the estimate from a few
# draws, and makes a quiet cell in a noisy game look noisy for longer.
_POOLED_DRAWS = 8.0


class Rewards(NamedTuple):
    usual: Floats  # [cells]: also what a successor not yet seen is taken to pay
    extras: Floats  # [entries]: paid on top, with that successor
    variances: Floats  # [cells]: of the mean reward, from noise that successors do not explain


def estimate_rewards(model: Empirical) -> Rewards:
    lotteries, usual = model.table.lotteries, _paid_for_going_on(model)
    extras = lotteries.rewards - usual[lotteries.owners]
    scatters = model.reward_variance * model.visits
    repeats = model.visits - np.diff(lotteries.offsets)
    pooled = scatters.sum() / max(repeats.sum(), 1)
    noise = (scatters + _POOLED_DRAWS * pooled) / (repeats + _POOLED_DRAWS)
    return Rewards(usual, extras, noise / np.maximum(model.visits, 1))


def _paid_for_going_on(model: Empirical) -> Floats:
    """A prize for ending the game is left to the extras, as it stands in for a next value."""
    lotteries, nodes, size = model.table.lotteries, model.cell_nodes, len(model.visits)
    going = np.where(lotteries.successors == END, 0.0, model.draws)
    counts = sum_by(lotteries.owners, going, size)
    own = sum_by(lotteries.owners, going * lotteries.rewards, size) / np.maximum(counts, 1)
    siblings = sum_by(nodes, np.minimum(counts, 1))[nodes]
    of_siblings = sum_by(nodes, own)[nodes] / np.maximum(siblings, 1)
    return np.where(counts > 0, own, np.where(siblings > 0, of_siblings, model.table.mean_rewards))
