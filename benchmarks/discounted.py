"""Time `solve` on discounted games against in-place Shapley sweeps around QuantEcon's minmax.

Both start from the game's built tables and run on one thread, timed in CPU seconds. The peer is one
njit loop. It stops when a sweep's largest change, times discount / (1 - discount), is at most 1e-8,
which certifies its values. `solve` must bring upper - lower within 1e-8, and its time includes both
best responses and building both policies. The two values are compared wherever the peer finishes.

If the peer is not done after LEAST_SWEEPS sweeps and LEAST_SECONDS, its time is extrapolated (and
marked ~) from the time of a sweep and the rate at which its changes shrank over the last quarter of
its sweeps.

Run with `uv run --group benchmarks python benchmarks/discounted.py`.
"""

import math
import time
from statistics import geometric_mean

import numpy as np
from numba import njit
from quantecon.optimize import PivOptions, minmax
from timing import report, using_threads

import zerosum as zs

GAMES = (
    "soccer:",
    "pursuit:size=4,",
    "pursuit:size=10,",
    "pursuit:size=17,",
    "random:states=1000,actions=5,successors=3,",
    "random:states=10000,actions=10,successors=3,",
    "random:states=100000,actions=3,successors=3,",
)
DISCOUNTS = (0.9, 0.99, 0.999)
TOLERANCE = 1e-8
PIVOTING = PivOptions(1e-12, 1e-10, 1e-13)  # by default minmax stops up to 1e-6 short
LEAST_SWEEPS, LEAST_SECONDS = 100, 2


@njit
def sweep(values, discount, shape, rewards, offsets, successors, probabilities):
    payoffs, cell, change = np.empty(shape), 0, 0.0
    for state in range(len(values) - 1):
        for a in range(shape[0]):
            for b in range(shape[1]):
                mean = 0.0
                for entry in range(offsets[cell], offsets[cell + 1]):
                    mean += probabilities[entry] * values[successors[entry]]
                payoffs[a, b] = rewards[cell] + discount * mean
                cell += 1
        value = minmax(payoffs, piv_options=PIVOTING)[0]
        change, values[state] = max(change, abs(value - values[state])), value
    return change


def peer(game):
    """The value (None if unfinished), the sweeps and the seconds."""
    table, discount = game.table, game.discount
    lotteries, lengths = table.lotteries, np.diff(table.lotteries.offsets)[table.lottery]
    offsets = np.append(0, lengths.cumsum())
    entries = np.arange(offsets[-1]) + (lotteries.offsets[table.lottery] - offsets[:-1]).repeat(
        lengths
    )
    arrays = (
        tuple(len(labels) for labels in game.spec.actions),
        table.mean_rewards,
        offsets.astype(np.uint32),
        (lotteries.successors[entries] % (len(table) + 1)).astype(np.uint32),
        lotteries.probabilities[entries],
    )
    sweep(np.zeros(1), discount, *arrays)  # compiles
    values, changes, small = np.zeros(len(table) + 1), [], TOLERANCE * (1 - discount) / discount
    start = time.process_time()
    while (seconds := time.process_time() - start) < LEAST_SECONDS or len(changes) < LEAST_SWEEPS:
        changes.append(sweep(values, discount, *arrays))
        if changes[-1] <= small:
            value = values[table.start] @ table.start_probabilities
            return value, len(changes), time.process_time() - start
    span = len(changes) // 4
    rate = math.log(changes[-1] / changes[-1 - span]) / span
    sweeps = len(changes) + math.ceil(math.log(small / changes[-1]) / rate)
    return None, sweeps, seconds * sweeps / len(changes)


def ours(name):
    """The value and the seconds, on a game that has built its tables and nothing else."""
    game = zs.load(name)
    low, high = game.table.reward_range()
    start = time.process_time()
    solution = zs.solve(game, TOLERANCE / (high - low))
    seconds = time.process_time() - start
    assert solution.upper - solution.lower <= TOLERANCE
    return solution.value, seconds


def compare(name):
    value, seconds = min((ours(name) for _ in range(3)), key=lambda result: result[1])
    game = zs.load(name)
    their_value, sweeps, theirs = peer(game)
    if theirs < 1:
        theirs = min(theirs, *(peer(game)[2] for _ in range(2)))
    assert their_value is None or abs(value - their_value) <= 2 * TOLERANCE
    mark = "~" if their_value is None else " "
    print(f"{name:<60}{seconds:9.4f}{theirs:10.3f}{mark}{sweeps:7}{theirs / seconds:9.1f}x")
    return theirs / seconds


if __name__ == "__main__":
    print(f"{'game':<60}{'solve, s':>9}{'peer, s':>10}{'sweeps':>8}{'speed':>10}")
    with using_threads(1):
        ratios = [compare(f"{game}discount={each}") for game in GAMES for each in DISCOUNTS]
    report("speed against Shapley sweeps, worst game", min(ratios), "x", least=2)
    report("speed against Shapley sweeps, geometric mean", geometric_mean(ratios), "x", least=5)
