"""`solve` and `evaluate` for games in any form that `load` takes."""

import inspect
from typing import Any

from zerosum import planning
from zerosum.api.classes import function_class
from zerosum.api.loading import load
from zerosum.errors import InputError, TooLargeError
from zerosum.evaluation.estimating import estimate
from zerosum.games import Game, as_policy
from zerosum.games.spec import check_seat
from zerosum.options import check_names
from zerosum.planning.solving import TOLERANCE, check_known


def solve(game: Any, tolerance: float = TOLERANCE) -> planning.Solution:
    """An equilibrium. `upper - lower` is at most `tolerance` times the range of the rewards."""
    return planning.solve(load(game), tolerance)


def evaluate(game: Any, max_policy: Any = None, min_policy: Any = None, **exploiters: Any) -> Any:
    """How exploitable the policies are: a Report for a known game, an Estimate for a simulator.

    A policy is a Policy, "uniform", {state: {action: probability}}, a function of state and step
    that returns {action: probability}, or an array [A], [S, A] or [H, S, A]. Either may be absent.

    These options are for the exploiters, and giving any asks for an Estimate on a known game too:
    episodes: to train each exploiter; 20,000 by default.
    test_episodes: fresh ones to measure each; by default half as many.
    hypotheses: their function class; by default one that suits the states.
    confidence: of the intervals; 0.95 by default.
    seed: the same seed repeats an estimate.
    """
    game = load(game)
    check_names("option of evaluate", exploiters, list(inspect.signature(estimate).parameters)[2:])
    if max_policy is None and min_policy is None:
        raise InputError("give at least one policy to evaluate; either may be 'uniform'")
    if exact := isinstance(game, Game) and not exploiters:
        try:
            game.schedule()
        except TooLargeError as error:
            raise TooLargeError(f"{error}. For an estimate instead, give episodes") from None
    first, second = (
        None if given is None else as_policy(given, game.spec, seat)
        for seat, given in enumerate((max_policy, min_policy))
    )
    if exact:
        return planning.report(game, first, second)
    exploiters["hypotheses"] = function_class(exploiters.get("hypotheses"), game.spec)
    return estimate(game, (first, second), **exploiters)


def best_response(game: Any, policy: Any, seat: str | None = None) -> planning.BestResponse:
    """The opponent's best policy against this one, and max's expected return when they meet.

    seat: "max" or "min", whose policy it is. A Policy knows that; the other forms do not.
    """
    game = check_known(load(game))
    if seat is None and not hasattr(policy, "seat"):
        raise InputError("best_response needs a Policy, or seat='max' or 'min' to say whose it is")
    own = policy.seat if seat is None else check_seat(seat)
    return planning.best_response(game, as_policy(policy, game.spec, own))
