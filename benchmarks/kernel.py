"""Kernel() on the lock with rich observations.

The median NashConv after 20,000 episodes of AOVE, over five locks (seeds 0 to 4) of 8 steps, 5
actions and 32 inputs; then with 32 more inputs of pure noise. Times are CPU times, with scoring.
"""

import time

import numpy as np
from timing import report

import zerosum as zs

if __name__ == "__main__":
    for distractors, target in (0, 0.1), (32, 0.2):
        figures, times = [], []
        for seed in range(5):
            began, game = time.process_time(), f"rich-lock:distractors={distractors},seed={seed}"
            figures.append(
                zs.learn(game, hypotheses="kernel", episodes=20_000, seed=seed).nash_conv
            )
            times.append(time.process_time() - began)
        report(f"NashConv with {distractors} inputs of noise", np.median(figures), "", most=target)
        print(f"  each run: {np.round(figures, 3)}")
        report("the longest run", max(times), "s", most=180)
