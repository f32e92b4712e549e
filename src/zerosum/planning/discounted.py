"""Fixed points of discounted games in which play can cycle.

T v is the value of each stage game on next values v; for a best response it is the least that fixed
strategies earn there. T contracts by the discount g, so the residual r = T v - v bounds the error
by |r| / (1 - g). With P the chain under the stage games' strategies, each round takes the step

    v += (I - (1 - 1 / reach) g P)^-1 r.

A reach of 1 is Shapley's sweep, which is sure but slow. An infinite reach is Newton's method, that
is, policy iteration, which may cycle when both players choose. So there the reach grows while the
residual falls, and shrinks when it rises. If many rounds bring no new least residual, the best
values so far take one of Shapley's sweeps, which makes convergence certain.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import MAX, SIGNS
from zerosum.games.schedule import Schedule, TableBlock
from zerosum.planning import stages
from zerosum.planning.chain import Chain

_ROUNDING = 8 * math.ulp(1.0)
_FIRST_REACH = 4.0
_FIRST_PATIENCE = 50  # rounds


class Play(NamedTuple):
    """Strategies for every stage game, and what they are worth there."""

    values: Floats
    max_strategy: Floats
    min_strategy: Floats


class _Point(NamedTuple):
    values: Floats  # [1, nodes + 1]
    played: Play  # on those next values
    residual: Floats
    size: float  # of the residual


class Response(NamedTuple):
    values: Floats  # [1, nodes + 1], never better for the fixed seat than the truth
    strategies: Floats  # the opponent's


def only_block(schedule: Schedule) -> TableBlock:
    ((_, block),) = schedule.blocks()
    assert isinstance(block, TableBlock)
    return block


def equilibrium(schedule: Schedule, tolerance: float) -> tuple[Floats, Play]:
    """Values [1, nodes + 1], and strategies that are each within `tolerance` of optimal."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        stage = stages.equilibria(block, payoffs)
        return Play(stage.value, stage.max_strategy, stage.min_strategy)

    return _fixed_point(block, play, schedule.initial_values(1), tolerance / 2, _FIRST_REACH)


def response(
    schedule: Schedule, strategies: Floats, seat: int, tolerance: float, guess: Floats | None = None
) -> Response:
    """The opponent's best response to the seat's strategies, to within `tolerance`."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        values, replies = stages.best_reply(block, payoffs, strategies, seat)
        return Play(values, *((strategies, replies) if seat == MAX else (replies, strategies)))

    start = schedule.initial_values(1) if guess is None else guess
    values, last = _fixed_point(block, play, start, tolerance, math.inf)
    sign, discount = SIGNS[seat], block.discount
    shortfall = min((sign * (last.values - values[0, :-1])).min(), 0.0) * discount / (1 - discount)
    replies = last.min_strategy if seat == MAX else last.max_strategy
    return Response(np.append(last.values + sign * shortfall, 0.0)[None], replies)


def pair_values(schedule: Schedule, first: Floats, second: Floats, tolerance: float) -> Floats:
    """The values [1, nodes + 1] of a pair of stationary strategies."""
    block = only_block(schedule)

    def play(payoffs: Floats) -> Play:
        return Play(stages.pair_values(block, payoffs, first, second), first, second)

    return _fixed_point(block, play, schedule.initial_values(1), tolerance, math.inf)[0]


def _fixed_point(
    block: TableBlock,
    play: Callable[[Floats], Play],
    values: Floats,
    tolerance: float,
    first_reach: float,
) -> tuple[Floats, Play]:
    """Values within `tolerance` of the fixed point, or as near as rounding lets them come."""
    discount = block.discount
    chain = cache(lambda: Chain(block.table))  # a certificate takes no step, and needs none

    def look(values: Floats) -> _Point:
        played = play(block.payoffs(values)[0])
        residual = played.values - values[0, :-1]
        return _Point(values, played, residual, float(abs(residual).max()))

    def step(point: _Point, reach: float) -> _Point:
        change, (_, first, second) = point.residual, point.played
        if reach > 1:
            change = chain().total(change, first, second, (1 - 1 / reach) * discount)
        return look(point.values + np.append(change, 0.0))

    point = best = look(values)
    reach, patience, waited = first_reach, _FIRST_PATIENCE, 0
    while point.size > max(tolerance * (1 - discount), _ROUNDING * abs(point.values).max()):
        if waited < patience:
            before, point = point.size, step(point, reach)
            if first_reach < math.inf:
                reach = _next_reach(reach, point.size / before, discount)
            waited += 1
        else:
            point, reach, patience = step(best, 1), first_reach, 2 * patience
            if point.size >= best.size:  # only rounding can stop a contraction
                return best.values, best.played
            best, waited = point, 0
        if point.size <= discount * best.size:
            best, waited = point, 0
    return point.values, point.played


def _next_reach(reach: float, ratio: float, discount: float) -> float:
    """`ratio` is the new residual over the old. Beyond 1 / (1 - g), more reach changes little."""
    if ratio > 1:
        return max(min(reach, 1 / (1 - discount)) / 4, 1.0)
    return reach / max(min(ratio, 0.5), _ROUNDING)
