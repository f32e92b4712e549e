"""The command: arguments in, text out. Commands import the library only once they run."""

import sys

from cyclopts import App, CycloptsError

from zerosum.cli import commands
from zerosum.errors import InputError

app = App(name="zerosum", help="Solve and learn two-player zero-sum Markov games.")
for command in (commands.solve, commands.learn, commands.evaluate, commands.games):
    app.command(command)
for name in ("check", "play", "export", "sweep", "report"):
    app.command(f"zerosum.cli.{name}:{name}")


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_none")
    except (InputError, CycloptsError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt as interrupt:
        print(*getattr(interrupt, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(130)
