"""Time the start of the command: help, a small solve, and the first compile.

Each figure is the wall time of a whole process. Warm figures are the least of five runs. A cold run
starts from an empty NUMBA_CACHE_DIR, and must announce its compile. The cold `learn` plays only
1,000 episodes, which compile the same kernels as a full run, so nearly all its time is the compile.

Run with `uv run python benchmarks/startup.py`.
"""

import tempfile

from timing import report, run_python

SOLVE, LEARN = "solve soccer", "learn soccer --episodes 1000"


def run(command, cache):
    variables = {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    return run_python("-m", "zerosum", *command.split(), **variables)


def cold(command, cache):
    done = run(command, cache)
    assert "Compiling" in done.errors
    report(f"{command}, first run", done.wall, "s", most=20)


def warm(command, cache, most):
    runs = [run(command, cache) for _ in range(5)]
    assert not any(done.errors for done in runs)
    report(command, min(done.wall for done in runs), "s", most=most)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        warm("--help", one, most=0.4)
        cold(SOLVE, one)
        warm(SOLVE, one, most=1.5)
        cold(LEARN, other)
