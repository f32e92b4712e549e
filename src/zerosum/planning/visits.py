"""Where two policies take a known game: backward induction's forward counterpart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import END, Playable, Policy, Table
from zerosum.games.kernels import positions_of_rows
from zerosum.games.known.schedule import TableBlock
from zerosum.games.ragged import sum_by
from zerosum.planning.stages import joint_probabilities, strategies_of

_STATES_AT_ONCE = 15_000


class Visit(NamedTuple):
    step: int
    block: TableBlock  # the states reached, whose `codes` are the game's; its `nodes` may not be
    weights: Floats  # the chance of each, discounted
    strategies: tuple[Floats, Floats]


def visits(game: Playable, policies: tuple[Policy, Policy]) -> Iterator[Visit]:
    """Step by step; or, where play can cycle for ever, once with the sums over all steps.

    Rules that need no table are asked about the states that are reached, some at a time.
    """
    schedule = game.schedule()
    if schedule.cyclic:
        yield _stationary(game, policies)
        return
    nodes, weights, step = schedule.start, schedule.start_probabilities, 0
    while len(nodes) and step != game.horizon:
        reached, masses = [], []
        for rows, block in _blocks(game, nodes):
            yield (visit := _visit(game, policies, step, block, weights[rows]))
            sources, targets, chances = _flows(visit)
            targets, mass = _summed(targets, game.discount * visit.weights[sources] * chances)
            reached.append(targets)
            masses.append(mass)
        (nodes, weights), step = _summed(np.concatenate(reached), np.concatenate(masses)), step + 1


def _summed(nodes: Ints, weights: Floats) -> tuple[Ints, Floats]:
    distinct, places = np.unique(nodes, return_inverse=True)
    return distinct, sum_by(places, weights)


def _blocks(game: Playable, nodes: Ints) -> Iterator[tuple[slice, TableBlock]]:
    if game.schedule().blocks_of is None:
        yield slice(None), TableBlock(game.table, nodes, game.discount)
        return
    for done in range(0, len(nodes), _STATES_AT_ONCE):
        some = nodes[rows := slice(done, done + _STATES_AT_ONCE)]
        part = Table.of(game.expand(some), (some[:0], np.zeros(0)), codes=some)
        yield rows, TableBlock(part, np.arange(len(some)), game.discount)


def _visit(
    game: Playable, policies: tuple[Policy, Policy], step: int, block: TableBlock, weights: Floats
) -> Visit:
    first, second = (strategies_of(policy, game.spec, block, step) for policy in policies)
    return Visit(step, block, weights, (first, second))


def _flows(visit: Visit) -> tuple[Ints, Ints, Floats]:
    """Each way that play goes on: from a place in the block, to a node, with its chance."""
    block, lotteries = visit.block, visit.block.table.lotteries
    joint = joint_probabilities(block, *visit.strategies)
    played = np.flatnonzero(joint)
    sizes = block.legal[0].lengths * block.legal[1].lengths
    sources = np.searchsorted(np.cumsum(sizes), played, side="right")
    used = block.table.lottery[block.cells[played]]
    entries = positions_of_rows(lotteries.offsets, used)
    lengths = lotteries.offsets[used + 1] - lotteries.offsets[used]
    chances = np.repeat(joint[played], lengths) * lotteries.probabilities[entries]
    on = lotteries.successors[entries] != END
    return np.repeat(sources, lengths)[on], lotteries.successors[entries][on], chances[on]


def _stationary(game: Playable, policies: tuple[Policy, Policy]) -> Visit:
    from scipy import sparse
    from scipy.sparse import csgraph, linalg

    table, size = game.table, len(game.table)
    whole = TableBlock(table, np.arange(size), game.discount)
    sources, targets, chances = _flows(_visit(game, policies, 0, whole, np.ones(size)))
    chain: Any = sparse.csr_array((chances, (sources, targets)), shape=(size, size))
    distances = csgraph.dijkstra(chain, indices=table.start, unweighted=True, min_only=True)
    nodes = np.flatnonzero(np.isfinite(distances))
    start = sum_by(table.start, table.start_probabilities, size)[nodes]
    # With no discount, a state that play never leaves would have no finite sum.
    discount = 1 - 1 / game.spec.cutoff if game.discount == 1 else game.discount
    system = sparse.eye_array(len(nodes)) - discount * chain[nodes][:, nodes].T
    weights = linalg.lgmres(system, start, rtol=1e-10)[0]
    return _visit(game, policies, 0, TableBlock(table, nodes, game.discount), weights.clip(0))
