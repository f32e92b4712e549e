"""Tables, JSON and progress. Users' text is never read as markup."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from zerosum.storage.meanings import MEANINGS


def print_json(figures: dict[str, Any], game: Any = None) -> None:
    notes = getattr(game, "notes", ())
    print(json.dumps({**figures, "notes": notes} if notes else figures))


def print_table(rows: Iterable[Sequence[Any]], header: Sequence[str] = (), title: str = "") -> None:
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(*header, box=None, show_header=bool(header), pad_edge=False, padding=(0, 2))
    for row in rows:
        table.add_row(*map(_shown, row))
    for column in table.columns:
        column.overflow = "fold"
    if title:
        console.print(_shown(title), style="bold", soft_wrap=True)
    console.print(table)


def print_figures(title: str, figures: dict[str, Any], game: Any = None) -> None:
    """The figures with their meanings, then what the game says of how it was read."""
    known = {name: without_noise(x, game) for name, x in figures.items() if x is not None}
    print_table([(name, x, MEANINGS.get(name, "")) for name, x in known.items()], title=title)
    for note in getattr(game, "notes", ()):
        print(_shown(note))


def without_noise(figure: Any, game: Any) -> Any:
    """0 in place of a rounding error, such as 2e-16 in a game whose rewards are near 1."""
    limits = None if game is None else game.spec.reward_range
    if limits and isinstance(figure, float) and abs(figure) < 1e-13 * (limits[1] - limits[0]):
        return 0.0
    return figure


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.8g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_shown, value))}]"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Keeps what users' code prints out of standard output, and announces a first compile."""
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
    ):
        yield


@contextlib.contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[int, str], None]]:
    """A bar on standard error, with a function that takes the count done and a note."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    counted = [MofNCompleteColumn()] if total else []
    note = TextColumn("{task.fields[note]}", markup=False)
    columns = [TextColumn(label), BarColumn(), *counted, TimeElapsedColumn(), note]
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=total, note="")
        yield lambda done, text: bar.update(task, completed=done, note=text)
