"""The tabular class: its exploration, its bounds, and what the units of rewards change.

Bounds. 1,000 runs of 3,000 episodes for each algorithm, on 50 random games of two states, actions
and steps with noisy rewards; and on a single fair coin, where the bounds have least slack. A run
fails if either bound is false. The width is the median over seeds 0 to 4 on `random`.

Exploration. The worst NashConv of seeds 0 to 19: on a choice between a sure 0.1 and a rare prize
that is worth 1 on average, at every default; and on a pursuit game, after 100,000 episodes.

Units. The episodes that `random` needs for a NashConv of 0.05, as a geometric mean over seeds 0 to
59, with its rewards as they are, times 1,000 and plus 100. Rounding breaks ties in the first
episodes, so the runs differ as seeds do, and a change counts if it passes two standard errors.
"""

from statistics import median

import numpy as np
from candidates import coins
from scipy.stats import sem
from timing import report

import zerosum as zs
from zerosum.studies.targets import episodes_to_target, learn_until


def coverage(name, games, algorithm, **options):
    options |= {"episodes": 3000, "replan": 0.5, "record": 1e9, "regret": False}
    runs = [zs.learn(games[n % len(games)], algorithm, seed=n, **options) for n in range(1000)]
    failed = sum(run.bounds[0] > run.lower or run.bounds[1] < run.upper for run in runs)
    report(f"{algorithm}, {name}: runs whose bounds failed", failed, "", most=67)
    print(f"  their median width was {median(np.ptp(run.bounds) for run in runs):.2f}")


def gamble(chance, depth=0):
    """The prize lies `depth` steps away, and three of each step's four actions give up."""

    def outcomes(level, a, b):
        if a:
            return [(1, None, 0.1)]
        if level < depth:
            return [(1, level + 1, 0)]
        return [(chance, None, 1 / chance), (1 - chance, None, 0)]

    return zs.Game.from_rules(0, lambda _: (range(4 if depth else 2), []), outcomes)


def exploration():
    cases = {
        "a prize of chance 2%": (gamble(0.02), 200_000),
        "a prize of chance 0.1%": (gamble(0.001), 200_000),
        "a prize of chance 1%, 20 steps deep": (gamble(0.01, 20), 200_000),
        "pursuit": (zs.load("pursuit:size=5,slip=0.3"), 100_000),
    }
    for name, (game, episodes) in cases.items():
        options = {"hypotheses": "tabular", "episodes": episodes, "record": 1e9}
        runs = (zs.learn(game, seed=seed, **options) for seed in range(20))
        report(f"{name}: worst NashConv", max(run.nash_conv for run in runs), "", most=0.05)


def log_episodes(scale, shift):
    rng = np.random.default_rng(0)
    rewards, weights = rng.uniform(-1, 1, (6, 6, 6, 6)), rng.random((6, 6, 6, 6, 6))
    game = zs.Game.from_arrays(scale * rewards + shift, weights / weights.sum(-1, keepdims=True))
    target = 0.05 * scale
    runs = (learn_until(game, target, seed=seed, record=0.09) for seed in range(60))
    return np.log([episodes_to_target(run["history"], target) for run in runs])


if __name__ == "__main__":
    exploration()
    games = [zs.load(f"random:states=2,actions=2,horizon=2,noise=0.5,seed={n}") for n in range(50)]
    coverage("random games", games, "aove")
    coverage("random games", games, "onemg", opponent="best-response")
    coverage("a coin", [coins([[0.5]])], "aove")
    runs = (zs.learn("random", episodes=10**6, seed=seed, record=1e9) for seed in range(5))
    width = median(np.ptp(run.bounds) for run in runs)
    report("width of the bounds after a million episodes", width, "", most=0.5)
    usual = log_episodes(1, 0)
    for name, units in ("times 1,000", (1000, 0)), ("plus 100", (1, 100)):
        changes = log_episodes(*units) - usual
        errors = abs(changes.mean()) / sem(changes)
        report(f"rewards {name}: change, in standard errors", errors, "", most=2)
        print(f"  {changes.mean():+.1%}, with a standard error of {sem(changes):.1%}")
