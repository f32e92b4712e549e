"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from zerosum.arrays import Arrays
from zerosum.errors import InputError
from zerosum.games import Policy, Spec, Transitions, as_policy
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, cannot_resume
from zerosum.learners.private_views import SetForEachSeat
from zerosum.planning.q_functions import QFunction
from zerosum.seams import adopt

Pair = tuple[Policy, Policy]  # max's and min's

_CANDIDATE_GAMES = ". Candidate games make one by Finite.from_models(models)"


def as_pair(policies: Any, spec: Spec) -> Pair:
    """A learner may give each policy in any form that `evaluate` takes."""
    if not isinstance(policies, tuple | list) or len(policies) != 2:
        raise InputError(f"a learner must give max's policy and min's, not {policies!r}")
    return as_policy(policies[0], spec, 0), as_policy(policies[1], spec, 1)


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
        """A new set of the function class, with one for each seat if they observe differently."""
        if self.spec.shared_view:
            return self._started(self.spec)
        shared = replace(self.spec, shared_view=True)
        return SetForEachSeat(self._started(shared), self._started(shared))

    def _started(self, spec: Spec) -> ConfidenceSet:
        hypotheses = adopt(self.hypotheses, Hypotheses, "a function class", _CANDIDATE_GAMES)
        started = hypotheses.start(spec, self.failure_probability, self.rng)
        return adopt(started, ConfidenceSet, "a confidence set")


class Round(NamedTuple):
    """Two policies, and how many episodes they are to play before the learner plans again."""

    policies: Pair
    episodes: int
    seat: int | None = None  # whose turn of learning this is, for the regret

    @staticmethod
    def of(own: Policy, opponent: Policy, episodes: int) -> "Round":
        return Round((opponent, own) if own.seat else (own, opponent), episodes, own.seat)


class Learner(ABC):
    """An algorithm. Its constructor takes a `Setting`, then its options by keyword."""

    takes_hypotheses = False  # whether `setting.hypotheses` holds a function class
    takes_private_views = False  # whether the seats may observe different things
    # Its own subclasses of Policy and QFunction. A folder is read by these, never by an import.
    saved_types: ClassVar[tuple[type, ...]] = ()
    regret: str | None = None  # "value" (Eq 3) or "policy" (Section 4.2.1), if the paper has one

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    @abstractmethod
    def propose(self, episodes: int) -> Round | None:
        """The next round, usually of the suggested length; None to stop."""

    @abstractmethod
    def observe(self, transitions: Transitions) -> None:
        """Take in some of the round's episodes. A long round comes in several batches."""

    @abstractmethod
    def recommend(self) -> Pair:
        """The policies to hand back if learning stopped now."""

    def q_function(self) -> QFunction | None:
        """The estimate of the equilibrium's payoffs, for `run.value_at` and `run.payoffs_at`."""
        return None

    def patience(self) -> float:
        """A factor on the next round's length, while planning costs much and changes little."""
        return 1.0

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        """A floor under what max's policy secures and a ceiling over what min's concedes."""
        return None

    def details(self) -> dict[str, Any]:
        """Findings of this algorithm's own, as JSON values."""
        return {}

    def to_arrays(self) -> Arrays:
        """The state between rounds. The caller saves the generator and the labels."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Make a new learner go on exactly as the saved one would have."""
        raise cannot_resume(self)


class SetLearner(Learner):
    """A learner whose knowledge is one confidence set."""

    takes_hypotheses = takes_private_views = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.set = setting.confidence_set()

    def observe(self, transitions: Transitions) -> None:
        self.set.observe(transitions)

    def recommend(self) -> Pair:
        return self.set.recommend(0), self.set.recommend(1)

    def q_function(self) -> QFunction | None:
        return self.set.q_function()

    def patience(self) -> float:
        return self.set.patience()

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        floor, ceiling = map(self.set.bound, policies)
        return None if floor is None or ceiling is None else (floor, ceiling)

    def details(self) -> dict[str, Any]:
        return self.set.details()

    def to_arrays(self) -> Arrays:
        return self.set.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        self.set.restore(arrays)
