"""Time `zerosum solve` on games that are too large for tables, and on OpenSpiel's soccer.

Each command runs in a process of its own, on one thread, once compiled. Its figure is the CPU time
of that whole process, start-up included. Goofspiel and a chase are compared with special-purpose
Numba loops, which find the value alone: they check no rules, and keep nothing to play by. The loops
call our own matrix kernel, the fastest that we know of.

Run with `uv run python benchmarks/large_games.py [CARDS]`. Ten cards, the default, take about three
minutes and 4 GB of disk.
"""

import json
import os
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import chase
import numpy as np
from numba import njit
from timing import report, run_python, using_threads

import zerosum as zs
from zerosum.matrix.kernel import measure, solve_games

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
    scratch, stop = np.empty(measure(sides, sides)[3]), np.zeros(1)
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
            solve_games(payoffs.ravel(), sides, sides, worth, gaps, xs, ys, stop, scratch)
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


@njit
def chase_value(moved, hours, drift):
    """By [patrol's cell, poacher's cell]; `moved[cell, action]` is where an action leads."""
    cells, count = moved.shape
    sides = np.full(cells, count)
    payoffs, worth, gaps = np.empty((cells, count, count)), np.empty(cells), np.empty(cells)
    xs, ys = np.empty(cells * count), np.empty(cells * count)
    scratch, stop = np.empty(measure(sides, sides)[3]), np.zeros(1)
    values, later = np.zeros((cells, cells)), np.zeros((cells, cells))
    side = int(np.sqrt(cells))
    for _ in range(hours):
        for patrol in range(cells):
            for boat in range(cells):
                stays, drifts = values[patrol, boat], values[patrol, moved[boat, 1]]
                later[patrol, boat] = (1 - drift) * stays + drift * drifts
        for patrol in range(cells):
            for boat in range(cells):
                for b in range(count):
                    target = moved[boat, b]
                    fished = (target // side) / side**2
                    for a in range(count):
                        reached = moved[patrol, a]
                        caught = reached == target
                        payoffs[boat, a, b] = 1.0 if caught else later[reached, target] - fished
            solve_games(payoffs.ravel(), sides, sides, worth, gaps, xs, ys, stop, scratch)
            values[patrol] = worth
    return values[0, cells // 2 + side // 2]


def command(game):
    """The answer of `zerosum solve`, its CPU seconds and its peak memory in GB."""
    done = run_python("-m", "zerosum", "solve", game, "--json")
    return json.loads(done.out), done.cpu, done.memory


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def solve_and_save(game, folder):
    solution, solved = zs.solve(game), time.process_time()
    zs.save(solution, folder)
    print(json.dumps([solution.lower, solution.upper, solved]))


def compare(name, game, value, theirs):
    """Solve and save in one process. Reload and play 1,000 episodes in another."""
    with tempfile.TemporaryDirectory() as folder:
        saved = run_python(__file__, game, folder)
        size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e9
        match = ("match", game, folder, folder, "--episodes", "1000", "--json")
        played = run_python("-m", "zerosum", *match)
    *bounds, ours = json.loads(saved.out)
    print(
        f"{name}: the loop takes {theirs:.1f} s, solve {ours:.1f} s, saving {size:.2f} GB "
        f"{saved.cpu - ours:.1f} s, and reloading and playing {played.cpu:.1f} s"
    )
    report(f"{name}: time over the special-purpose loop's", ours / theirs, "x", most=2)
    report(f"{name}: the same with saving", saved.cpu / theirs, "x", most=2)
    report(f"{name}: peak memory", max(saved.memory, played.memory), "GB", most=4)
    error = max(abs(bound - value) for bound in bounds)
    report(f"{name}: bounds within {error:.0e} of its value, in 1e-9", error / 1e-9, "", most=1)


def goofspiel(cards):
    special_purpose_value(3)  # compiles
    compare("Goofspiel", f"goofspiel:cards={cards}", *timed(special_purpose_value, cards))


def the_chase():
    moved = chase.Chase().moved
    chase_value(moved, 0, chase.DRIFT)  # compiles
    compare("Chase", f"{chase.__file__}:game", *timed(chase_value, moved, chase.HOURS, chase.DRIFT))


def oshi_zumo():
    answer, seconds, _ = command("oshi-zumo:coins=50,size=3,min_bid=1")
    bids = answer["openings"][0]["max_strategy"]
    error = max(abs(bids[str(bid)] - p) for bid, p in enumerate(OSHI_ZUMO_BIDS, 1))
    report("Oshi-Zumo, 50 coins", seconds, "s", most=3)
    report("Oshi-Zumo: error of the first bids, in 1e-4", error / 1e-4, "", most=0.5)


def main(cards=10):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with using_threads(1):
        for small in ("goofspiel:cards=7", "oshi-zumo", "soccer"):
            command(small)  # compiles
        goofspiel(cards)
        the_chase()
        oshi_zumo()
        report("OpenSpiel's markov_soccer", command("openspiel:markov_soccer")[1], "s", most=15)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        solve_and_save(*sys.argv[1:])
    else:
        main(*map(int, sys.argv[1:]))
