"""The linear class: its confidence set's coverage, and what more states cost it.

Coverage. 1,000 runs of ONEMG against a best responder, each of 1,000 episodes on a game of its own
(10 states, d = 4), with `norm` set to the largest norm of Q*'s weights. After every round those
weights are measured against each step's ellipsoid; a run fails if they are ever outside one.

More states. Mean NashConv after 20,000 episodes of AOVE at d = 16, over ten games (seeds 0 to 9).

Against a table. At 1,000 states and d = 16, the target is the mean NashConv that the tabular class
has after 200,000 episodes. The linear class reaches it when its mean stays below it for good.
"""

import numpy as np
from timing import report

import zerosum as zs

SEEDS = range(10)


class Watched:
    """Linear(norm=...), with a record of how far the truth ever was, as a share of the radius."""

    def __init__(self, game):
        self.truths, self.furthest, values = [], 0.0, np.zeros(len(game.features))
        for step in reversed(range(len(game.rewards))):
            weights = game.rewards[step] + game.laws[step] @ values
            self.truths.append((step, np.append(weights, 0), values))
            values = zs.solve_matrix(game.features @ weights).value

    def start(self, *arguments):
        norm = max(np.linalg.norm(weights) for _, weights, _ in self.truths)
        known = zs.Linear(norm=norm).start(*arguments)
        observe = known.observe
        known.observe = lambda transitions: (observe(transitions), self.measure(known))
        return known

    def measure(self, known):
        features = known.features
        groups = features.sums.groups
        for step, weights, values in self.truths:
            following = values[groups[step + 1].view.states if step + 1 < len(groups) else []]
            fit = features.regressions[step]
            miss = weights - fit.estimate(following)
            radius = features.radius(features.stages, step, fit, following)
            share = np.sqrt(miss @ fit.ridge.matrix @ miss) / radius
            self.furthest = max(self.furthest, share)


def coverage():
    shares, options = [], {"opponent": "best-response", "score": False, "replan": 0.5}
    for seed in range(1000):
        game = zs.load(f"linear:states=10,dimension=4,seed={seed}")
        watched = Watched(game)
        zs.learn(game, "onemg", hypotheses=watched, episodes=1000, seed=seed, **options)
        shares.append(watched.furthest)
    report("runs of 1,000 in which Q* left the set", sum(s > 1 for s in shares), "", most=67)
    print(f"  the furthest it went: {max(shares):.2f} of the radius")


def curve(states, hypotheses, episodes, record=1e9):
    """The episodes at each row of the history, and the mean NashConv there."""
    options = {"hypotheses": hypotheses, "episodes": episodes, "record": record}
    histories = [
        zs.learn(f"linear:states={states},dimension=16,seed={seed}", seed=seed, **options).history
        for seed in SEEDS
    ]
    means = np.mean([[row["nash_conv"] for row in history] for history in histories], axis=0)
    return np.array([row["episodes"] for row in histories[0]]), means


def more_states():
    few, many = (curve(states, "linear", 20_000)[1][-1] for states in (100, 100_000))
    report("NashConv at 100,000 states over that at 100", many / few, "x", most=1.5)
    print(f"  {few:.4f} at 100, {many:.4f} at 100,000")


def against_a_table():
    target = curve(1000, "tabular", 200_000)[1][-1]
    played, means = curve(1000, "linear", 20_000, record=0.2)
    below = np.maximum.accumulate(means[::-1])[::-1] <= target
    needed = played[below].min(initial=10**9)
    report("tabular episodes over linear ones, at 1,000 states", 200_000 / needed, "x", least=10)
    print(f"  NashConv {target:.3f} takes {needed:,} episodes; 20,000 give {means[-1]:.4f}")


if __name__ == "__main__":
    coverage()
    more_states()
    against_a_table()
