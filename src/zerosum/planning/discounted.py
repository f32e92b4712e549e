"""Fixed points of discounted games in which play can cycle.

T is Shapley's operator: T v is the value of each stage game on next values v. For a best response
it is the least that fixed strategies earn there. T contracts by the discount g, so the residual
r = T v - v bounds the error by |r| / (1 - g). With P the chain under the stage games' strategies,
each round takes a damped Newton step:

    v += (I - (1 - 1 / lookahead) g P)^-1 r.

The lookahead is the mean number of steps for which P is trusted. At 1 this is value iteration
(Shapley, 1953), which is sure but slow. At infinity it is Newton's method, the policy iteration of
Pollatschek and Avi-Itzhak (1969), which may cycle when both players choose. So the damping is
adapted as in a trust-region method, by how well P predicted the next residual. If many rounds bring
no new least residual, the best values so far take a step of value iteration, which must lower it.

Values that lie close together and far from 0 would lose the residual to rounding. So a constant is
then taken from all of them, the end's 0 included, and from the rewards its share 1 - g. A state
that cannot escape a huge penalty has rounding errors to match, so it is judged by its own size.
None of this needs proof: `certificates.py` makes the bounds, from whatever values are found.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import MAX
from zerosum.games.known.schedule import Schedule, TableBlock
from zerosum.planning import certificates, stages
from zerosum.planning.chain import Chain

_ROUNDING = 8 * math.ulp(1.0)  # of a value; less would chase noise, and more would stop early
_FIRST_LOOKAHEAD = 4.0  # more saves rounds on mild games, and wastes them where strategies flip
_BEARABLE_SURPRISE = 0.5  # the error of prediction, as a share of the residual, that steps aim at
_FIRST_PATIENCE = 50  # rounds; fewer would cut short the detours that Newton's method needs
_SPARE_ROUNDS = 10_000  # beyond one for each state, which a corridor needs
_FAR, _NEAR = 2, 1.5  # times their spread from 0, at which values are moved, and moved back
# A value is huge at this many times what ordinary rewards can add up to. Its residual is then
# ignored below a share of it that covers the errors of its stage game.
_HUGE, _HUGE_ROUNDING = 1e3, 1e-13


class Precision(NamedTuple):
    tolerance: float  # on the values
    reward_size: float  # the largest ordinary reward; see scales.py

    def times(self, factor: float) -> "Precision":
        return self._replace(tolerance=factor * self.tolerance)

    def huge(self, discount: float) -> float:
        return _HUGE * self.reward_size / (1 - discount)


class Play(NamedTuple):
    """Strategies for every stage game, and what they are worth there."""

    values: Floats
    max_strategy: Floats
    min_strategy: Floats


class Point(NamedTuple):
    values: Floats  # [1, nodes + 1], less a constant
    payoffs: Floats  # of the stage games on those next values
    played: Play
    residual: Floats
    size: float  # of the residual
    rounding: float  # a residual this small may be mere noise
    lookahead: float  # for the step from here

    def next_values(self) -> Floats:
        """[1, nodes + 1]: what the stage games are worth, with the constant put back."""
        return np.append(self.played.values - self.values[0, -1], 0.0)[None]


class Response(NamedTuple):
    value: float  # at the start; a bound, as the next are
    values: Floats  # [1, nodes + 1], never better for the fixed seat than the truth
    strategies: Floats  # the opponent's


def only_block(schedule: Schedule) -> TableBlock:
    ((_, block),) = schedule.blocks()
    assert isinstance(block, TableBlock)
    return block


def equilibrium(schedule: Schedule, precision: Precision) -> tuple[Floats, Play]:
    """A guess for `response`, and undominated strategies within the tolerance of optimal."""
    block = only_block(schedule)

    def undominated(point: Point) -> tuple[Floats, Floats, bool]:
        # Strategies that lose the slack in each stage game lose a quarter of the tolerance in all.
        slack, error = precision.tolerance * margin / 4, 2 * point.size / margin
        return stages.undominated(block, point.payoffs, point.played[1:], slack, error)

    start, margin = schedule.initial_values(1), 1 - block.discount
    last = optimal(block, start, precision.times(1 / 2))
    first, second, unsure = undominated(last)
    if unsure:  # go on until the error is below the slack
        last = optimal(block, last.values, precision.times(margin / 8), lookahead=last.lookahead)
        first, second, _ = undominated(last)
    return last.values, Play(last.next_values()[0, :-1], first, second)


def optimal(
    block: TableBlock,
    values: Floats,
    precision: Precision,
    rounds: int | None = None,
    lookahead: float = _FIRST_LOOKAHEAD,
) -> Point:
    """The fixed point of Shapley's operator, from the given values."""

    def play(payoffs: Floats) -> Play:
        stage = stages.equilibria(block, payoffs)
        return Play(stage.value, stage.max_strategy, stage.min_strategy)

    return fixed_point(block, play, values, precision, lookahead, rounds)


def response(
    schedule: Schedule,
    strategies: Floats,
    seat: int,
    precision: Precision,
    guess: Floats | None = None,
) -> Response:
    """The opponent's best response to the seat's strategies, to within the tolerance."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        values, replies = stages.best_reply(block, payoffs, strategies, seat)
        return Play(values, *((strategies, replies) if seat == MAX else (replies, strategies)))

    start = schedule.initial_values(1) if guess is None else guess
    last = fixed_point(block, play, start, precision, math.inf)
    bounds = certificates.secured(
        block.table, block.discount, strategies, seat, last.values[0],
        precision.huge(block.discount), precision.tolerance,
    )  # fmt: skip
    value = certificates.mean_bound(bounds[schedule.start], schedule.start_probabilities, seat)
    replies = last.played.min_strategy if seat == MAX else last.played.max_strategy
    return Response(value, bounds[None], replies)


def pair_values(schedule: Schedule, first: Floats, second: Floats, precision: Precision) -> Floats:
    """The values [1, nodes + 1] of a pair of stationary strategies."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        return Play(stages.pair_values(block, payoffs, first, second), first, second)

    return fixed_point(block, play, schedule.initial_values(1), precision, math.inf).next_values()


def fixed_point(
    block: TableBlock,
    play: Callable[[Floats], Play],
    values: Floats,
    precision: Precision,
    first_lookahead: float,
    rounds: int | None = None,
) -> Point:
    """Values within the tolerance of the fixed point, or as near as rounding lets them come."""
    discount = block.discount
    small = precision.tolerance * (1 - discount)
    huge = precision.huge(discount)
    chain = cache(lambda: Chain(block.table))  # a certificate takes no step, and needs none

    def look(values: Floats) -> Point:
        values, largest = _centred(values, small)
        stage, rounding = block, _ROUNDING * largest
        if largest > huge:
            rounding = _ROUNDING * abs(values[abs(values) <= huge]).max(initial=0.0)
        if end := values[0, -1]:
            stage = block.plus(end * (1 - discount))
            sizes = abs(stage.rewards)
            rounding += _ROUNDING * sizes.max(initial=0.0, where=sizes <= huge * (1 - discount))
        payoffs = stage.payoffs(values)[0]
        played = play(payoffs)
        residual = played.values - values[0, :-1]
        if largest > huge:
            sizes = abs(played.values)
            residual[(sizes > huge) & (abs(residual) <= _HUGE_ROUNDING * sizes)] = 0.0
        size = float(abs(residual).max())
        return Point(values, payoffs, played, residual, size, rounding, first_lookahead)

    def step(point: Point, lookahead: float) -> Point:
        change, (_, first, second) = point.residual, point.played
        if lookahead > 1:
            change = chain().total(change, first, second, (1 - 1 / lookahead) * discount)
        reached = look(point.values + np.append(change, 0.0))
        if not 1 < lookahead < math.inf:
            return reached
        predicted = (change - point.residual) / (lookahead - 1)
        surprise = abs(reached.residual - predicted).max() / point.size
        ratio = reached.size / point.size
        return reached._replace(lookahead=_next_lookahead(lookahead, ratio, surprise, discount))

    point = best = look(values)
    patience, waited = _FIRST_PATIENCE, 0
    for _ in range(rounds or _SPARE_ROUNDS + len(block.nodes)):
        if point.size <= max(small, point.rounding):
            return point
        if waited < patience:
            point, waited = step(point, point.lookahead), waited + 1
        else:
            point, patience = step(best, 1), 2 * patience
            if point.size >= best.size:  # only rounding can stop a contraction
                break
            best, waited = point, 0
        if point.size <= discount * best.size:
            best, waited = point, 0
    return best


def _centred(values: Floats, small: float) -> tuple[Floats, float]:
    """The values, less a constant if that keeps rounding below `small`, and their size."""
    low, high, end = values[0, :-1].min(), values[0, :-1].max(), values[0, -1]
    if end and max(high - end, end - low) < _NEAR * (high - low):  # they have since spread
        values, low, high = values - end, low - end, high - end
    largest = max(high, -low)
    if _ROUNDING * largest > small and largest > _FAR * (high - low):
        return values - (low + high) / 2, high - low
    return values, largest


def _next_lookahead(lookahead: float, ratio: float, surprise: float, discount: float) -> float:
    """`ratio` is the new residual, and `surprise` the error of its prediction, over the old one."""
    factor = _BEARABLE_SURPRISE / max(surprise, _ROUNDING)
    if ratio > 1 and factor < 1:
        effective = min(lookahead, 1 / (1 - discount))  # beyond that, more changes little
        return max(effective * max(factor, 0.25), 1.5)
    growth = max(min(factor, 16), 1 / max(ratio, _ROUNDING), 1.5)
    return min(lookahead * growth, 1 / _ROUNDING**2)
