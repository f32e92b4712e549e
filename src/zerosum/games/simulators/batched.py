"""A simulator whose functions step many episodes at once. `Simulator.batched` builds one."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.errors import InputError
from zerosum.games.episodes.environment import Environment, Step, View, all_legal, legal_from_mask
from zerosum.games.ragged import PAD
from zerosum.games.simulators.simulator import Simulator
from zerosum.games.spec import SEAT_NAMES, SEATS, Menus, Spec
from zerosum.games.states.positions import as_floats, check_mask, check_vectors


class BatchedSimulator(Simulator):
    reset: Callable[..., Any]
    legal: Callable[[Any], Any] | None = None

    @cached_property
    def example(self) -> Array:
        """Two starts, which show the states' shape and type."""
        return self.starts(2, np.random.default_rng(0))

    def _sample(self) -> Any:
        return self.example[0]

    @cached_property
    def spec(self) -> Spec:
        spec = super().spec
        return spec if self.legal is None else replace(spec, menus=self.menus, masks=self.masks)

    def starts(self, count: int, rng: np.random.Generator) -> Array:
        return _check_states("reset", self.reset(count, rng), count)

    def masks(self, states: Any) -> tuple[Bools, Bools]:
        assert self.legal is not None and self.counts is not None
        states = np.array(states).reshape(len(states), *self.example.shape[1:])
        masks = self.legal(states)
        if not isinstance(masks, tuple | list) or len(masks) != 2:
            raise InputError("legal must return a pair: max's mask and min's")
        first, second = (
            check_mask(f"legal's mask for {SEAT_NAMES[s]}", masks[s], (len(states), self.counts[s]))
            for s in SEATS
        )
        return first, second

    def menus(self, state: Any, step: int = 0) -> Menus:
        first, second = (np.flatnonzero(mask).tolist() for mask in self.masks([state]))
        return first, second

    def environment(self) -> Environment:
        return _BatchedEnvironment(self, replace(self.spec, **self._new_labels()))


class _BatchedEnvironment:
    def __init__(self, simulator: BatchedSimulator, spec: Spec) -> None:
        self.simulator, self.spec = simulator, spec

    def reset(self, count: int, rng: np.random.Generator) -> View:
        self._rng, self._steps = rng, 0
        return self._arrive(self.simulator.starts(count, rng))

    def step(self, a: Ints, b: Ints) -> Step:
        count = len(self._states)
        result = self.simulator.step(self._states, a, b, self._rng)
        if not isinstance(result, tuple | list) or len(result) != 3:
            raise InputError("a batched step must return (next states, rewards, which are over)")
        rewards, over = as_floats(result[1]).copy(), as_floats(result[2])
        if rewards.shape != (count,) or not np.isfinite(rewards).all():
            raise InputError(f"step must return {count} finite rewards, not {result[1]!r}")
        if over.shape not in ((), (count,)) or not ((over == 0) | (over == 1)).all():
            raise InputError(f"step must say by {count} booleans which are over, not {result[2]!r}")
        terminated = np.broadcast_to(over, count) == 1
        self._steps += 1
        states = _check_states("step", result[0], count)
        return Step(rewards, terminated, self._arrive(states[~terminated]))

    def _arrive(self, states: Array) -> View:
        spec, self._states = self.spec, states
        if spec.vector_size is not None:
            observed: Array = check_vectors(states, spec.vector_size)
        elif states.ndim != 1:
            raise InputError(
                f"the states began as whole numbers, but now have shape {states.shape}"
            )
        else:
            distinct, places = np.unique(states, return_inverse=True)
            observed = np.array(list(map(spec.states.add, distinct.tolist())), np.int64)[places]
        if self.simulator.legal is None or not len(states):
            return View(spec, observed, all_legal(spec, len(states)))
        if self._steps == spec.horizon:  # the user's rules need not reach past the horizon
            nothing = np.full((len(states), 1), PAD, dtype=np.int32)
            return View(spec, observed, (nothing, nothing))
        first, second = map(legal_from_mask, self.simulator.masks(states))
        return View(spec, observed, (first, second))


def _check_states(name: str, given: Any, count: int) -> Array:
    """A copy, as the user's functions may reuse their arrays or change them in place."""
    try:
        states = np.array(given)
    except ValueError:
        states = np.array(None)
    if states.shape[:1] != (count,) or states.dtype.kind not in (
        "biuf" if states.ndim > 1 else "iu"
    ):
        raise InputError(
            f"{name} must return {count} states, as whole numbers [n] or vectors [n, d], not an "
            f"array of shape {states.shape} and type {states.dtype}"
        )
    return states
