"""Pools of workers as `concurrent.futures` executors: loky's local processes, or Dask's client."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import NamedTuple

from joblib.externals.loky import ProcessPoolExecutor, cpu_count

from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games.spec import check_count

# A sum split among threads rounds differently, so every local worker has one, however few they are.
_ONE_THREAD = dict.fromkeys(
    ("ZEROSUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_IDLE_SECONDS = 20  # so that the workers of a killed process end too
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60


class Workers(NamedTuple):
    executor: Executor
    width: int  # how many tasks it runs at once


Pool = Callable[[], AbstractContextManager[Workers]]  # raises BrokenExecutor if a worker is lost


def choose_pool(workers: int | None, scheduler: str | None) -> Pool:
    if scheduler is None:
        return partial(_local, cpu_count() if workers is None else check_count("workers", workers))
    if workers is not None:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    require("distributed", "cluster")
    return partial(_cluster, scheduler)


@contextmanager
def _local(workers: int) -> Iterator[Workers]:
    executor = ProcessPoolExecutor(
        workers, timeout=_IDLE_SECONDS, initializer=_start_worker, env=_ONE_THREAD
    )
    try:
        with warnings.catch_warnings():
            # Between tasks, loky replaces a worker that is idle or has grown. No work is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield Workers(executor, workers)
    finally:
        # With tasks still queued, loky's own thread may trip over them once it has killed the
        # workers. That harms nothing, but would answer Ctrl-C with a traceback.
        usual, threading.excepthook = threading.excepthook, lambda _: None
        try:
            executor.shutdown(kill_workers=True)
        finally:
            threading.excepthook = usual


def _start_worker() -> None:
    os.dup2(2, 1)  # what users' code prints stays out of the command's output
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which ends them


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise InputError(f"the scheduler at {address} has no workers") from None
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))
        except KilledWorker as error:
            raise BrokenExecutor from error
        except CancelledError:
            raise InputError(f"lost the scheduler at {address}: run again to resume") from None
