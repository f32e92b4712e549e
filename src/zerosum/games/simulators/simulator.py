"""A game known only through the user's reset and step functions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.arrays import Array, Arrays, Ints
from zerosum.games.dynamics import Dynamics, Outcome
from zerosum.games.episodes.environment import Environment
from zerosum.games.labels import Key
from zerosum.games.playable import Playable
from zerosum.games.simulators.base import afresh, check_counts, check_functions, declared_spec
from zerosum.games.simulators.batched import BatchFunctions
from zerosum.games.simulators.single import Functions
from zerosum.games.spec import Range, Spec
from zerosum.games.states.view import Legal, View


class Simulator(Playable):
    """A game that can only be played.

    `learn` and `evaluate` first play about 1,000 steps, and refuse a `step` that remembers
    something outside its state. In `learn` these take at most a tenth of the budget, so a budget
    under 600 steps has no such check.

    With a discount and no horizon, an episode is cut once the discount's power is below 0.001 and
    the largest declared reward, discounted, is below 0.01 units. The unit is 1, or the smaller
    limit of the declared range if that is less and not 0. So declare `reward_range` if a large
    reward may come late. A horizon or a discount may mean at most 100,000 steps.

    With neither, an episode may last 10,000 steps. A simulator whose random play is still being
    paid there is refused, and a longer sampled episode counts what it had collected, with a
    warning. Learners of whole episodes cut one that only goes round in circles, from step 128 on.

    Args:
        reset: `reset(rng)` gives a first state: a number, a string, a NumPy array, or a tuple,
            list, dictionary or dataclass of them.
        step: `step(state, a, b, rng)` gives (next state or None at the end, max's reward). It must
            depend on its arguments alone, as many episodes are interleaved.
        actions: Two counts of at most 100,000, or a function from a state to max's and min's
            actions.
        horizon: The most steps of an episode.
        discount: The weight of each step relative to the one before.
        reward_range: (low, high) of one reward. A run needs this or the next for its bounds. A
            reward outside it stops the run.
        return_range: (low, high) of an episode's discounted sum. Alone, it gives bounds if a state,
            both actions and the next state fix the reward. With no clock, bounds need it, and it
            must cover endless play.
        key: `key(state)` turns other objects into numbers, strings and tuples.

    Example:
        >>> def step(state, a, b, rng):
        ...     return None, 1.0 if a == b else -1.0
        >>> pennies = zs.Simulator(lambda rng: 0, step, (2, 2), horizon=1)
        >>> zs.learn(pennies, episodes=200).max_policy.probabilities(0)
        {0: 0.5, 1: 0.5}
    """

    def __init__(
        self,
        reset: Callable[[np.random.Generator], Any],
        step: Callable[[Any, Any, Any, np.random.Generator], tuple[Any, float]],
        actions: tuple[int, int] | Callable[[Any], Any],
        horizon: int | None = None,
        *,
        discount: float | None = None,
        reward_range: Range | None = None,
        return_range: Range | None = None,
        key: Key | None = None,
    ) -> None:
        check_functions(reset=reset, step=step, key=repr if key is None else key)
        self.key, self.counts = key, None if callable(actions) else check_counts(actions)
        self._declared = declared_spec(self.counts, horizon, discount, reward_range, return_range)
        self._functions: Functions | BatchFunctions = Functions(
            reset, step, actions if callable(actions) else None, key
        )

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

        Args:
            reset: `reset(n, rng)` gives the states: an array [n, ...], or a dictionary, tuple or
                dataclass of such arrays.
            step: `step(states, a, b, rng)` gives (next states, max's rewards [n], which are over).
            actions: Max's and min's numbers of actions.
            horizon: As for `Simulator`.
            legal: `legal(states)` gives max's mask [n, A] and min's [n, B]. By default every
                action is legal.
            discount: As for `Simulator`.
            reward_range: As for `Simulator`.
            return_range: As for `Simulator`.

        Returns:
            The simulator.

        Example:
            >>> def step(states, a, b, rng):
            ...     return states, np.where(a == b, 1.0, -1.0), True
            >>> zs.Simulator.batched(lambda n, rng: np.zeros(n, int), step, (2, 2), horizon=1)
            <Simulator simulator: horizon 1, discount 1>
        """
        check_functions(legal=repr if legal is None else legal)
        counts = check_counts(actions)
        simulator = Simulator(
            reset, step, counts, horizon,  # type: ignore[arg-type]
            discount=discount, reward_range=reward_range, return_range=return_range,
        )  # fmt: skip
        simulator._functions = BatchFunctions(reset, step, legal)
        return simulator

    @cached_property
    def _dynamics(self) -> Dynamics:
        return self._functions.dynamics(self._declared)

    @cached_property
    def spec(self) -> Spec:  # type: ignore[override]
        return self._dynamics.spec

    @property
    def restartable(self) -> bool:  # type: ignore[override]
        return self._dynamics.restartable

    @property
    def fingerprint(self) -> str:
        """Functions cannot be compared, so this covers only what the simulator declares."""
        declared = (self.horizon, self.discount, self.counts, self.spec.vector_size)
        return "simulator: horizon {}, discount {}, actions {}, vector size {}".format(*declared)

    def reset(self, count: int, rng: np.random.Generator) -> Array:
        return self._dynamics.reset(count, rng)

    def legal(self, states: Array) -> Legal:
        return self._dynamics.legal(states)

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        return self._dynamics.step(states, a, b, rng)

    def view(self, states: Array, legal: Legal) -> View:
        return self._dynamics.view(states, legal)

    def states_to_arrays(self, states: Array) -> Arrays | None:
        return self._dynamics.states_to_arrays(states)

    def states_from_arrays(self, arrays: Arrays) -> Array:
        return self._dynamics.states_from_arrays(arrays)

    def environment(self) -> Environment:
        return Environment(self._dynamics.with_spec(afresh(self.spec, self.counts)))
