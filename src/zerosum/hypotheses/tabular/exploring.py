"""Optimism for whole rounds of episodes.

A round plays one policy many times, and a strictly greedy one would send all of its episodes to the
same few cells. So each state also carries its stake, the bonuses still to come from there, and
actions whose values differ by less than a share of that are played about equally.
"""

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.compiling import kernel
from zerosum.games import SIGNS
from zerosum.games.known.schedule import TableBlock
from zerosum.hypotheses.tabular.beliefs import Beliefs
from zerosum.planning.stages import equilibria

# Tuned on seeds other than those that the manual reports. Widths are of the returns seen.
_UNTRIED_WIDTHS = 0.04
_RARE_WIDTHS, _MOST_PLENTY = 0.02, 4.0  # over a cell's visits
_BOUND_MOVES, _MOST_BOUND_WIDTHS = 400.0, 15.0  # likewise, for the exploiter alone
_TEMPERATURE = 0.3  # of the stake
_SACRIFICE = 0.15  # the share of the stake that the optimist gives up to spread its play


class Explorer:
    """The backup of one seat's optimistic pass. Its rows are values and stakes."""

    def __init__(self, beliefs: Beliefs, seat: int, exploration: float, *, exploits: bool) -> None:
        self.beliefs, self.seat, model = beliefs, seat, beliefs.model
        tried = model.visits > 0
        # The more episodes there are to a cell, the more it is worth to rule out a surprise.
        plenty = model.starts.sum() / tried.sum()
        if exploits:  # `run.bounds` needs many more draws of poor replies than the policy does
            for_bounds = min(
                (model.visits.sum() / tried.sum() / _BOUND_MOVES) ** 4, _MOST_BOUND_WIDTHS
            )
            rare = _RARE_WIDTHS * np.sqrt(plenty) + for_bounds
        else:  # a bonus that kept growing would cost the optimist regret
            rare = _RARE_WIDTHS * np.sqrt(min(plenty, _MOST_PLENTY))
        untried = _UNTRIED_WIDTHS * np.sqrt(1 + 10 * plenty)
        widths = np.where(tried, rare / np.maximum(model.visits, 1), untried)
        self.fixed_bonuses = exploration * beliefs.width * widths
        self.exploration = exploration

    def back_up(
        self, block: TableBlock, following: Floats, opponent: Floats | None
    ) -> tuple[Floats, Floats]:
        """[2, states] and the seat's strategies: against the opponent's, or max-min without any."""
        lotteries, sign = self.beliefs.model.table.lotteries, SIGNS[self.seat]
        payoffs, stakes = self.beliefs.of(block, following[0])
        _add_bonuses(
            payoffs, stakes, block.cells, self.exploration, self.fixed_bonuses, sign,
            lotteries.offsets, lotteries.successors, lotteries.probabilities,
            block.discount * following[1],
        )  # fmt: skip
        shapes = block.menus[0].lengths, block.menus[1].lengths
        if opponent is not None:
            return _spread(payoffs, stakes, *shapes, self.seat, opponent, opponent[:0])
        stage = equilibria(block, payoffs)
        both = stage.max_strategy, stage.min_strategy
        return _spread(payoffs, stakes, *shapes, self.seat, both[1 - self.seat], both[self.seat])


@kernel
def _add_bonuses(
    means: Floats,
    errors: Floats,
    cells: Ints,
    exploration: float,
    fixed_bonuses: Floats,
    sign: float,
    offsets: Ints,
    successors: Ints,
    probabilities: Floats,
    later_stakes: Floats,
) -> None:
    """In place, turn means into optimistic payoffs and errors into stakes."""
    for i, cell in enumerate(cells):
        stake = exploration * errors[i] + fixed_bonuses[cell]
        means[i] += sign * stake
        for entry in range(offsets[cell], offsets[cell + 1]):
            stake += probabilities[entry] * later_stakes[successors[entry]]
        errors[i] = stake


@kernel
def _spread(
    payoffs: Floats,
    stakes: Floats,
    rows: Ints,
    columns: Ints,
    seat: int,
    opponent: Floats,
    max_min: Floats,
) -> tuple[Floats, Floats]:
    """Soft best replies to the opponent; mixed into the seat's max-min strategies, if given."""
    own, other = (rows, columns) if seat == 0 else (columns, rows)
    sign, strategies, backed_up = 1.0 - 2 * seat, np.empty(own.sum()), np.empty((2, len(own)))
    worths, at_stake = np.empty(own.max()), np.empty(own.max())
    cell = mine = theirs = 0
    for game in range(len(own)):
        height, width = own[game], other[game]
        down, across = (width, 1) if seat == 0 else (1, height)
        top = 0
        for a in range(height):
            worth = stake = 0.0
            for b in range(width):
                worth += opponent[theirs + b] * payoffs[cell + a * down + b * across]
                stake += opponent[theirs + b] * stakes[cell + a * down + b * across]
            worths[a], at_stake[a] = sign * worth, stake
            top = a if worths[a] > worths[top] else top
        value, stake = worths[top], at_stake[top]
        if len(max_min):
            stake = 0.0
            for a in range(height):
                stake += max_min[mine + a] * at_stake[a]
        total, coldness = 0.0, 1 / (_TEMPERATURE * stake + 1e-300)
        for a in range(height):
            strategies[mine + a] = np.exp(max((worths[a] - value) * coldness, -50.0))
            total += strategies[mine + a]
        share = 1.0
        if len(max_min):
            for b in range(width):
                secured = 0.0
                for a in range(height):
                    secured += strategies[mine + a] * payoffs[cell + a * down + b * across]
                loss = value - sign * secured / total
                share = _SACRIFICE * stake / loss if loss * share > _SACRIFICE * stake else share
        stake = 0.0
        for a in range(height):
            strategies[mine + a] *= share / total
            if share < 1:
                strategies[mine + a] += (1 - share) * max_min[mine + a]
            stake += strategies[mine + a] * at_stake[a]
        backed_up[0, game], backed_up[1, game] = sign * value, stake
        cell, mine, theirs = cell + height * width, mine + height, theirs + width
    return backed_up, strategies
