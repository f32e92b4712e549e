"""Sweeps: two local workers against one.

Wall time of `zs.sweep` into a new folder, which includes starting the workers and writing the
tables and plots. The study has 120 runs of two baselines on two games. A small sweep comes first,
so that the kernels are compiled. The two sweeps must give the same curves.
"""

import tempfile
from pathlib import Path

from timing import report, seconds

import zerosum as zs

STUDY = {
    "games": ["random", "lock"],
    "learners": ["nash-vi", "minimax-q"],
    "episodes": 50_000,
    "seeds": 30,
}


def timed(out, workers):
    spent = seconds(lambda: zs.sweep(STUDY, out, workers=workers))
    print(f"{workers} worker{'s' * (workers > 1)}: {spent:.1f} s")
    assert not (out / "failures.csv").exists()
    return spent, (out / "curves.csv").read_bytes()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        zs.sweep(STUDY | {"episodes": 100, "seeds": 1}, home / "warm", workers=1)
        (one, curves), (two, same) = (timed(home / str(count), count) for count in (1, 2))
    assert curves == same
    report("a sweep on two workers against one", one / two, "x", least=1.7)
