"""Markov policies: what every kind offers, the uniform one, and users' own functions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from zerosum.arrays import Arrays, Floats, Ints
from zerosum.errors import InputError
from zerosum.games import kernels
from zerosum.games.environment import View
from zerosum.games.labels import Labels, action_labels
from zerosum.games.ragged import PAD
from zerosum.games.spec import SEAT_NAMES, SEATS, Spec, check_count
from zerosum.games.table import PROBABILITY_TOLERANCE


class Policy(ABC):
    """One seat's chance of each legal action, by state and step. A subclass gives `weights`."""

    kind: ClassVar[str]  # names the subclass in saved folders

    def __init__(self, spec: Spec, seat: int, *, stationary: bool) -> None:
        self.spec, self.seat, self.stationary = spec, seat, stationary

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {SEAT_NAMES[self.seat]}>"

    @abstractmethod
    def weights(self, view: View, step: int) -> Floats:
        """A new array of weights for the columns of `view.legal[self.seat]`.

        Action codes are those of `self.spec`. A row without weight is played uniformly.
        """

    def to_arrays(self) -> Arrays:
        raise InputError(f"a {type(self).__name__} cannot be saved")

    def batch(self, view: View, step: int) -> Floats:
        """Probabilities for the columns of `view.legal[self.seat]`, one row per position."""
        weights = self.weights(self._in_own_actions(view), step)
        weights = np.ascontiguousarray(weights, dtype=np.float64)
        kernels.normalise(weights, view.legal[self.seat])
        return weights

    def probabilities(
        self, state: Any, step: int = 0, legal: Iterable[Any] | None = None
    ) -> dict[Any, float]:
        """{legal action: probability}. Give `legal` where only you know the legal actions."""
        step = check_step(step, self.spec.horizon)
        known = self.spec.actions if self.spec.menus is None else self.spec.menus(state, step)
        menus = [list(menu) for menu in known]
        if legal is not None:
            menus[self.seat] = list(dict.fromkeys(legal))
            if not menus[self.seat]:
                raise InputError("legal= lists no action")
        row = self.batch(self._view_of(state, menus), step)[0]
        return dict(zip(menus[self.seat], row.tolist(), strict=True))

    def act(
        self, state: Any, step: int, rng: np.random.Generator, legal: Iterable[Any] | None = None
    ) -> Any:
        """Draw one action."""
        chances = self.probabilities(state, step, legal)
        return list(chances)[rng.choice(len(chances), p=list(chances.values()))]

    def _view_of(self, state: Any, menus: list[list[Any]]) -> View:
        """One position under labels of its own, so that asking changes nothing."""
        spec = replace(self.spec, actions=(action_labels(menus[0]), action_labels(menus[1])))
        first, second = (np.arange(len(menu), dtype=np.int32)[None] for menu in menus)
        if spec.vector_size is None:
            spec = replace(spec, states=Labels([state], key=spec.states.key))
            return View(spec, np.zeros(1, dtype=np.int64), (first, second))
        return View(spec, check_vectors([state], spec.vector_size), (first, second))

    def _in_own_actions(self, view: View) -> View:
        if view.spec.actions is self.spec.actions:
            return view
        first, second = (
            self.spec.actions[seat].translate(view.legal[seat], view.spec.actions[seat])
            for seat in SEATS
        )
        spec = replace(view.spec, actions=self.spec.actions)
        return replace(view, spec=spec, legal=(first.astype(np.int32), second.astype(np.int32)))


class UniformPolicy(Policy):
    """Every legal action alike."""

    kind = "uniform"

    def __init__(self, spec: Spec, seat: int) -> None:
        super().__init__(spec, seat, stationary=True)

    def weights(self, view: View, step: int) -> Floats:
        return np.zeros(view.legal[self.seat].shape)

    def to_arrays(self) -> Arrays:
        return {}

    @classmethod
    def from_arrays(
        cls, arrays: Arrays, spec: Spec, seat: int, hypotheses: Any = None
    ) -> "UniformPolicy":
        return cls(spec, seat)


class FunctionPolicy(Policy):
    """The user's `rule(state, step) -> {action: probability}`."""

    def __init__(
        self, spec: Spec, seat: int, rule: Callable[[Any, int], Any], *, stationary: bool
    ) -> None:
        super().__init__(spec, seat, stationary=stationary)
        self.rule = rule

    def _in_own_actions(self, view: View) -> View:
        return view  # the rule speaks in labels, so any numbering will do

    def weights(self, view: View, step: int) -> Floats:
        view = view.seen_by(self.seat)
        legal, labels = view.legal[self.seat], view.spec.actions[self.seat]
        weights = np.zeros(legal.shape)
        for row, state in enumerate(view.items()):
            if (legal[row] != PAD).sum() > 1:
                weights[row] = self._checked(state, self.rule(state, step), legal[row], labels)
        return weights

    def _checked(self, state: Any, chances: Any, legal: Ints, labels: Labels) -> Floats:
        where = f"{SEAT_NAMES[self.seat]}'s policy in state {state!r}"
        if not isinstance(chances, Mapping):
            raise InputError(f"{where} must be {{action: probability}}, not {chances!r}")
        columns = {code: column for column, code in enumerate(legal.tolist()) if code != PAD}
        row = np.zeros(len(legal))
        for action, chance in chances.items():
            if not isinstance(chance, int | float | np.number) or not chance >= 0:
                raise InputError(f"{where} gives {action!r} the probability {chance!r}")
            if chance > 0:
                if (column := columns.get(labels.find(action))) is None:
                    raise InputError(f"{where} plays {action!r}, which is not legal there")
                row[column] = chance
        if abs(row.sum() - 1) > PROBABILITY_TOLERANCE:
            raise InputError(f"the probabilities of {where} sum to {row.sum():g}, not 1")
        return row


def as_policy(given: Any, spec: Spec, seat: int) -> Policy:
    """A policy from any of the forms that users may pass for one."""
    name = SEAT_NAMES[seat]
    if isinstance(given, Policy):
        if given.seat != seat:
            raise InputError(f"the policy given for {name} is {SEAT_NAMES[given.seat]}'s")
        return given
    if isinstance(given, str) and given == "uniform":
        return UniformPolicy(spec, seat)
    if isinstance(given, Mapping):
        by_state = any(isinstance(row, Mapping) for row in given.values())
        return FunctionPolicy(
            spec, seat, lambda state, _: given.get(state) if by_state else given, stationary=True
        )
    if callable(given):
        return FunctionPolicy(spec, seat, given, stationary=spec.steps is None)
    return _array_policy(given, spec, seat)


def _array_policy(given: Any, spec: Spec, seat: int) -> Policy:
    actions = list(spec.actions[seat])
    full = (spec.steps, len(spec.states), len(actions))
    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        array = np.zeros(())
    if not array.ndim or array.shape != full[-array.ndim :]:
        found = f"an array of shape {array.shape}" if array.ndim else repr(given)
        raise InputError(
            f"{SEAT_NAMES[seat]}'s policy must be a Policy, 'uniform', a dict, a function or an "
            f"array of shape {full[2:]}, {full[1:]} or {full}, not {found}"
        )

    def rule(state: Any, step: int) -> dict[Any, float]:
        where = (step, spec.states.find(state))[3 - array.ndim :] if array.ndim > 1 else ()
        return dict(zip(actions, array[where].tolist(), strict=True))

    return FunctionPolicy(spec, seat, rule, stationary=array.ndim < 3)


def check_step(step: Any, horizon: int | None, *, or_end: bool = False) -> int:
    checked = check_count("step", step, least=0)
    if horizon is not None and checked >= horizon + or_end:
        raise InputError(f"step {step} is past the horizon: steps run from 0 to {horizon - 1}")
    return checked


def check_vectors(states: Any, size: int) -> Floats:
    """A new [n, size] array of the states."""
    try:
        vectors = np.array(states, dtype=np.float64).reshape(len(states), size)
    except (TypeError, ValueError):
        odd = next((state for state in states if np.size(state) != size), states[0])
        raise InputError(f"a state must be a vector of {size} numbers, not {odd!r}") from None
    if not np.isfinite(vectors).all():
        raise InputError(f"the state {vectors[~np.isfinite(vectors).all(1)][0]} is not finite")
    return vectors
