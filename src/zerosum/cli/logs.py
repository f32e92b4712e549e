"""learn --log."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import zerosum as zs
from zerosum.cli.output import print_figures, print_json, print_table, progress_bar, working
from zerosum.display.meanings import printable

if TYPE_CHECKING:
    from zerosum.results.log_run import LogRun

_MOST_OPENINGS, _MOST_MOVES = 3, 5
_Range = Annotated[tuple[float, float] | None, Parameter(negative=())]


@Parameter(name="*", group="Log options")
@dataclass(frozen=True)
class LogOptions:
    log: str | None = None
    """In place of GAME, a .csv or .xlsx file with one row for each move that was played."""
    reward_range: _Range = None
    """LOW HIGH, of one reward. The bounds need this or the next."""
    return_range: _Range = None
    """LOW HIGH, of an episode's discounted sum."""
    actions: str | None = None
    """The legal actions: "seen" for those played in each state, or my_file.py:name for a function
    or two lists. By default, any that the player ever used."""
    state: str | None = None
    """Show this state in place of the openings, such as deuce or "(3, 2)"."""
    step: int | None = None
    """The step of that state, from 0; by default the first at which the log has it."""


NO_LOG = LogOptions()


def learn_log(given: LogOptions, game: str | None, arguments: dict[str, Any], json: bool) -> None:
    """`arguments` are the command's others, of which those for playing must be left unset."""
    from zerosum.scripts import read_script, split_script

    if game is not None and given.log is None:
        raise zs.InputError("the log options, such as --reward-range and --state, need --log")
    if (game is None) == (given.log is None):
        raise zs.InputError("learn takes either a GAME or --log FILE")
    if given.step is not None and given.state is None:
        raise zs.InputError("--step needs --state")
    unset = {"algorithm": "aove", "resume": False}
    arguments = {name: x for name, x in arguments.items() if x not in (None, unset.get(name))}
    if twice := arguments.keys() & vars(given).keys():
        raise zs.InputError(f"{min(twice)} cannot be given by --set")
    with working(), progress_bar("learning"):
        script = given.actions and split_script(given.actions, "actions")
        run = zs.learn_from_log(
            given.log,
            actions=read_script(*script) if script else given.actions,
            reward_range=given.reward_range,
            return_range=given.return_range,
            **arguments,
        )
    shown = [(x.state, x.step) for x in run.openings(_MOST_OPENINGS)]
    if given.state is not None:
        state = run.game.spec.states.key_for(given.state)
        first = next((x.step for x in run.states if x.state == state), 0)
        shown = [(state, first if given.step is None else given.step)]
        run.payoffs_at(*shown[0])  # so that an unknown state is refused before anything is printed
    if json:
        openings = [_opening(run, *position) for position in shown]
        figures = {"rows": run.steps, "openings": openings, "settings": run.settings}
        print_json(run.figures() | figures, run.game)
        return
    print_figures(run.title(), run.summary(), run.game)
    for position in shown:
        print()
        _print_choices(run, *position)
    if run.limiting:
        print()
        print_table(
            [(*map(_named, x[:3]), x.plays, f"{x.share:.0%}") for x in run.limiting[:_MOST_MOVES]],
            ["state", *map(printable, run.game.players), "plays", "share"],
            "The moves whose few rows most widen the bounds",
        )
    if (out := arguments.get("out")) is not None:
        print(f"\nSaved in {out}")


def _opening(run: "LogRun", state: Any, step: int) -> dict[str, Any]:
    first, second = ([x._asdict() for x in own] for own in run.choices(state, step))
    return {"state": state, "step": step, "max": first, "min": second}


def _print_choices(run: "LogRun", state: Any, step: int) -> None:
    rows = [
        ("" if at else player, _named(x.action), *(f"{figure:.3f}" for figure in x[1:]))
        for player, own in zip(run.game.players, run.choices(state, step), strict=True)
        for at, x in enumerate(own)
    ]
    header = ["", "", "habit", "cautious", "payoff"]
    print_table(rows, header, f"In {state!r}, with each action's payoff against the other's habit")


def _named(label: Any) -> str:
    return "pass" if label is None else str(label)
