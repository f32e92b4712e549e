"""Rules on whole arrays of numbered states: the way to write games too large for tables."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zerosum.arrays import Bools, Ints
from zerosum.games.known.table import END
from zerosum.games.spec import Range


class Rules(ABC):
    """Subclass this and pass an instance to `Game.from_batched_rules`.

    States are the numbers below `states`. The next `chances` numbers are chance positions, which
    take no step. A move leads to a state, a chance position or END; chance leads to a state or END.
    """

    END = END

    states: int
    chances: int = 0
    start: int = 0  # a state or a chance position
    actions: tuple[Sequence[Hashable], Sequence[Hashable]]  # a and b below index these labels
    reward_range: Range | None = None  # of a move together with its chance
    return_range: Range | None = None

    def legal(self, states: Ints) -> tuple[Bools, Bools]:
        """Masks [A, N] and [B, N] for N states. By default everything is legal."""
        first, second = (np.ones((len(own), len(states)), dtype=bool) for own in self.actions)
        return first, second

    @abstractmethod
    def move(self, states: Ints, a: Ints, b: Ints) -> tuple[ArrayLike, ArrayLike]:
        """Where each joint move leads, and max's reward. The three arrays broadcast together."""

    def chance(self, positions: Ints) -> Sequence[tuple[ArrayLike, ArrayLike, ArrayLike]]:
        """[(probability, next state, reward), ...], each part a number or one per position."""
        raise NotImplementedError("rules with chance positions must define chance()")

    def level(self, states: Ints) -> Ints | None:
        """Optional: a positive count that every move lowers, such as the cards in hand.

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
