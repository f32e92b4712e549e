"""The project's one thread pool, for kernels that release the GIL.

    results = threads.run(lambda part: kernel(data[part]), threads.split(len(data), least=10_000))

The environment variable ZEROSUM_THREADS sets the number of threads (default: the usable cores).
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from zerosum.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

# Several parts a thread even out uneven work and busy cores.
PARTS_PER_THREAD = 8
_SECONDS_BETWEEN_LOOKS = 0.1  # Windows cannot interrupt a wait, so this is its delay for Ctrl-C


def count() -> int:
    """How many threads may work at once, the caller's included."""
    setting = os.environ.get("ZEROSUM_THREADS", "").strip()
    if not setting:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"ZEROSUM_THREADS must be a whole number of at least 1, not {setting!r}")
    return int(setting)


def split(total: int, least: int = 1) -> list[slice]:
    """Cut range(total) into even parts of at least `least` items, or leave it whole."""
    if total < 2 * least or (threads := count()) == 1:
        return [slice(0, total)]
    parts = min(total // least, threads * PARTS_PER_THREAD)
    return [slice(*ends) for ends in pairwise(total * k // parts for k in range(parts + 1))]


def run(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Return `[function(job) for job in jobs]`, computed on several threads.

    The caller works too and never waits for a thread to come free, so jobs may call `run`.
    """
    if len(jobs) < 2 or (threads := count()) == 1:
        return [function(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    waiting = deque(enumerate(jobs))

    def work() -> None:
        while True:
            try:
                index, job = waiting.popleft()
            except IndexError:
                return
            results[index] = function(job)

    helpers = [_pool(threads - 1).submit(work) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def interruptibly(work: Callable[[], Result], stop: Callable[[], None]) -> Result:
    """Return `work()`, or on Ctrl-C call `stop`, which must end the work soon.

    Python hears signals only between its own instructions, so the kernel gets another thread.
    """
    with ThreadPoolExecutor(1, thread_name_prefix="zerosum") as helper:
        try:
            result = helper.submit(work)
            while not wait([result], _SECONDS_BETWEEN_LOOKS).done:
                pass
            return result.result()
        finally:
            stop()


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="zerosum")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
