"""How much of the true NashConv do trained exploiters find?

Each game's policies come from 2,000 episodes of `learn`. `evaluate` then estimates their gap from
played episodes alone, with the default class, 5,000 episodes to train each exploiter and 20,000 to
measure it. The truth comes from the game's tables, or from the judge of a game with continuous
states. Figures are medians over seeds 0 to 4.
"""

import numpy as np
from timing import report

import zerosum as zs

GAMES = ("random", "lock", "goofspiel:cards=4", "pursuit", "rich-random", "continuous-pursuit")
SEEDS, EXPLOITERS = range(5), {"episodes": 5000, "test_episodes": 20_000}


def measure(game, seed):
    run = zs.learn(game, episodes=2000, seed=seed, record=np.inf)
    gap = zs.evaluate(game, run.max_policy, run.min_policy, seed=seed, **EXPLOITERS).gap_found
    return run.nash_conv, gap.mean, gap.high - gap.mean, gap.low > run.nash_conv


if __name__ == "__main__":
    above = 0
    for name in GAMES:
        true, found, margin, too_high = np.array([measure(zs.load(name), s) for s in SEEDS]).T
        above += too_high.sum()
        print(
            f"{name:<20} true {np.median(true):.3f}  found {np.median(found):.3f} "
            f"± {np.median(margin):.3f}  share {np.median(found / true):.2f}"
        )
    runs = len(GAMES) * len(SEEDS)
    report(f"intervals wholly above the truth, of {runs}", above, "", most=3)
