"""`solve` and `best_response`. They are apart from `evaluate`, so that they load no learner."""

from typing import Any

from zerosum import planning
from zerosum.api.loading import load
from zerosum.errors import InputError
from zerosum.evaluation.exact import known_game
from zerosum.games import Policy, as_policy
from zerosum.games.spec import check_seat
from zerosum.planning.progress import Progress
from zerosum.planning.solving import TOLERANCE


def solve(
    game: Any,
    tolerance: float = TOLERANCE,
    *,
    average: bool = False,
    progress: Progress | None = None,
) -> planning.Solution:
    """Find an equilibrium of a known game or a listed simulator, with bounds that certify it.

    A game that cannot cycle is solved by backward induction, and a discounted one that can by
    policy iteration with damped Newton steps. Policies depend on the step only if there is a
    horizon. They play no weakly dominated action, given the values that follow, but need not punish
    a weak opponent beyond that. With no clock they may play one, as waiting can dominate the move
    that wins.

    Batched rules with levels and over 5 million states keep one value a position, and no
    strategies: a policy solves a state's stage game when it is asked. Past 1 GB the values lie in a
    temporary file without a name, in TMPDIR. The bounds then add up each step's widest gap. They
    come from best responses, which take three times the room, only if that misses the tolerance.

    The bounds hold up to rounding. That is about 1e-16 of the values' size for each step of
    backward induction, and 1e-15 of their spread over 1 - discount in a game that can cycle. So the
    default tolerance is usually met up to a discount of 0.9999, and at any discount in a game that
    soon ends. Where it is not met, or after 10,000 rounds plus one for each state, the bounds that
    were reached come with a `RuntimeWarning`. A value may be as large as 1e300.

    Where play can cycle with neither horizon nor discount:

    - Bounds more than 1e-6 of the rewards' range apart still hold, with a `RuntimeWarning`. There
      may be no optimal policy, or a good one may need tiny chances. Rounding costs about 1e-15 of
      the value for each expected step.
    - A total from the start that is infinite or has no limit is an `InputError` that names a cycle.
      So is a game where a player can circle at will through rewards of both signs, and average 0.
    - Any other infinite total, of a state or of a given policy, is `inf` or `-inf`.

    Args:
        game: A `Game`, a `Simulator` whose draws can be listed, or anything that `load` takes.
        tolerance: For a game that can go on for ever: the most that the bounds may be apart, as a
            share of the range of one step's rewards. Rewards over about 64 times the smallest
            common one do not count; where they cannot be avoided, it may follow the size of the
            value. 0 asks for all that rounding allows, and never warns.
        average: Maximise the long-run reward per step, in a game with neither horizon nor
            discount. By default such a game is played for its total reward.
        progress: Called again and again with the number of stage games solved, and a dict whose
            `spent` is their share of all. Where play can cycle that is unknown, and left out.

    Returns:
        A `Solution`, whose `lower` and `upper` are what its policies secure and concede.

    Example:
        >>> solution = zs.solve("big-match:discount=0.9")
        >>> print(round(solution.value, 6), solution.nash_conv <= 1e-8)
        5.0 True
    """
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function, not {progress!r}")
    return planning.solve(known_game(load(game)), tolerance, average=average, progress=progress)


def best_response(
    game: Any, policy: Any, seat: str | None = None, *, average: bool = False
) -> planning.BestResponse:
    """Find the opponent's best pure policy against a given one, in a game that `solve` takes.

    Args:
        game: As for `solve`.
        policy: In any form that `evaluate` takes.
        seat: "max" or "min", whose policy it is. A `Policy` knows that; the other forms do not.
        average: Reply for the long-run reward per step, as in `solve`.

    Returns:
        The opponent's `policy`, and max's expected return, `value`, when the two meet.

    Example:
        >>> reply = zs.best_response("big-match:horizon=2", "uniform", seat="max")
        >>> print(round(reply.value, 6))
        0.75
    """
    game = known_game(load(game))
    if seat is None and not isinstance(policy, Policy):
        raise InputError("best_response needs a Policy, or seat='max' or 'min' to say whose it is")
    own = policy.seat if seat is None else check_seat(seat)
    game, pair = game.for_policies((None, policy) if own else (policy, None))
    return planning.best_response(game, as_policy(pair[own], game.spec, own), average=average)
