"""One self-contained page about a solution or a run."""

from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from zerosum import planning
from zerosum.api.boards import board_of
from zerosum.api.captions import Captions
from zerosum.api.estimating import estimate
from zerosum.api.report import drawing, findings
from zerosum.api.report.findings import Finding, Pair
from zerosum.api.run_folders import AbsentPolicy, PathName, load_policies, open_run
from zerosum.api.runs import EXACT_FIGURES, Run
from zerosum.api.saved_games import AbsentGame
from zerosum.errors import InputError, TooLargeError
from zerosum.games import SEAT_NAMES, SEATS, SIGNS, Game, Policy, TablePolicy
from zerosum.interop.files.writing import is_known
from zerosum.planning import Solution
from zerosum.planning.solving import TOLERANCE, reward_scale
from zerosum.storage.folder import Folder
from zerosum.storage.pages import picture, render
from zerosum.storage.plots import learning_curve

PAGE = "report.html"
_NEGLIGIBLE = 1e-6  # of the range of the rewards


def write_report(source: PathName, game: Any = None) -> Path:
    """Write the page into a run's folder or beside a policy's table, replacing an earlier one."""
    path = Path(source)
    if path.is_file():
        run, page = _typed_run(path, game), path.with_suffix(f".{PAGE}")
    else:
        run, page = open_run(path, game), path / PAGE
    Folder(page.parent).write_text(page.name, report_page(run))
    return page


def _typed_run(path: Path, game: Any) -> Run:
    """A seat that has no rows plays an equilibrium."""
    if not isinstance(game, Game):
        raise InputError(f"a report on {path} needs a game whose rules are known: add --game GAME")
    solution, typed = planning.solve(game), load_policies(path, game)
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
    run = Run.of(result) if isinstance(result, Solution) else result
    figures = run.figures()
    details = figures.pop("details")
    exact = None if run.lower is None or run.upper is None else (run.lower, run.upper)
    if not run.episodes:
        del figures["episodes"], figures["bounds"]
    noise = _noise(run.game) if exact else 0.0
    tiny = [name for name in EXACT_FIGURES if 0 < abs(figures.get(name, 0)) < noise]
    figures |= dict.fromkeys(tiny, 0.0)
    bounds = run.bounds if run.episodes else None
    interval = bounds or (exact and figures["nash_conv"])
    return render(
        files(__name__).joinpath("report.html").read_text(encoding="utf-8"),
        run=run,
        noise=tiny and noise,
        figures=figures | details,
        notes=getattr(run.game, "notes", ()),
        interval=interval and picture(drawing.interval_figure(run.value, exact, bounds)),
        curve=run.has_curve() and picture(learning_curve(run.history, run.value)),
        sampled_episodes=findings.SAMPLED_EPISODES,
        **_sections(result, run),
    )


def _sections(result: Run | Solution, run: Run) -> dict[str, Any]:
    """As much as the game allows: exact with its tables, sampled without, listed without it."""
    game, policies = run.game, (run.max_policy, run.min_policy)
    first, second = policies
    timed = game.spec.horizon not in (None, 1)
    nothing: dict[str, Any] = {"cards": [], "fields": [], "weaknesses": [], "reason": ""}
    for policy in policies:
        if isinstance(policy, AbsentPolicy):
            return nothing | {"method": "none", "reason": str(policy.reason)}
    board = None if isinstance(game, AbsentGame) else board_of(game)
    artist = _Artist(Captions(game, board), timed, 0.0 if run.value is None else _noise(game))
    if isinstance(game, AbsentGame):
        assert isinstance(first, TablePolicy) and isinstance(second, TablePolicy)
        cards = [artist.card(x, policies) for x in findings.earliest((first, second))]
        return nothing | {"method": "listed", "cards": cards}
    if isinstance(game, Game) and _has_table(game):
        solution = result if isinstance(result, Solution) else planning.solve(game)
        found = findings.at_stake(solution, policies)
        return nothing | {
            "method": "exact",
            "cards": [artist.card(finding, policies) for finding in found],
            "fields": artist.fields(solution, policies, found),
            "weaknesses": [_exact_weakness(solution, policy, artist) for policy in policies],
        }
    cards = [artist.card(finding, policies) for finding in findings.most_met(game, policies)]
    return nothing | {"method": "sampled", "cards": cards, "weaknesses": _sampled(run, artist)}


def _noise(game: Any) -> float:
    return TOLERANCE * reward_scale(game) if isinstance(game, Game) else 0.0


def _has_table(game: Game) -> bool:
    with suppress(TooLargeError):
        return game.table is not None and is_known(game)
    return False


def _exact_weakness(solution: Solution, policy: Policy, artist: "_Artist") -> dict[str, Any]:
    reply = planning.best_response(solution.game, policy)
    gain = _gain(solution.game, solution.value, reply.value, policy.seat)
    best = (solution.max_policy, solution.min_policy)[policy.seat]
    found = findings.leaks(solution, policy, reply.policy) if gain else []
    cards = [artist.card(x, findings.facing(policy, reply.policy), best) for x in found]
    return {"seat": policy.seat, "held_to": reply.value, "gain": gain, "cards": cards}


def _gain(game: Game, value: float, held_to: float, seat: int) -> float:
    gain = SIGNS[seat] * (value - held_to)
    return gain if gain > _NEGLIGIBLE * reward_scale(game) else 0.0


def _sampled(run: Run, artist: "_Artist") -> list[dict[str, Any]]:
    """Exact replies where the rules can be solved without a table, and trained ones elsewhere."""
    game, policies = run.game, (run.max_policy, run.min_policy)
    replies: list[tuple[Policy | None, dict[str, Any]]] = []
    if isinstance(game, Game) and is_known(game):
        value = planning.game_value(game) if run.value is None else run.value
        for seat, saved in enumerate((run.lower, run.upper)):
            held_to = planning.worst_case(game, policies[seat]) if saved is None else saved
            gain = _gain(game, value, held_to, seat)
            reply = planning.best_response(game, policies[seat]).policy if gain else None
            replies.append((reply, {"held_to": held_to, "gain": gain}))
    elif not game.spec.continuous and game.spec.shared_view:
        found = estimate(game, policies)
        for name, measured in zip(
            SEAT_NAMES, (found.max_exploited, found.min_exploited), strict=True
        ):
            replies.append((found.exploiters[name], {"measured": measured, "estimate": found}))
    weaknesses = []
    for policy, (exploiter, figures) in zip(policies, replies, strict=False):
        pair = None if exploiter is None else findings.facing(policy, exploiter)
        cards = [artist.card(x, pair) for x in findings.most_met(game, pair)[:3]] if pair else []
        weaknesses.append({"seat": policy.seat, "cards": cards, **figures})
    return weaknesses


@dataclass(frozen=True)
class _Artist:
    """Turns findings into what the page shows."""

    captions: Captions
    timed: bool
    noise: float  # smaller values are 0

    def card(self, finding: Finding, pair: Pair, best: Policy | None = None) -> dict[str, Any]:
        spot, board = finding.spot, self.captions.board
        strategies = [spot.strategy(policy) for policy in pair]
        position = board.position(spot.state()) if board else None
        figure = board and position and drawing.position_figure(board, position, strategies)
        return {
            "finding": finding,
            "state": self.captions.state(spot.state()),
            "key": spot.state(),
            "value": finding.value if abs(finding.value or 0) > self.noise else 0.0,
            "step": spot.step if self.timed else None,
            "picture": figure and picture(figure),
            "strategies": [self._named(seat, strategies[seat]) for seat in SEATS],
            "best": best and self._named(best.seat, spot.strategy(best)),
        }

    def _named(self, seat: int, strategy: dict[Any, float]) -> dict[Any, float]:
        aliases = {action: self.captions.alias(seat, action) for action in strategy}
        return {f"{aliases[a]} ({a})" if aliases[a] else a: p for a, p in strategy.items()}

    def _has_ball(self, finding: Finding, seat: int) -> bool:
        board = self.captions.board
        position = board.position(finding.spot.state()) if board else None
        return position is not None and position.ball == SEAT_NAMES[seat]

    def fields(self, solution: Solution, pair: Pair, found: list[Finding]) -> list[dict[str, Any]]:
        """For each seat, the policy on the whole board; in soccer, while it has the ball."""
        fields: list[dict[str, Any]] = []
        if (board := self.captions.board) is None:
            return fields
        for policy in pair:
            # A learner knows only the steps at which it can have the ball, which step 0 is not.
            holding = (x.spot for x in found if self.timed and self._has_ball(x, policy.seat))
            spot = next(holding, found[0].spot)
            if figure := drawing.field_figure(board, solution, policy, spot):
                step = spot.step if self.timed else None
                ball = bool(board.goal_rows)
                fields.append(
                    {"seat": policy.seat, "picture": picture(figure), "step": step, "ball": ball}
                )
        return fields
