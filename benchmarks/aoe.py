"""AOE: episodes to a certificate, the time for many models, and the power of its check of fit.

Episodes. 100 sets of 20 models (seeds 0 to 99; see candidates.py), of which one is the truth, with
6 states, 3 x 3 actions and 4 steps, at epsilon 0.02. The count includes the check of fit, except
for the paper's batches, whose moves are drawn as counts; their witness rank is set to 20.

Time. 1,000 models with 50 states, 3 x 3 actions, 10 steps and dense transitions: CPU time from the
list of games to the certificate. The games themselves are built beforehand.

Power. How often AOE certifies although the truth is not listed, and how often such a certificate is
false: on a grid of two constants with truths near it, on two coins (0.55, 0.9) with the models
(0.6, 0.3) and (0.3, 0.4), and on the sets above with the truth left out.
"""

import time
import warnings

import numpy as np
from candidates import coins, counted_batches, gate, random_models
from timing import report

import zerosum as zs

EPSILON = 0.02


def learn(game, models, seed, **options):
    options = {"epsilon": EPSILON, "episodes": 10**6, "record": 1e9} | options
    return zs.learn(game, "aoe", hypotheses=models, seed=seed, **options)


def episodes(spread, sets, **options):
    counts = []
    for seed in range(sets):
        games = random_models(20, seed, spread)
        counts.append(learn(games[seed % 20], zs.Models(games), seed, **options).episodes)
    return np.median(counts)


def batches(name, **options):
    sets = (zs.Models(random_models(20, seed)) for seed in range(100))
    runs = [counted_batches(x, seed % 20, EPSILON, seed, **options) for seed, x in enumerate(sets)]
    lost = sum(seed % 20 not in run.details["survivors"] for seed, run in enumerate(runs))
    median = np.median([run.episodes for run in runs])
    print(f"  the paper's batches, {name}: {median:.2g}; the truth was dropped in {lost} of 100")


def time_for_many(spread):
    games = random_models(1000, 0, spread, states=50, horizon=10)
    began = time.process_time()
    run = learn(games[0], zs.Models(games), 0)
    report(f"1,000 models of 50 states, spread {spread}", time.process_time() - began, "s", most=60)
    print(f"  {run.episodes} episodes, NashConv {run.nash_conv:.4f}: {run.details['verdict']}")


def power(name, cases, **options):
    with warnings.catch_warnings(action="ignore"):
        runs = [learn(*case, seed, **options) for seed, case in enumerate(cases)]
    certified = [run for run in runs if run.details["certified"]]
    false = [run.nash_conv for run in certified if run.nash_conv > run.details["epsilon"]]
    worst = f", with NashConv up to {max(false):.3f}" if false else ""
    print(f"{name}: certified in {len(certified)} of {len(runs)}, falsely in {len(false)}{worst}")
    print(f"  median episodes {np.median([run.episodes for run in runs]):.0f}")
    return 100 * len(false) / len(runs)


def on_the_grid():
    """At every default. The last truths lie close to a model, where they are hardest to notice."""
    models = zs.Models.from_grid(gate, {"slip": [0.1, 0.2, 0.3], "alarm": [0.4, 0.6, 0.8]})
    near = np.random.default_rng(0).uniform((0.175, 0.575), (0.225, 0.625), (100, 2))
    truths = {
        "listed": [gate(0.2, 0.6)] * 100,
        "(0.25, 0.5)": [gate(0.25, 0.5)] * 100,
        "within 0.025 of (0.2, 0.6)": [gate(*truth) for truth in near],
    }
    for name, games in truths.items():
        cases = [(game, models) for game in games]
        false = power(f"the grid, truth {name}", cases, epsilon=None, episodes=200_000)
        report("  false certificates", false, "%", most=5)


def without_the_truth(spread):
    for seed in range(100):
        truth, *others = random_models(20, seed, spread)
        yield truth, zs.Models(others)


if __name__ == "__main__":
    print(f"median episodes, 20 models: {episodes(1.0, 100):.0f}")
    print(f"  with check=0: {episodes(1.0, 100, check=0):.0f}")
    print(f"  close models (spread 0.2): {episodes(0.2, 100):.0f}")
    witness = episodes(1.0, 100, replan=0.2, elimination="witness")
    print(f"  the witness test, with replan=0.2: {witness:.0f}")
    batches("valid constants")
    batches("C = 1", constant=1)
    time_for_many(1.0)
    time_for_many(0.1)
    arms = [(coins([[0.55], [0.9]]), zs.Models([coins([[0.6], [0.3]]), coins([[0.3], [0.4]])]))]
    power("two coins, no check", arms * 100, check=0)
    power("two coins", arms * 100)
    for spread in 1.0, 0.2, 0.1:
        power(f"the truth left out, spread {spread}", without_the_truth(spread))
    on_the_grid()
