"""Rules on whole arrays of numbered states: the way to write games too large for tables."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zerosum.arrays import Bools, Ints
from zerosum.games.known.expansion import END
from zerosum.games.spec import Range


class Rules(ABC):
    """Subclass this and pass an instance to `Game.from_batched_rules`.

    States are the numbers below `states`. The next `chances` numbers are chance positions, which
    take no step. A joint action leads to a state, a chance position or END; chance leads to a
    state or END.

    Attributes:
        states: How many states there are.
        chances: How many chance positions there are.
        start: A state or a chance position.
        actions: Max's labels and min's, which `a` and `b` index.
        reward_range: (low, high) of one step, with its chance.
        return_range: (low, high) of an episode. Learners need the ranges for their bounds, unless
            the game has no levels and can be stored.

    Example:
        >>> class Pennies(zs.Rules):
        ...     states, actions = 1, ("HT", "HT")
        ...
        ...     def move(self, states, a, b):
        ...         return self.END, 1.0 * (a == b)
        >>> zs.solve(zs.Game.from_batched_rules(Pennies())).value
        0.5
    """

    END = END

    states: int
    chances: int = 0
    start: int = 0
    actions: tuple[Sequence[Hashable], Sequence[Hashable]]
    reward_range: Range | None = None
    return_range: Range | None = None

    def legal(self, states: Ints) -> tuple[Bools, Bools]:
        """Masks [A, N] and [B, N] for N states. By default everything is legal."""
        first, second = (np.ones((len(own), len(states)), dtype=bool) for own in self.actions)
        return first, second

    @abstractmethod
    def move(self, states: Ints, a: Ints, b: Ints) -> tuple[ArrayLike, ArrayLike]:
        """Where each joint action leads, and max's reward. The three arrays broadcast together.

        They may have any shape, and hold legal actions only.
        """

    def chance(self, positions: Ints) -> Sequence[tuple[ArrayLike, ArrayLike, ArrayLike]]:
        """[(probability, next state, reward), ...], each part a number or one per position."""
        raise NotImplementedError("rules with chance positions must define chance()")

    def level(self, states: Ints) -> Ints | None:
        """Optional: a positive count that every step lowers, such as the cards in hand.

        It is asked of chance positions too, which take the highest level among their states.
        Levels let the game be solved straight from these rules, with no transitions stored.
        """
        return None

    def label(self, state: int) -> Hashable:
        """How users name a state."""
        return state

    def code(self, label: Any) -> int:
        """The inverse of `label`."""
        return int(label)
