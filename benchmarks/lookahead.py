"""What search with 2,000 calls does to learned policies, on small settings of the arena's games.

The judge asks the searching policies about every state, so each game has at most 20,000. A decision
is timed alone, in CPU seconds, as the median over the positions of some episodes.
"""

import time
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import cyclopts
import numpy as np
from arena import nash_conv
from estimates import learned
from timing import report

import zerosum as zs
from zerosum.games import play

SMALL = (
    "field:rows=7,columns=9",
    "tron:rows=4,columns=5",
    "sumo:coins=30,size=3,most=10",
    "bids:cards=6",
    "gate:width=7,length=7,spare=2",
)
SOLVED = 0.01  # the least ratio that counts, as one game solved outright would make the mean 0


def decision_seconds(run):
    pair, rng = (run.max_policy, run.min_policy), np.random.default_rng(0)
    played, times = next(play(run.game.environment(), pair, 20, rng)), []
    for row in rng.choice(played.source, 25):
        policy, began = zs.lookahead(run)[0], time.process_time()  # a new one remembers nothing
        policy.act(played.view.raw[row], played.steps[row], rng)
        times.append(time.process_time() - began)
    return median(times)


def main(*games: str, steps: int = 100_000, seed: int = 0, runs: Path | None = None):
    """
    Parameters
    ----------
    runs
        A folder that keeps the learned policies.
    """
    ratios, times = [], []
    for name in games or SMALL:
        with TemporaryDirectory() as folder:
            run = learned(name, steps, seed, runs or Path(folder))
        before = nash_conv(name, (run.max_policy, run.min_policy))
        after = nash_conv(name, zs.lookahead(run))
        ratios.append(max(after / before, SOLVED))
        times.append(1000 * decision_seconds(run))
        print(f"{name}: {before:.4f} to {after:.4f}, {times[-1]:.1f} ms a decision", flush=True)
    report(
        "NashConv with search over without, geometric mean", geometric_mean(ratios), "x", most=0.5
    )
    report("NashConv with search over without, worst", max(ratios), "x", most=1)
    report("a decision, in the slowest game", max(times), "ms", most=20)


if __name__ == "__main__":
    cyclopts.run(main)
