"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from zerosum.arrays import Arrays
from zerosum.errors import InputError
from zerosum.games import Policy, Spec, Transitions, as_policy
from zerosum.hypotheses.experience import Earlier, Experience
from zerosum.hypotheses.protocol import ConfidenceSet, Hypotheses, Stream, cannot_resume
from zerosum.learners.private_views import SetForEachSeat
from zerosum.planning.q_functions import QFunction
from zerosum.seams import adopt

Pair = tuple[Policy, Policy]  # max's and min's
Kind = TypeVar("Kind")

_CANDIDATE_GAMES = ". Candidate games make one by Finite.from_models(models)"


def as_pair(policies: Any, spec: Spec) -> Pair:
    """A learner may give each policy in any form that `evaluate` takes."""
    if not isinstance(policies, tuple | list) or len(policies) != 2:
        raise InputError(f"a learner must give max's policy and min's, not {policies!r}")
    return as_policy(policies[0], spec, 0), as_policy(policies[1], spec, 1)


@dataclass(frozen=True)
class Setting:
    """All that a learner is told. It holds no tables of the game.

    Attributes:
        spec: The game's clock, labels and ranges.
        hypotheses: The function class; None for an algorithm that takes none.
        failure_probability: The chance that its bounds may be wrong.
        episodes: The budget; a guess, if that is in steps or seconds.
        rng: Saved in checkpoints, so all of a learner's chance must come from it.
        best_response: For a best-responding opponent alone, and only where the game is known.

    Example:
        >>> class Curious(zs.extend.SetLearner):
        ...     def propose(self, episodes):
        ...         print(self.setting.spec.horizon, self.setting.failure_probability)
        >>> run = zs.learn("lock:horizon=2", Curious)
        2 0.05
    """

    spec: Spec
    hypotheses: Any
    failure_probability: float
    episodes: int
    rng: np.random.Generator
    best_response: Callable[[Policy], Policy] | None = None

    def confidence_set(self) -> ConfidenceSet:
        """A new set of the function class, with one for each seat if they observe differently."""
        if self.spec.shared_view:
            return self._started(self.spec)
        shared = replace(self.spec, shared_view=True)
        return SetForEachSeat(self._started(shared), self._started(shared))

    def hypotheses_as(self, kind: type[Kind], refusal: str) -> Kind:
        """The function class, for an algorithm that is defined on one kind of class alone."""
        if not isinstance(self.hypotheses, kind):
            raise InputError(refusal)
        return self.hypotheses

    def _started(self, spec: Spec) -> ConfidenceSet:
        hypotheses = adopt(self.hypotheses, Hypotheses, "a function class", _CANDIDATE_GAMES)
        started = hypotheses.start(spec, self.failure_probability, self.rng)
        return adopt(started, ConfidenceSet, "a confidence set")


class Round(NamedTuple):
    """Two policies, and how many episodes they are to play before the learner plans again.

    Args:
        policies: Max's and min's, in any form that `evaluate` takes.
        episodes: At least 1.
        seat: Whose turn of learning this is, for the regret.

    Example:
        >>> zs.extend.Round(("uniform", {0: 1.0}), 10).episodes
        10
    """

    policies: Pair
    episodes: int
    seat: int | None = None

    @staticmethod
    def of(own: Policy, opponent: Policy, episodes: int) -> "Round":
        return Round((opponent, own) if own.seat else (own, opponent), episodes, own.seat)


class Learner(ABC):
    """An algorithm. A subclass gives `propose`, `observe` and `recommend`.

    It may set `takes_hypotheses`, to be given a function class; `takes_private_views`, if it can
    learn where the seats observe different things; and `saved_types`, its own subclasses of
    `Policy` and `QFunction`. Without `to_arrays` and `restore`, a run cannot be resumed.

    Args:
        setting: What it is told. A subclass's further parameters are its options in `learn`.

    Example:
        >>> class Idle(zs.extend.Learner):
        ...     def propose(self, episodes):
        ...         return zs.extend.Round(self.recommend(), episodes)
        ...     def observe(self, transitions):
        ...         pass
        ...     def recommend(self):
        ...         return "uniform", "uniform"
        >>> zs.learn("lock:horizon=2", Idle, episodes=10).steps
        20
    """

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

    def stream(self) -> Stream | None:
        """How it learns in mid-episode, so that rounds count steps. None plays whole episodes."""
        return None

    def pace(self, spent: float) -> None:
        """Told what share of the budget is gone, before each round and before it recommends."""
        return

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        """A floor under what max's policy secures and a ceiling over what min's concedes."""
        return None

    def warm_start(self, earlier: Earlier) -> bool:
        """Take over what it can of an earlier run, before any play, and say whether it did."""
        return False

    def experience(self) -> Experience | None:
        """Its counts, for another run's warm start."""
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
    """A learner whose knowledge is one confidence set, `self.set`. A subclass gives `propose`.

    Args:
        setting: What it is told, with the function class.

    Example:
        >>> class BothOptimistic(zs.extend.SetLearner):
        ...     def propose(self, episodes):
        ...         policies = [self.set.optimistic(seat).policy for seat in (0, 1)]
        ...         return zs.extend.Round(policies, episodes)
        >>> zs.learn("lock:horizon=2", BothOptimistic, episodes=2000, replan=0.2).nash_conv < 0.1
        True
    """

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

    def stream(self) -> Stream | None:
        return self.set.stream()

    def pace(self, spent: float) -> None:
        self.set.pace(spent)

    def bounds(self, policies: Pair) -> tuple[float, float] | None:
        floor, ceiling = map(self.set.bound, policies)
        return None if floor is None or ceiling is None else (floor, ceiling)

    def warm_start(self, earlier: Earlier) -> bool:
        return self.set.warm_start(earlier)

    def experience(self) -> Experience | None:
        return self.set.experience()

    def details(self) -> dict[str, Any]:
        return self.set.details()

    def to_arrays(self) -> Arrays:
        return self.set.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        self.set.restore(arrays)
