"""NashConv of the neural class on games of continuous states, beside tuned Nash-DQN.

Method: each figure is the median over seeds 0 to 2 of the returned policies' NashConv, by the
game's own evaluator. `Neural()` runs with its defaults everywhere.

Arguments, if any, name the games to run. With `compare` first, it also tunes Nash-DQN and measures
that: on seed 100, it walks along each axis of GRID in turn for as long as NashConv falls, first
without the exploiter, and then from that winner with it. The better of the two medians is the one
to beat. On pursuit, Nash-DQN gets twice our episodes.
"""

import math
import sys
import time
from functools import cache
from statistics import median

from timing import report

import zerosum as zs

# name: the game, our episodes, Nash-DQN's
GAMES = {
    "lock": ("rich-lock", 20_000, 0),
    "distractors": ("rich-lock:distractors=32", 100_000, 0),
    "random": ("rich-random", 50_000, 50_000),
    "pursuit": ("continuous-pursuit", 10_000, 20_000),
}
MOST = {"lock": 0.1, "distractors": 0.2, "random": 0.7, "pursuit": 1}
GRID = {
    "exploration": [0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1],
    "rate": [3e-4, 1e-3, 3e-3, 1e-2, 3e-2],
    "head_rate": [1e-3, 3e-3, 1e-2, 3e-2, 0.1],
    "decay": [0, 0.01, 0.1, 0.3, 1],
    "features": [8, 16, 32, 64, 128],
    "period": [8, 16, 48, 200],
    "replays": [4, 8, 16, 32, 64, 128],
}
# In the order of GRID
STARTS = {
    "random": (0.5, 3e-3, 1e-2, 0.1, 32, 16, 8),
    "pursuit": (0.2, 1e-2, 1e-2, 0.1, 64, 16, 32),
}
# A run with the exploiter on pursuit is slow, so only its exploration is tuned again.
EXPLOITERS_AXES = {"random": ["exploration", "rate", "head_rate"], "pursuit": ["exploration"]}


def nash_conv(game, episodes, seed, **options):
    """The returned policies' NashConv, and the run's seconds of CPU."""
    began = time.process_time()
    run = zs.learn(game, episodes=episodes, seed=seed, record=math.inf, **options)
    return run.nash_conv, time.process_time() - began


def over_seeds(label, game, episodes, **options):
    figures, seconds = zip(
        *(nash_conv(game, episodes, seed, **options) for seed in range(3)), strict=True
    )
    print(
        f"  {label}, {episodes:,} episodes: median {median(figures):.3f}, "
        f"{min(figures):.3f} to {max(figures):.3f}; at most {max(seconds):.0f} s of CPU",
        flush=True,
    )
    return median(figures)


def baseline(values, exploiter):
    return {"algorithm": "nash-dqn", "exploiter": exploiter, **dict(zip(GRID, values, strict=True))}


def measure(name, compare):
    game, episodes, theirs = GAMES[name]
    figure, label = over_seeds("Neural()", game, episodes, hypotheses=zs.Neural()), "NashConv"
    if theirs and not compare:
        return
    if theirs:
        label = "over tuned Nash-DQN's"
        figure /= min(
            over_seeds(f"Nash-DQN, {exploiter=}", game, theirs, **baseline(values, exploiter))
            for exploiter, values in tune(name)
        )
    report(f"{game}, {label}", figure, "", most=MOST[name])


def tune(name):
    """Yields the best settings without the exploiter, and then with it."""
    game, _, episodes = GAMES[name]

    @cache
    def score(values, exploiter):
        figure = nash_conv(game, episodes, 100, **baseline(values, exploiter))[0]
        print(f"  {values}, {exploiter=}: {figure:.4f}", flush=True)
        return figure

    best = STARTS[name]
    for exploiter, axes in ((False, GRID), (True, EXPLOITERS_AXES[name])):
        for axis in axes:
            place, start = list(GRID).index(axis), best
            at = GRID[axis].index(start[place])
            for onward in (GRID[axis][at + 1 :], GRID[axis][:at][::-1]):
                for value in onward:
                    trial = (*best[:place], value, *best[place + 1 :])
                    if score(trial, exploiter) >= score(best, exploiter):
                        break
                    best = trial
                if best != start:
                    break
        print(f"{name}, {exploiter=}: {best}", flush=True)
        yield exploiter, best


if __name__ == "__main__":
    compare = sys.argv[1:2] == ["compare"]
    for name in sys.argv[1 + compare :] or GAMES:
        measure(name, compare)
