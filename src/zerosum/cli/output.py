"""Tables, JSON and progress. Users' text is never read as markup."""

import contextlib
import json
import shutil
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from zerosum.display.meanings import MEANINGS, meaning, printable, without_noise

_NARROWEST_COLUMN = 20
_WIDEST_FIGURE = 36  # a wider one would leave the meanings too little room


def print_json(figures: dict[str, Any], game: Any = None) -> None:
    notes = () if game is None else game.notes
    text = json.dumps({**figures, "notes": notes} if notes else figures)
    print(json.dumps(json.loads(text, parse_constant=str)))  # JSON has no number for Infinity


def print_written(path: object, as_json: bool) -> None:
    print(json.dumps({"file": str(path)}) if as_json else f"Wrote {path}")


def print_table(rows: Iterable[Sequence[Any]], header: Sequence[str] = (), title: str = "") -> None:
    from rich.table import Table

    table = Table(*map(printable, header), box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*map(_shown, row))
    for column in table.columns:
        column.overflow = "fold"
    _print_title(title)
    console = _console()
    with console.capture() as drawn:
        console.print(table)
    print(*map(str.rstrip, drawn.get().splitlines()), sep="\n")


def print_figures(title: str, figures: dict[str, Any], game: Any = None) -> None:
    """The figures with their meanings, then what the game says of how it was read.

    An entry without a meaning, or a remark in place of a figure, runs on under the meanings.
    """
    shown = {name: _shown(without_noise(x, game)) for name, x in figures.items() if x is not None}
    names = max(map(len, shown))
    explained = [name for name in shown if name in MEANINGS and len(shown[name]) <= _WIDEST_FIGURE]
    numbers = max(len(shown[name]) for name in explained)
    _print_title(title)
    for name, text in shown.items():
        if name in explained:
            print_text(
                meaning(name, game and game.players), f"{name:<{names}}  {text:<{numbers}}  "
            )
        else:
            print_text(text, f"{name:<{names}}  ")
    for note in () if game is None else game.notes:
        print_text(note)


def print_opening(opening: Any, game: Any) -> None:
    value = without_noise(opening.value, game)
    _print_title(f"Opening in {opening.state!r}")
    print(f"chance {opening.chance:.4g}, value {_shown(value)}")
    print_strategies(zip(game.players, (opening.max_strategy, opening.min_strategy), strict=True))


def print_strategies(strategies: Iterable[tuple[str, dict[Any, float]]], title: str = "") -> None:
    """Each player's name, with the actions that it plays."""
    rows = []
    for seat, strategy in strategies:
        played = [(action, chance) for action, chance in strategy.items() if chance > 1e-12]
        for place, (action, chance) in enumerate(played):
            name = "pass" if action is None else str(action)
            rows.append(("" if place else seat, name, f"{chance:.4f}"))
    print_table(rows, title=title)


def print_text(text: str, lead: str = "") -> None:
    """Wraps the text to the terminal, in a column to the right of `lead`."""
    width = max(shutil.get_terminal_size().columns - len(lead), _NARROWEST_COLUMN)
    lines = textwrap.wrap(_shown(text), width, break_long_words=False, break_on_hyphens=False)
    print(lead + f"\n{' ' * len(lead)}".join(lines))


def _print_title(title: str) -> None:
    if title:
        _console().print(_shown(title), style="bold", soft_wrap=True)


def _console() -> Any:
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def _shown(value: Any, digits: int = 8) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(_shown(x, 4) for x in value)}]"
    return printable(str(value))


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Keeps users' prints out of standard output, and tells of warnings and of a first compile."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                print("Compiling; this happens only once.", file=sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    with (
        contextlib.redirect_stdout(sys.stderr),
        event.install_listener("numba:compile", Announcer()),
        warnings.catch_warnings(),
    ):
        warnings.showwarning = lambda text, *_: print(f"warning: {text}", file=sys.stderr)
        yield


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float | None, str], None]]:
    """A bar on standard error, with a function that takes the share done, if known, and a note."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    note = TextColumn("{task.fields[note]}", markup=False)
    columns = [TextColumn(label), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), note]
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None, note="")
        yield lambda share, text: bar.update(
            task, total=None if share is None else 1, completed=share, note=text
        )
