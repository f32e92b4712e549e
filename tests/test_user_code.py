"""Digests of users' code: equal in every process, and different when a value that it reads is."""

import json
import os
import subprocess
import sys

SCRIPT = """
import collections, dataclasses, enum, functools, json, logging, random, sys, threading, types
import numba, numpy as np, pandas as pd, scipy.sparse
import zerosum as zs
from zerosum.storage.user_code import digest_code

class Suit(enum.Enum):
    RED = 1

def parts(k):
    @dataclasses.dataclass(slots=True)
    class Slotted:
        prize: int
        def step(self, *_):
            return None, self.prize

    class Base:
        prize = k
        @property
        def paid(self):
            return self.prize

    class Derived(Base):
        def __call__(self, *_):
            return None, self.paid

    cached, compiled = functools.lru_cache(lambda: k), numba.njit(lambda: k)
    frame, matrix = pd.DataFrame({"x": [k, "a"]}), scipy.sparse.csr_array([[k]])
    names, space = {"a", "b", frozenset({"c", "d", k})}, types.SimpleNamespace(prize=k)
    cycle = [k, Suit.RED]
    cycle.append(cycle)
    opaque = logging.getLogger(), threading.Lock(), np.random.default_rng(), random.Random()
    steps = {
        "slots": Slotted(k).step,
        "inherited property": Derived(),
        "cached": lambda *_: (None, cached()),
        "compiled": lambda *_: (None, compiled()),
        "vectorized": np.vectorize(lambda *_: k),
        "frame": lambda *_: (None, frame.x[0]),
        "sparse": lambda *_: (None, matrix[0, 0]),
        "set": lambda *_: (None, len(names)),
        "namespace": lambda *_: (None, space.prize),
        "cycle": lambda *_: (opaque, cycle[0]),
        "default": lambda *_, prize=k: (None, prize),
    }
    games = {name: zs.Simulator(lambda rng: 0, step, (2, 2), 1) for name, step in steps.items()}
    games["batched"] = zs.Simulator.batched(lambda n, rng: [0] * n, lambda *_: k, (2, 2), 1)
    games["actions"] = zs.Simulator(lambda rng: 0, print, lambda state: ([k], [0]), 1)
    return games | {"class": Derived, "network": zs.Neural(lambda inputs, key: k)}

print(json.dumps([{name: digest_code(x).whole for name, x in parts(k).items()} for k in (1, 2)]))
"""


def test_digests_repeat_across_processes_and_follow_what_the_code_reads(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py"]
    first, second = (
        json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}))
        for seed in "12"
    )
    assert first == second
    assert [name for name in first[0] if first[0][name] == first[1][name]] == []
