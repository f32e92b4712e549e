"""How much of the judge's NashConv does the default attack find, with listing turned off?

Each of the arena's games is attacked at every default, with `seed=` given so that it is sampled.
The policies are the default learner's after so many steps, or with 0 steps a script: it scores the
actions by a random linear rule, plays the best four times in five, and otherwise any. The judges of
`chauffeur` and `pendulum` plan on a grid, so an attack can beat them.

The rare prize is 50 with chance 2%, beside a sure 0.1.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cyclopts
import numpy as np
from arena import Numbers, named, nash_conv, simulator
from timing import report

import zerosum as zs
from zerosum.games import as_policy


def learned(name, steps, seed, runs):
    """The run is kept in the folder `runs`, and read from there the next time."""
    if (folder := runs / f"{name}-{steps}").exists():
        return zs.load_run(folder, simulator(name))
    settings = {"hypotheses": "neural", "steps": steps, "seed": seed, "score": False}
    return zs.learn(simulator(name), **settings, out=folder)


def script(game, seat, seed):
    rng = np.random.default_rng([seed, seat])
    starts = game.reset(64, rng)
    rule = rng.normal(size=(starts.shape[1], game.counts[seat]))

    def chances(states, step):
        legal = game.rules.legal(states)[seat]
        best = np.where(legal, (states - starts.mean(axis=0)) @ rule, -np.inf).argmax(axis=1)
        return 0.8 * np.eye(legal.shape[1])[best] + 0.2 * legal / legal.sum(axis=1, keepdims=True)

    return as_policy(zs.Policy.batched(chances), game.spec, seat)


def attack(name, steps, seed, runs):
    game = simulator(name)
    if steps:
        run = learned(name, steps, seed, runs)
        pair = run.max_policy, run.min_policy
    else:
        pair = script(game, 0, seed), script(game, 1, seed)
    true, began = nash_conv(name, pair), time.process_time()
    found = zs.evaluate(game, *pair, seed=seed)
    share, seconds = found.gap_found.mean / true, time.process_time() - began
    print(
        f"{name}, {steps:,} steps: judge {true:.4g}, found {found.gap_found}, share {share:.2f}, "
        f"{seconds:.0f} CPU s; {found.findings()['strongest']}",
        flush=True,
    )
    return share, seconds


def rare_prizes_found():
    def step(state, a, b, rng):
        return None, 50.0 * (rng.random() < 0.02) if a else 0.1

    game = zs.Simulator(lambda rng: 0, step, (2, 1), horizon=1)
    found = (zs.evaluate(game, None, "uniform", seed=seed) for seed in range(20))
    return sum(x.exploiters["min"].probabilities(0)[1] == 1 for x in found)


def main(
    *games: str, steps: Numbers = (1_000_000, 300_000, 0), seed: int = 0, runs: Path | None = None
):
    """
    Parameters
    ----------
    runs
        A folder that keeps the learned policies.
    """
    with TemporaryDirectory() as folder:
        kept = runs or Path(folder)
        rows = [attack(name, count, seed, kept) for name in named(games) for count in steps]
    shares, seconds = zip(*rows, strict=True)
    report("share of the judge's NashConv, median", median(shares), "", least=0.9)
    report("share of the judge's NashConv, least", min(shares), "", least=0.7)
    report("CPU minutes, most", max(seconds) / 60, "min", most=3)
    if not games:
        report("seeds of 20 that find the rare prize", rare_prizes_found(), "", least=20)


if __name__ == "__main__":
    cyclopts.run(main)
