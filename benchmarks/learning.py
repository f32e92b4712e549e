"""Steps a second of the default learner on catalogue games, planning included.

Each figure is one whole `learn` on one thread, unscored, after a short run has loaded the kernels.
The growth is the time of two million episodes over that of 200,000. The Big Match, with 688 steps
to an episode, gets a hundredth of the episodes. Oshi-Zumo has 10 coins; see the manual for 50.
"""

import time

from timing import report, run_python, using_threads

import zerosum as zs

GAMES = {
    "random": 200_000,
    "lock": 200_000,
    "pursuit": 200_000,
    "soccer": 200_000,
    "goofspiel": 200_000,
    "oshi-zumo:coins=10,size=2": 200_000,
    "big-match": 2000,
}


def timed(game, episodes):
    start = time.perf_counter()
    run = zs.learn(game, hypotheses="tabular", episodes=episodes, score=False)
    return run.history[-1]["steps"], time.perf_counter() - start


if __name__ == "__main__":
    with using_threads(1):
        for name, episodes in GAMES.items():
            game, times = zs.load(name), []
            timed(game, 20)
            for count in episodes, 10 * episodes:
                steps, seconds = timed(game, count)
                report(f"{name}, {count:,} episodes", steps / seconds / 1e6, "M/s", least=1)
                times.append(seconds)
            report("  time for ten times the episodes", times[1] / times[0], "x", most=12)
    job = run_python("-m", "zerosum", "learn", "soccer")
    print(job.out)
    report("zerosum learn soccer", job.wall, "s", most=30)
