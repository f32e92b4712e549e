"""`solve` and `evaluate` for games in any form that `load` takes."""

from typing import Any

from zerosum import planning
from zerosum.api.loading import load
from zerosum.errors import InputError
from zerosum.games import as_policy
from zerosum.planning.solving import TOLERANCE, check_known


def solve(game: Any, tolerance: float = TOLERANCE) -> planning.Solution:
    """An equilibrium. `upper - lower` is at most `tolerance` times the range of the rewards."""
    return planning.solve(load(game), tolerance)


def evaluate(game: Any, max_policy: Any = None, min_policy: Any = None) -> planning.Report:
    """How exploitable the policies are. Either may be absent.

    A policy is a Policy, "uniform", {state: {action: probability}}, a function of state and step
    that returns {action: probability}, or an array [A], [S, A] or [H, S, A].
    """
    game = check_known(load(game))
    if max_policy is None and min_policy is None:
        raise InputError("give at least one policy to evaluate; either may be 'uniform'")
    game.schedule()
    first, second = (
        None if given is None else as_policy(given, game.spec, seat)
        for seat, given in enumerate((max_policy, min_policy))
    )
    return planning.report(game, first, second)


def best_response(game: Any, policy: Any) -> planning.BestResponse:
    """The opponent's best policy against a Policy, and max's expected return when they meet."""
    if not hasattr(policy, "seat"):
        raise InputError(f"best_response needs a Policy, which knows its seat, not {policy!r}")
    return planning.best_response(check_known(load(game)), policy)
