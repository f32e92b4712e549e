"""What each cell's counts say of its transitions, given what the other cells look like.

A cell's law is a draw from a symmetric Dirichlet over K unknown successors. K and the concentration
come from a mixture whose weights are fitted to all cells, so a game of sure moves or of fair dice
is recognised as one, and a few draws then settle a cell. Only counts matter, not states' names.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from zerosum.arrays import Floats, Ints
from zerosum.games.kernels import positions_of_rows
from zerosum.games.ragged import offsets_of
from zerosum.hypotheses.counts import Empirical

_SIZES = np.array([2, 3, 4, 5, 6, 8, 10, 14, 20, 40, 100, 2000], dtype=float)
_CONCENTRATIONS = np.array([0.25, 1, 3, 10, 1e4])
# The mixture's components. The first is a sure move.
_SUPPORT = np.concatenate([[1.0], _SIZES.repeat(len(_CONCENTRATIONS))])
_KIND = np.concatenate([[1], np.tile(np.arange(len(_CONCENTRATIONS)), len(_SIZES))])
_ALPHA = _CONCENTRATIONS[_KIND]
_PRIOR = np.concatenate([[0.25], 0.75 / _SUPPORT[1:] / (1 / _SUPPORT[1:]).sum()])
# As numbers of cells: the weight of the prior in the whole game, and of that in each group.
_PRIOR_WEIGHT, _GAME_WEIGHT = 2.0, 10.0
_FITTING_ROUNDS = 25
_MOST_GROUPS = 32


class Smoothed(NamedTuple):
    probabilities: Floats  # [entries]; what a cell's lack of 1 goes to successors not yet seen
    doubt: Floats  # [cells]: the variance of a mean, as a share of the variance of one draw
    unseen_doubt: Floats  # [cells]: likewise, from successors not yet seen


def smooth(model: Empirical) -> Smoothed:
    lotteries, tried = model.table.lotteries, np.flatnonzero(model.visits)
    groups = _groups(model)[tried]
    # Cells of a group with the same counts share all the work. The sum tells counts apart.
    signatures = np.add.reduceat(np.sqrt(model.draws + np.e), lotteries.offsets[tried])
    _, examples, patterns, repeats = np.unique(
        (groups + signatures / (signatures.max() + 1)).round(13),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    cells = tried[examples]
    seen, visits = np.diff(lotteries.offsets)[cells], model.visits[cells]
    support = np.where(_SIZES[-1] == _SUPPORT, np.maximum(_SUPPORT, 2 * seen.max()), _SUPPORT)
    draws = model.draws[positions_of_rows(lotteries.offsets, cells)]
    likelihoods = _likelihoods(draws, seen, visits, support)
    weights = _posterior(likelihoods, repeats, groups[examples])

    totals = support * _ALPHA + visits[:, None]
    unseen = np.maximum(support - seen[:, None], 0) * _ALPHA / totals
    per_draw, doubts = weights / totals, weights / (totals + 1)
    by_cell = np.zeros((4, len(model.visits)))
    by_cell[:, tried] = np.array(
        [per_draw.sum(1), per_draw @ _ALPHA, doubts.sum(1), (doubts * unseen) @ (_ALPHA + 1)]
    )[:, patterns]
    slope, base, doubt, unseen_doubt = by_cell
    owners = lotteries.owners
    return Smoothed(slope[owners] * model.draws + base[owners], doubt, unseen_doubt)


def _groups(model: Empirical) -> Ints:
    """Cells that may be expected to look alike: those of one step, if play cannot cycle."""
    table = model.table
    if table.steps is None and table.cyclic:
        return np.zeros(len(model.visits), dtype=np.int64)
    steps = model.first_steps
    groups = steps * _MOST_GROUPS // max(steps.max() + 1, _MOST_GROUPS)
    return groups.repeat(np.diff(table.cell_offsets))


def _likelihoods(draws: Floats, seen: Ints, visits: Floats, support: Floats) -> Floats:
    """[patterns, components]: the chance that draws fall together as they did, up to a factor."""
    gains = gammaln(draws[:, None] + _CONCENTRATIONS) - gammaln(_CONCENTRATIONS)
    logs = np.add.reduceat(gains, offsets_of(seen)[:-1])[:, _KIND]
    sizes, places = np.unique(seen, return_inverse=True)
    logs += (gammaln(support + 1) - gammaln(np.maximum(support - sizes[:, None] + 1, 0)))[places]
    counts, places = np.unique(visits, return_inverse=True)
    logs += (gammaln(support * _ALPHA) - gammaln(support * _ALPHA + counts[:, None]))[places]
    # The floor keeps clear of subnormal numbers, which are slow.
    return np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))


def _posterior(likelihoods: Floats, repeats: Ints, groups: Ints) -> Floats:
    """Each pattern's chance of each component, under weights fitted by expectation-maximisation."""
    cuts = np.flatnonzero(np.diff(groups)) + 1
    parts = list(zip(np.split(likelihoods, cuts), np.split(repeats, cuts), strict=True))
    weights = np.tile(_PRIOR, (len(parts), 1))
    for _ in range(_FITTING_ROUNDS):
        for own, (part, cells) in zip(weights, parts, strict=True):
            own *= (cells / (part @ own)) @ part
        overall = weights.sum(axis=0) + _PRIOR_WEIGHT * _PRIOR
        weights += _GAME_WEIGHT / overall.sum() * overall
    joint = likelihoods * weights.repeat([len(cells) for _, cells in parts], axis=0)
    return joint / joint.sum(axis=1, keepdims=True)
