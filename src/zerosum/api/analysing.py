"""`exploit` and `vary`: the questions that follow a solution."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from zerosum.analysis.exploiting import Exploitation, Frontier
from zerosum.analysis.parameters import as_written, changed, name_of_parameter, parameter_named
from zerosum.analysis.variation import Variation, solved_over
from zerosum.api.loading import load
from zerosum.api.matching import policy_of
from zerosum.api.saving import load_policies
from zerosum.errors import InputError
from zerosum.evaluation.exact import known_game
from zerosum.games import SEAT_NAMES, Playable, Policy, as_policy
from zerosum.games.spec import check_number
from zerosum.planning.solving import TOLERANCE, solve
from zerosum.results.log_run import LogRun
from zerosum.results.opening import open_run
from zerosum.scripts import built, split_script


def exploit(game: Any, habit: Any, *, seat: str | None = None, risk: float = 0.0) -> Exploitation:
    """Gain against a habit, and lose at most `risk` against a best response.

    Gain never falls as risk grows. The risk is never exceeded, unless it is below rounding or the
    solution's own `nash_conv`. The search is among restricted Nash responses, by fictitious play
    and, in small games, linear programs. The limit is 20 million joint actions over all steps.

    The reply is a Markov policy. One that remembered how play reached a state could gain more, so
    put what matters of the past into the state.

    Args:
        game: As for `solve`.
        habit: The opponent's policy, in any form that `match` takes. A log's run gives its habit.
        seat: Whose habit it is: "max", "min" or the player's own name. A `Policy` knows that.
        risk: How far short of the game's value the reply may fall, in units of reward.

    Returns:
        The reply's `policy`, and max's exact returns when it meets the habit, `value`, and a best
        response, `secured`. Its `gain` is how far `value` beats `game_value` for the one who
        replies, and `at_risk(risk)` gives the reply at another risk.

    Example:
        >>> reply = zs.exploit([[1, -1], [-1, 1]], [0.75, 0.25], seat="min", risk=0.1)
        >>> print(round(reply.value, 6), round(reply.secured, 6))
        0.05 -0.1
    """
    risk, game = check_number("risk", risk), load(game)
    habit, seat = habit_in(habit, game, seat)
    own = game.seat_of(seat)
    game, pair = known_game(game).for_policies((None, habit) if own else (habit, None))
    return Frontier(game, as_policy(pair[own], game.spec, own)).reply(risk)


def vary(
    game: Any,
    name: Any,
    settings: Any,
    *,
    tolerance: float = TOLERANCE,
    average: bool = False,
    **options: Any,
) -> Variation:
    """Solve a game for each setting of one of its options, payoffs or probabilities.

    Args:
        game: As for `solve`; or a function that builds the game from its options.
        name: An option, such as "discount". Or a payoff, as "STATE/ACTION/ACTION" with max's action
            first; a game of one state needs no STATE, and no action is "pass". Adding "/NEXT STATE"
            or "/end" names a probability. The others of its row keep their proportions, or if there
            are none, the rest ends the game. A tuple of those labels will do too.
        settings: The numbers to try, at most 10,000.
        tolerance: As for `solve`.
        average: As for `solve`.
        **options: The game's other options, as for `load`.

    Returns:
        The `settings`, with their `values` and their likeliest `openings`. `export` writes them as
        a table or a plot.

    Example:
        >>> zs.vary([[3, 0], [0, 1]], "0/0", [1, 3, 9]).values
        [0.5, 0.75, 0.9]
    """

    def known(**more: Any) -> Playable:
        if callable(game):
            return known_game(load(built(game, "the game", options | more)))
        return known_game(load(game, **options | more))

    if isinstance(name, str) and "/" not in name:
        name = name.strip().replace("-", "_")
        found = solved_over(
            name, settings, lambda x: solve(known(**{name: x}), tolerance, average=average)
        )
        return replace(found, game=game) if isinstance(game, str) else found
    if not isinstance(name, str | tuple | list):
        raise InputError(f"name must be text or a tuple of labels, not {name!r}")
    base = as_written(known())
    parameter = parameter_named(base, name)
    return solved_over(
        name_of_parameter(base, parameter),
        settings,
        lambda x: solve(changed(base, parameter, x), tolerance, average=average),
    )


def habit_in(source: Any, game: Playable, seat: str | None, **reading: Any) -> tuple[Any, str]:
    """The policy and its seat, which a source of one policy settles. `reading` is for files."""
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        own = {name: x for name, x in reading.items() if name != "encoding"}
        source = run if isinstance(run := open_run(source, game, **own), LogRun) else source
    if isinstance(source, LogRun) and seat is not None:
        source = source.habits[game.seat_of(seat)]
    if seat is not None:
        return policy_of(source, game, game.seat_of(seat), **reading), seat
    if isinstance(source, str | os.PathLike) and not split_script(os.fspath(source), ""):
        found = [x for x in load_policies(source, game, **reading) if x is not None]
        source = found[0] if len(found) == 1 else source
    if not isinstance(source, Policy):
        first, second = game.players
        raise InputError(f"say whose habit it is: --seat {first} or --seat {second} (seat=)")
    return source, SEAT_NAMES[source.seat]
