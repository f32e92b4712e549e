"""Tells the caller of a solve how far it has come. Every method counts its stage games here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[int, dict[str, float]], None]

_counter: ContextVar[Callable[[int], None] | None] = ContextVar("counter", default=None)


@contextmanager
def reporting(progress: Progress | None, total: int | None) -> Iterator[None]:
    """`total` is how many stage games there will be, if that is known."""
    done = 0

    def add(count: int) -> None:
        nonlocal done
        done += count
        if progress is not None:
            with reporting(None, None):  # it may plan too
                progress(done, {} if total is None else {"spent": min(done / total, 1.0)})

    token = _counter.set(add)
    try:
        yield
    finally:
        _counter.reset(token)


def count_solved(stage_games: int) -> None:
    if (add := _counter.get()) is not None:
        add(stage_games)
