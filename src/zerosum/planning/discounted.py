"""Fixed points of discounted games in which play can cycle.

T v is the value of each stage game on next values v; for a best response it is the least that fixed
strategies earn there. T contracts by the discount g, so the residual r = T v - v bounds the error
by |r| / (1 - g). With P the chain under the stage games' strategies, each round takes the step

    v += (I - (1 - 1 / reach) g P)^-1 r.

A reach of 1 is Shapley's sweep, which is sure but slow. An infinite reach is Newton's method, that
is, policy iteration, which may cycle when both players choose. So there the reach grows until the
residual rises in a way that P did not foretell. If many rounds bring no new least residual, the
best values so far take one of Shapley's sweeps, which cannot fail to lower it.

Values that lie close together and far from 0 would lose the residual to rounding. So a constant is
then taken from all of them, the end's 0 included, and from the rewards its share 1 - g.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import MAX, SIGNS
from zerosum.games.known.schedule import Schedule, TableBlock
from zerosum.planning import stages
from zerosum.planning.chain import Chain

_ROUNDING = 8 * math.ulp(1.0)
_FIRST_REACH = 4.0
_BEARABLE_SURPRISE = 0.5
_FIRST_PATIENCE = 50  # rounds
_SPARE_ROUNDS = 10_000  # beyond one for each state, which a corridor needs
_FAR = 2  # how many times their spread the values must lie from 0 to be moved


class Play(NamedTuple):
    """Strategies for every stage game, and what they are worth there."""

    values: Floats
    max_strategy: Floats
    min_strategy: Floats


class _Point(NamedTuple):
    values: Floats  # [1, nodes + 1], less a constant
    played: Play  # on those next values
    residual: Floats
    size: float  # of the residual
    rounding: float  # a residual this small may be mere noise

    def next_values(self, shift: float = 0.0) -> Floats:
        """[1, nodes + 1]: what the stage games are worth, with the constant put back."""
        return np.append(self.played.values + shift - self.values[0, -1], 0.0)[None]


class Response(NamedTuple):
    values: Floats  # [1, nodes + 1], never better for the fixed seat than the truth
    strategies: Floats  # the opponent's


def only_block(schedule: Schedule) -> TableBlock:
    ((_, block),) = schedule.blocks()
    assert isinstance(block, TableBlock)
    return block


def equilibrium(schedule: Schedule, tolerance: float) -> tuple[Floats, Play]:
    """A guess for `response`, and strategies that are each within `tolerance` of optimal."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        stage = stages.equilibria(block, payoffs)
        return Play(stage.value, stage.max_strategy, stage.min_strategy)

    last = _fixed_point(block, play, schedule.initial_values(1), tolerance / 2, _FIRST_REACH)
    return last.values, last.played._replace(values=last.next_values()[0, :-1])


def response(
    schedule: Schedule, strategies: Floats, seat: int, tolerance: float, guess: Floats | None = None
) -> Response:
    """The opponent's best response to the seat's strategies, to within `tolerance`."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        values, replies = stages.best_reply(block, payoffs, strategies, seat)
        return Play(values, *((strategies, replies) if seat == MAX else (replies, strategies)))

    start = schedule.initial_values(1) if guess is None else guess
    last = _fixed_point(block, play, start, tolerance, math.inf)
    sign, discount = SIGNS[seat], block.discount
    shortfall = min((sign * last.residual).min(), 0.0) * discount / (1 - discount)
    replies = last.played.min_strategy if seat == MAX else last.played.max_strategy
    return Response(last.next_values(sign * shortfall), replies)


def pair_values(schedule: Schedule, first: Floats, second: Floats, tolerance: float) -> Floats:
    """The values [1, nodes + 1] of a pair of stationary strategies."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        return Play(stages.pair_values(block, payoffs, first, second), first, second)

    return _fixed_point(block, play, schedule.initial_values(1), tolerance, math.inf).next_values()


def _fixed_point(
    block: TableBlock,
    play: Callable[[Floats], Play],
    values: Floats,
    tolerance: float,
    first_reach: float,
) -> _Point:
    """Values within `tolerance` of the fixed point, or as near as rounding lets them come."""
    discount = block.discount
    small = tolerance * (1 - discount)
    chain = cache(lambda: Chain(block.table))  # a certificate takes no step, and needs none

    def look(values: Floats) -> _Point:
        low, high = values[0, :-1].min(), values[0, :-1].max()
        rounding = _ROUNDING * max(high, -low)
        if rounding > small and rounding > _ROUNDING * _FAR * (high - low):
            values = values - (low + high) / 2
            rounding = _ROUNDING * (high - low)
        stage = block
        if end := values[0, -1]:
            stage = block.plus(end * (1 - discount))
            rounding += _ROUNDING * abs(stage.rewards).max()
        played = play(stage.payoffs(values)[0])
        residual = played.values - values[0, :-1]
        return _Point(values, played, residual, float(abs(residual).max()), rounding)

    def step(point: _Point, reach: float) -> tuple[_Point, float]:
        """The next point, and the reach of the step after it."""
        change, (_, first, second) = point.residual, point.played
        if reach > 1:
            change = chain().total(change, first, second, (1 - 1 / reach) * discount)
        reached = look(point.values + np.append(change, 0.0))
        if not 1 < reach < math.inf:
            return reached, first_reach
        foretold = (change - point.residual) / (reach - 1)
        surprise = abs(reached.residual - foretold).max() / point.size
        return reached, _next_reach(reach, reached.size / point.size, surprise, discount)

    point = best = look(values)
    reach, patience, waited = first_reach, _FIRST_PATIENCE, 0
    for _ in range(_SPARE_ROUNDS + len(block.nodes)):
        if point.size <= max(small, point.rounding):
            return point
        if waited < patience:
            (point, reach), waited = step(point, reach), waited + 1
        else:
            (point, reach), patience = step(best, 1), 2 * patience
            if point.size >= best.size:  # only rounding can stop a contraction
                break
            best, waited = point, 0
        if point.size <= discount * best.size:
            best, waited = point, 0
    return best


def _next_reach(reach: float, ratio: float, surprise: float, discount: float) -> float:
    """`ratio` is the new residual, and `surprise` the error of its forecast, over the old one."""
    factor = _BEARABLE_SURPRISE / max(surprise, _ROUNDING)
    if ratio > 1 and factor < 1:  # beyond 1 / (1 - g), more reach changes little
        return max(min(reach, 1 / (1 - discount)) * max(factor, 0.25), 1.5)
    return min(reach * max(min(factor, 16), 1 / max(ratio, _ROUNDING), 1.5), 1 / _ROUNDING**2)
