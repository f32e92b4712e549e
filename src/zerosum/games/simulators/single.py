"""Batches of states, stepped one at a time by the user's Python functions."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Bools, Floats, Ints
from zerosum.errors import InputError
from zerosum.games.dynamics import Dynamics, Outcome
from zerosum.games.labels import CopiedLabels, Key, Labels
from zerosum.games.simulators.action_lists import ActionLister
from zerosum.games.simulators.streams import by_row
from zerosum.games.spec import Spec
from zerosum.games.states.encoding import encoding_or_reason
from zerosum.games.states.reader import ActionLists, Reader, check_action_lists
from zerosum.games.states.structure import (
    classes_in,
    copied,
    from_json,
    objects,
    plain_key,
    to_json,
)
from zerosum.games.states.view import Legal, View


@dataclass(frozen=True)
class Functions:
    """The user's."""

    reset: Callable[[np.random.Generator], Any]
    step: Callable[[Any, Any, Any, np.random.Generator], Any]
    actions: Callable[[Any], Any] | None
    key: Key | None

    def dynamics(self, declared: Spec) -> Dynamics:
        """One start shows what kind of thing a state is."""
        sample = _started(self.reset(np.random.default_rng(0)))
        encoding, reason = encoding_or_reason(sample)
        by_key = encoding is None and self.key is not None
        if self.key is not None and by_key:
            encoding = encoding_or_reason(self.key(sample))[0]
        reader = _SingleReader(self.actions, self.key if by_key else None)
        spec = replace(declared, reader=reader, encoding=encoding, unencodable=reason)
        if isinstance(sample, np.ndarray) and self.key is None and encoding is not None:
            spec = replace(spec, vector_size=sample.size, continuous=sample.dtype.kind == "f")
            return _OnArrays(self, spec)
        if self.key is not None and not _is_structure(sample):
            return _OnOpaqueObjects(self, replace(spec, states=CopiedLabels(key=self.key)))
        # A state that can change is known by its parts, even if it has a hash.
        misleading = _hashable(sample) and _is_structure(sample) and _can_change(sample)
        key = self.key or (plain_key if misleading else None)
        return _OnObjects(self, replace(spec, states=Labels(key=key)), sample)


class _SingleReader(Reader):
    def __init__(self, actions: Callable[[Any], Any] | None, encoded_key: Key | None) -> None:
        self.actions, self.encoded_key = actions, encoded_key
        self.all_legal, self.by_row = actions is None, actions is not None

    def legal_actions(self, state: Any, step: int = 0) -> ActionLists | None:
        return None if self.actions is None else check_action_lists(state, self.actions(state))

    def encodable(self, states: Array) -> Array:
        return states if self.encoded_key is None else objects(map(self.encoded_key, states))


class OneByOne(Dynamics):
    """The user's step may change its state in place, or hand back a buffer that it will reuse."""

    in_batches = False

    def __init__(self, functions: Functions, spec: Spec) -> None:
        self.functions, self.spec = functions, spec
        self.legal_at_horizon = functions.actions is None
        self._lister: ActionLister | None = None

    @property
    def lister(self) -> ActionLister:
        if self._lister is None or self._lister.labels is not self.spec.actions:
            self._lister = ActionLister(self.spec.legal_actions, self.spec.actions)
        return self._lister

    def legal(self, states: Array) -> Legal:
        if self.functions.actions is None:
            return super().legal(states)
        return self.lister.legal(states, hashable=self._immutable(states))

    def _immutable(self, states: Array) -> bool:
        return False

    def _stepped(
        self, states: Array, given: Any, a: Ints, b: Ints, rng: np.random.Generator, *, copy: bool
    ) -> tuple[Sequence[Any], Floats]:
        """Steps `given`, which are the states or copies of them."""
        first, second = self._actions(states, a, b)
        step, results = self.functions.step, []
        try:
            for state, x, y, own in zip(given, first, second, by_row(rng, len(a)), strict=True):
                result = step(state, x, y, own)
                if copy and type(result) is tuple and len(result) == 2 and result[0] is not state:
                    following, reward = result
                    is_array = type(following) is np.ndarray  # the usual case saves a call
                    result = following.copy() if is_array else copied(following), reward
                results.append(result)
        except Exception as error:
            error.add_note(
                f"in step, from state {states[len(results)]!r} with actions ({x!r}, {y!r})"
            )
            raise
        return self._checked(results, states, a, b)

    def step_every_way(
        self, states: Array, a: Ints, b: Ints, replay: Callable[[Any], list[Any]]
    ) -> tuple[Ints, Outcome]:
        """Each row's outcomes, where `replay(call)` lists `call(rng)` for several generators.

        Returns the row of each outcome too.
        """
        step, results, counts = self.functions.step, [], []
        last, plain = None, False
        for state, x, y in zip(states, *self._actions(states, a, b), strict=True):
            if state is not last:
                last, plain = state, _is_plain(state)
            call = partial(step, state, x, y) if plain else partial(_step_a_copy, step, state, x, y)
            results += (own := replay(call))
            counts.append(len(own))
        rows = np.arange(len(states)).repeat(counts)
        return rows, self._outcome(states, *self._checked(results, states[rows], a[rows], b[rows]))

    def _outcome(self, states: Array, successors: Sequence[Any], rewards: Floats) -> Outcome:
        return objects(successors), rewards, _ended(successors)

    def _actions(self, states: Array, a: Ints, b: Ints) -> tuple[list[Any], list[Any]]:
        if self.functions.actions is None:
            return a.tolist(), b.tolist()
        return self.lister.actions(states, 0, a), self.lister.actions(states, 1, b)

    def _checked(
        self, results: list[Any], states: Array, a: Ints, b: Ints
    ) -> tuple[Sequence[Any], Floats]:
        try:
            successors, paid = zip(*results, strict=True)
            rewards = np.array(paid, dtype=np.float64).reshape(len(results))
            if np.isfinite(rewards).all():
                return successors, rewards
        except (TypeError, ValueError):
            pass
        at = next((i for i, result in enumerate(results) if not _well_formed(result)), 0)
        first, second = self._actions(states, a, b)
        raise InputError(
            f"state {states[at]!r}, actions ({first[at]!r}, {second[at]!r}): step must "
            f"return (next state or None, finite reward), not {results[at]!r}"
        )


class _OnArrays(OneByOne):
    """States that are NumPy arrays, stacked into one."""

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        return self._stacked([copied(_started(self.functions.reset(rng))) for _ in range(count)])

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        return self._outcome(states, *self._stepped(states, states.copy(), a, b, rng, copy=True))

    def _outcome(self, states: Array, successors: Sequence[Any], rewards: Floats) -> Outcome:
        over = _ended(successors)
        if over.any():
            successors = [states[0] if state is None else state for state in successors]
        return self._stacked(successors), rewards, over

    def _stacked(self, states: Sequence[Any]) -> Array:
        assert self.spec.encoding is not None
        (field,) = self.spec.encoding.fields
        return field.check_finite(field.numbers(states))


class _OnObjects(OneByOne):
    """Any other states. Those that can change are copied before the user's step sees them."""

    def __init__(self, functions: Functions, spec: Spec, sample: Any) -> None:
        super().__init__(functions, spec)
        self._classes = {kind.__name__: kind for kind in (tuple, list, dict, *classes_in(sample))}

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        starts = (_started(self.functions.reset(rng)) for _ in range(count))
        keyed = self.spec.states.key is not None
        return objects(copied(x) if keyed or not _hashable(x) else x for x in starts)

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        copy = not self._immutable(states)
        given = map(copied, states) if copy else states.tolist()
        return self._outcome(states, *self._stepped(states, given, a, b, rng, copy=copy))

    def _immutable(self, states: Array) -> bool:
        return self.spec.states.key is None and _hashable(tuple(states.tolist()))

    def states_to_arrays(self, states: Array) -> Arrays | None:
        try:
            text = json.dumps([to_json(state, self._classes) for state in states])
        except TypeError:
            return None
        return {"states": np.frombuffer(text.encode(), dtype=np.uint8)}

    def states_from_arrays(self, arrays: Arrays) -> Array:
        return objects(from_json(x, self._classes) for x in json.loads(arrays["states"].tobytes()))


class _OnOpaqueObjects(OneByOne):
    """Objects of the user's own classes, told apart by their key.

    A copy of one may be slow, or not the same to the user's code, so step gets the object itself
    and may use it up. Each is therefore numbered on arrival, and none can be restarted from.
    """

    restartable = False

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        return objects(_started(self.functions.reset(rng)) for _ in range(count))

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        return self._outcome(states, *self._stepped(states, states, a, b, rng, copy=False))

    def view(self, states: Array, legal: Legal) -> View:
        codes = np.array(list(map(self.spec.states.add, states)), dtype=np.int64)
        return View(self.spec, codes, legal, raw=states)


def _step_a_copy(step: Any, state: Any, a: Any, b: Any, rng: np.random.Generator) -> Any:
    result = step(own := copied(state), a, b, rng)
    return result if type(result) is tuple and result and result[0] is own else copied(result)


def _is_plain(state: Any) -> bool:
    """Numbers, strings, and tuples and frozen dataclasses of them, which nothing can change."""
    if is_dataclass(state) and state.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return all(_is_plain(getattr(state, field.name)) for field in fields(state))
    if isinstance(state, tuple):
        return all(map(_is_plain, state))
    return state is None or isinstance(state, int | float | str | np.number)


def _started(state: Any) -> Any:
    if state is None:
        raise InputError("reset must return a state, not None")
    return state


def _ended(successors: Sequence[Any]) -> Bools:
    return np.frombuffer(bytearray([state is None for state in successors]), dtype=bool)


def _hashable(state: Any) -> bool:
    try:
        hash(state)
    except TypeError:
        return False
    return True


def _can_change(state: Any) -> bool:
    return any(
        kind.__hash__ is None or (is_dataclass(kind) and not kind.__dataclass_params__.frozen)  # type: ignore[attr-defined]
        for kind in classes_in(state)
    )


def _is_structure(state: Any) -> bool:
    try:
        plain_key(state)
    except (InputError, RecursionError):
        return False
    return True


def _well_formed(result: Any) -> bool:
    try:
        _, reward = result
        return math.isfinite(reward)
    except (TypeError, ValueError):
        return False
