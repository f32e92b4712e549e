"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Arrays
from zerosum.errors import InputError
from zerosum.games import Policy, Spec, Transitions
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses

Pair = tuple[Policy, Policy]


@dataclass(frozen=True)
class Setting:
    """All that a learner is told. It holds no tables of the game."""

    spec: Spec
    hypotheses: Any  # None for an algorithm that takes no class
    failure_probability: float
    episodes: int  # the budget
    rng: np.random.Generator  # saved in checkpoints, so all of a learner's chance comes from it
    # For a best-responding opponent alone, and only where the game is known.
    best_response: Callable[[Policy], Policy] | None = None

    def confidence_set(self) -> ConfidenceSet:
        if not isinstance(self.hypotheses, Hypotheses):
            kind = type(self.hypotheses).__name__
            raise InputError(f"this algorithm needs a function class, and {kind} is not one")
        return self.hypotheses.start(self.spec, self.failure_probability, self.rng)


class Match(NamedTuple):
    """One round of play."""

    policies: Pair
    episodes: int
    seat: int | None = None  # whose turn of learning this is, for the regret

    @staticmethod
    def of(own: Policy, opponent: Policy, episodes: int) -> "Match":
        return Match((opponent, own) if own.seat else (own, opponent), episodes, own.seat)


class Learner(ABC):
    """An algorithm. Its constructor takes a `Setting`, then its options by keyword."""

    takes_hypotheses = True
    regret: str | None = None  # "value" (Eq 3) or "policy" (Section 4.2.1), if the paper has one

    @abstractmethod
    def propose(self, episodes: int) -> Match | None:
        """The next round, usually of the suggested length; None to stop."""

    @abstractmethod
    def observe(self, transitions: Transitions) -> None:
        """Take in some of the round's episodes. A long round comes in several batches."""

    @abstractmethod
    def recommend(self) -> Pair:
        """The policies to hand back if learning stopped now."""

    def patience(self) -> float:
        """A factor on the next round's length, while planning costs much and changes little."""
        return 1.0

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        """A floor under what max's policy secures and a ceiling over what min's concedes."""
        return None

    def details(self) -> dict[str, Any]:
        """Findings of this algorithm's own, as JSON values."""
        return {}

    @abstractmethod
    def to_arrays(self) -> Arrays:
        """The state between rounds."""

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Make a new learner go on exactly as the saved one would have."""


class SetLearner(Learner):
    """A learner whose knowledge is one confidence set."""

    def __init__(self, setting: Setting) -> None:
        self.set = setting.confidence_set()

    def observe(self, transitions: Transitions) -> None:
        self.set.observe(transitions)

    def recommend(self) -> Pair:
        return self.set.recommend(0), self.set.recommend(1)

    def patience(self) -> float:
        return getattr(self.set, "patience", super().patience)()

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        floor, ceiling = map(self.set.bound, policies)
        return None if floor is None or ceiling is None else (floor, ceiling)

    def details(self) -> dict[str, Any]:
        return getattr(self.set, "details", dict)()

    def to_arrays(self) -> Arrays:
        return self.set.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        self.set.restore(arrays)
