"""Figures for a run on a game whose truth is known. Nothing here reaches the learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from zerosum import planning
from zerosum.arrays import Floats
from zerosum.errors import TooLargeError
from zerosum.games import MAX, PAD, SIGNS, Game, Playable, Policy, View
from zerosum.learners.protocol import Match, Pair

Payoffs = Callable[[View, int], Floats]  # (n positions, step) -> [n, A, B], in the view's columns
Stage = Callable[[View, int], Callable[[Floats], Floats]]  # ... -> (their payoffs -> [n] values)


class Judge(ABC):
    """Knows what policies are worth, in max's rewards."""

    basis: str | None = None  # how its figures are approximated; None if they are exact

    @abstractmethod
    def value(self) -> float:
        """The game's."""

    @abstractmethod
    def worst_case(self, policy: Policy) -> float:
        """The expected return when the policy meets its best response."""

    @abstractmethod
    def best_response(self, policy: Policy) -> Policy:
        """The opponent's best policy against this one."""

    @abstractmethod
    def expected_return(self, max_policy: Policy, min_policy: Policy) -> float:
        """The expected return when the two meet."""

    def score(self, policies: Pair) -> dict[str, float]:
        lower, upper = map(self.worst_case, policies)
        return {"lower": lower, "upper": upper, "nash_conv": max(upper - lower, 0.0)}

    def regret(self, match: Match, kind: str) -> float:
        """One episode's regret: against the policy met (Eq 3), or against a best response."""
        if match.seat is None:
            return 0.0
        if kind == "value":
            earned = self.expected_return(*match.policies)
        else:
            earned = self.worst_case(match.policies[match.seat])
        return SIGNS[match.seat] * (self.value() - earned)


def judge_of(game: Playable) -> Judge | None:
    """The judge of a game that has one and is small enough for it."""
    if not isinstance(game, Game):
        own = getattr(game, "judge", None)
        return own if isinstance(own, Judge) else None
    try:
        game.schedule()
    except TooLargeError:
        return None
    return ExactJudge(game)


class ExactJudge(Judge):
    """Plans in a game's own tables."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def value(self) -> float:
        return planning.game_value(self.game)

    def worst_case(self, policy: Policy) -> float:
        return planning.worst_case(self.game, policy)

    def best_response(self, policy: Policy) -> Policy:
        return planning.best_response(self.game, policy).policy

    def expected_return(self, max_policy: Policy, min_policy: Policy) -> float:
        return planning.expected_return(self.game, max_policy, min_policy)


class PointJudge(Judge):
    """Plans in a game of continuous states by asking the policies at finitely many points."""

    @abstractmethod
    def induct(self, stage: Stage, *, stationary: bool) -> tuple[float, Payoffs]:
        """The start's value by backward induction, and the stage payoffs of any positions."""

    def worst_case(self, policy: Policy) -> float:
        return self._respond(policy)[0]

    def best_response(self, policy: Policy) -> Policy:
        return _Responder(policy, self._respond(policy)[1])

    def expected_return(self, max_policy: Policy, min_policy: Policy) -> float:
        def stage(view: View, step: int) -> Callable[[Floats], Floats]:
            first, second = max_policy.batch(view, step), min_policy.batch(view, step)
            return lambda payoffs: np.einsum("na,nab,nb->n", first, payoffs, second)

        return self.induct(stage, stationary=max_policy.stationary and min_policy.stationary)[0]

    def _respond(self, policy: Policy) -> tuple[float, Payoffs]:
        # The opponent sees the same point, so it answers each one before any average is taken.
        def stage(view: View, step: int) -> Callable[[Floats], Floats]:
            mixed, sign = policy.batch(view, step), SIGNS[policy.seat]
            return lambda payoffs: sign * _secured(view, payoffs, mixed, policy.seat).min(axis=1)

        return self.induct(stage, stationary=policy.stationary)


def _secured(view: View, payoffs: Floats, mixed: Floats, seat: int) -> Floats:
    """The seat's own payoff against each column of the opponent; infinite where it is illegal."""
    values = np.einsum("na,nab->nb" if seat == MAX else "nb,nab->na", mixed, payoffs)
    return np.where(view.legal[1 - seat] == PAD, np.inf, SIGNS[seat] * values)


class _Responder(Policy):
    """Asks the policy what it plays in each position, and answers that."""

    def __init__(self, policy: Policy, payoffs: Payoffs) -> None:
        spec = policy.spec
        super().__init__(spec, 1 - policy.seat, stationary=policy.stationary and not spec.horizon)
        self.policy, self.payoffs = policy, payoffs

    def weights(self, view: View, step: int) -> Floats:
        mixed = self.policy.batch(view, step)
        secured = _secured(view, self.payoffs(view, step), mixed, self.policy.seat)
        return np.eye(secured.shape[1])[secured.argmin(axis=1)]
