"""The command: arguments in, text out. Commands import the library only once they run."""

import sys
from collections.abc import Callable

from cyclopts import App, CycloptsError

from zerosum.cli import check, commands, export, play, report, sweep
from zerosum.errors import InputError

_COMMANDS: tuple[Callable[..., None], ...] = (
    commands.solve,
    commands.learn,
    commands.evaluate,
    commands.games,
    check.check,
    play.play,
    export.export,
    report.report,
    sweep.sweep,
)

app = App(
    name="zerosum",
    help="Solve and learn two-player zero-sum Markov games.",
    suppress_keyboard_interrupt=False,
)
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_none")
    except (InputError, CycloptsError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt as interrupt:
        print(*getattr(interrupt, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(130)
