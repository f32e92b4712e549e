"""Each cell's transition probabilities, under an empirical-Bayes mixture of Dirichlet priors.

A cell's law is a draw from a symmetric Dirichlet over K unknown successors. K and the concentration
come from a mixture whose weights are fitted to all cells, so a game of sure transitions or of fair
dice is recognised as one, and a few draws then settle a cell. The mixture also holds one fitted
shared categorical law of each small size. Only counts matter, not states' names: cells of a group
with the same counts have one *pattern*, and share the work.
"""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy import uint64, uintp

from zerosum.arrays import Array, Floats, Ints
from zerosum.compiling import inner, kernel
from zerosum.hypotheses.counts import Empirical
from zerosum.hypotheses.tabular import shared_categorical as shared
from zerosum.hypotheses.tabular.shared_categorical import MOST_SUCCESSORS, quick_exp
from zerosum.matrix.vectors import WIDTH, Pointer, floats, full, load, total, vectors

_SIZES = np.array([2, 3, 4, 5, 6, 8, 10, 14, 20, 40, 100, 2000], dtype=float)
_CONCENTRATIONS = np.array([0.25, 1, 3, 10, 1e4])
# The mixture's components: a sure transition, the other Dirichlets, and the shared laws by size.
_DIRICHLETS, _LAWS = 1 + len(_SIZES) * len(_CONCENTRATIONS), MOST_SUCCESSORS - 1
_COMPONENTS = _DIRICHLETS + _LAWS  # a whole number of vectors
_SUPPORT = np.concatenate([[1.0], _SIZES.repeat(len(_CONCENTRATIONS)), np.ones(_LAWS)])
_ALPHA = np.concatenate([[1.0], np.tile(_CONCENTRATIONS, len(_SIZES)), np.ones(_LAWS)])
_IS_DIRICHLET = 1.0 * (np.arange(_COMPONENTS) < _DIRICHLETS)
_PRIOR = _IS_DIRICHLET / _SUPPORT
_PRIOR[0], _PRIOR[1:] = 0.25, 0.75 * _PRIOR[1:] / _PRIOR[1:].sum()
# As numbers of cells: the weight of the prior in the whole game, and of that in each group. More
# steadies the fit on few cells, and hides for longer what is special to a game or a step.
_PRIOR_WEIGHT, _GAME_WEIGHT = 2.0, 10.0
_SHARED_PRIOR = 0.03  # more pools sooner, also where cells only look alike by chance
_FITTING_ROUNDS, _ROUNDS_PER_REFIT = 25, 5  # of EM: the fit's accuracy against its time
_MOST_GROUPS = 32  # more follow the steps more closely, with fewer cells and more time to each
_TABULATED = 1024  # counts. Larger ones cost more, but are few beside the steps that they took.


class TransitionPosterior(NamedTuple):
    probabilities: Floats  # [entries]; what a cell's lack of 1 goes to successors not yet seen
    # [cells]: the posterior variance of a mean, as a share of the variance of one draw
    seen_variances: Floats
    unseen_variances: Floats  # [cells]: likewise, from successors not yet seen


def estimate_transitions(model: Empirical) -> TransitionPosterior:
    lotteries, draws = model.table.lotteries, model.draws
    offsets, owners = lotteries.offsets, lotteries.owners
    groups = _groups(model).repeat(np.diff(model.table.cell_offsets))
    numbers, found = _patterns(groups, offsets, owners, draws.view(uint64))
    # In order of successors seen, the patterns that a shared law may have come first.
    order = np.argsort(found[0], kind="stable")
    seen, cells, repeats, groups = found.take(order, axis=1)
    visits, (support, *tables) = model.visits[cells], _tables(max(_SIZES[-1], 2.0 * seen[-1]))
    likelihoods, scales, counts = _likelihoods(offsets, draws, cells, visits, support, *tables)
    weights, by_law = _fit(likelihoods, scales, counts, seen, 1.0 * repeats, groups)
    figures = _figures(likelihoods, weights, by_law, support, seen, visits, groups)
    return TransitionPosterior(*_by_cell(owners, draws, numbers, order, counts, figures))


def _groups(model: Empirical) -> Ints:
    """[nodes]: cells may be expected to look alike within one step, if play cannot cycle."""
    table, steps = model.table, model.first_steps
    if table.steps is None and table.cyclic:
        return np.zeros_like(steps)
    return steps * _MOST_GROUPS // max(steps.max() + 1, _MOST_GROUPS)


@lru_cache(maxsize=2)
def _tables(largest: float) -> tuple[Floats, Floats, Floats]:
    """Each component's K, and the logs [n, components] of rising factorials of a and of K a."""
    support = np.where(_SIZES[-1] == _SUPPORT, largest, _SUPPORT)
    rising = np.zeros((2, _TABULATED, _COMPONENTS))
    factors = np.array([_ALPHA, support * _ALPHA])[:, None] + np.arange(_TABULATED - 1)[:, None]
    np.log(factors).cumsum(axis=1, out=rising[:, 1:])
    return support, rising[0], rising[1]


@kernel
def _patterns(groups: Ints, offsets: Ints, owners: Ints, bits: Array) -> tuple[Array, Ints]:
    """Each tried cell's pattern, and each pattern's successors seen, example, cells and group.

    A pattern is known by a hash of its group and of the bits of its counts, in any order.
    """
    cells, keys, tried = np.empty(len(bits), uintp), np.zeros(len(bits), uint64), 0
    for entry, owner in enumerate(owners):
        tried += entry == offsets[uintp(owner)]
        cells[uintp(tried - 1)] = owner
        keys[uintp(tried - 1)] += _scrambled(bits[entry])
    size = 2
    while size < 2 * tried:
        size *= 2
    slots, mask = np.zeros(size, np.uint32), uint64(size - 1)  # each holds a pattern, plus 1
    numbers, found, count = np.empty(len(groups), np.uint32), np.empty((4, tried), np.int64), 0
    for place in range(tried):
        cell = cells[place]
        key = keys[place] + uint64(groups[cell])
        slot = key & mask
        while slots[slot] and keys[slots[slot] - 1] != key:
            slot = (slot + uint64(1)) & mask
        if not slots[slot]:  # the keys of patterns take the places of cells' that have been read
            found[0, count], found[1, count] = offsets[cell + uintp(1)] - offsets[cell], cell
            found[2, count], found[3, count], keys[count] = 0, groups[cell], key
            slots[slot] = count = count + 1
        numbers[cell] = slots[slot] - 1
        found[2, numbers[cell]] += 1
    return numbers, found[:, :count]


@inner
def _scrambled(word: uint64) -> uint64:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    word = (word ^ word >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> uint64(27)) * uint64(0x94D049BB133111EB)
    return word ^ word >> uint64(31)


@partial(kernel, uses=["shared_categorical.py"], reorders=True)
def _likelihoods(
    offsets: Ints,
    draws: Floats,
    cells: Ints,
    visits: Floats,
    support: Floats,
    of_counts: Floats,
    of_visits: Floats,
) -> tuple[Floats, Floats, Floats]:
    """[patterns, components]: of draws falling together as they did, over the best Dirichlet's.

    Also the log of that best one, and the first counts [MOST_SUCCESSORS, patterns].
    """
    likelihoods, scales = np.empty((len(cells), _COMPONENTS)), np.empty(len(cells))
    counts = np.zeros((MOST_SUCCESSORS, len(cells)))
    logs, namings, named = np.empty(_COMPONENTS), np.zeros(_COMPONENTS), 0
    for pattern, cell in enumerate(cells):
        while named < offsets[cell + 1] - offsets[cell]:  # the ways to name the successors seen
            for k in range(_COMPONENTS):
                namings[k] += np.log(max(support[k] - named, 0.0) * _IS_DIRICHLET[k])
            named += 1
        n = int(visits[pattern])
        if n < _TABULATED:
            for k in range(_COMPONENTS):
                logs[k] = namings[k] - of_visits[uintp(n), k]
        else:
            for k in range(_COMPONENTS):
                mass = support[k] * _ALPHA[k]
                logs[k] = namings[k] + math.lgamma(mass) - math.lgamma(mass + n)
        for place in range(named):
            n = int(draws[offsets[cell] + place])
            if place < MOST_SUCCESSORS:
                counts[place, pattern] = n
            if n < _TABULATED:
                for k in range(_COMPONENTS):
                    logs[k] += of_counts[uintp(n), k]
            else:
                for k in range(_COMPONENTS):
                    logs[k] += math.lgamma(_ALPHA[k] + n) - math.lgamma(_ALPHA[k])
        top = -np.inf
        for k in range(_COMPONENTS):
            top = max(top, logs[k])
        scales[pattern] = top
        for k in range(_COMPONENTS):
            likelihoods[pattern, k] = quick_exp(logs[k] - top)
    return likelihoods, scales, counts


@partial(kernel, uses=["shared_categorical.py", "../../matrix/vectors.py"], reorders=True)
def _fit(
    likelihoods: Floats, scales: Floats, counts: Floats, seen: Ints, cells: Floats, groups: Ints
) -> tuple[Floats, Floats]:
    """Each group's weights, by EM, and `shared.posterior` of each law. Fills in their likelihoods.

    A law takes part if two cells have shown all of its successors.
    """
    prior, shown, reach = _PRIOR.copy(), np.zeros(_LAWS), np.zeros(_LAWS, np.int64)
    group_count = 0
    for pattern in range(len(seen)):
        group_count = max(group_count, groups[pattern] + 1)
        for law in range(_LAWS):
            shown[law] += cells[pattern] * (seen[pattern] == law + 2)
            reach[law] += seen[pattern] <= law + 2
    for law in range(_LAWS):
        reach[law] *= shown[law] > 1
        prior[_DIRICHLETS + law] = _SHARED_PRIOR * (shown[law] > 1)
    most = max(reach[0], reach[1], reach[2])
    given, mixed = np.zeros((_LAWS, MOST_SUCCESSORS, most)), np.empty(most)
    matches = np.zeros((_LAWS, MOST_SUCCESSORS, MOST_SUCCESSORS, most))
    weights, room = np.empty((group_count, _COMPONENTS)), np.empty((group_count + 2) * _COMPONENTS)
    for group in range(group_count):
        for k in range(_COMPONENTS):
            weights[group, k] = prior[k]
    for law in range(_LAWS):
        shared.begin(law + 2, reach[law], counts, seen, given[law])
    for _ in range(_FITTING_ROUNDS // _ROUNDS_PER_REFIT):
        for law in range(_LAWS):
            own = shared.likelihoods(
                law + 2, reach[law], counts, seen, cells, scales, given[law], matches[law]
            )
            for pattern in range(reach[law]):
                likelihoods[pattern, _DIRICHLETS + law] = own[pattern]
        for _ in range(_ROUNDS_PER_REFIT):
            _reweigh(likelihoods, cells, groups, prior, weights, room)
        for i in range(most):
            mixed[i] = _dot(floats(likelihoods), i, floats(weights), groups[i])
        for law in range(_LAWS):
            memberships, k = np.empty(reach[law]), _DIRICHLETS + law
            for i in range(reach[law]):
                memberships[i] = likelihoods[i, k] * weights[groups[i], k] / mixed[i]
            shared.refit(law + 2, memberships, counts, given[law], matches[law])
    by_law = np.zeros((_LAWS, most, 2 + MOST_SUCCESSORS))
    for law in range(_LAWS):
        shared.posterior(law + 2, reach[law], seen, cells, given[law], matches[law], by_law[law])
    return weights, by_law


@inner
def _dot(first: Pointer, i: int, second: Pointer, j: int) -> float:
    """Of row i and row j, where each has a number for each component."""
    first, second, sums = first + i * _COMPONENTS, second + j * _COMPONENTS, full(0)
    for k in range(0, _COMPONENTS, WIDTH):
        sums += load(first + k, full(0) == 0, 0) * load(second + k, full(0) == 0, 0)
    return total(sums)


@inner
def _reweigh(
    likelihoods: Floats, cells: Floats, groups: Ints, prior: Floats, weights: Floats, room: Floats
) -> None:
    """One round of EM. Each group's weights are shrunk to the game's, and those to the prior."""
    gains, length = vectors(floats(room) + _COMPONENTS), _COMPONENTS // WIDTH
    for k in range(len(weights) * length):
        gains[k] = full(0)
    for i in range(len(cells)):
        share = cells[i] / _dot(floats(likelihoods), i, floats(weights), groups[i])
        own, of_group = floats(likelihoods) + i * _COMPONENTS, gains + groups[i] * length
        for k in range(length):
            of_group[k] += share * load(own + k * WIDTH, full(0) == 0, 0)
    overall, mass = room, 0.0
    for k in range(_COMPONENTS):
        overall[k] = _PRIOR_WEIGHT * prior[k]
    for group in range(len(weights)):
        for k in range(_COMPONENTS):
            weights[group, k] *= floats(gains)[group * _COMPONENTS + k]
            overall[k] += weights[group, k]
    for k in range(_COMPONENTS):
        mass += overall[k]
    for group in range(len(weights)):
        for k in range(_COMPONENTS):
            weights[group, k] += _GAME_WEIGHT / mass * overall[k]


@partial(kernel, reorders=True)
def _figures(
    likelihoods: Floats,
    weights: Floats,
    by_law: Floats,
    support: Floats,
    seen: Ints,
    visits: Floats,
    groups: Ints,
) -> Floats:
    """By pattern: the two variances; what the shared laws add to the first successors' chances;
    and the slope and base that give the rest of a chance from its count."""
    figures = np.zeros((len(seen), 4 + MOST_SUCCESSORS))
    for i in range(len(seen)):
        group, mixed = uintp(groups[i]), 0.0
        slope = base = variance = unseen = 0.0
        for k in range(_COMPONENTS):
            joint, mass = likelihoods[i, k] * weights[group, k], support[k] * _ALPHA[k] + visits[i]
            share, left = _IS_DIRICHLET[k] * joint / (mass * (mass + 1)), support[k] - seen[i]
            mixed, variance = mixed + joint, variance + share * mass
            slope, base = slope + share * (mass + 1), base + share * (mass + 1) * _ALPHA[k]
            unseen += share * (left if left > 0 else 0.0) * _ALPHA[k] * (_ALPHA[k] + 1)
        figures[i, 0], figures[i, 1] = variance / mixed, unseen / mixed
        figures[i, -2], figures[i, -1] = slope / mixed, base / mixed
        for law in range(_LAWS if i < by_law.shape[1] else 0):
            share = likelihoods[i, _DIRICHLETS + law] * weights[group, _DIRICHLETS + law] / mixed
            for column in range(2 + MOST_SUCCESSORS):
                figures[i, column] += share * by_law[law, i, column]
    return figures


@kernel
def _by_cell(
    owners: Ints, draws: Floats, numbers: Array, order: Ints, counts: Floats, figures: Floats
) -> tuple[Floats, Floats, Floats]:
    probabilities, variances = np.empty(len(draws)), np.zeros((2, len(numbers)))
    places = np.empty(len(order), uintp)
    for place, number in enumerate(order):
        places[number] = place
    for entry, owner in enumerate(owners):
        cell, added = uintp(owner), 0.0
        i = places[numbers[cell]]
        variances[0, cell], variances[1, cell] = figures[i, 0], figures[i, 1]
        # A cell lists its successors in another order than its pattern's example.
        for place in range(MOST_SUCCESSORS):
            added = max(added, (counts[place, i] == draws[entry]) * figures[i, 2 + place])
        probabilities[entry] = figures[i, -2] * draws[entry] + figures[i, -1] + added
    return probabilities, variances[0], variances[1]
