"""Backward induction on finitely many points, for any class that is fitted by regression.

A stage is a step; or, without a horizon, the start (0) and everything after it (1). Each stage has
a group of points at which its values are needed. Later steps share one, unless the clock matters.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Arrays, Bools, Floats, Ints
from zerosum.games import MAX, PAD, SIGNS, Policy, Spec, Transitions, View
from zerosum.games.spec import Range
from zerosum.matrix import solve_matrix

_SETTLED = 1e-4  # of the rewards' spread: the change in a sweep at which values count as fixed


class Play(NamedTuple):
    values: Floats  # [n], max's
    strategies: tuple[Floats, Floats]  # [n, A] and [n, B]


class Points:
    """Positions whose columns of legal actions are the axes of their payoffs [n, A, B]."""

    def __init__(self, view: View) -> None:
        self.view = view

    def __len__(self) -> int:
        return len(self.view)

    @cached_property
    def masks(self) -> tuple[Bools | None, Bools | None]:
        first, second = (legal != PAD for legal in self.view.legal)
        return None if first.all() else first, None if second.all() else second

    def equilibrium(self, payoffs: Floats) -> Play:
        stage = solve_matrix(payoffs, *self.masks)
        return Play(stage.value, (stage.max_strategy, stage.min_strategy))

    def reply(self, payoffs: Floats, mixed: Floats, seat: int) -> Play:
        """The opponent's best answer to the seat's strategies."""
        options = np.einsum("na,nab->nb" if seat == MAX else "nb,nab->na", mixed, payoffs)
        own, legal = SIGNS[seat] * options, self.masks[1 - seat]
        best = (own if legal is None else np.where(legal, own, np.inf)).argmin(axis=1)
        pure, rows = np.zeros_like(options), np.arange(len(best))
        pure[rows, best] = 1.0
        return Play(options[rows, best], (mixed, pure) if seat == MAX else (pure, mixed))


class Plan(NamedTuple):
    value: float  # at the start
    plays: dict[int, Play]  # by stage; values are not clipped


Respond = Callable[[int, Points, Floats], Play]  # (stage, its points, their payoffs)
Payoffs = Callable[[int, Floats], Floats]  # (stage, the next values) -> [n, A, B]


def is_stationary(spec: Spec) -> bool:
    return spec.horizon is None and not spec.clocked


def steps_of(spec: Spec) -> int:
    """How many steps have values of their own."""
    return 1 if is_stationary(spec) else spec.cutoff


class Stages:
    """A game's stages, and how large their values can be."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.stationary, self.steps = is_stationary(spec), steps_of(spec)
        self.count = 2 if self.stationary else self.steps
        self.groups = self.count if spec.clocked else min(self.count, 2)
        self.rewards_seen = np.array([np.inf, -np.inf])

    def step(self, stage: int) -> int:
        return 0 if self.stationary else stage

    def group(self, stage: int) -> int:
        return min(stage, self.groups - 1)

    def note(self, transitions: Transitions) -> Ints:
        """Take in the rewards' range. Returns each move's step."""
        rewards, (low, high) = transitions.rewards, self.rewards_seen
        self.rewards_seen = np.array([min(low, rewards.min()), max(high, rewards.max())])
        return transitions.steps[transitions.source]

    @property
    def started(self) -> bool:
        return bool(np.isfinite(self.rewards_seen[0]))

    @property
    def spread(self) -> float:
        """The width of one reward's range, declared or seen: the unit of every radius."""
        low, high = self.spec.reward_range or self.rewards_seen.tolist()
        return high - low or abs(high) or 1.0

    def limits(self) -> Callable[[int], Range]:
        """By stage, the range to which values are clipped."""
        spec = self.spec
        if spec.reward_range is None:
            low, high = self.rewards_seen.tolist()
            spec = replace(spec, reward_range=(low - self.spread, high + self.spread))
        return lambda stage: spec.value_range(self.step(stage)) or (-np.inf, np.inf)

    def induct(
        self,
        groups: Sequence[Points],
        starts: Floats,
        payoffs: Payoffs,
        respond: Respond,
        guess: Plan | None = None,
    ) -> Plan:
        """`starts` weighs the first group. `guess` shortens the search for a fixed point."""
        plays: dict[int, Play] = {}
        limits, values = self.limits(), np.zeros(0)

        def backup(stage: int, following: Floats) -> Floats:
            points, table = groups[self.group(stage)], payoffs(stage, following)
            if not len(points):
                return np.zeros(0)
            plays[stage] = respond(stage, points, table)
            return plays[stage].values.clip(*limits(stage))

        if self.stationary and len(groups[1]):
            values = guess.plays[1].values.clip(*limits(1)) if guess else np.zeros(len(groups[1]))
            for _ in range(self.spec.cutoff):
                before, values = values, backup(1, values)
                if abs(values - before).max() <= _SETTLED * self.spread:
                    break
        for stage in reversed(range(self.steps)):
            values = backup(stage, values)
        return Plan(float(starts @ plays[0].values / starts.sum()), plays)

    def responder(self, groups: Sequence[Points], against: Policy | None) -> Respond:
        """Equilibria, or best answers to a policy, which is asked once at each stage."""
        if against is None:
            return lambda _, points, payoffs: points.equilibrium(payoffs)
        mixed = cache(lambda stage: against.batch(groups[self.group(stage)].view, self.step(stage)))
        return lambda stage, points, payoffs: points.reply(payoffs, mixed(stage), against.seat)


class PayoffPolicy(Policy):
    """Plays an equilibrium of each position's estimated payoffs, or answers a policy in them."""

    _CELLS_PER_CHUNK = 2**17

    def __init__(self, spec: Spec, seat: int, against: Policy | None) -> None:
        super().__init__(spec, seat, stationary=is_stationary(spec))
        self.against = against

    def _in_own_actions(self, view: View) -> View:
        return view  # `payoffs` translates, so that an action never seen is still a legal one

    @abstractmethod
    def payoffs(self, view: View, step: int) -> Floats:
        """[n, A, B], in the view's own columns."""

    def weights(self, view: View, step: int) -> Floats:
        weights = np.zeros(view.legal[self.seat].shape)
        size = max(self._CELLS_PER_CHUNK // (view.legal[0].shape[1] * view.legal[1].shape[1]), 1)
        for first in range(0, len(view), size):
            rows = slice(first, first + size)
            weights[rows] = self.strategies(Points(view.take(rows)), step)
        return weights

    def strategies(self, points: Points, step: int) -> Floats:
        payoffs, against = self.payoffs(points.view, step), self.against
        if against is None:
            return points.equilibrium(payoffs).strategies[self.seat]
        mixed = against.batch(points.view, step)
        return points.reply(payoffs, mixed, against.seat).strategies[self.seat]


def in_columns(table: Floats, slots: tuple[Ints, Ints]) -> Floats:
    """A table [n, A, B, ...] in the columns whose places on its axes the slots give."""
    first, second = slots
    if all((x == np.arange(x.shape[1])).all() for x in slots):
        return table[:, : first.shape[1], : second.shape[1]]
    return table[np.arange(len(table))[:, None, None], first[:, :, None], second[:, None]]


def view_arrays(view: View) -> Arrays:
    return {"states": view.states, "max_legal": view.legal[0], "min_legal": view.legal[1]}


def view_from(arrays: Arrays, spec: Spec) -> View:
    return View(spec, arrays["states"], (arrays["max_legal"], arrays["min_legal"]))
