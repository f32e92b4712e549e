"""`evaluate` for games in any form that `load` takes."""

import inspect
from typing import Any

from zerosum import planning
from zerosum.api.loading import load
from zerosum.errors import InputError, TooLargeError
from zerosum.evaluation.assumptions import check_assumptions
from zerosum.evaluation.estimating import checked_attackers, estimate
from zerosum.evaluation.exact import exact_estimate, known_game
from zerosum.games import as_policy
from zerosum.options import check_names


def evaluate(
    game: Any,
    max_policy: Any = None,
    min_policy: Any = None,
    *,
    average: bool = False,
    **exploiters: Any,
) -> Any:
    """Measure how exploitable policies are: exactly if the game is known or can be listed.

    Weight on an illegal action, or probabilities that do not sum to 1, are an `InputError`. In a
    game that can go on for ever a policy must ignore the step, and a function is asked with step 0.

    An estimate trains against each policy for 30 million steps of a batched simulator, or 4 million
    of another; less for large states, or where that would take minutes. An attack that is a learner
    gets 20,000 episodes. Each winner is measured on half of `episodes`, or on about 400,000 steps,
    or fewer if it searches. A default test that is noisy beside the gap is made anew, three times
    as long.

    Args:
        game: A game or a simulator, or anything that `load` takes.
        max_policy: A `Policy`; "uniform"; {action: probability}; {state: {action: probability}},
            where states with one action may be left out; a function of state and step that returns
            {action: probability}; or, fastest for large games, an array [A], [S, A] or [H, S, A].
        min_policy: The same for min. Either policy may be left out.
        average: Judge them by the long-run reward per step, as in `solve`. It is never estimated.
        **exploiters: Options of the estimate; any but `attackers` turns listing off, and any
            asks for an estimate on a known game too.
            `attackers` adds policies of your own, by the seat that they play: {"min": [script]}.
            `steps` or `episodes` is the budget for training against each policy, and
            `test_episodes` fresh ones measure the strongest attack. `hypotheses` adds a learner of
            that class, `confidence` is that of the intervals (0.95), and `seed` repeats it all.

    Returns:
        A `Report` for a known game. Otherwise an `Estimate`, which says whether it is `exact`.

    Example:
        >>> report = zs.evaluate("big-match:horizon=2", "uniform", "uniform")
        >>> print(round(report.lower, 6), round(report.upper, 6))
        0.75 1.0
    """
    game = load(game)
    check_names("option of evaluate", exploiters, list(inspect.signature(estimate).parameters)[2:])
    if max_policy is None and min_policy is None:
        raise InputError("give at least one policy to evaluate; either may be 'uniform'")
    if average and not exploiters:
        game = known_game(game)
    if exact := game.known and not exploiters:
        game, (max_policy, min_policy) = game.for_policies((max_policy, min_policy))
        try:
            game.schedule()
        except TooLargeError as error:
            raise TooLargeError(f"{error}. For an estimate instead, give episodes") from None
    first, second = (
        None if given is None else as_policy(given, game.spec, seat)
        for seat, given in enumerate((max_policy, min_policy))
    )
    if exact:
        return planning.report(game, first, second, average=average)
    if average:
        raise InputError("the average reward needs known rules: it cannot be estimated by play")
    check_assumptions(game)
    if not game.known and exploiters.keys() <= {"attackers"}:
        checked_attackers(exploiters.get("attackers"), game.spec, (first, second))
        if (listed := exact_estimate(game, (max_policy, min_policy))) is not None:
            return listed
    return estimate(game, (first, second), **exploiters)
