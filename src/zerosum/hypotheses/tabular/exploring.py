"""Optimism for whole rounds of episodes.

A cell's bonus is its standard error, plus a term for outcomes not yet seen. No estimate can size
that term, as a rare prize may be of any size. So each cell has a quota of visits that grows with
the data, and a cell short of it gets a bonus that grows without limit, much as in R-max (Brafman
and Tennenholtz 2002). With returns of width W, a quota f and n visits it is w W (f / n - 1). A
deviation costs at most W, so one that reaches the cell with chance p is worth playing until
n = f p w / (1 + p w). The quota ends up a fixed share of the mean visits.

That is for the exploiter. The optimist pays for exploring in regret, and would spend whole rounds
on a quota. After K episodes it takes a random action in one episode of sqrt(K) instead.

A round plays one policy many times, and a strictly greedy one would send all of its episodes to the
same few cells. So each state also carries its cumulative bonus, the sum of those still to come from
there, and actions whose values differ by a small share of that are played about equally.
"""

import numpy as np
from numpy import uintp

from zerosum.arrays import Floats, Ints
from zerosum.compiling import kernel
from zerosum.games import SIGNS
from zerosum.games.known.schedule import TableBlock
from zerosum.hypotheses.tabular.posterior import Posterior
from zerosum.planning.stages import equilibria

# Each constant below trades how soon a surprise is found against the episodes spent on poor
# actions. Bonuses are in widths of the returns seen.
_UNTRIED_WIDTHS = 0.04
_RARE_WIDTHS, _MOST_EPISODES_PER_CELL = 0.02, 4.0  # over a cell's visits; the optimist's cap
# The exploiter's quota, at m visits to the mean cell, is _ROOTS sqrt(m) + _SHARE m r, where the
# ramp r = m / (m + _PLENTY) spares thin data. Its weight w is r, but at least _LEAST_WEIGHT.
_ROOTS, _SHARE, _PLENTY, _LEAST_WEIGHT = 0.5, 0.25, 600.0, 0.3
_DITHERING_FROM = 200.0  # episodes to a cell; until then its bonuses explore enough
# As shares of the cumulative bonus: how far behind the best an action may be and still be played,
# and what the optimist gives up to spread its play.
_BANDWIDTH, _SACRIFICE = 0.9, 0.15


@kernel
def _count_bonuses(
    visits: Floats, episodes: float, mean_visits: float, unit: float, exploits: bool
) -> Floats:
    """[cells]: the part of the bonus that depends on visits alone, in that unit of widths.

    The more episodes there are to a tried cell, the more it is worth to rule out a surprise.
    """
    ramp, bonuses = mean_visits / (mean_visits + _PLENTY), np.empty(len(visits))
    quota = _ROOTS * np.sqrt(mean_visits) + _SHARE * mean_visits * ramp
    weight = max(ramp, _LEAST_WEIGHT) if exploits else 0.0
    rare = _RARE_WIDTHS * np.sqrt(episodes if exploits else min(episodes, _MOST_EPISODES_PER_CELL))
    untried = _UNTRIED_WIDTHS * np.sqrt(1 + 10 * episodes)
    for cell in range(len(visits)):
        n = max(visits[cell], 1.0)
        bonuses[cell] = (
            unit * ((rare if visits[cell] else untried) + weight * max(quota - n, 0)) / n
        )
    return bonuses


class Explorer:
    """The backup of one seat's optimistic pass. Its rows are values and cumulative bonuses."""

    def __init__(
        self, posterior: Posterior, seat: int, exploration: float, *, exploits: bool
    ) -> None:
        self.posterior, self.seat, self.exploration = posterior, seat, exploration
        episodes, steps, tried = posterior.model.totals
        self.count_bonuses = _count_bonuses(
            posterior.model.visits, episodes / tried, steps / tried,
            exploration * posterior.width, exploits,
        )  # fmt: skip
        # The optimist's chance of a random action at each step.
        dithers = episodes >= _DITHERING_FROM * tried
        self.dithering = min(exploration * episodes**0.5 / steps, 1.0) if dithers else 0.0

    def back_up(
        self, block: TableBlock, following: Floats, opponent: Floats | None
    ) -> tuple[Floats, Floats]:
        """[2, states] and the seat's strategies: against the opponent's, or max-min without any."""
        lotteries, sign = self.posterior.model.table.lotteries, SIGNS[self.seat]
        payoffs, bonuses = self.posterior.of(block, following[0])
        _add_bonuses(
            payoffs, bonuses, block.nodes, block.table.cell_offsets, self.exploration,
            self.count_bonuses, sign,
            lotteries.offsets, lotteries.owners, lotteries.successors, lotteries.probabilities,
            block.discount, following,
        )  # fmt: skip
        sizes = block.legal[0].lengths, block.legal[1].lengths
        if opponent is not None:
            return _spread(payoffs, bonuses, *sizes, self.seat, opponent, opponent[:0])
        stage = equilibria(block, payoffs)
        both = stage.max_strategy, stage.min_strategy
        backed_up, strategies = _spread(
            payoffs, bonuses, *sizes, self.seat, both[1 - self.seat], both[self.seat]
        )
        if self.dithering:
            choices = sizes[self.seat]
            strategies += self.dithering * (np.repeat(1 / choices, choices) - strategies)
        return backed_up, strategies


@kernel
def _add_bonuses(
    means: Floats,
    errors: Floats,
    nodes: Ints,
    cell_offsets: Ints,
    exploration: float,
    count_bonuses: Floats,
    sign: float,
    offsets: Ints,
    owners: Ints,
    successors: Ints,
    probabilities: Floats,
    discount: float,
    following: Floats,
) -> None:
    """In place, turn means into optimistic payoffs and errors into cumulative bonuses."""
    out = 0
    for node in nodes:
        first, stop = cell_offsets[node], cell_offsets[node + 1]
        for place in range(stop - first):
            i = uintp(out + place)
            errors[i] = bonus = exploration * errors[i] + count_bonuses[uintp(first + place)]
            means[i] += sign * bonus
        for entry in range(uintp(offsets[first]), uintp(offsets[stop])):
            later = probabilities[entry] * discount * following[1, successors[entry]]
            errors[uintp(out + owners[entry] - first)] += later
        out += stop - first


@kernel
def _spread(
    payoffs: Floats,
    bonuses: Floats,
    rows: Ints,
    columns: Ints,
    seat: int,
    opponent: Floats,
    max_min: Floats,
) -> tuple[Floats, Floats]:
    """Soft best replies to the opponent; mixed into the seat's max-min strategies, if given."""
    own, other = (rows, columns) if seat == 0 else (columns, rows)
    sign, strategies, backed_up = 1.0 - 2 * seat, np.empty(own.sum()), np.empty((2, len(own)))
    worths, by_action = np.empty(own.max()), np.empty(own.max())
    cell = mine = theirs = 0
    for game in range(len(own)):
        height, width = own[game], other[game]
        down, across = (width, 1) if seat == 0 else (1, height)
        top = 0
        for a in range(height):
            worth = bonus = 0.0
            for b in range(width):
                chance, i = opponent[uintp(theirs + b)], uintp(cell + a * down + b * across)
                worth, bonus = worth + chance * payoffs[i], bonus + chance * bonuses[i]
            worths[a], by_action[a] = sign * worth, bonus
            top = a if worths[a] > worths[top] else top
        value, bonus = worths[top], by_action[top]
        if len(max_min):
            bonus = 0.0
            for a in range(height):
                bonus += max_min[uintp(mine + a)] * by_action[a]
        # The weights fall to exactly 0. A softmax would leak at every step of a long path.
        total, slope = 0.0, 1 / (_BANDWIDTH * bonus + 1e-300)
        for a in range(height):
            closeness = max(1 - (value - worths[a]) * slope, 0.0)
            strategies[uintp(mine + a)] = closeness * closeness * closeness
            total += strategies[uintp(mine + a)]
        share = 1.0  # of the soft reply: as much as no column can punish beyond the sacrifice
        if len(max_min):
            for b in range(width):
                secured = 0.0
                for a in range(height):
                    i = uintp(cell + a * down + b * across)
                    secured += strategies[uintp(mine + a)] * payoffs[i]
                loss = value - sign * secured / total
                if loss * share > _SACRIFICE * bonus:
                    share = _SACRIFICE * bonus / loss
        bonus = 0.0
        for a in range(height):
            strategies[uintp(mine + a)] *= share / total
            if share < 1:
                strategies[uintp(mine + a)] += (1 - share) * max_min[uintp(mine + a)]
            bonus += strategies[uintp(mine + a)] * by_action[a]
        backed_up[0, game], backed_up[1, game] = sign * value, bonus
        cell, mine, theirs = cell + height * width, mine + height, theirs + width
    return backed_up, strategies
