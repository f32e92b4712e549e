"""Pools of local workers."""

import os
import time
import warnings

import pytest

from zerosum.parallel.pools import choose_pool


def test_a_worker_that_grows_is_replaced_without_a_warning():
    pytest.importorskip("psutil")  # by which loky measures it

    def grow():
        time.sleep(1.1)  # loky looks once a second
        os.ballast = b"x" * 350_000_000
        return os.getpid()

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        with choose_pool(1, None)() as (executor, _):
            futures = [executor.submit(task) for task in (os.getpid, grow, os.getpid)]
            first, grown, last = (future.result() for future in futures)
    assert first == grown != last
    assert not shown
