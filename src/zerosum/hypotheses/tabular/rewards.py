"""What each cell pays. Noisy rewards are drawn towards those of their state and of the game."""

from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import END
from zerosum.games.ragged import sum_by
from zerosum.hypotheses.counts import Empirical

_POOLED_DRAWS = 8.0  # what the noise of the whole game counts for in a cell's own


class Rewards(NamedTuple):
    usual: Floats  # [cells]
    extras: Floats  # [entries]: paid on top, with that successor
    doubt: Floats  # [cells]: the variance of `usual`


def estimate_rewards(model: Empirical) -> Rewards:
    table, lotteries = model.table, model.table.lotteries
    nodes = model.cell_nodes
    usual = _paid_for_going_on(model, nodes)
    if not model.reward_variance.any():
        return Rewards(usual, lotteries.rewards - usual[lotteries.owners], np.zeros(len(usual)))
    scatters = model.reward_variance * model.visits
    repeats = model.visits - np.diff(lotteries.offsets)
    pooled = scatters.sum() / repeats.sum()
    noise = (scatters + _POOLED_DRAWS * pooled) / (repeats + _POOLED_DRAWS)
    shifts, doubt = _shrink_cells(model, nodes, noise, pooled)
    extras = (table.mean_rewards - usual)[lotteries.owners] + _shrink_entries(model, noise)
    return Rewards(usual + shifts, extras, doubt)


def _paid_for_going_on(model: Empirical, nodes: Ints) -> Floats:
    """A prize for ending the game is left to the extras, as it stands in for a next value."""
    lotteries, size = model.table.lotteries, len(nodes)
    going = np.where(lotteries.successors == END, 0.0, model.draws)
    counts = sum_by(lotteries.owners, going, size)
    own = sum_by(lotteries.owners, going * lotteries.rewards, size) / np.maximum(counts, 1)
    siblings = sum_by(nodes, np.minimum(counts, 1))[nodes]
    of_siblings = sum_by(nodes, own)[nodes] / np.maximum(siblings, 1)
    return np.where(counts > 0, own, np.where(siblings > 0, of_siblings, model.table.mean_rewards))


def _shrink_entries(model: Empirical, noise: Floats) -> Floats:
    """As much of each entry's difference from its cell's mean as noise does not explain."""
    lotteries, draws, tried = model.table.lotteries, model.draws, model.visits > 0
    owners = lotteries.owners
    differences = lotteries.rewards - model.table.mean_rewards[owners]
    excess = draws @ differences**2 - noise[tried] @ (np.diff(lotteries.offsets)[tried] - 1)
    variance = max(excess, 0) / max(draws.sum() - (draws**2 / model.visits[owners]).sum(), 1)
    return differences * variance / (variance + noise[owners] / draws)


def _shrink_cells(
    model: Empirical, nodes: Ints, noise: Floats, pooled: float
) -> tuple[Floats, Floats]:
    """How far each cell's mean moves towards its state's, and the variance that is left."""
    means, doubt = model.table.mean_rewards, noise / np.maximum(model.visits, 1)
    weights = np.where(model.visits > 0, pooled / (doubt + pooled), 0)
    overall = weights @ means / weights.sum()
    centres = (sum_by(nodes, weights * means) + overall) / (sum_by(nodes, weights) + 1)
    deviations = means - centres[nodes]
    least = pooled / np.sqrt(model.visits.sum())
    variance = max(weights @ (deviations**2 - doubt) / weights.sum(), least)
    trust = variance / (variance + doubt)
    return (trust - 1) * deviations, trust * doubt
