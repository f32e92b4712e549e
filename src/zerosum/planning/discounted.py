"""Fixed points of discounted games in which play can cycle.

T v is the value of each stage game on next values v, and T_x v the least that strategies x earn in
it. Both contract by the discount g, so the residual r = T v - v bounds the error by |r| / (1 - g).
Newton's method on r is policy iteration. It always converges for T_x. For T it may cycle, so a step
that fails to cut the residual gives way to one of Hoffman and Karp's, which cannot fail.
"""

from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import MAX, SIGNS
from zerosum.games.schedule import Schedule, TableBlock
from zerosum.matrix import MatrixSolution
from zerosum.planning.stages import best_reply, equilibria, joint_probabilities

_ROUNDING = 8 * np.finfo(float).eps
_MOST_ROUNDS = 1000


class Response(NamedTuple):
    values: Floats  # [1, nodes + 1], never better for the fixed seat than the truth
    strategies: Floats  # the opponent's


def only_block(schedule: Schedule) -> TableBlock:
    ((_, block),) = schedule.blocks()
    assert isinstance(block, TableBlock)
    return block


def equilibrium(schedule: Schedule, tolerance: float) -> tuple[Floats, MatrixSolution]:
    """Values, and strategies that are each within `tolerance` of optimal."""
    block, values = only_block(schedule), schedule.initial_values(1)
    best, safe = np.inf, False
    for _ in range(_MOST_ROUNDS):
        stage = equilibria(block, block.payoffs(values)[0])
        residual = stage.value - values[0, :-1]
        size = abs(residual).max()
        if size <= _small_residual(block, values, tolerance / 2):
            break
        safe = size > 0.9 * best if not safe else size > 0.5 * best
        best = min(best, size)
        if safe:
            values = response(schedule, stage.max_strategy, MAX, size / 10, values).values
        else:
            _newton_step(block, values, residual, stage.max_strategy, stage.min_strategy)
    return values, stage


def response(
    schedule: Schedule, strategies: Floats, seat: int, tolerance: float, guess: Floats | None = None
) -> Response:
    """The opponent's best response to the seat's strategies, to within `tolerance`."""
    block = only_block(schedule)
    values = schedule.initial_values(1) if guess is None else guess.copy()
    for _ in range(_MOST_ROUNDS):
        reply = best_reply(block, block.payoffs(values)[0], strategies, seat)
        residual = reply.values - values[0, :-1]
        if abs(residual).max() <= _small_residual(block, values, tolerance):
            break
        pair = (strategies, reply.strategies) if seat == MAX else (reply.strategies, strategies)
        _newton_step(block, values, residual, *pair)
    sign, discount = SIGNS[seat], block.discount
    shortfall = min((sign * residual).min(), 0.0) * discount / (1 - discount)
    values[0, :-1] = reply.values + sign * shortfall
    return Response(values, reply.strategies)


def pair_values(schedule: Schedule, first: Floats, second: Floats, tolerance: float) -> Floats:
    """The values [1, nodes + 1] of a pair of stationary strategies."""
    block, values = only_block(schedule), schedule.initial_values(1)
    joint, firsts = joint_probabilities(block, first, second), block.table.cell_offsets[:-1]
    for _ in range(_MOST_ROUNDS):
        residual = np.add.reduceat(joint * block.payoffs(values)[0], firsts) - values[0, :-1]
        if abs(residual).max() <= _small_residual(block, values, tolerance):
            break
        _newton_step(block, values, residual, first, second)
    return values


def _small_residual(block: TableBlock, values: Floats, tolerance: float) -> float:
    return max(tolerance * (1 - block.discount), _ROUNDING * abs(values).max())


def _newton_step(
    block: TableBlock, values: Floats, residual: Floats, first: Floats, second: Floats
) -> None:
    """Add (I - g P)^-1 residual to the values, where P is the chain under both strategies."""
    from scipy import sparse
    from scipy.sparse.linalg import bicgstab

    table, lotteries, size = block.table, block.table.lotteries, len(block.nodes)
    choices = sparse.csr_array(
        (
            joint_probabilities(block, first, second),
            table.lottery.copy(),
            table.cell_offsets.copy(),
        ),
        shape=(size, len(lotteries)),
    )
    choices.eliminate_zeros()
    chance = sparse.csr_array(
        (lotteries.probabilities, lotteries.successors % (size + 1), lotteries.offsets),
        shape=(len(lotteries), size + 1),
    )
    system = sparse.eye_array(size) - block.discount * (choices @ chance)[:, :size]
    scale = abs(residual).max()
    target = residual / scale
    step, _ = bicgstab(system, target, rtol=1e-3 * (1 - block.discount), maxiter=500)
    left = target - system @ step
    if not abs(left).max() < 0.01:  # the Krylov method broke down; plain sweeps cannot
        step, left = np.zeros(size), target.copy()
        while abs(left).max() > 0.01:
            step += left
            left -= system @ left
    values[0, :-1] += scale * step
