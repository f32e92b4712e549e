"""The seam between algorithms and function classes. A user's own class subclasses the same."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from zerosum.arrays import Array, Arrays, Ints
from zerosum.errors import InputError
from zerosum.games import Game, Policy, Spec, Transitions
from zerosum.games.dynamics import Dynamics
from zerosum.hypotheses.experience import Earlier, Experience
from zerosum.planning.q_functions import QFunction


class Member(NamedTuple):
    """What a learner needs of one function in a confidence set.

    Attributes:
        policy: The policy that is greedy in it.
        value: Its value at the start, in max's rewards.

    Example:
        >>> spec = zs.load("lock:horizon=2").spec
        >>> zs.Tabular().start(spec, 0.05, np.random.default_rng(0)).optimistic(1).policy.seat
        1
    """

    policy: Policy
    value: float


class Stream:
    """Asks for rounds of a number of steps, which pause episodes rather than finish them.

    Args:
        steps: The most in one round.

    Example:
        >>> zs.extend.Stream(512).restarts(4) is None
        True
    """

    def __init__(self, steps: int = 2048) -> None:
        self.steps = steps

    def restarts(self, lanes: int) -> tuple[Array, Ints] | None:
        """For at most so many new episodes: rows of earlier views' `raw`, and their steps."""
        return None

    def to_arrays(self, game: Dynamics) -> Arrays:
        """Its memory. Only the game knows how to save its states."""
        return {}

    def restore(self, arrays: Arrays, game: Dynamics) -> None:
        """Go on as the saved stream would have."""


class ConfidenceSet(ABC):
    """The functions of a class that the data still allow.

    Only `optimistic` and `pessimistic` may change its state or draw from the generator, besides
    `observe`: a run must not depend on how often it is scored.

    Example:
        >>> sorted(zs.extend.ConfidenceSet.__abstractmethods__)  # what a subclass must give
        ['observe', 'optimistic', 'pessimistic', 'recommend']
    """

    @abstractmethod
    def observe(self, transitions: Transitions) -> None:
        """Take in played episodes."""

    @abstractmethod
    def optimistic(self, seat: int) -> Member:
        """The member that is best for the seat, with the seat's max-min policy in it."""

    @abstractmethod
    def pessimistic(self, policy: Policy) -> Member:
        """The member that is worst for the policy, with the opponent's best response in it."""

    @abstractmethod
    def recommend(self, seat: int) -> Policy:
        """The policy to hand back if learning stopped now. It must not change later."""

    def exploiter(self, policy: Policy) -> Policy:
        """A best response to the policy that no longer explores, for `evaluate` to measure."""
        return self.pessimistic(policy).policy

    def q_function(self) -> QFunction | None:
        """The estimate of the equilibrium's payoffs, for `run.value_at` and `run.payoffs_at`."""
        return None

    def bound(self, policy: Policy) -> float | None:
        """A floor under what max's policy secures, or a ceiling over what min's concedes.

        All bounds of a run hold together, but for the failure probability. None if there is none.
        """
        return None

    def patience(self) -> float:
        """A factor on the next round's length, while planning costs much and changes little."""
        return 1.0

    def stream(self) -> Stream | None:
        """How it can learn in mid-episode. None asks for whole episodes."""
        return None

    def pace(self, spent: float) -> None:
        """Told what share of the budget is gone, before each round and before it recommends."""
        return

    def focus(self, policy: Policy) -> None:
        """Told before any play that only best responses to this policy will be asked for."""
        return

    def play_alone(self, seat: int) -> None:
        """Told before any play that it explores for this seat only, against another's policies."""
        return

    def warm_start(self, earlier: Earlier) -> bool:
        """Take over what it can of an earlier run, before any play, and say whether it did.

        The game may have changed, so nothing of it may count towards `bound`.
        """
        return False

    def experience(self) -> Experience | None:
        """Its counts, for another run's warm start."""
        return None

    def needs_audit(self) -> bool:
        """Whether AOVE should send the exploiter against `recommend`'s policy now and then."""
        return False

    def details(self) -> dict[str, Any]:
        """JSON values for `run.details`."""
        return {}

    def to_arrays(self) -> Arrays:
        """Everything that `restore` needs. The caller saves the generator and the labels."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Make a freshly started set go on exactly as the saved one would have."""
        raise cannot_resume(self)


class Hypotheses(ABC):
    """An immutable description of a function class.

    Make it a frozen dataclass: a run records its fields, and resumes only with the same ones.

    Example:
        >>> class Bold(zs.extend.Hypotheses):
        ...     def start(self, spec, failure_probability, rng):
        ...         return zs.Tabular(exploration=3).start(spec, failure_probability, rng)
        >>> zs.learn("lock:horizon=2", hypotheses=Bold(), episodes=10).method()
        'aove with Bold'
    """

    # Its own subclasses of Policy and QFunction. A folder is read by these, never by an import.
    saved_types: ClassVar[tuple[type, ...]] = ()

    @abstractmethod
    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> ConfidenceSet:
        """The set before any data. Raises InputError if the class does not suit the game."""

    def policy_regret(self, game: Game) -> Callable[[Policy], float] | None:
        """For scoring alone: a policy's regret, if the class limits the seats' policies."""
        return None


def cannot_resume(part: object) -> InputError:
    """Going on without a part's memory would silently give another run."""
    return InputError(
        f"{type(part).__name__} has no to_arrays() and restore(arrays) for what it has observed, "
        "so the run cannot be resumed"
    )
