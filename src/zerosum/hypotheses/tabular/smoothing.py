"""What each cell's counts say of its transitions, given what the other cells look like.

A cell's law is a draw from a symmetric Dirichlet over K unknown successors. K and the concentration
come from a mixture whose weights are fitted to all cells, so a game of sure moves or of fair dice
is recognised as one, and a few draws then settle a cell. The mixture also holds one fitted `Shape`
of each small size. Only counts matter, not states' names.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from zerosum.arrays import Floats, Ints
from zerosum.games.kernels import positions_of_rows
from zerosum.games.ragged import offsets_of
from zerosum.hypotheses.counts import Empirical
from zerosum.hypotheses.tabular.neighbours import odds_of_chance
from zerosum.hypotheses.tabular.shapes import MOST_SUCCESSORS, Shape

_SIZES = np.array([2, 3, 4, 5, 6, 8, 10, 14, 20, 40, 100, 2000], dtype=float)
_CONCENTRATIONS = np.array([0.25, 1, 3, 10, 1e4])
# The mixture's components. The first is a sure move.
_SUPPORT = np.concatenate([[1.0], _SIZES.repeat(len(_CONCENTRATIONS))])
_KIND = np.concatenate([[1], np.tile(np.arange(len(_CONCENTRATIONS)), len(_SIZES))])
_ALPHA = _CONCENTRATIONS[_KIND]
_PRIOR = np.concatenate([[0.25], 0.75 / _SUPPORT[1:] / (1 / _SUPPORT[1:]).sum()])
# As numbers of cells: the weight of the prior in the whole game, and of that in each group.
_PRIOR_WEIGHT, _GAME_WEIGHT = 2.0, 10.0
_SHAPE_PRIOR = 0.03
_FITTING_ROUNDS, _ROUNDS_PER_SHAPE = 25, 5
_MOST_GROUPS = 32


class Smoothed(NamedTuple):
    probabilities: Floats  # [entries]; what a cell's lack of 1 goes to successors not yet seen
    doubt: Floats  # [cells]: the variance of a mean, as a share of the variance of one draw
    unseen_doubt: Floats  # [cells]: likewise, from successors not yet seen


def smooth(model: Empirical) -> Smoothed:
    lotteries, tried, groups = model.table.lotteries, np.flatnonzero(model.visits), _groups(model)
    lengths = np.diff(lotteries.offsets)
    # Cells of a group with the same counts share all the work. The sum tells counts apart.
    signatures = np.add.reduceat(np.sqrt(model.draws + math.e), lotteries.offsets[tried])
    _, examples, patterns, repeats = np.unique(
        (groups[tried] + signatures / (signatures.max() + 1)).round(13),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    cells = tried[examples]
    seen, visits, counts = lengths[cells], model.visits[cells], _first_counts(model, cells)
    support = np.where(_SIZES[-1] == _SUPPORT, np.maximum(_SUPPORT, 2 * seen.max()), _SUPPORT)
    draws = model.draws[positions_of_rows(lotteries.offsets, cells)]
    shapes = [
        Shape(size, counts, seen, repeats)
        for size in range(2, MOST_SUCCESSORS + 1)
        if repeats[seen == size].sum() > 1
    ]
    logs = _log_likelihoods(draws, seen, visits, support)
    weights, memberships = _posterior(logs, shapes, repeats, groups[cells])

    slope, base, doubts = _from_dirichlets(weights, support, seen, visits)
    chances, shape_doubts = _from_shapes(shapes, memberships)
    doubt, unseen_doubt = by_cell = np.zeros((2, len(lengths)))
    by_cell[:, tried] = (doubts + shape_doubts)[:, patterns]
    # A cell lists its successors in another order than its pattern's example, so match by count.
    owners = patterns.repeat(lengths[tried])
    places = (counts[owners] == model.draws[:, None]).argmax(axis=1)
    probabilities = slope[owners] * model.draws + base[owners] + chances[owners, places]

    lone = lengths[tried] == 1
    sure, cells = weights[patterns[lone], 0], tried[lone]
    odds = odds_of_chance(model, groups)[cells]
    scale, entries = odds / (sure + (1 - sure) * odds), lotteries.offsets[cells]
    probabilities[entries] = 1 - scale * (1 - probabilities[entries])
    unseen_doubt[cells] *= scale
    return Smoothed(probabilities, doubt, unseen_doubt)


def _from_dirichlets(
    weights: Floats, support: Floats, seen: Ints, visits: Floats
) -> tuple[Floats, Floats, Floats]:
    """By pattern: a successor's chance as slope * count + base, and the two doubts."""
    totals = support * _ALPHA + visits[:, None]
    unseen = np.maximum(support - seen[:, None], 0) * _ALPHA / totals
    per_draw, doubts = weights / totals, weights / (totals + 1)
    both = np.array([doubts.sum(1), (doubts * unseen) @ (_ALPHA + 1)])
    return per_draw.sum(1), per_draw @ _ALPHA, both


def _from_shapes(shapes: list[Shape], memberships: Floats) -> tuple[Floats, Floats]:
    """By pattern: what the shapes add to the chances of its successors, and to the two doubts."""
    chances = np.zeros((len(memberships), MOST_SUCCESSORS))
    doubts = np.zeros((2, len(memberships)))
    for shape, membership in zip(shapes, memberships.T, strict=True):
        own_chances, *own_doubts = shape.posterior()
        weights = membership[shape.patterns]
        chances[shape.patterns, : own_chances.shape[1]] += weights[:, None] * own_chances
        doubts[:, shape.patterns] += weights * np.array(own_doubts)
    return chances, doubts


def _first_counts(model: Empirical, cells: Ints) -> Floats:
    offsets = model.table.lotteries.offsets
    entries = offsets[cells, None] + np.arange(MOST_SUCCESSORS)
    return model.draws.take(entries, mode="clip") * (entries < offsets[cells + 1, None])


def _groups(model: Empirical) -> Ints:
    """Cells that may be expected to look alike: those of one step, if play cannot cycle."""
    table = model.table
    if table.steps is None and table.cyclic:
        return np.zeros(len(model.visits), dtype=np.int64)
    steps = model.first_steps
    groups = steps * _MOST_GROUPS // max(steps.max() + 1, _MOST_GROUPS)
    return groups.repeat(np.diff(table.cell_offsets))


def _log_likelihoods(draws: Floats, seen: Ints, visits: Floats, support: Floats) -> Floats:
    """[patterns, components]: of draws falling together as they did."""
    gains = gammaln(draws[:, None] + _CONCENTRATIONS) - gammaln(_CONCENTRATIONS)
    logs = np.add.reduceat(gains, offsets_of(seen)[:-1])[:, _KIND]
    sizes, places = np.unique(seen, return_inverse=True)
    logs += (gammaln(support + 1) - gammaln(np.maximum(support - sizes[:, None] + 1, 0)))[places]
    counts, places = np.unique(visits, return_inverse=True)
    logs += (gammaln(support * _ALPHA) - gammaln(support * _ALPHA + counts[:, None]))[places]
    return logs


def _posterior(logs: Floats, shapes: list[Shape], repeats: Ints, groups: Ints) -> list[Floats]:
    """Each pattern's chance of each component and of each shape, by expectation-maximisation."""
    top, fixed = logs.max(axis=1), len(_PRIOR)
    likelihoods = np.zeros((len(logs), fixed + len(shapes)))
    # The floor keeps clear of subnormal numbers, which are slow.
    likelihoods[:, :fixed] = np.exp(np.maximum(logs - top[:, None], -200))
    cuts = np.flatnonzero(np.diff(groups)) + 1
    parts = list(zip(np.split(likelihoods, cuts), np.split(repeats, cuts), strict=True))
    prior = np.append(_PRIOR, [_SHAPE_PRIOR] * len(shapes))
    weights, sizes = np.tile(prior, (len(parts), 1)), [len(cells) for _, cells in parts]
    for _ in range(_FITTING_ROUNDS // _ROUNDS_PER_SHAPE):
        for column, shape in enumerate(shapes, fixed):
            relative = shape.log_likelihoods() - top[shape.patterns]
            likelihoods[shape.patterns, column] = np.exp(relative.clip(-200, 200))
        for _ in range(_ROUNDS_PER_SHAPE):
            for own, (part, cells) in zip(weights, parts, strict=True):
                own *= (cells / (part @ own)) @ part
            overall = weights.sum(axis=0) + _PRIOR_WEIGHT * prior
            weights += _GAME_WEIGHT / overall.sum() * overall
        joint = likelihoods * weights.repeat(sizes, axis=0)
        joint /= joint.sum(axis=1, keepdims=True)
        for column, shape in enumerate(shapes, fixed):
            shape.refit(joint[shape.patterns, column])
    return np.hsplit(joint, [fixed])
