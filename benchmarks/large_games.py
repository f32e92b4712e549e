"""Time `zerosum solve` on games that are too large for tables, and on OpenSpiel's soccer.

Each command runs in a process of its own, on one thread, once compiled. Its figure is the CPU time
of that whole process, start-up included. Goofspiel is compared with a special-purpose Numba loop
over ranked card sets, which finds the value alone: it keeps no policies and computes no best
responses. The loop calls our own matrix kernel, the fastest that we know of.

Run with `uv run python benchmarks/large_games.py`.
"""

import json
import os
import time
from itertools import combinations

import numpy as np
from numba import njit
from timing import report, run_python, using_threads

from zerosum.matrix.kernel import measure, solve_games

CARDS = 9
OSHI_ZUMO_BIDS = (0.1390, 0.0531, 0.1462, 0.0606, 0.1522, 0.0673, 0.1562, 0.0686, 0.1568)


@njit
def solve_level(cards, without, below):
    """Values [hand, hand, prizes] with k cards in each set, from those with k - 1.

    Set s holds cards[s], and without[s, i] is its rank once its i-th card is gone.
    """
    count, k = cards.shape
    values, games = np.empty((count, count, count)), count * k
    payoffs, sides = np.empty((count, k, k, k)), np.full(games, k)
    worth, gaps, xs, ys = np.empty(games), np.empty(games), np.empty(games * k), np.empty(games * k)
    scratch = np.empty(measure(sides, sides)[3])
    for mine in range(count):
        for theirs in range(count):
            for a in range(k):
                for b in range(k):
                    sign = np.sign(cards[mine, a] - cards[theirs, b])
                    following = below[without[mine, a], without[theirs, b]]
                    for prizes in range(count):
                        for shown in range(k):
                            payoffs[prizes, shown, a, b] = (
                                sign * cards[prizes, shown] + following[without[prizes, shown]]
                            )
            solve_games(payoffs.ravel(), sides, sides, worth, gaps, xs, ys, scratch)
            for prizes in range(count):
                values[mine, theirs, prizes] = worth[prizes * k : (prizes + 1) * k].mean()
    return values


def special_purpose_value(size):
    values, ranks = np.zeros((1, 1, 1)), {(): 0}
    for k in range(1, size + 1):
        sets = list(combinations(range(1, size + 1), k))
        without = [[ranks[cards[:i] + cards[i + 1 :]] for i in range(k)] for cards in sets]
        values = solve_level(np.array(sets), np.array(without), values)
        ranks = {cards: rank for rank, cards in enumerate(sets)}
    return values.item()


def command(game):
    """The answer of `zerosum solve`, its CPU seconds and its peak memory in GB."""
    done = run_python("-m", "zerosum", "solve", game, "--json")
    return json.loads(done.out), done.cpu, done.memory


def goofspiel():
    special_purpose_value(3)  # compiles
    start = time.process_time()
    value = special_purpose_value(CARDS)
    theirs = time.process_time() - start
    answer, ours, memory = command(f"goofspiel:cards={CARDS}")
    print(f"Goofspiel, {CARDS} cards: {ours:.1f} s; the loop {theirs:.1f} s, value {value:.1e}")
    report("Goofspiel: time over the special-purpose loop's", ours / theirs, "x", most=5)
    report("Goofspiel: peak memory", memory, "GB", most=4)
    error = max(abs(answer["lower"]), abs(answer["upper"]))
    report(f"Goofspiel: bounds within {error:.0e} of 0, in 1e-9", error / 1e-9, "", most=1)


def oshi_zumo():
    answer, seconds, _ = command("oshi-zumo:coins=50,size=3,min_bid=1")
    bids = answer["openings"][0]["max_strategy"]
    error = max(abs(bids[str(bid)] - p) for bid, p in enumerate(OSHI_ZUMO_BIDS, 1))
    report("Oshi-Zumo, 50 coins", seconds, "s", most=3)
    report("Oshi-Zumo: error of the first bids, in 1e-4", error / 1e-4, "", most=0.5)


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with using_threads(1):
        for small in ("goofspiel:cards=4", "oshi-zumo:coins=8", "soccer"):
            command(small)  # compiles
        goofspiel()
        oshi_zumo()
        report("OpenSpiel's markov_soccer", command("openspiel:markov_soccer")[1], "s", most=15)
