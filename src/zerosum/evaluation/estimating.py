"""Exploitability without tables: attack with everything, and measure the strongest attack."""

import gc
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import InputError, UnlearnableError
from zerosum.evaluation.attacks.problem import Problem, Remembered
from zerosum.evaluation.attacks.training import (
    Attack,
    Trained,
    facing,
    train_by_planning,
    train_on_episodes,
)
from zerosum.evaluation.contest import Contest
from zerosum.evaluation.effort import Effort, named_effort, quick_allowance, quick_effort
from zerosum.evaluation.estimate import Estimate
from zerosum.evaluation.measuring import Measured, Meter, OverBudget, measured
from zerosum.games import (
    SEAT_NAMES,
    SEATS,
    SIGNS,
    Playable,
    Policy,
    Spec,
    Transitions,
    UniformPolicy,
    as_policy,
    play,
)
from zerosum.games.episodes.transitions import joined
from zerosum.games.spec import check_count, check_number
from zerosum.learners.budget import Budget
from zerosum.options import check_names
from zerosum.planning.search.policy import SearchPolicy

_CAVEAT = (
    "An estimate, not a bound: a stronger attack may exist, so the true exploitability may be "
    "higher."
)
_IMPROVING = " An attack was still improving: give evaluate more steps."
_UNBEATEN = " No attack did better than the other policy, which may only show them too weak."
_SHORT = " So short an attack finds little of the gap in so large a game: call evaluate."
_ALL_ALIKE = " Every episode had the same return, so a rare reward may have been missed."
_TRUNCATED = " The environment cut episodes short, and the returns lack what would have followed."
_NOTABLE = 0.05  # of the gap: a smaller gain in training does not count as improving
_PRECISION = 0.04  # of the gap: a larger standard error calls for a longer test
_YOUNG_OBJECTS = 100_000
_ROUNDING = 1e-9
_OTHER = "other policy"
_STREAM = 2  # of a seed's, apart from the two of a run

Policies = tuple[Policy | None, Policy | None]


def estimate(
    game: Playable,
    policies: Policies,
    *,
    attackers: Mapping[str, Any] | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    test_episodes: int | None = None,
    hypotheses: Any = None,
    confidence: float = 0.95,
    seed: int = 0,
) -> Estimate:
    confidence = check_number("confidence", confidence, 0.5, 0.999999)
    scripts = checked_attackers(attackers, game.spec, policies)
    assault = _Assault(Meter(game.environment()), policies, check_count("seed", seed, least=0))
    searches = any(isinstance(policy, SearchPolicy) for policy in policies)
    named = Budget.named(episodes, steps, None)
    effort = named_effort(game, assault.pilot, named, test_episodes, searches=searches)
    return assault.estimate(effort, scripts, hypotheses, confidence)


def quick_estimate(
    game: Playable, policies: Policies, run_steps: float, seed: int, wanted: float | None = None
) -> Estimate | None:
    """What a run of so many steps can afford, or None if that is too little to tell anything.

    A quick simulator takes the `wanted` steps instead; by default a few times the run's.
    """
    assault = _Assault(Meter(game.environment()), policies, seed)
    assault.meter.limit = allowance = quick_allowance(game, run_steps, wanted)
    with suppress(OverBudget, UnlearnableError):  # which must not cost the run its result
        effort = quick_effort(assault.pilot, allowance, game.spec.cutoff)
        return assault.estimate(effort, ({}, {}), None, 0.95)
    return None


def checked_attackers(
    given: Any, spec: Spec, policies: Policies
) -> tuple[dict[str, Policy], dict[str, Policy]]:
    """By the seat that they play, and then by name."""
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        raise InputError(f"attackers must be as {{'min': [policy, ...]}}, not {given!r}")
    check_names("seat in attackers", map(str, given), SEAT_NAMES)
    named: tuple[dict[str, Policy], dict[str, Policy]] = {}, {}
    for seat, name in enumerate(SEAT_NAMES):
        listed = given.get(name, [])
        if not isinstance(listed, list | tuple):
            raise InputError(f"attackers[{name!r}] must be a list of policies, not {listed!r}")
        if listed and policies[1 - seat] is None:
            raise InputError(
                f"attackers[{name!r}] play {name}, so they need {SEAT_NAMES[1 - seat]}'s policy "
                "to attack"
            )
        for place, script in enumerate(listed):
            named[seat][f"attackers[{name!r}][{place}]"] = as_policy(script, spec, seat)
    return named


def _noisy(gaps: Floats) -> bool:
    return bool(gaps.std() / math.sqrt(len(gaps)) > _PRECISION * gaps.mean() + _ROUNDING)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """An attack keeps millions of states, and Python would search them for garbage too often."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, _YOUNG_OBJECTS), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)


class _Assault:
    def __init__(self, meter: Meter, policies: Policies, seed: int) -> None:
        self.meter, spec = meter, meter.spec
        self.rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[_STREAM]))
        self.contest = Contest(meter, int(self.rng.integers(2**63)))
        self.seats = [seat for seat in SEATS if policies[seat] is not None]
        first, second = (policies[seat] or UniformPolicy(spec, seat) for seat in SEATS)
        self.given = self.usual = first, second
        self.plans = meter.game.restartable and spec.shared_view
        if self.plans:
            self.remembered = Remembered(first, spec), Remembered(second, spec)
            self.usual = self.remembered[0].in_tests, self.remembered[1].in_tests

    def pilot(self, episodes: int) -> Transitions:
        played = joined(list(play(self.meter, self.usual, episodes, self.rng)))
        self.meter.returns_seen = self.meter.returns_seen.including(played.returns)
        return played

    @_collecting_seldom()
    def estimate(
        self,
        effort: Effort,
        scripts: tuple[dict[str, Policy], dict[str, Policy]],
        hypotheses: Any,
        confidence: float,
    ) -> Estimate:
        meter, contest, chosen, trained = self.meter, self.contest, {}, []
        for seat in self.seats:
            trained.append(self._train(seat, effort, hypotheses))
            others = {_OTHER: self.usual[1 - seat]} if len(self.seats) == 2 else {}
            others |= scripts[1 - seat] | {"uniform play": UniformPolicy(meter.spec, 1 - seat)}
            attacks = trained[-1].attacks + [
                Attack(name, meter, facing(self.usual[seat], attacker))
                for name, attacker in others.items()
            ]
            chosen[seat] = contest.strongest(attacks, seat, *effort.choosing())
        count = effort.tests(meter, cost := sum(map(contest.cost, chosen.values())))
        returns = {seat: contest.test(x.environment, x.pair, count) for seat, x in chosen.items()}
        gap = float(returns[1].mean() - returns[0].mean()) if len(chosen) == 2 else 0.0
        improving = {
            seat: self._improving(x, seat, returns[seat], _NOTABLE * gap)
            for seat, x in chosen.items()
        }
        noisy = len(chosen) == 2 and _noisy(returns[1] - returns[0])
        if noisy and (more := effort.more_tests(count, cost)):
            count = more  # the first test is set aside, as it would bias the second
            returns = {s: contest.test(x.environment, x.pair, count, 1) for s, x in chosen.items()}
            gap = float(returns[1].mean() - returns[0].mean())
        if gap < 0:
            # The policies attack each other for a gap of 0, so nothing less is worth reporting.
            chosen = dict.fromkeys(SEATS, Attack(_OTHER, meter, self.usual))
            returns = dict.fromkeys(SEATS, contest.test(meter, self.usual, count))
            improving = dict.fromkeys(SEATS, False)
        meter.limit = math.inf  # an exploiter that searches goes on simulating
        caveat = _CAVEAT + _IMPROVING * any(improving.values())
        caveat += _UNBEATEN * all(x.name == _OTHER for x in chosen.values())
        caveat += _ALL_ALIKE * (meter.returns_seen.low == meter.returns_seen.high)
        caveat += _SHORT * (short := effort.short and not all(x.covers for x in trained))
        first, second, found = self._means(returns, confidence)
        return Estimate(
            first,
            second,
            found,
            confidence,
            max(x.episodes for x in trained),
            count,
            trained[-1].hypotheses,
            caveat + _TRUNCATED * meter.cut_short,
            {
                SEAT_NAMES[seat]: (self.given if x.name == _OTHER else x.pair)[1 - seat]
                for seat, x in chosen.items()
            },
            {SEAT_NAMES[seat]: x.name for seat, x in chosen.items()},
            {SEAT_NAMES[seat]: x for seat, x in improving.items()},
            conclusive=not (short and found and found.low <= 0),
        )

    def _train(self, seat: int, effort: Effort, hypotheses: Any) -> Trained:
        meter, (rng,), began = self.meter, self.rng.spawn(1), self.meter.steps
        found = Trained([], "", 0)
        with meter.within(effort.most_training), suppress(OverBudget):
            if hypotheses is not None:
                found = train_on_episodes(meter, self.usual[seat], hypotheses, effort.learning, rng)
            if self.plans:
                problem = Problem(meter, self.remembered[seat], self.remembered[1 - seat], rng)
                planned = train_by_planning(
                    problem, effort.steps, sparing=effort.quick or bool(found.attacks)
                )
                found = (
                    found._replace(attacks=planned.attacks + found.attacks)
                    if found.attacks
                    else planned
                )
            if not found.attacks:
                budget = effort.budget(meter.steps - began)
                found = train_on_episodes(meter, self.usual[seat], None, budget, rng)
        return found

    def _improving(self, attack: Attack, seat: int, returns: Floats, least: float) -> bool:
        if attack.halfway is None:
            return False
        earlier = self.contest.test(attack.environment, attack.halfway, len(returns) // 2 + 1)
        gains = SIGNS[seat] * (earlier - returns[: len(earlier)])
        mean = float(gains.mean())
        least = max(least, _ROUNDING * float(abs(returns).max()))
        return measured(gains, 0.95, (mean, mean)).low > 0 and mean > least

    def _means(
        self, returns: dict[int, Floats], confidence: float
    ) -> tuple[Measured | None, Measured | None, Measured | None]:
        possible = self.meter.returns_seen.including(np.array(self.meter.spec.return_range or []))
        first, second = (
            measured(returns[seat], confidence, possible) if seat in returns else None
            for seat in SEATS
        )
        if first is None or second is None:
            return first, second, None
        width = possible.high - possible.low
        gap = measured(returns[1] - returns[0], confidence, (-width, width))
        return first, second, gap._replace(low=max(gap.low, 0.0))
