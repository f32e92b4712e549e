"""The seam between algorithms and function classes. A user's own class implements the same."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from zerosum.arrays import Arrays
from zerosum.games import Policy, Spec, Transitions


class Member(NamedTuple):
    """What a learner needs of one function in a confidence set."""

    policy: Policy
    value: float  # at the start, in max's rewards


class ConfidenceSet(Protocol):
    """The functions of a class that the data still allow.

    It may also have `details()`, which returns JSON values for `run.details`; `exploiter(policy)`,
    a best response without exploration, which makes estimates sharper; `patience()`, a factor on
    the length of the next round; and `needs_audit()`, which asks AOVE to play `recommend`'s policy.
    """

    def observe(self, transitions: Transitions) -> None:
        """Take in played episodes."""

    def optimistic(self, seat: int) -> Member:
        """The member that is best for the seat, with the seat's max-min policy in it."""

    def pessimistic(self, policy: Policy) -> Member:
        """The member that is worst for the policy, with the opponent's best response in it."""

    def recommend(self, seat: int) -> Policy:
        """The policy to hand back if learning stopped now. It must not change later."""

    def bound(self, policy: Policy) -> float | None:
        """A floor under what max's policy secures, or a ceiling over what min's concedes.

        All bounds of a run hold together, but for the failure probability. None if there is none.
        """

    def to_arrays(self) -> Arrays:
        """Everything that `restore` needs. The caller saves the generator and the labels."""

    def restore(self, arrays: Arrays) -> None:
        """Make a freshly started set go on exactly as the saved one would have."""


@runtime_checkable
class Hypotheses(Protocol):
    """An immutable description of a function class."""

    def start(
        self, spec: Spec, failure_probability: float, rng: np.random.Generator
    ) -> ConfidenceSet:
        """The set before any data. Raises InputError if the class does not suit the game."""
