"""Markov policies: what every kind offers, the uniform one, and users' own functions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Floats, Ints
from zerosum.errors import InputError
from zerosum.games import kernels
from zerosum.games.episodes.environment import View
from zerosum.games.known.table import PROBABILITY_TOLERANCE
from zerosum.games.labels import Labels, action_labels
from zerosum.games.ragged import PAD
from zerosum.games.spec import SEAT_NAMES, SEATS, Spec, check_count
from zerosum.games.states.positions import as_floats, batch_view_of, check_vectors, view_of


class Chances(NamedTuple):
    actions: list[Any]
    probabilities: Floats  # [n, len(actions)]


@dataclass(frozen=True)
class BatchRule:
    rule: Callable[[Any, int], Any]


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
        weights = self.weights(self._in_own_actions(view.seen_by(self.seat)), step)
        weights = np.ascontiguousarray(weights, dtype=np.float64)
        kernels.normalise(weights, view.legal[self.seat])
        return weights

    def probabilities(
        self, state: Any, step: int = 0, legal: Iterable[Any] | None = None
    ) -> dict[Any, float]:
        """{legal action: probability}. Give `legal` where only you know the legal actions."""
        step = check_step(step, self.spec.horizon)
        if legal is not None and (isinstance(legal, str) or not isinstance(legal, Iterable)):
            raise InputError(f"legal must list actions, not be {legal!r}")
        if isinstance(legal, np.ndarray) and legal.dtype in (bool, np.int8):
            raise InputError("legal must list actions, not be a mask: use numpy.flatnonzero(mask)")
        view = view_of(self.spec, self.seat, [state], step, None if legal is None else [legal])
        labels, row = view.spec.actions[self.seat], self.batch(view, step)[0].tolist()
        codes = view.legal[self.seat][0].tolist()
        return {labels[code]: p for code, p in zip(codes, row, strict=True) if code != PAD}

    def act(
        self, state: Any, step: int, rng: np.random.Generator, legal: Iterable[Any] | None = None
    ) -> Any:
        """Draw one action."""
        chances = self.probabilities(state, step, legal)
        return list(chances)[_draw(np.array([list(chances.values())]), rng)[0]]

    def batch_probabilities(self, states: Any, step: int = 0, legal: Any = None) -> Chances:
        """The actions, and their probabilities [n, actions] in each of n states.

        `legal` is a mask of that shape, where only you know the legal actions.
        """
        step = check_step(step, self.spec.horizon)
        view = batch_view_of(self.spec, self.seat, states, step, legal)
        actions = list(view.spec.actions[self.seat])
        table = np.zeros((len(view), len(actions) + 1))  # the last column takes the padding
        if len(view):
            np.put_along_axis(table, view.legal[self.seat], self.batch(view, step), axis=1)
        return Chances(actions, np.ascontiguousarray(table[:, :-1]))

    def batch_act(
        self, states: Any, step: int, rng: np.random.Generator, legal: Any = None
    ) -> Array:
        """Draw one action in each state. The array holds integers if all the actions are."""
        actions, table = self.batch_probabilities(states, step, legal)
        whole = all(type(action) is int for action in actions)
        return np.fromiter(actions, np.int64 if whole else object)[_draw(table, rng)]

    @staticmethod
    def batched(rule: Callable[[Any, int], Any]) -> "BatchRule":
        """Marks `rule(states, step) -> [n, actions]` as a policy that acts on whole batches."""
        if not callable(rule):
            raise InputError(f"a batched policy must be a function, not {rule!r}")
        return BatchRule(rule)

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
        legal, labels = view.legal[self.seat], view.spec.actions[self.seat]
        rows = np.flatnonzero((legal != PAD).sum(axis=1) > 1)
        asked, places = rows, np.arange(len(rows))
        if view.states.ndim == 1:  # ask once for each state, if its actions are always the same
            _, firsts, inverse = np.unique(view.states[rows], True, True)
            if (legal[rows[firsts]][inverse] == legal[rows]).all():
                asked, places = rows[firsts], inverse
        answers = [
            self._checked(state, self.rule(state, step), codes, labels)
            for state, codes in zip(view.take(asked).items(), legal[asked].tolist(), strict=True)
        ]
        weights = np.zeros(legal.shape)
        weights[rows] = np.array(answers).reshape(len(asked), legal.shape[1])[places]
        return weights

    def _checked(self, state: Any, chances: Any, legal: list[int], labels: Labels) -> list[float]:
        if not isinstance(chances, Mapping):
            raise self._fault(state, f"must be {{action: probability}}, not {chances!r}")
        columns = {code: column for column, code in enumerate(legal) if code != PAD}
        row = [0.0] * len(legal)
        for action, chance in chances.items():
            if not isinstance(chance, float | np.number | Real) or not float(chance) >= 0:
                raise self._fault(state, f"gives {action!r} the probability {chance!r}")
            if float(chance) > 0:
                if (column := columns.get(labels.find(action))) is None:
                    raise self._fault(state, f"plays {action!r}, which is not legal there")
                row[column] = float(chance)
        if abs(sum(row) - 1) > PROBABILITY_TOLERANCE:
            raise self._fault(state, f"has probabilities that sum to {sum(row):g}, not 1")
        return row

    def _fault(self, state: Any, what: str) -> InputError:
        return InputError(f"{SEAT_NAMES[self.seat]}'s policy in state {state!r} {what}")


class _BatchPolicy(FunctionPolicy):
    """The user's `rule(states, step) -> [n, actions]`, with columns in the game's order."""

    def __init__(
        self, spec: Spec, seat: int, rule: Callable[[Any, int], Any], *, stationary: bool
    ) -> None:
        super().__init__(spec, seat, rule, stationary=stationary)
        self.actions = action_labels(spec.actions[seat])
        if not len(self.actions):
            raise InputError("a batched policy needs a game whose actions are known in advance")

    def _table(self, view: View, step: int) -> Floats:
        states, shape = view.items(), (len(view), len(self.actions))
        size = view.spec.vector_size
        answer = self.rule(states if size is None else check_vectors(states, size), step)
        table = as_floats(answer)
        if table.shape != shape:
            found = f"shape {table.shape}" if table.ndim else repr(answer)
            raise InputError(f"a batched policy must return an array of shape {shape}, not {found}")
        return table

    def weights(self, view: View, step: int) -> Floats:
        table = self._table(view, step)
        codes = self.actions.translate(view.legal[self.seat], view.spec.actions[self.seat])
        weights = np.where(codes >= 0, np.take_along_axis(table, codes, axis=1), 0)
        totals = np.stack([table.sum(axis=1), weights.sum(axis=1)])
        sound = (table >= 0).all(axis=1) & (abs(totals - 1) <= PROBABILITY_TOLERANCE).all(axis=0)
        for row in np.flatnonzero(~sound & ((codes >= 0).sum(axis=1) > 1))[:1]:
            (state,) = view.take(np.array([row])).items()
            raise self._fault(state, f"is {table[row]}: no distribution over legal actions")
        return weights


class _ArrayPolicy(_BatchPolicy):
    """Its rule is a look-up by state code, which needs no labels."""

    def _table(self, view: View, step: int) -> Floats:
        return self.rule(view, step)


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

        def look_up(state: Any, step: int) -> Any:
            key = tuple(state.tolist()) if isinstance(state, np.ndarray) else state
            return given.get(key) if by_state else given

        return FunctionPolicy(spec, seat, look_up, stationary=True)
    if isinstance(given, BatchRule):
        return _BatchPolicy(spec, seat, given.rule, stationary=spec.steps is None)
    if callable(given):
        return FunctionPolicy(spec, seat, given, stationary=spec.steps is None)
    return _array_policy(given, spec, seat)


def _array_policy(given: Any, spec: Spec, seat: int) -> Policy:
    full = (spec.steps, len(spec.states), len(spec.actions[seat]))
    array = as_floats(given)
    if not array.ndim or array.shape != full[-array.ndim :]:
        found = f"an array of shape {array.shape}" if array.ndim else repr(given)
        raise InputError(
            f"{SEAT_NAMES[seat]}'s policy must be a Policy, 'uniform', a dict, a function or an "
            f"array of shape {full[2:]}, {full[1:]} or {full}, not {found}"
        )

    def rule(view: View, step: int) -> Floats:
        if array.ndim == 1:
            return np.broadcast_to(array, (len(view), len(array)))
        return (array[step] if array.ndim == 3 else array)[view.codes_in(spec.states)]

    return _ArrayPolicy(spec, seat, rule, stationary=array.ndim < 3)


def check_step(step: Any, horizon: int | None, *, or_end: bool = False) -> int:
    checked = check_count("step", step, least=0)
    if horizon is not None and checked >= horizon + or_end:
        raise InputError(f"step {step} is past the horizon: steps run from 0 to {horizon - 1}")
    return checked


def _draw(table: Floats, rng: np.random.Generator) -> Ints:
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"rng must be a numpy.random.Generator, not {rng!r}")
    return kernels.draw_columns(table, rng.random(len(table)))
