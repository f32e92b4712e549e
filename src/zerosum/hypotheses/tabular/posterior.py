"""A posterior mean and standard error for each cell's payoff, given the next values.

Cells borrow strength from the others of their state, by two random-effects models. A successor not
yet seen is predicted from the cell's other successors, as far as their intraclass correlation
allows. A cell not yet tried is its state's mean plus the effects of its row and its column.
These are estimates; bounds are computed apart.
"""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from zerosum.arrays import Array, Floats, Ints
from zerosum.compiling import kernel
from zerosum.games import END
from zerosum.games.known.schedule import TableBlock
from zerosum.hypotheses.counts import Empirical
from zerosum.hypotheses.tabular.rewards import estimate_rewards
from zerosum.hypotheses.tabular.transition_prior import estimate_transitions

# As numbers of cells: how hard a row's or a column's effect is shrunk to 0, and what the variance
# of all states counts for in one state's. More is steadier, and slower to see a real difference.
_EFFECT_PRIOR, _VARIANCE_PRIOR = 2.0, 3.0
# A tried cell's figures: its usual reward and that one's variance; the number of successors seen,
# and its inverse; the chance of any other, and the inverse of theirs; `TransitionPosterior`'s two.
_REWARD, _NOISE, _SEEN, _PER_SEEN, _LACKING, _PER_MASS, _OF_SEEN, _OF_UNSEEN, _FIGURES = range(9)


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
        probabilities, *variances = estimate_transitions(model)
        usual, extras, reward_variances = estimate_rewards(model)
        self._tried = extras, probabilities, *_list_tried(
            table.cell_offsets, table.legal[1].lengths, lotteries.offsets, lotteries.successors,
            probabilities, usual, *variances, reward_variances,
        )  # fmt: skip

    def of(self, block: TableBlock, following: Floats) -> CellEstimates:
        rows, columns = block.legal[0].lengths, block.legal[1].lengths
        later = block.discount * following
        return CellEstimates(
            *_estimates(block.nodes, rows, columns, later, self.width / 2, *self._tried)
        )


@kernel
def _list_tried(
    cell_offsets: Ints,
    columns: Ints,
    offsets: Ints,
    successors: Ints,
    probabilities: Floats,
    rewards: Floats,
    seen_variances: Floats,
    unseen_variances: Floats,
    reward_variances: Floats,
) -> tuple[Array, Array, Array, Floats]:
    """Each node's first entry and first tried cell; each entry's successor and its cell's place;
    and each tried cell's row and column, and its figures."""
    nodes, most = len(columns), min(len(successors), len(rewards))
    firsts, links = np.empty((nodes + 1, 2), uintp), np.empty((len(successors), 2), np.uint32)
    actions, figures = np.empty((most, 2), np.uint32), np.empty((most, _FIGURES))
    tried = 0
    for node in range(nodes):
        firsts[node, 0], firsts[node, 1] = offsets[cell_offsets[node]], tried
        place = a = b = 0
        for cell in range(uintp(cell_offsets[node]), uintp(cell_offsets[node + 1])):
            first, stop, mass = uintp(offsets[cell]), uintp(offsets[cell + uintp(1)]), 0.0
            for entry in range(first, stop):
                links[entry, 0] = nodes if successors[entry] == END else successors[entry]
                links[entry, 1], mass = place, mass + probabilities[entry]
            if first < stop:
                t = uintp(tried)
                actions[t, 0], actions[t, 1] = a, b
                figures[t, _REWARD], figures[t, _NOISE] = rewards[cell], reward_variances[cell]
                figures[t, _SEEN], figures[t, _PER_SEEN] = stop - first, 1 / (stop - first)
                figures[t, _LACKING], figures[t, _PER_MASS] = 1 - mass, 1 / mass
                figures[t, _OF_SEEN] = seen_variances[cell]
                figures[t, _OF_UNSEEN] = unseen_variances[cell]
                tried, place = tried + 1, place + 1
            a, b = (a + 1, 0) if b + 1 == columns[node] else (a, b + 1)
    firsts[nodes, 0], firsts[nodes, 1] = len(successors), tried
    return firsts, links, actions, figures


@kernel
def _estimates(
    nodes: Ints,
    rows: Ints,
    columns: Ints,
    following: Floats,
    most_error: float,
    extras: Floats,
    probabilities: Floats,
    firsts: Array,
    links: Array,
    actions: Array,
    figures: Floats,
) -> tuple[Floats, Floats]:
    """Means and errors. Those of tried cells come from a one-way analysis of variance.

    Here y is an entry's extra reward and next value, less its state's first to keep digits.
    """
    cells = largest = 0
    for game in range(len(nodes)):
        cells, largest = cells + rows[game] * columns[game], max(largest, rows[game] * columns[game])
    means, variances = np.empty(cells), np.empty(cells)
    sums, effects = np.empty((largest, 3)), np.empty((2, largest, 2))
    scatters = np.empty(len(nodes))
    overall = weight = pooled = freedom = 0.0
    out = 0
    for game, node in enumerate(nodes):
        height, width = rows[game], columns[game]
        first, stop, first_tried = firsts[node, 0], firsts[node + 1, 0], firsts[node, 1]
        tried, entries = int(firsts[node + 1, 1] - first_tried), int(stop - first)
        for i in range(height * width):
            variances[uintp(out + i)] = -1.0
        if not tried:
            scatters[game], out = 0.0, out + height * width
            continue
        # Of each cell: y, p y and p y^2. The sums run on, and start again at a new cell.
        origin, last = extras[first] + following[links[first, 0]], links[first, 1]
        total = square = between = own = mean = second = 0.0
        for entry in range(first, stop):
            y, p = extras[entry] + following[links[entry, 0]] - origin, probabilities[entry]
            same, last = 1.0 * (links[entry, 1] == last), links[entry, 1]
            own, mean, second = same * own + y, same * mean + p * y, same * second + p * y * y
            sums[last, 0], sums[last, 1], sums[last, 2] = own, mean, second
            total, square = total + y, square + y * y
        for i in range(tried):
            between += sums[i, 0] ** 2 * figures[first_tried + uintp(i), _PER_SEEN]
        # How much y varies in this state, and how alike the successors of one cell are.
        centre = total / entries
        variance = max(square - total * centre, 0.0) / max(entries - 1, 1)
        within = (max(square - between, 0.0) + variance / 2) / (entries - tried + 1)
        correlation = max(1 - within / variance, 0.0) if variance > 0 else 0.0
        base = total = square = 0.0
        for i in range(tried):
            t, own, mean = first_tried + uintp(i), sums[i, 0], sums[i, 1]
            seen, usual = figures[t, _SEEN], mean * figures[t, _PER_MASS]
            unseen = centre + (own - seen * centre) * correlation / (1 + (seen - 1) * correlation)
            cell = uintp(out + actions[t, 0] * width + actions[t, 1])
            means[cell] = payoff = (
                figures[t, _REWARD] + origin + mean + figures[t, _LACKING] * unseen
            )
            variances[cell] = error = (
                figures[t, _OF_SEEN] * max(sums[i, 2] - mean * usual, 0.0)
                + figures[t, _OF_UNSEEN] * (within + (unseen - usual) ** 2)
                + figures[t, _NOISE]
            )
            base = base if i else payoff
            total, square = total + (payoff - base), square + ((payoff - base) ** 2 + error)
        # The state's mean and scatter over its tried cells, and both pooled over all states.
        centre, scatters[game] = base + total / tried, max(square - total * total / tried, 0.0)
        overall, weight = overall + tried * centre, weight + tried
        pooled, freedom = pooled + scatters[game], freedom + tried - 1
        if tried < height * width:
            for i in range(max(height, width)):
                effects[0, i, 0] = effects[1, i, 0] = 0.0
                effects[0, i, 1] = effects[1, i, 1] = _EFFECT_PRIOR
            for t in range(first_tried, firsts[node + 1, 1]):
                a, b = actions[t, 0], actions[t, 1]
                above = means[uintp(out + a * width + b)] - centre
                effects[0, a, 0], effects[0, a, 1] = effects[0, a, 0] + above, effects[0, a, 1] + 1
                effects[1, b, 0], effects[1, b, 1] = effects[1, b, 0] + above, effects[1, b, 1] + 1
            for b in range(width):
                effects[1, b, 0] /= effects[1, b, 1]
            for a in range(height):
                of_row = effects[0, a, 0] / effects[0, a, 1]
                for b in range(width):
                    cell = uintp(out + a * width + b)
                    guess, known = centre + (of_row + effects[1, b, 0]), means[cell]
                    means[cell] = guess if variances[cell] < 0 else known
        out += height * width
    out = 0
    for game, node in enumerate(nodes):
        size, tried = rows[game] * columns[game], int(firsts[node + 1, 1] - firsts[node, 1])
        scatter = scatters[game] + _VARIANCE_PRIOR * pooled / max(freedom, 1)
        variance = scatter / (max(tried - 1, 0) + _VARIANCE_PRIOR) * (1 + 1 / max(tried, 1))
        for cell in range(uintp(out), uintp(out + size * (tried < size))):
            variances[cell] = variance if variances[cell] < 0 else variances[cell]
        for cell in range(uintp(out), uintp(out + size * (not tried))):
            means[cell] = overall / max(weight, 1)
        out += size
    for cell in range(cells):
        variances[cell] = min(np.sqrt(variances[cell]), most_error)
    return means, variances
