"""What can be asked of one block of stage games. Strategies are flat, like the block's menus."""

from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import PAD, Policy, Spec, View
from zerosum.games.known.schedule import Block
from zerosum.games.ragged import offsets_of
from zerosum.matrix import MatrixSolution, solve_ragged
from zerosum.planning import kernels

_ROWS_PER_VIEW = 2**14


class Reply(NamedTuple):
    values: Floats  # [states], max's
    strategies: Floats  # the opponent's, pure


def equilibria(block: Block, payoffs: Floats) -> MatrixSolution:
    return solve_ragged(payoffs, *_shapes(block))


def best_reply(block: Block, payoffs: Floats, strategies: Floats, seat: int) -> Reply:
    """The opponent's best answer to the seat's strategies."""
    return Reply(*kernels.best_replies(payoffs, *_shapes(block), strategies, seat))


def joint_probabilities(block: Block, first: Floats, second: Floats) -> Floats:
    return kernels.joint_probabilities(*_shapes(block), first, second)


def pair_values(block: Block, payoffs: Floats, first: Floats, second: Floats) -> Floats:
    """Each stage game's payoff under both strategies."""
    firsts = offsets_of(np.multiply(*_shapes(block)))[:-1]
    return np.add.reduceat(joint_probabilities(block, first, second) * payoffs, firsts)


def _shapes(block: Block) -> tuple[Ints, Ints]:
    return block.menus[0].lengths, block.menus[1].lengths


def strategies_of(policy: Policy, spec: Spec, block: Block, step: int) -> Floats:
    """What the policy plays in the block's states, whose codes are those of `spec`."""
    parts = []
    for first in range(0, len(block.nodes), _ROWS_PER_VIEW):
        rows = np.arange(first, min(first + _ROWS_PER_VIEW, len(block.nodes)))
        legal = block.menus[0].padded(rows), block.menus[1].padded(rows)
        chances = policy.batch(View(spec, block.codes[rows], legal), step)
        parts.append(chances[legal[policy.seat] != PAD])
    return np.concatenate(parts)
