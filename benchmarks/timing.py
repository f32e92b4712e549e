"""Helpers shared by the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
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


class Process(NamedTuple):
    out: str
    errors: str
    wall: float  # seconds
    cpu: float  # seconds
    memory: float  # at its peak, in GB


def run_python(*arguments: str, **variables: str) -> Process:
    """Run Python in a process of its own, with some more environment variables."""
    command, start = [sys.executable, *arguments], time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, env=os.environ | variables
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        out.seek(0), errors.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{errors.read()}")
        cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
        return Process(out.read(), errors.read(), wall, cpu, memory)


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
