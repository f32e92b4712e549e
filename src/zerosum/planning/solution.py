"""What `solve` returns, and the questions that it answers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games import UNKNOWN, Playable, TablePolicy
from zerosum.games.policies.policy import check_step
from zerosum.planning.exact_q import ExactQ, ValuesByStep
from zerosum.planning.planned import PlannedPolicy


@dataclass(frozen=True)
class Opening:
    """A state that the game may start in, and how to play it."""

    state: Any
    chance: float
    value: float
    max_strategy: dict[Any, float]
    min_strategy: dict[Any, float]

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "state": str(self.state),
            "max_strategy": {str(action): p for action, p in self.max_strategy.items()},
            "min_strategy": {str(action): p for action, p in self.min_strategy.items()},
        }


@dataclass(frozen=True)
class Solution:
    """An equilibrium of a known game, with the bounds that certify it. `solve` returns one.

    `nash_conv` is `upper - lower`, and `openings(n)` gives the n likeliest starts, each with its
    chance, value and strategies. The policies never guess: about a state that play cannot reach at
    that step, they are right or raise `InputError`, as `value_at` does. To get that answer, solve
    the game with the state as its start.

    Attributes:
        value: Max's expected return at an equilibrium.
        lower: What `max_policy` secures against a best response.
        upper: What `min_policy` concedes to a best response.
        max_policy: Max's equilibrium policy.
        min_policy: Min's equilibrium policy.
        game: The game that was solved.
        average: Whether the figures are long-run rewards per step, and not returns.

    Example:
        >>> solution = zs.solve("big-match:horizon=10")
        >>> print(round(solution.value, 6), round(solution.value_at("playing", 6), 6))
        5.0 2.0
    """

    value: float
    lower: float
    upper: float
    max_policy: TablePolicy
    min_policy: TablePolicy
    game: Playable = field(repr=False)
    values: ValuesByStep = field(repr=False)
    average: bool = field(default=False, repr=False)

    @property
    def nash_conv(self) -> float:
        """`upper - lower`."""
        return self.upper - self.lower

    def _repr_html_(self) -> str:
        from zerosum.display.pages import summary  # Jinja2 is slow to load

        figures = {name: getattr(self, name) for name in ("value", "lower", "upper", "nash_conv")}
        return summary(self.game.name, figures, self.openings(2), self.game)

    def value_at(self, state: Any, step: int = 0) -> float:
        """The value still to come in that state, discounted from that step.

        Args:
            state: A state that play can reach at that step.
            step: The step, from 0.

        Returns:
            The exact value, in max's rewards.
        """
        spec = self.game.spec
        if check_step(step, spec.horizon, or_end=True) == spec.horizon:
            return 0.0
        layer = self.values.get(0 if self.max_policy.stationary else step)
        code = self.max_policy.states.find(state)
        if code == UNKNOWN:
            raise InputError(f"the game has no state {state!r} in which play goes on")
        if layer is None or (row := layer[0].find(np.array([code]))[0]) == UNKNOWN:
            raise InputError(f"the state {state!r} cannot be reached at step {step}")
        return float(layer[1][row])

    def payoffs_at(self, state: Any, step: int = 0) -> dict[tuple[Any, Any], float]:
        """The exact stage game of a state.

        Args:
            state: A state that play can reach at that step.
            step: The step, from 0.

        Returns:
            {(max's action, min's action): max's reward plus the discounted value that follows}.

        Example:
            >>> game = zs.Game.from_arrays([[[3, 0], [0, 1]]], np.ones((1, 2, 2, 1)), horizon=2)
            >>> print(round(zs.solve(game).payoffs_at(0)[0, 0], 6))
            3.75
        """
        self.value_at(state, step)  # it says why a state has no answer
        return self.q_function.payoffs_at(state, step)

    @cached_property
    def q_function(self) -> ExactQ:
        """The same payoffs and values, for batches of positions."""
        policy = self.max_policy
        following = policy.position_values if isinstance(policy, PlannedPolicy) else None
        return ExactQ(self.game, self.values.copy, following, average=self.average)

    def openings(self, most: int) -> list[Opening]:
        """The likeliest starts."""
        likeliest = sorted(self.game.start.items(), key=lambda pair: -pair[1])[:most]
        policies = (self.max_policy, self.min_policy)
        return [
            Opening(
                state, chance, self.value_at(state), *(p.probabilities(state) for p in policies)
            )
            for state, chance in likeliest
        ]
