"""A posterior mean and standard error for each cell's payoff, given the next values.

Cells borrow strength from the others of their state, by two random-effects models. A successor not
yet seen is predicted from the cell's other successors, as far as their intraclass correlation
allows. A cell not yet tried is its state's mean plus the effects of its row and its column.
These are estimates; bounds are computed apart.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import uintp

from zerosum.arrays import Array, Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.games import END
from zerosum.games.known.schedule import TableBlock
from zerosum.hypotheses.counts import Empirical
from zerosum.hypotheses.tabular.rewards import estimate_rewards
from zerosum.hypotheses.tabular.transition_prior import estimate_transitions

# As numbers of cells: how hard a row's or a column's effect is shrunk to 0, and what the variance
# of all states counts for in one state's. More is steadier, and slower to see a real difference.
_EFFECT_PRIOR, _VARIANCE_PRIOR = 2.0, 3.0
# A tried cell's figures: its usual reward and that one's variance; the number of successors seen,
# their chance, and the inverses of both; and the two variances of `TransitionPosterior`.
_REWARD, _NOISE, _SEEN, _MASS, _PER_SEEN, _PER_MASS, _OF_SEEN, _OF_UNSEEN, _FIGURES = range(9)
_UNTRIED = -1.0  # in place of a variance

Spread = tuple[float, float, float, float]  # of a state: entries, origin, and sums of y and y^2


class CellEstimates(NamedTuple):
    means: Floats  # [cells]
    errors: Floats  # [cells]


class Posterior:
    """The part of the work that does not depend on the next values.

    It lists the tried cells apart, and gives each entry its cell's place among its state's tried
    ones. A pass then needs no branch for each cell, which would take most of its time.
    """

    def __init__(self, model: Empirical, width: float) -> None:
        """`width`, that of the returns seen, caps the errors, which could feed on themselves."""
        self.model, self.width = model, width
        table, lotteries = model.table, model.table.lotteries
        probabilities, of_seen, of_unseen = estimate_transitions(model)
        usual, extras, reward_variances = estimate_rewards(model)
        self._tried = extras, probabilities, *_list_tried(
            table.cell_offsets, table.legal[1].lengths, lotteries.offsets, lotteries.owners,
            lotteries.successors, probabilities, usual, of_seen, of_unseen, reward_variances,
        )  # fmt: skip

    def of(self, block: TableBlock, following: Floats) -> CellEstimates:
        rows, columns = block.legal[0].lengths, block.legal[1].lengths
        later = following if block.discount == 1 else block.discount * following
        return CellEstimates(
            *_estimates(block.nodes, rows, columns, later, self.width / 2, *self._tried)
        )


@kernel
def _list_tried(
    cell_offsets: Ints,
    columns: Ints,
    offsets: Ints,
    owners: Ints,
    successors: Ints,
    probabilities: Floats,
    rewards: Floats,
    seen_variances: Floats,
    unseen_variances: Floats,
    reward_variances: Floats,
) -> tuple[Ints, Array, Array, Floats]:
    """Each node's first entry and first tried cell; each entry's successor and its cell's place;
    and each tried cell's row and column, and its figures."""
    nodes, most = len(columns), min(len(successors), len(rewards))
    firsts, links = np.empty((nodes + 1, 2), np.int64), np.empty((len(successors), 2), np.uint32)
    actions, figures = np.empty((most, 2), np.uint32), np.empty((most, _FIGURES))
    tried = 0
    for node in range(nodes):
        first, stop = cell_offsets[node], cell_offsets[node + 1]
        firsts[node, 0], firsts[node, 1] = offsets[first], tried
        place, last, mass, seen = -1, -1, 0.0, 0.0
        for entry in range(uintp(offsets[first]), uintp(offsets[stop])):
            same, last = owners[entry] == last, owners[entry]
            place += 1 - same
            mass = same * mass + probabilities[entry]
            seen = same * seen + 1
            links[entry, 0] = nodes if successors[entry] == END else successors[entry]
            links[entry, 1], t, cell = place, uintp(tried + place), uintp(last)
            a = np.uint32(last - first) // np.uint32(columns[node])
            actions[t, 0], actions[t, 1] = a, last - first - a * columns[node]
            figures[t, _REWARD], figures[t, _NOISE] = rewards[cell], reward_variances[cell]
            figures[t, _SEEN], figures[t, _MASS] = seen, mass
            figures[t, _OF_SEEN] = seen_variances[cell]
            figures[t, _OF_UNSEEN] = unseen_variances[cell]
        tried += place + 1
    for i in range(tried):
        figures[i, _PER_SEEN], figures[i, _PER_MASS] = 1 / figures[i, _SEEN], 1 / figures[i, _MASS]
    firsts[nodes, 0], firsts[nodes, 1] = len(successors), tried
    return firsts, links, actions, figures


@partial(kernel, reorders=True)
def _estimates(
    nodes: Ints,
    rows: Ints,
    columns: Ints,
    following: Floats,
    most_error: float,
    extras: Floats,
    probabilities: Floats,
    firsts: Ints,
    links: Array,
    actions: Array,
    figures: Floats,
) -> tuple[Floats, Floats]:
    """The means and errors of the nodes' cells. Until the end, errors are squared."""
    cells = size = 0
    for game in range(len(nodes)):
        cells, size = cells + rows[game] * columns[game], max(size, rows[game] * columns[game])
    means, errors, scatters = np.empty(cells), np.full(cells, _UNTRIED), np.zeros(len(nodes))
    sums, effects = np.empty((size, 3)), np.empty((2, size, 2))
    overall = weight = pooled = freedom = 0.0
    out = 0
    for game, node in enumerate(nodes):
        height, width, first = rows[game], columns[game], firsts[node, 1]
        tried = firsts[node + 1, 1] - first
        if tried:
            entries = firsts[node, 0], firsts[node + 1, 0]
            spread = _sum_entries(entries, extras, probabilities, links, following, sums)
            centre, scatters[game] = _of_tried(figures, first, tried, sums, spread)
            overall, weight = overall + tried * centre, weight + tried
            pooled, freedom = pooled + scatters[game], freedom + tried - 1
            if tried < height * width:
                _guess(means, out, height, width, actions, first, tried, sums, centre, effects)
            for i in range(tried):
                t = uintp(first + i)
                cell = uintp(out + actions[t, 0] * width + actions[t, 1])
                means[cell], errors[cell] = sums[i, 0], sums[i, 1]
        out += height * width
    # An untried cell's variance is its state's, with that of all states for a prior.
    out, prior = 0, _VARIANCE_PRIOR * pooled / max(freedom, 1)
    for game, node in enumerate(nodes):
        size, tried = rows[game] * columns[game], firsts[node + 1, 1] - firsts[node, 1]
        if tried < size:
            variance = (scatters[game] + prior) / (max(tried - 1, 0) + _VARIANCE_PRIOR)
            variance *= 1 + 1 / max(tried, 1)
            for place in range(uintp(out), uintp(out + size)):
                errors[place] = variance if errors[place] == _UNTRIED else errors[place]
            for place in range(uintp(out), uintp(out if tried else out + size)):
                means[place] = overall / max(weight, 1)
        out += size
    for i in range(cells):
        errors[i] = min(np.sqrt(errors[i]), most_error)
    return means, errors


@inner
def _sum_entries(
    entries: tuple[int, int],
    extras: Floats,
    probabilities: Floats,
    links: Array,
    following: Floats,
    sums: Floats,
) -> Spread:
    """Fill in the sums of y, p y and p y^2 over each tried cell of a state.

    Here y is an entry's extra reward and next value, less the first entry's to keep digits.
    """
    first, stop = entries
    origin, place = extras[first] + following[links[first, 0]], links[first, 1]
    total = square = own = mean = second = 0.0
    for entry in range(uintp(first), uintp(stop)):
        y, p = extras[entry] + following[links[entry, 0]] - origin, probabilities[entry]
        same, place = 1.0 * (links[entry, 1] == place), links[entry, 1]  # else sums start again
        own, mean, second = same * own + y, same * mean + p * y, same * second + p * y * y
        sums[place, 0], sums[place, 1], sums[place, 2] = own, mean, second
        total, square = total + y, square + y * y
    return float(stop - first), origin, total, square


@inner
def _of_tried(
    figures: Floats, first: int, tried: int, sums: Floats, spread: Spread
) -> tuple[float, float]:
    """Turn a state's sums into means and variances, by a one-way analysis of variance.

    Returns the mean and the scatter of those cells.
    """
    (entries, origin, total, square), between = spread, 0.0
    for i in range(tried):
        between += sums[i, 0] ** 2 * figures[uintp(first + i), _PER_SEEN]
    # How much y varies in this state, and how alike the successors of one cell are.
    centre = total / entries
    variance = max(square - total * centre, 0.0) / max(entries - 1, 1)
    within = (max(square - between, 0.0) + variance / 2) / (entries - tried + 1)
    correlation = max(1 - within / variance, 0.0) if variance > 0 else 0.0
    base = total = square = 0.0
    for i in range(tried):
        t, own, mean, second = uintp(first + i), sums[i, 0], sums[i, 1], sums[i, 2]
        seen, usual = figures[t, _SEEN], mean * figures[t, _PER_MASS]
        unseen = centre + (own - seen * centre) * correlation / (1 + (seen - 1) * correlation)
        payoff = figures[t, _REWARD] + origin + mean + (1 - figures[t, _MASS]) * unseen
        error = figures[t, _NOISE] + figures[t, _OF_SEEN] * max(second - mean * usual, 0.0)
        error += figures[t, _OF_UNSEEN] * (within + (unseen - usual) ** 2)
        sums[i, 0], sums[i, 1], base = payoff, error, base if i else payoff
        total, square = total + (payoff - base), square + ((payoff - base) ** 2 + error)
    return base + total / tried, max(square - total * total / tried, 0.0)


@inner
def _guess(
    means: Floats,
    out: int,
    height: int,
    width: int,
    actions: Array,
    first: int,
    tried: int,
    known: Floats,
    centre: float,
    effects: Floats,
) -> None:
    """Fill in all of a state's cells, as their mean plus the effects of their row and column."""
    for i in range(max(height, width)):
        effects[0, i, 0] = effects[1, i, 0] = 0.0
        effects[0, i, 1] = effects[1, i, 1] = _EFFECT_PRIOR
    for i in range(tried):
        for seat in range(2):
            action = actions[uintp(first + i), seat]
            effects[seat, action, 0] += known[i, 0] - centre
            effects[seat, action, 1] += 1
    for b in range(width):
        effects[1, b, 0] /= effects[1, b, 1]
    for a in range(height):
        of_row = effects[0, a, 0] / effects[0, a, 1]
        for b in range(width):
            means[uintp(out + a * width + b)] = centre + (of_row + effects[1, b, 0])
