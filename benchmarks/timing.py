"""Helpers shared by the benchmarks."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from unittest.mock import patch


def best_times(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each call's least wall time in seconds, after one round that warms it up.

    The calls take turns, so that a busy spell on the machine slows them all alike.
    """
    times = [[seconds(call) for call in calls] for _ in range(rounds + 1)]
    return [min(column) for column in zip(*times[1:], strict=True)]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    with patch.dict(os.environ, ZEROSUM_THREADS=str(count)):
        yield


def report(name: str, figure: float, unit: str, *, least: float = 0, most: float = 0) -> None:
    """Print a figure beside its target, which is one of `least` and `most`."""
    target, met = (
        (f"at most {most:g}", figure <= most) if most else (f"at least {least:g}", figure >= least)
    )
    print(f"{name:<52}{figure:9.2f} {unit:<3} target {target:<14}{'met' if met else 'MISSED'}")
