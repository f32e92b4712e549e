"""PettingZoo's rps_v2, with its 15 rounds. Target: within 0.02 of the equilibrium.

The equilibrium plays each action with probability 1/3 everywhere. The distance is the largest
error in any probability, over both seats, every step and every observation that can occur there.
NashConv is exact: a best responder knows its own last action, which is what the policy observes.
Figures are medians over seeds 0 to 4, with the default learner.
"""

import time

import numpy as np
from timing import report

import zerosum as zs

EPISODES, ROUNDS, NO_ACTION = 3000, 15, 3
PAYOFFS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def measure(seed):
    start = time.process_time()
    run = zs.learn("pettingzoo:rps_v2", episodes=EPISODES, seed=seed)
    seconds, distance, nash_conv = time.process_time() - start, 0.0, 0.0
    for policy in (run.max_policy, run.min_policy):
        gains = np.zeros(3)  # still to come, by the responder's last action
        for step in reversed(range(ROUNDS)):
            seen = [0, 1, 2] if step else [NO_ACTION]
            chances = policy.batch_probabilities(seen, step).probabilities
            distance = max(distance, abs(chances - 1 / 3).max())
            gains = (chances @ PAYOFFS.T + gains).max(axis=1)
        nash_conv += gains[0]
    return distance, nash_conv, seconds


if __name__ == "__main__":
    distance, nash_conv, seconds = np.median([measure(seed) for seed in range(5)], axis=0)
    print(f"{EPISODES:,} episodes: distance {distance:.2g}, NashConv {nash_conv:.2g}")
    report("largest error in a probability", distance, "", most=0.02)
    report("NashConv of all 15 rounds", nash_conv, "", most=0.02)
    report("CPU time of a run", seconds, "s", most=180)
