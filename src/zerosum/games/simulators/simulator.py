"""A game known only through the user's reset and step functions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import InputError
from zerosum.games.episodes.environment import Environment, Step, View, all_legal
from zerosum.games.labels import CopiedLabels, Key, Labels, action_labels
from zerosum.games.ragged import PAD
from zerosum.games.spec import (
    SEATS,
    Menus,
    Range,
    Spec,
    check_clock,
    check_count,
    check_menus,
    check_range,
)
from zerosum.games.states.positions import check_vectors, padded

MAX_ACTIONS = 100_000

Reset = Callable[[np.random.Generator], Any]
Move = Callable[[Any, Any, Any, np.random.Generator], tuple[Any, float]]


class Simulator:
    """A game that can only be played.

    reset(rng) gives a state: something hashable, or a NumPy vector.
    step(state, a, b, rng) gives (next state or None at the end, max's reward). It must depend on
    its arguments alone, as many episodes are interleaved and experience is pooled across steps.
    actions is two counts, or a function from a state to max's and min's actions.
    reward_range limits one reward and return_range an episode's; a run needs one for its bounds.
    key(state) turns other states into numbers, strings and tuples, so that policies save.
    """

    name = "simulator"

    def __init__(
        self,
        reset: Reset,
        step: Move,
        actions: tuple[int, int] | Callable[[Any], Any],
        horizon: int | None = None,
        *,
        discount: float | None = None,
        reward_range: Range | None = None,
        return_range: Range | None = None,
        key: Key | None = None,
    ) -> None:
        for name, function in (("reset", reset), ("step", step)):
            if not callable(function):
                raise InputError(f"{name} must be a function, not {function!r}")
        if key is not None and not callable(key):
            raise InputError(f"key must be a function, not {key!r}")
        self.reset, self.step, self.actions, self.key = reset, step, actions, key
        self.counts = None if callable(actions) else _check_counts(actions)
        self.horizon, self.discount = check_clock(horizon, discount)
        if self.horizon is None and self.discount == 1:
            raise InputError("a simulator needs a horizon or a discount")
        self.reward_range = check_range("reward_range", reward_range)
        self.return_range = check_range("return_range", return_range)

    @staticmethod
    def batched(
        reset: Callable[[int, np.random.Generator], Any],
        step: Callable[[Any, Ints, Ints, np.random.Generator], Any],
        actions: tuple[int, int],
        horizon: int | None = None,
        *,
        legal: Callable[[Any], Any] | None = None,
        discount: float | None = None,
        reward_range: Range | None = None,
        return_range: Range | None = None,
    ) -> "Simulator":
        """A simulator that steps n episodes in one call.

        reset(n, rng) gives the states: [n] whole numbers, or [n, d] vectors.
        step(states, a, b, rng) gives (next states, max's rewards [n], whether each is over [n]).
        legal(states) gives max's mask [n, A] and min's [n, B]; by default every action is legal.
        """
        from zerosum.games.simulators.batched import BatchedSimulator

        simulator = BatchedSimulator(
            reset, step, _check_counts(actions), horizon,  # type: ignore[arg-type]
            discount=discount, reward_range=reward_range, return_range=return_range,
        )  # fmt: skip
        if legal is not None and not callable(legal):
            raise InputError(f"legal must be a function, not {legal!r}")
        simulator.legal = legal
        return simulator

    def __repr__(self) -> str:
        return f"<Simulator {self.name}: horizon {self.horizon}, discount {self.discount:g}>"

    def menus(self, state: Any, step: int = 0) -> Menus:
        assert callable(self.actions)
        return check_menus(state, self.actions(state))

    @cached_property
    def spec(self) -> Spec:
        sample = self._sample()
        vector = isinstance(sample, np.ndarray) and self.key is None
        return Spec(
            horizon=self.horizon,
            discount=self.discount,
            menus=self.menus if self.counts is None else None,
            vector_size=sample.size if vector else None,
            continuous=vector and sample.dtype.kind == "f",
            reward_range=self.reward_range,
            return_range=self.return_range,
            **self._new_labels(),
        )

    def _sample(self) -> Any:
        """A start, which shows what kind of thing a state is."""
        return self.reset(np.random.default_rng(0))

    def _new_labels(self) -> dict[str, Any]:
        first, second = (action_labels(range(count)) for count in self.counts or (0, 0))
        states = Labels() if self.key is None else CopiedLabels(key=self.key)
        return {"states": states, "actions": (first, second)}

    @property
    def fingerprint(self) -> str:
        """Functions cannot be compared, so this covers only what the simulator declares."""
        declared = (self.horizon, self.discount, self.counts, self.spec.vector_size)
        return "simulator: horizon {}, discount {}, actions {}, vector size {}".format(*declared)

    def environment(self) -> Environment:
        # Labels of its own, so that a run does not depend on the runs before it.
        spec = replace(self.spec, **self._new_labels())
        return FunctionEnvironment(spec, self.reset, self.step, fixed=self.counts is not None)


class FunctionEnvironment:
    """Steps Python functions one episode at a time. `fixed` says that every action is legal."""

    def __init__(self, spec: Spec, reset: Reset, step: Move, *, fixed: bool = False) -> None:
        self.spec, self._reset, self._step, self._fixed = spec, reset, step, fixed
        self._listings: dict[Menus, tuple[Menus, list[int], list[int]]] = {}
        self._by_state: dict[int, tuple[Menus, list[int], list[int]]] = {}

    def reset(self, count: int, rng: np.random.Generator) -> View:
        self._rng, self._steps = rng, 0
        states = [self._own(self._reset(rng)) for _ in range(count)]
        if any(state is None for state in states):
            raise InputError("reset must return a state, not None")
        self._arrays = isinstance(states[0], np.ndarray)
        return self._arrive(states)

    def step(self, a: Ints, b: Ints) -> Step:
        first, second = a.tolist(), b.tolist()
        if not self._fixed:
            first = [menus[0][column] for menus, column in zip(self._menus, first, strict=True)]
            second = [menus[1][column] for menus, column in zip(self._menus, second, strict=True)]
        step, rng, results = self._step, self._rng, []
        try:
            for state, x, y in zip(self._states, first, second, strict=True):
                result = step(state, x, y, rng)
                if self._arrays and type(result) is tuple and len(result) == 2:
                    result = self._own(result[0]), result[1]
                results.append(result)
        except Exception as error:
            error.add_note(f"in step, from state {state!r} with actions ({x!r}, {y!r})")
            raise
        successors, rewards = self._checked(results, first, second)
        self._steps += 1
        terminated = np.array([state is None for state in successors], dtype=bool)
        view = self._arrive([state for state in successors if state is not None])
        return Step(rewards, terminated, view)

    @staticmethod
    def _own(state: Any) -> Any:
        """A copy of a vector: the user's functions may reuse it, or change it in place."""
        return state.copy() if isinstance(state, np.ndarray) else state

    def _checked(
        self, results: list[Any], first: list[Any], second: list[Any]
    ) -> tuple[Sequence[Any], Floats]:
        try:
            successors, paid = zip(*results, strict=True)
            rewards = np.array(paid, dtype=np.float64).reshape(len(results))
            if np.isfinite(rewards).all():
                return successors, rewards
        except (TypeError, ValueError):
            pass
        at = next((i for i, result in enumerate(results) if not _well_formed(result)), 0)
        raise InputError(
            f"state {self._states[at]!r}, actions ({first[at]!r}, {second[at]!r}): step must "
            f"return (next state or None, finite reward), not {results[at]!r}"
        )

    def _arrive(self, states: list[Any]) -> View:
        spec, self._states = self.spec, states
        if spec.vector_size is None:
            codes = list(map(spec.states.add, states))
            observed: Array = np.array(codes, dtype=np.int64)
        else:
            observed = check_vectors(states, spec.vector_size)
        if self._fixed:
            return View(spec, observed, all_legal(spec, len(states)))
        if self._steps == spec.horizon:  # the user's rules need not reach past the horizon
            nothing = np.full((len(states), 1), PAD, dtype=np.int32)
            return View(spec, observed, (nothing, nothing))
        if spec.vector_size is None:
            known = self._by_state
            for code, state in zip(codes, states, strict=True):
                if code not in known:
                    known[code] = self._listing(state)
            listings = [known[code] for code in codes]
        else:
            listings = [self._listing(state) for state in states]
        self._menus = [listing[0] for listing in listings]
        first, second = (padded([x[1] for x in listings]), padded([x[2] for x in listings]))
        return View(spec, observed, (first, second))

    def _listing(self, state: Any) -> tuple[Menus, list[int], list[int]]:
        assert self.spec.menus is not None
        menus = self.spec.menus(state, self._steps)
        if menus not in self._listings:
            first, second = ([self.spec.actions[s].add(x) for x in menus[s]] for s in SEATS)
            self._listings[menus] = menus, first, second
        return self._listings[menus]


def _check_counts(actions: Any) -> tuple[int, int]:
    if not isinstance(actions, Sequence | np.ndarray) or len(actions) != 2:
        raise InputError(f"actions must be two counts or a function, not {actions!r}")
    first, second = (check_count("each count in actions", n, most=MAX_ACTIONS) for n in actions)
    return first, second


def _well_formed(result: Any) -> bool:
    try:
        _, reward = result
        return math.isfinite(reward)
    except (TypeError, ValueError):
        return False
