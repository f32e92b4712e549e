"""Equilibria of known games, with both best responses as their certificate."""

import warnings
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.games import MAX, MIN, SEATS, Game, Playable, Spec, Table, TablePolicy
from zerosum.games.known.induction import induct
from zerosum.games.known.schedule import MAX_STAGE_GAMES, Block, Schedule, TableBlock
from zerosum.games.policies.table import PolicyRecorder, Recorder
from zerosum.games.spec import check_flag, check_number
from zerosum.planning import discounted
from zerosum.planning.exact_q import ValuesByStep
from zerosum.planning.planned import PlannedPolicy
from zerosum.planning.progress import Progress, reporting
from zerosum.planning.replanned import (
    ReplannedPolicy,
    by_state,
    needs_replanning,
    usual_payoff,
    values_alone,
)
from zerosum.planning.scales import check_scale, scale_of
from zerosum.planning.solution import Solution
from zerosum.planning.stages import best_reply, undominated_equilibria
from zerosum.planning.undiscounted import search
from zerosum.planning.undiscounted.cycles import check_finite
from zerosum.planning.undiscounted.replies import Replies, stopping

TOLERANCE = 1e-8
# With no discount the default is still the aim, but a gap up to this needs no warning: many such
# games have no optimal policy, and lose the square root of what a float can tell.
_UNDISCOUNTED_TOLERANCE = 1e-6
# From this discount on, rounding / (1 - discount) can spoil the bounds of a game that soon ends,
# so the undiscounted method is tried too. A lower one would spend its time for nothing.
PATIENT = 1 - 5e-8
_NEEDS_TINY_CHANCES = (
    "they hold, but no better policies were found. With no discount there may be no optimal "
    "policy, and a good one may need smaller chances, or longer play, than floats can certify"
)
_NEEDS_MEMORY = (
    "they hold, but no better policies were found. A good policy for the average reward may need "
    "to remember the past, as in the Big Match, or smaller chances than floats can certify"
)


class Solved(NamedTuple):
    """What `solve` leaves behind, to spare later questions about the game some work."""

    value: float
    guess: Floats | None  # where play can cycle: values for a best response to start from


solved: WeakKeyDictionary[Playable, dict[bool, Solved]] = WeakKeyDictionary()  # by `average`
_replies: WeakKeyDictionary[Playable, dict[bool, Replies]] = WeakKeyDictionary()


def solve(
    game: Playable,
    tolerance: float = TOLERANCE,
    *,
    average: bool = False,
    progress: Progress | None = None,
) -> Solution:
    """An equilibrium. `upper - lower` is at most `tolerance` times the ordinary rewards' range."""
    tolerance = check_number("tolerance", tolerance)
    schedule = check_scale(check_known(game)).schedule()
    recorder, guess = _SolutionRecorder(game.spec, schedule), None
    with reporting(progress, _stage_games(game.spec, schedule) if progress else None):
        if check_average(game, average) or schedule.cyclic:
            values, strategies, guess, (lower, upper) = _by_fixed_point(game, tolerance, average)
            block = discounted.only_block(schedule)
            recorder.add(0, block, values[0, : schedule.size], *strategies)
        elif found := _without_strategies(game.spec, schedule, tolerance):
            values, (lower, upper) = found
        else:
            values = _by_induction(schedule, recorder)
            lower, upper = _bounds_at_start(schedule, values)
    value = float(schedule.at_start(values)[0])
    first, second, by_step = recorder.finish(values[:1])
    value = min(max(value, lower), upper)
    if tolerance == TOLERANCE:  # so that later answers do not depend on who asked first
        solved.setdefault(game, {})[average] = Solved(value + 0.0, guess)
    if schedule.cyclic:
        _warn_if_wide(game, value, upper - lower, tolerance, average)
    elif everywhere := _Everywhere.of(game, schedule):
        for policy in first, second:
            assert isinstance(policy, PlannedPolicy)
            policy.complete = partial(everywhere.policy, policy.seat)
    return Solution(value + 0.0, lower + 0.0, upper + 0.0, first, second, game, by_step, average)


def _stage_games(spec: Spec, schedule: Schedule) -> int | None:
    """How many a solve takes, unless play can cycle."""
    if schedule.blocks_of is not None:
        return len(spec.states)
    return None if schedule.cyclic else sum(len(block.nodes) for _, block in schedule.blocks())


def _without_strategies(
    spec: Spec, schedule: Schedule, tolerance: float
) -> tuple[Floats, tuple[float, float]] | None:
    """A large game's values and bounds, with no best responses; None if those would be tighter.

    That is so where huge payoffs, which good play may never meet, leave huge gaps.
    """
    if not (needs_replanning(spec, schedule) and spec.longest and tolerance):
        return None
    values, shortfall = values_alone(schedule, spec.longest)
    value = float(schedule.at_start(values)[0])
    if 2 * shortfall > tolerance * max(usual_payoff(values, spec, schedule), abs(value)):
        return None
    return values, (value - shortfall, value + shortfall)


class _FixedPoint(NamedTuple):
    values: Floats  # three rows: the values, what max secures and what min concedes
    strategies: tuple[Floats, Floats]
    guess: Floats  # [1, nodes + 1], for best responses to start from
    bounds: tuple[float, float]

    @property
    def gap(self) -> float:
        return self.bounds[1] - self.bounds[0]


def _by_fixed_point(game: Playable, tolerance: float, average: bool) -> _FixedPoint:
    """Where a discount near 1 leaves a gap, it is also tried as a chance that play ends."""
    schedule, (width, size) = game.schedule(), scale_of(game)
    if game.discount == 1:
        return _without_discount(game, tolerance * width, average)
    precision = discounted.Precision(tolerance * width, size)
    guess, played = discounted.equilibrium(schedule, precision.times(1 / 2))
    lower, upper = (
        discounted.response(schedule, strategies, seat, precision.times(1 / 4), guess)
        for seat, strategies in enumerate(played[1:])
    )
    values = np.vstack([np.append(played.values, 0.0), lower.values, upper.values])
    found = _FixedPoint(values, played[1:], guess, (lower.value, upper.value))
    if game.discount < PATIENT or found.gap <= precision.tolerance:
        return found
    with suppress(InputError):  # play that lasts too long for it has no finite bounds
        other = _without_discount(game, precision.tolerance, False)
        return other if other.gap < found.gap else found
    return found


def _without_discount(game: Playable, tolerance: float, average: bool) -> _FixedPoint:
    replies = replies_in(game, average)
    found = search.equilibrium(replies, tolerance)
    check_finite(replies, found, game.spec.states)
    lower, upper = (replies.at_start(found.values[1 + seat], seat) for seat in SEATS)
    guess = np.append(found.values[0], 0.0)[None]
    return _FixedPoint(found.values, found.strategies, guess, (lower, upper))


def _bounds_at_start(schedule: Schedule, values: Floats) -> tuple[float, float]:
    lower, upper = sorted(schedule.at_start(values)[1:].tolist())  # rounding may cross them
    return lower, upper


def _by_induction(schedule: Schedule, recorder: "_SolutionRecorder") -> Floats:
    """Three rows: the values, what max secures and what min concedes."""

    def backup(step: int, block: Block, following: Floats) -> Floats:
        payoffs = block.payoffs(following)
        stage = undominated_equilibria(block, payoffs[0])
        recorder.add(step, block, stage.value, stage.max_strategy, stage.min_strategy)
        lower = best_reply(block, payoffs[1], stage.max_strategy, MAX).values
        upper = best_reply(block, payoffs[2], stage.min_strategy, MIN).values
        return np.stack([stage.value, lower, upper])

    return induct(schedule, backup, schedule.initial_values(3))


def _warn_if_wide(
    game: Playable, value: float, gap: float, tolerance: float, average: bool
) -> None:
    """A penalty that cannot be avoided shows in the value, and then counts towards the scale."""
    low, high = game.spec.reward_range or game.table.reward_range()
    width = scale_of(game).width
    reason = f"at a discount of {game.discount!r} the solver could bring them no closer"
    if game.discount == 1:
        tolerance = _UNDISCOUNTED_TOLERANCE if tolerance == TOLERANCE else tolerance
        reason = _NEEDS_MEMORY if average else _NEEDS_TINY_CHANCES
    promised = tolerance * max(width, min(high - low, abs(value)))
    if 0 < promised < gap:
        warnings.warn(
            f"the bounds are {gap:.2g} apart, not {promised:.2g}: {reason}",
            RuntimeWarning,
            stacklevel=4,
        )


class _Everywhere:
    """Solves every state at every step, once a policy is asked about one that play cannot reach."""

    def __init__(self, spec: Spec, table: Table) -> None:
        self._spec, self._table = spec, table

    @classmethod
    def of(cls, game: Playable, schedule: Schedule) -> "_Everywhere | None":
        """None if nothing was skipped, or if the table does not hold every state's rules."""
        if schedule.steps is None or schedule.blocks_of is not None:
            return None
        done = sum(len(block.nodes) for _, block in schedule.blocks())
        if not done < schedule.steps * schedule.size <= MAX_STAGE_GAMES:
            return None
        table = game.table
        whole = table.steps is None and table.legal[0].lengths.all()
        return cls(game.spec, table) if whole else None

    @cached_property
    def _policies(self) -> tuple[TablePolicy, TablePolicy]:
        table, spec = self._table, self._spec
        block = TableBlock(table, np.arange(len(table)), spec.discount)
        blocks: list[tuple[int, Block]] = [(h, block) for h in reversed(range(spec.horizon or 0))]
        start = table.start, table.start_probabilities
        schedule = Schedule(len(table), *start, spec.discount, blocks.copy, spec.horizon)
        recorder = _SolutionRecorder(spec, schedule)
        return recorder.finish(_by_induction(schedule, recorder)[:1])[:2]

    def policy(self, seat: int) -> TablePolicy:
        return self._policies[seat]


class _SolutionRecorder:
    """Gathers both policies and the values, or nothing if the policies are to be replanned."""

    def __init__(self, spec: Spec, schedule: Schedule) -> None:
        self._spec, self._schedule = spec, schedule
        self._replanned = needs_replanning(spec, schedule)
        self._values, self._policies = Recorder(), [PolicyRecorder(seat) for seat in SEATS]

    def add(self, step: int, block: Block, values: Floats, *strategies: Floats) -> None:
        if not self._replanned:
            self._values.add(step, values)
            for policy, own in zip(self._policies, strategies, strict=True):
                policy.add(step, block, own)

    def finish(self, values: Floats) -> tuple[TablePolicy, TablePolicy, ValuesByStep]:
        spec, schedule = self._spec, self._schedule
        if self._replanned:
            policy = partial(ReplannedPolicy, spec, schedule=schedule, values=values)
            return policy(MAX), policy(MIN), by_state(values, spec)
        stationary = schedule.steps is None
        tables = (p.finish(spec, spec.states, stationary=stationary) for p in self._policies)
        first, second = map(PlannedPolicy.of, tables)
        if schedule.blocks_of is not None:
            first.position_values = second.position_values = values.copy()  # frees the other rows
        kept = self._values.finish()
        return first, second, {step: (first.layers[step].index, kept[step][0]) for step in kept}


def is_undiscounted(schedule: Schedule) -> bool:
    return schedule.cyclic and schedule.discount == 1


def response_precision(game: Playable) -> discounted.Precision:
    """Finer than a solution's, so that an equilibrium is not blamed for its response's error."""
    width, size = scale_of(game)
    return discounted.Precision(TOLERANCE / 100 * width, size)


def replies_in(game: Playable, average: bool) -> Replies:
    """For a game that can cycle. Runs ask again and again, so it is kept."""
    kept = _replies.setdefault(game, {})
    if average not in kept:
        kept[average] = Replies(
            stopping(game.table, game.discount), response_precision(game), average=average
        )
    return kept[average]


def check_average(game: Playable, average: Any) -> bool:
    if not check_flag("average", average) or is_undiscounted(game.schedule()):
        return bool(average)
    if game.horizon is None and not game.schedule().cyclic:
        raise InputError(f"{game.name} always ends, so it has no long-run average reward")
    clock = "a horizon" if game.horizon else f"a discount of {game.discount:g}"
    raise InputError(
        f"the average reward is for games with neither horizon nor discount, and {game.name} has "
        f"{clock}. A game of the catalogue loses its clock by --discount 1 (discount=1)"
    )


def check_known(game: Any) -> Game:
    if not isinstance(game, Game):
        raise InputError(
            f"exact planning needs a Game, whose rules are known, not {game!r}; "
            "a simulator can be given to learn"
        )
    return game
