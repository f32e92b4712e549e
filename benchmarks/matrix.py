"""Time solve_matrix, check included, against QuantEcon's minmax called in an njit loop.

Run with `uv run --group benchmarks python benchmarks/matrix.py`.
"""

from statistics import geometric_mean

import numpy as np
from numba import njit
from quantecon.optimize import minmax
from timing import best_times, report, using_threads

from zerosum.matrix import solve_matrix, solve_ragged

SIZES = (2, 3, 4, 5, 7, 10, 14, 17, 20, 30, 50, 100, 200)
MEAN_SIZES = (2, 3, 5, 10, 20, 50)
rng = np.random.default_rng(2024)

# Each family draws `count` games whose longer side is n.
FAMILIES = {
    "square": lambda count, n: rng.uniform(-1, 1, (count, n, n)),
    "wide": lambda count, n: rng.uniform(-1, 1, (count, (n + 1) // 2, n)),
    "tall": lambda count, n: rng.uniform(-1, 1, (count, n, (n + 1) // 2)),
    "two rows": lambda count, n: rng.uniform(-1, 1, (count, 2, n)),
    "three rows": lambda count, n: rng.uniform(-1, 1, (count, 3, n)),
    "tied": lambda count, n: rng.integers(-1, 2, (count, n, n)).astype(float),
}


@njit
def peer(games):
    count, m, n = games.shape
    values, xs, ys = np.empty(count), np.empty((count, m)), np.empty((count, n))
    for k in range(count):
        values[k], xs[k], ys[k] = minmax(games[k])
    return values, xs, ys


def compare(family, n):
    """Our microseconds a game, and how many times as long the peer takes."""
    cells = FAMILIES[family](1, n).size
    games = FAMILIES[family](int(np.clip(1e7 / cells**1.5, 8, 20_000)), n)
    np.testing.assert_allclose(solve_matrix(games).value, peer(games)[0], atol=1e-6)
    ours, theirs = best_times(lambda: solve_matrix(games), lambda: peer(games), rounds=3)
    return ours / len(games) * 1e6, theirs / ours


def against_peer():
    print("Microseconds a game on one thread, and the speed as a multiple of minmax's")
    print("size" + "".join(f"{family:>18}" for family in FAMILIES))
    ratios = {family: {} for family in FAMILIES}
    for n in SIZES:
        print(f"{n:4}", end="")
        for family in FAMILIES:
            microseconds, ratios[family][n] = compare(family, n)
            print(f"{microseconds:10.3f} {ratios[family][n]:6.1f}x", end="", flush=True)
        print()
    for family, by_size in ratios.items():
        mean = geometric_mean(by_size[n] for n in MEAN_SIZES)
        report(f"{family}: geometric mean over {MEAN_SIZES}", mean, "x", least=3)
        report(f"{family}: worst size", min(by_size.values()), "x", least=2)


def single_calls():
    games = rng.uniform(-1, 1, (2000, 5, 5))
    legal, sides = np.array([True, True, False, True, True]), np.array([5])
    calls = {
        "one 5x5 game from Python": solve_matrix,
        "one 5x5 game with masks": lambda game: solve_matrix(game, legal, legal),
        "one 5x5 game through solve_ragged": lambda game: solve_ragged(game.ravel(), sides, sides),
    }
    for name, call in calls.items():
        [time] = best_times(lambda call=call: [call(game) for game in games])
        report(name, time / len(games) * 1e6, "µs", most=20)


def two_threads():
    for count, n in (400_000, 5), (2000, 50):
        games = FAMILIES["square"](count, n)
        calls = [using_threads(k)(lambda games=games: solve_matrix(games)) for k in (1, 2)]
        one, two = best_times(*calls, rounds=30)
        report(f"two threads against one, {count:,} games of {n}x{n}", one / two, "x", least=1.7)


if __name__ == "__main__":
    with using_threads(1):
        against_peer()
        single_calls()
    two_threads()
