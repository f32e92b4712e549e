"""Figures for the history of a run. Nothing here reaches the learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

from zerosum import planning
from zerosum.arrays import Arrays, Floats
from zerosum.errors import TooLargeError
from zerosum.games import SIGNS, Game, Playable, Policy, Spec, View
from zerosum.hypotheses.protocol import Hypotheses
from zerosum.learners.protocol import Pair
from zerosum.planning.padded import StageGames, pair_values
from zerosum.planning.q_functions import GreedyPolicy, QFunction
from zerosum.planning.solving import check_known
from zerosum.seams import adopt_if_able

Payoffs = Callable[[View, int], Floats]  # (n positions, step) -> [n, A, B], in the view's columns
Stage = Callable[[View, int], Callable[[Floats], Floats]]  # ... -> (their payoffs -> [n] values)


class Evaluator(ABC):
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

    def regret(self, policies: Pair, seat: int | None, kind: str) -> float:
        """One episode's regret: against the policy met (Eq 3), or against a best response."""
        if seat is None:
            return 0.0
        if kind == "value":
            earned = self.expected_return(*policies)
        else:
            earned = self.worst_case(policies[seat])
        return SIGNS[seat] * (self.value() - earned)


class Monitor(ABC):
    """Stands in for an evaluator where the truth is not known, by playing episodes of its own."""

    @abstractmethod
    def due(self, episodes: int) -> bool:
        """Whether the run has played enough since the last figures to pay for more."""

    @abstractmethod
    def row(self, policies: Pair, episodes: int, steps: int) -> dict[str, float]:
        """Figures for the history of a run that has come so far."""

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    @abstractmethod
    def restore(self, arrays: Arrays) -> None: ...


def evaluator_of(game: Playable, hypotheses: object = None) -> Evaluator | None:
    """The evaluator of a game that has one and is small enough for it."""
    if not game.known:
        return game.evaluator
    try:
        if game.schedule().vast:
            return None
    except TooLargeError:
        return None
    return ExactEvaluator(check_known(game), adopt_if_able(hypotheses, Hypotheses))


class ExactEvaluator(Evaluator):
    """Plans in a game's own tables. Policy regret keeps to the policies of `hypotheses`."""

    def __init__(self, game: Game, hypotheses: Hypotheses | None = None) -> None:
        self.game, self.hypotheses = game, hypotheses

    @cached_property
    def _policy_regret(self) -> Callable[[Policy], float] | None:
        return None if self.hypotheses is None else self.hypotheses.policy_regret(self.game)

    def regret(self, policies: Pair, seat: int | None, kind: str) -> float:
        if kind == "policy" and seat is not None and self._policy_regret is not None:
            return self._policy_regret(policies[seat])
        return super().regret(policies, seat, kind)

    def value(self) -> float:
        return planning.game_value(self.game)

    def worst_case(self, policy: Policy) -> float:
        return planning.worst_case(self.game, policy)

    def best_response(self, policy: Policy) -> Policy:
        return planning.best_response(self.game, policy).policy

    def expected_return(self, max_policy: Policy, min_policy: Policy) -> float:
        return planning.expected_return(self.game, max_policy, min_policy)


class PointEvaluator(Evaluator):
    """Plans in a game of continuous states by asking the policies at finitely many points."""

    @abstractmethod
    def induct(self, stage: Stage, *, stationary: bool) -> tuple[float, Payoffs]:
        """The start's value by backward induction, and the stage payoffs of any positions."""

    def worst_case(self, policy: Policy) -> float:
        return self._respond(policy)[0]

    def best_response(self, policy: Policy) -> Policy:
        return GreedyPolicy(_Given(policy.spec, self._respond(policy)[1]), 1 - policy.seat, policy)

    def expected_return(self, max_policy: Policy, min_policy: Policy) -> float:
        def stage(view: View, step: int) -> Callable[[Floats], Floats]:
            first, second = max_policy.batch(view, step), min_policy.batch(view, step)
            return lambda payoffs: pair_values(payoffs, first, second)

        return self.induct(stage, stationary=max_policy.stationary and min_policy.stationary)[0]

    def _respond(self, policy: Policy) -> tuple[float, Payoffs]:
        # The opponent sees the same point, so it answers each one before any average is taken.
        def stage(view: View, step: int) -> Callable[[Floats], Floats]:
            games, strategies = StageGames(view), policy.batch(view, step)
            return lambda payoffs: games.reply(payoffs, strategies, policy.seat).values

        return self.induct(stage, stationary=policy.stationary)


class _Given(QFunction):
    def __init__(self, spec: Spec, payoffs: Payoffs) -> None:
        super().__init__(spec)
        self._payoffs = payoffs

    def payoffs(self, view: View, step: int) -> Floats:
        return self._payoffs(view, step)


def exact_exploiter(game: Playable) -> Callable[[Policy], Policy] | None:
    """What a best-responding opponent plays by, where the truth is known."""
    if game.known:  # tabulated only if an opponent asks
        return lambda policy: planning.best_response(game, policy).policy
    evaluator = evaluator_of(game)
    return None if evaluator is None else evaluator.best_response
