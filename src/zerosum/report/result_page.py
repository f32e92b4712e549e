"""One self-contained page about a solution or a run.

It shows the value with its bounds, the opening, the learning curve, and the policies on the board
if the game has one. Up to five more states are ranked by their expected visits times the range of
their stage game. For each policy it shows the states where a best response gains most; the gains of
all states add up to its exploitability. Visits and gains are sums over the steps, and strategies
are those of the step that counts most.

A small game, of up to 500 stage games and 10,000 joint actions, also gets all its stage games, its
steepest payoffs and probabilities, and for a typed policy, gain against risk. Otherwise:

- A known game or a listed simulator has exact visits and best responses. Past what can be
  tabulated, visits come from 1,000 sampled episodes, and gains by state are left out.
- Another simulator with discrete states has sampled visits, and an attack of half a minute at most,
  whose result is an estimate.
- Continuous states, or seats that see different things, have sampled visits and no opponent.
- A simulator that is not given has its states in the order of the policy's table.
"""

import math
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from zerosum import planning
from zerosum.display.pages import picture, render
from zerosum.display.plots import interval_figure, learning_curve
from zerosum.errors import InputError
from zerosum.evaluation.effort import affordable_steps
from zerosum.evaluation.estimating import quick_estimate
from zerosum.evaluation.exact import known_game, quick_listing
from zerosum.games import SEAT_NAMES, SEATS, SIGNS, Game, Playable, Policy, TablePolicy
from zerosum.games.drawing import Board, Drawing
from zerosum.games.known import rules_engine
from zerosum.games.listing import ListedGame
from zerosum.interop.files.policies import read_policies
from zerosum.interop.files.writing import is_known
from zerosum.planning import Solution
from zerosum.planning.scales import reward_scale
from zerosum.planning.solving import TOLERANCE
from zerosum.report import boards, key_states
from zerosum.report.answers import NO_ANSWERS, answers
from zerosum.report.key_states import KeyState, Pair
from zerosum.report.log_page import log_page
from zerosum.results.folders import PathName
from zerosum.results.log_run import LogRun
from zerosum.results.opening import open_run
from zerosum.results.run import EXACT_FIGURES, Run
from zerosum.results.saved_games import AbsentGame
from zerosum.results.saved_policies import AbsentPolicy
from zerosum.storage.folder import Folder

PAGE = "report.html"
_NEGLIGIBLE = 1e-6  # of the scale of the rewards: a smaller gain may be the solver's own error


def write_report(
    source: PathName, game: Any = None, encoding: str | None = None, **own: Any
) -> Path:
    """Write the page into a run's folder or beside a policy's table, replacing an earlier one.

    `own` is `hypotheses` or `algorithm`, as for `load_run`.
    """
    path = Path(source)
    if path.is_file():
        run, page = _typed_run(path, game, encoding), path.with_suffix(f".{PAGE}")
    else:
        run, page = open_run(path, game, **own), path / PAGE
    Folder(page.parent).write_text(page.name, report_page(run))
    return page


def _typed_run(path: Path, game: Any, encoding: str | None) -> Run:
    """A seat that has no rows plays an equilibrium."""
    if game is None:
        raise InputError(f"a report on {path} needs a game whose rules are known: add --game GAME")
    game = known_game(game)
    solution, typed = planning.solve(game), read_policies(path, game, encoding)
    first, second = typed[0] or solution.max_policy, typed[1] or solution.min_policy
    found = planning.report(game, first, second)
    seats = [name for name, policy in zip(SEAT_NAMES, typed, strict=True) if policy]
    return replace(
        Run.of(solution),
        max_policy=first,
        min_policy=second,
        lower=found.lower,
        upper=found.upper,
        nash_conv=found.nash_conv,
        settings={"file": path.name, "seats": seats},
    )


def report_page(result: Run | Solution) -> str:
    if isinstance(result, LogRun):
        return log_page(result)
    run = Run.of(result) if isinstance(result, Solution) else result
    figures = run.summary()
    exact = None if run.lower is None or run.upper is None else (run.lower, run.upper)
    if not run.episodes:
        del figures["episodes"], figures["bounds"]
    noise = _noise(run.game) if exact else 0.0
    tiny = [name for name in EXACT_FIGURES if 0 < abs(figures.get(name, 0)) < noise]
    figures |= dict.fromkeys(tiny, 0.0)
    bounds = run.bounds if run.episodes and not run.bounds_say_nothing() else None
    interval = bounds or (exact and figures["nash_conv"])
    return render(
        files("zerosum.display").joinpath("templates/result.html").read_text(encoding="utf-8"),
        run=run,
        noise=tiny and noise,
        figures=figures,
        notes=run.game.notes,
        typed=[run.game.players[seat] for seat in _typed_seats(run)],
        interval=interval and picture(interval_figure(run.value, exact, bounds)),
        curve=run.has_curve() and picture(learning_curve(run.history, run.value)),
        **_sections(result, run),
    )


def _typed_seats(run: Run) -> list[int]:
    """Those whose policies come from a file."""
    return [SEAT_NAMES.index(name) for name in run.settings.get("seats", ())]


def _sections(result: Run | Solution, run: Run) -> dict[str, Any]:
    """As much as the game allows: exact with its tables, sampled without, listed without it."""
    game, policies = run.game, (run.max_policy, run.min_policy)
    first, second = policies
    timed = game.spec.horizon not in (None, 1)
    nothing: dict[str, Any] = {"cards": [], "fields": [], "weaknesses": [], "reason": ""}
    nothing |= NO_ANSWERS
    for policy in policies:
        if isinstance(policy, AbsentPolicy):
            return nothing | {"method": "none", "reason": str(policy.reason)}
    artist = _Artist(game.drawing, timed, 0.0 if run.value is None else _noise(game))
    if isinstance(game, AbsentGame):
        if not (isinstance(first, TablePolicy) and isinstance(second, TablePolicy)):
            reason = "the folder does not hold the game, so add --game GAME"
            return nothing | {"method": "none", "reason": reason}
        cards = [artist.card(x, policies) for x in key_states.earliest((first, second))]
        return nothing | {"method": "listed", "cards": cards}
    if not game.known and run.nash_conv is not None:  # it was listed then
        listed = result.game if isinstance(result, Solution) else quick_listing(game)
        if isinstance(listed, ListedGame):
            game, policies = listed, (listed.asking(first), listed.asking(second))
    if _can_be_followed(game):
        average = bool(run.settings.get("average"))
        solution = result if isinstance(result, Solution) else planning.solve(game, average=average)
        found = key_states.most_important(solution, policies)
        return nothing | {
            **answers(solution, [policies[seat] for seat in _typed_seats(run)]),
            "method": "exact",
            "cards": [artist.card(key_state, policies) for key_state in found],
            "fields": artist.fields(solution, policies, found),
            "weaknesses": [
                _exact_weakness(solution, policy, saved, artist)
                for policy, saved in zip(policies, (run.lower, run.upper), strict=True)
            ],
        }
    episodes = key_states.episodes_to_sample(game, policies)
    return nothing | {
        "method": "sampled",
        "sampled_episodes": episodes,
        "cards": [artist.card(x, policies) for x in key_states.most_met(game, policies, episodes)],
        "weaknesses": _sampled(run, artist, episodes),
    }


def _noise(game: Any) -> float:
    return TOLERANCE * reward_scale(game) if game.known else 0.0


def _can_be_followed(game: Playable) -> bool:
    """Whether play can be followed through all the states that it reaches."""
    return is_known(game) and isinstance(game, Game) and game.cells <= rules_engine.MAX_TABLE_CELLS


def _exact_weakness(
    solution: Solution, policy: Policy, saved: float | None, artist: "_Artist"
) -> dict[str, Any]:
    """`saved` is what the run says that the policy is held to, which may spare a best response."""
    game, seat = solution.game, policy.seat
    if saved is not None and not _gain(game, solution.value, saved, seat):
        return {"seat": seat, "held_to": saved, "gain": 0.0, "cards": []}
    reply = planning.best_response(game, policy, average=solution.average)
    gain = _gain(game, solution.value, reply.value, seat)
    best = (solution.max_policy, solution.min_policy)[seat]
    found = key_states.exploited(solution, policy, reply.policy) if gain else []
    cards = [artist.card(x, key_states.facing(policy, reply.policy), best) for x in found]
    return {"seat": seat, "held_to": reply.value, "gain": gain, "cards": cards}


def _gain(game: Playable, value: float, held_to: float, seat: int) -> float:
    gain = SIGNS[seat] * (value - held_to)
    return gain if gain > _NEGLIGIBLE * reward_scale(game) else 0.0


def _sampled(run: Run, artist: "_Artist", episodes: int) -> list[dict[str, Any]]:
    """Exact replies where the rules can be solved without a table, and trained ones elsewhere."""
    game, policies = run.game, (run.max_policy, run.min_policy)
    replies: list[tuple[Policy | None, dict[str, Any]]] = []
    if game.known and (is_known(game) or run.nash_conv is not None):
        value = planning.game_value(game) if run.value is None else run.value
        for seat, saved in enumerate((run.lower, run.upper)):
            held_to = planning.worst_case(game, policies[seat]) if saved is None else saved
            gain = _gain(game, value, held_to, seat)
            reply = planning.best_response(game, policies[seat]).policy if gain else None
            replies.append((reply, {"held_to": held_to, "gain": gain}))
    elif not game.spec.continuous and game.spec.shared_view:
        steps = affordable_steps(game, run.steps)  # of which the attack takes a fifth
        if (found := quick_estimate(game, policies, steps, 0, math.inf)) is None:
            return []
        for name, measured in zip(
            SEAT_NAMES, (found.max_exploited, found.min_exploited), strict=True
        ):
            replies.append((found.exploiters[name], {"measured": measured, "estimate": found}))
    weaknesses = []
    for policy, (exploiter, figures) in zip(policies, replies, strict=False):
        cards = []
        if exploiter is not None:
            pair = key_states.facing(policy, exploiter)
            cards = [artist.card(x, pair) for x in key_states.most_met(game, pair, episodes)[:3]]
        weaknesses.append({"seat": policy.seat, "cards": cards, **figures})
    return weaknesses


@dataclass(frozen=True)
class _Artist:
    """Turns key states into what the page shows."""

    drawing: Drawing
    timed: bool
    noise: float  # smaller values are 0

    @property
    def board(self) -> Board | None:
        return self.drawing if isinstance(self.drawing, Board) else None

    def card(self, key_state: KeyState, pair: Pair, best: Policy | None = None) -> dict[str, Any]:
        situation, board = key_state.situation, self.board
        strategies = [situation.strategy(policy) for policy in pair]
        position = board.placement(situation.state()) if board else None
        figure = board and position and boards.position_figure(board, position, strategies)
        return {
            "key_state": key_state,
            "state": self.drawing.caption(situation.state()),
            "key": situation.state(),
            "value": key_state.value if abs(key_state.value or 0) > self.noise else 0.0,
            "step": situation.step if self.timed else None,
            "picture": figure and picture(figure),
            "strategies": [self._named(seat, strategies[seat]) for seat in SEATS],
            "best": best and self._named(best.seat, situation.strategy(best)),
        }

    def _named(self, seat: int, strategy: dict[Any, float]) -> dict[Any, float]:
        aliases = {action: self.drawing.action_name(seat, action) for action in strategy}
        return {f"{aliases[a]} ({a})" if aliases[a] else a: p for a, p in strategy.items()}

    def _has_ball(self, key_state: KeyState, seat: int) -> bool:
        board = self.board
        position = board.placement(key_state.situation.state()) if board else None
        return position is not None and position.ball == SEAT_NAMES[seat]

    def fields(self, solution: Solution, pair: Pair, found: list[KeyState]) -> list[dict[str, Any]]:
        """For each seat, the policy on the whole board; in soccer, while it has the ball."""
        fields: list[dict[str, Any]] = []
        if (board := self.board) is None:
            return fields
        for policy in pair:
            # A learner knows only the steps at which it can have the ball, which step 0 is not.
            holding = (x.situation for x in found if self.timed and self._has_ball(x, policy.seat))
            situation = next(holding, found[0].situation)
            if figure := boards.field_figure(board, solution, policy, situation):
                step = situation.step if self.timed else None
                ball = bool(board.goal_rows)
                fields.append(
                    {"seat": policy.seat, "picture": picture(figure), "step": step, "ball": ball}
                )
        return fields
