"""mpe2's simple_tag, one against one: what exploiters gain against our policies and random ones.

The rewards are converted by `difference`, so max (the predator) earns 10 for each step of contact,
and half of the prey's fine for leaving the field. The default learner plays 3,000 episodes.
`evaluate` then trains an exploiter against each of its policies, and against uniform play, with the
same budget and seed, and measures each on fresh episodes. The gap is what the two exploiters gain
together, which needs no knowledge of the game's value. Figures are medians over seeds 0 to 4.
"""

import time

import numpy as np
from timing import report

import zerosum as zs

GAME = "pettingzoo:mpe2.simple_tag_v4:num_adversaries=1,convert=difference"
EPISODES, EXPLOITERS = 3000, {"episodes": 1000, "test_episodes": 400}


def measure(seed):
    game, start = zs.load(GAME), time.process_time()
    run = zs.learn(game, episodes=EPISODES, seed=seed)
    seconds, figures = time.process_time() - start, []
    for name, pair in ("ours", (run.max_policy, run.min_policy)), ("uniform", ["uniform"] * 2):
        found = zs.evaluate(game, *pair, seed=seed, **EXPLOITERS)
        print(
            f"seed {seed}, {name:<8} predator earns {found.max_exploited}, "
            f"prey concedes {found.min_exploited}, gap {found.gap_found}",
            flush=True,
        )
        figures.append([found.max_exploited.mean, found.min_exploited.mean, found.gap_found.mean])
    return np.array(figures), seconds


if __name__ == "__main__":
    figures, seconds = map(np.array, zip(*map(measure, range(5)), strict=True))
    for name, row in zip(("ours", "uniform"), np.median(figures, axis=0), strict=True):
        print("{}: predator earns {:.1f}, prey concedes {:.1f}, gap {:.1f}".format(name, *row))
    share = np.median(figures[:, 0, 2] / figures[:, 1, 2])
    report("our gap as a share of uniform play's", share, "", most=0.5)
    report("CPU time of learning", np.median(seconds), "s", most=180)
