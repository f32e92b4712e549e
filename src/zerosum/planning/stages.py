"""What can be asked of one block of stage games. Strategies are flat, like the block's actions."""

from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import PAD, Policy, Spec, View
from zerosum.games.known.schedule import Block
from zerosum.games.ragged import offsets_of
from zerosum.matrix import MatrixSolution, solve_ragged
from zerosum.planning import kernels
from zerosum.planning.dominance import drop_dominated
from zerosum.planning.progress import count_solved

_ROWS_PER_VIEW = 2**14  # more would call a policy less often, with larger padded arrays


class Reply(NamedTuple):
    values: Floats  # [states], max's
    strategies: Floats  # the opponent's, pure


def equilibria(block: Block, payoffs: Floats) -> MatrixSolution:
    stage = solve_ragged(payoffs, *block.shapes)
    count_solved(len(stage.value))
    return stage


def undominated_equilibria(block: Block, payoffs: Floats) -> MatrixSolution:
    """Equilibria in which no action is played that another action weakly dominates."""
    stage = equilibria(block, payoffs)
    drop_dominated(payoffs, *block.shapes, stage.max_strategy, stage.min_strategy, 0.0, 0.0)
    return stage


def undominated(
    block: Block, payoffs: Floats, strategies: tuple[Floats, Floats], slack: float, error: float
) -> tuple[Floats, Floats, bool]:
    """The same for given equilibria, and whether the payoffs' `error` may hide a dominance."""
    first, second = strategies[0].copy(), strategies[1].copy()
    unsure = drop_dominated(payoffs, *block.shapes, first, second, slack, max(error, slack))
    return first, second, unsure


def best_reply(block: Block, payoffs: Floats, strategies: Floats, seat: int) -> Reply:
    """The opponent's best answer to the seat's strategies."""
    return Reply(*kernels.best_replies(payoffs, *block.shapes, strategies, seat))


def joint_probabilities(block: Block, first: Floats, second: Floats) -> Floats:
    return kernels.joint_probabilities(*block.shapes, first, second)


def pair_values(block: Block, payoffs: Floats, first: Floats, second: Floats) -> Floats:
    """Each stage game's payoff under both strategies."""
    firsts = offsets_of(np.multiply(*block.shapes))[:-1]
    return np.add.reduceat(joint_probabilities(block, first, second) * payoffs, firsts)


def strategies_of(policy: Policy, spec: Spec, block: Block, step: int) -> Floats:
    """What the policy plays in the block's states, whose codes are those of `spec`."""
    parts = []
    for first in range(0, len(block.nodes), _ROWS_PER_VIEW):
        rows = np.arange(first, min(first + _ROWS_PER_VIEW, len(block.nodes)))
        legal = block.legal[0].padded(rows), block.legal[1].padded(rows)
        chances = policy.batch(View(spec, block.codes[rows], legal), step)
        parts.append(chances[legal[policy.seat] != PAD])
    return np.concatenate(parts)
