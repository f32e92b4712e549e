"""Running trials on a `concurrent.futures` executor: loky's local processes, or Dask's client."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from joblib.externals.loky import ProcessPoolExecutor, cpu_count

from zerosum.errors import InputError
from zerosum.extras import require
from zerosum.games.spec import check_count
from zerosum.studies.trials import Outcome, Trial, run_trial

# A sum split among threads rounds differently, so every local worker has one, however few they are.
_ONE_THREAD = dict.fromkeys(
    ("ZEROSUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_IDLE_SECONDS = 20  # so that the workers of a killed sweep end too
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60
_CRASHED: Outcome = {"error": "its worker died: it crashed, or ran out of memory", "traceback": ""}

Pool = Callable[[], AbstractContextManager[Executor]]  # raises BrokenExecutor if a worker is lost


def run_trials(trials: Sequence[Trial], pool: Pool) -> Generator[tuple[str, Outcome], None, None]:
    """Each trial's key and outcome, as it finishes.

    A lost worker breaks off a pass, and the next pass takes up what is left. If a pass finishes
    nothing, its first trial runs alone: so only one that kills its own worker is given up.
    """
    left, alone = {trial.key: trial for trial in trials}, False
    while left:
        before, batch = len(left), list(left.values())[: 1 if alone else None]
        try:
            with pool() as executor:
                for future in as_completed([executor.submit(run_trial, x) for x in batch]):
                    key, outcome = future.result()
                    del left[key]
                    yield key, outcome
        except BrokenExecutor:
            if alone:
                yield left.pop(batch[0].key).key, _CRASHED
        alone = len(left) == before


def choose_pool(workers: int | None, scheduler: str | None) -> Pool:
    if scheduler is None:
        return partial(_local, cpu_count() if workers is None else check_count("workers", workers))
    if workers is not None:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    require("distributed", "cluster")
    return partial(_cluster, scheduler)


@contextmanager
def _local(workers: int) -> Iterator[Executor]:
    executor = ProcessPoolExecutor(
        workers, timeout=_IDLE_SECONDS, initializer=_start_worker, env=_ONE_THREAD
    )
    try:
        yield executor
    finally:
        # With runs still queued, loky's own thread may trip over them once it has killed the
        # workers. That harms nothing, but would answer Ctrl-C with a traceback.
        usual, threading.excepthook = threading.excepthook, lambda _: None
        try:
            executor.shutdown(kill_workers=True)
        finally:
            threading.excepthook = usual


def _start_worker() -> None:
    os.dup2(2, 1)  # what users' code prints stays out of the command's output
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the sweep, which ends its workers


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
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
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise BrokenExecutor from error
        except CancelledError:
            raise InputError(f"lost the scheduler at {address}: run again to resume") from None
