"""Our own cost for each step of a Python simulator. Target: under 5 microseconds.

Each case times a whole `learn` with the tabular class, planning included, on a walk over 49
positions, then subtracts the time of as many bare calls of the simulator's step and reset. The
last two cannot use a table, so they time uniform play alone. Times are CPU times, the least of 3.

Every case plays 300,000 steps. Planning has a fixed cost for each round and step of the horizon, so
the case of 100 steps, with only 3,000 episodes, is the hardest.
"""

import time

import numpy as np
from timing import report

import zerosum as zs
from zerosum.games.episodes.probing import random_play

STEPS, SIZE = 300_000, 7
MOVES = ("left", "stay", "right")


def on_tuples(state, a, b, rng):
    x, y = (state[0] + a - 1) % SIZE, (state[1] + b - 1) % SIZE
    return (x, y), float(x == y)


def by_name(state, a, b, rng):
    return on_tuples(state, MOVES.index(a), MOVES.index(b), rng)


def on_vectors(state, a, b, rng):
    return (state + np.array([a - 1, b - 1])) % SIZE, float(state[0] == state[1])


def listings(state):
    return (MOVES if state[0] else MOVES[1:]), MOVES


def learn(simulator, episodes):
    # Scoring would list the simulator.
    zs.learn(simulator, episodes=episodes, hypotheses="tabular", score=False)


def play(simulator, episodes):
    list(random_play(simulator, episodes, 0))


CASES = {
    "tuples": (learn, (0, 3), on_tuples, (3, 3), 20),
    "tuples, 1 step": (learn, (0, 3), on_tuples, (3, 3), 1),
    "tuples, 100 steps": (learn, (0, 3), on_tuples, (3, 3), 100),
    "tuples, named actions by state": (learn, (0, 3), by_name, listings, 20),
    "integer vectors": (learn, np.array([0, 3]), on_vectors, (3, 3), 20),
    "float vectors, play alone": (play, np.array([0.0, 3.0]), on_vectors, (3, 3), 20),
    "the same, named actions by state": (
        play,
        np.array([0.0, 3.0]),
        lambda state, a, b, rng: on_vectors(state, MOVES.index(a), MOVES.index(b), rng),
        listings,
        20,
    ),
}


def cpu_seconds(call):
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def overhead(job, start, step, actions, horizon):
    def reset(rng):
        return start

    simulator = zs.Simulator(reset, step, actions, horizon)
    action = "right" if callable(actions) else 2

    def bare():
        for _ in range(STEPS // horizon):
            state = reset(None)
            for _ in range(horizon):
                state, _ = step(state, action, action, None)

    whole = cpu_seconds(lambda: job(simulator, STEPS // horizon))
    return 1e6 * (whole - cpu_seconds(bare)) / STEPS


if __name__ == "__main__":
    for name, case in CASES.items():
        report(f"overhead a step: {name}", overhead(*case), "µs", most=5)
