"""The parts of a page that answer what follows a solution, and the pages of what-ifs and habits."""

from contextlib import suppress
from typing import Any

from zerosum.analysis.derivatives import sensitivities
from zerosum.analysis.exploiting import Exploitation, Frontier
from zerosum.analysis.stage_games import Stage, all_stages, stage_at, with_ranges
from zerosum.analysis.variation import Variation
from zerosum.display.pages import fragment, picture
from zerosum.display.what_ifs import gain_figure, variation_figure
from zerosum.errors import InputError
from zerosum.games import Policy
from zerosum.planning import Solution

# A small game has all its states listed, and its numbers ranked. Higher limits make more reports
# whole, and long and slow to write.
_MOST_STAGES, _MOST_CELLS = 500, 10_000
_MOST_ACTIONS = 60  # of both players in one stage game, each of which may need two linear programs
_MOST_SLOPES = 6  # of each kind
_MOST_OPENINGS = 6

NO_ANSWERS = {"opening": None, "stages": (), "slopes": None, "replies": (), "large": False}


def _shown(stage: Stage) -> bool:
    return sum(stage.payoffs.shape) <= _MOST_ACTIONS


def _is_small(solution: Solution) -> bool:
    stages = cells = 0
    if len(solution.game.spec.states) > _MOST_STAGES:
        return False
    for _, block in solution.game.schedule().blocks():
        if not block.chance:
            rows, columns = (own.lengths for own in block.legal)
            stages, cells = stages + len(rows), cells + int(rows @ columns)
            if stages > _MOST_STAGES or cells > _MOST_CELLS or max(rows + columns) > _MOST_ACTIONS:
                return False
    return True


def answers(solution: Solution, habits: list[Policy]) -> dict[str, Any]:
    """For a large game, only the opening: the rest would take longer than the whole page."""
    if solution.average:
        return {}
    game, schedule = solution.game, solution.game.schedule()
    found: dict[str, Any] = {"large": not _is_small(solution), "starts": len(schedule.start)}
    with suppress(InputError):  # some totals are infinite
        if _shown(opening := stage_at(solution)):
            found["opening"] = with_ranges(solution, [opening])[0]
    if found["large"]:
        return found
    found["stages"] = with_ranges(solution, all_stages(solution))
    found["slopes"] = sensitivities(solution, _MOST_SLOPES)
    found["replies"] = []
    for habit in habits:
        with suppress(InputError):  # the gain has no limit
            found["replies"].append(_reply(Frontier(game, habit).reply(0.0)))
    return found


def _reply(reply: Exploitation) -> dict[str, Any]:
    return {"reply": reply, "picture": picture(gain_figure(reply))}


def exploitation_page(reply: Exploitation) -> str:
    game, habit = reply.frontier.game, reply.frontier.habit
    solution = reply.frontier.solution
    equilibrium = (solution.max_policy, solution.min_policy)[reply.seat]
    openings = [
        (state, strategy, equilibrium.probabilities(state), habit.probabilities(state))
        for state, strategy in reply.openings(_MOST_OPENINGS)
    ]
    return fragment("exploitation.html", game=game, openings=openings, **_reply(reply))


def variation_page(variation: Variation) -> str:
    chart = picture(variation_figure(variation))
    return fragment("variation.html", variation=variation, chart=chart)
