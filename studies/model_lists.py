"""Games for the studies beside this file, each with a list of models of which it is the first."""

import numpy as np

import zerosum as zs

# Halving, so that at every epsilon some rival is only just wrong enough to need ruling out.
RAISES = (0.48, 0.24, 0.12, 0.06, 0.03, 0.015)


def doors(rank, raised=None, by=0.0):
    """Max picks one of `rank` doors, then plays matching pennies. A match pays 1 half the time."""

    def actions(door):
        return (range(rank), [0]) if door == "hall" else ("HT", "HT")

    def outcomes(door, a, b):
        if door == "hall":
            return [(1, a, 0)]
        chance = 0.5 + by * (door == raised)
        return [(chance, None, 1), (1 - chance, None, 0)] if a == b else [(1, None, 0)]

    return zs.Game.from_rules("hall", actions, outcomes, horizon=2)


def door_models(rank):
    """Each rival raises the chance behind one door, so the witness rank is `rank`."""
    rivals = [doors(rank, door, by) for door in range(rank) for by in RAISES]
    return zs.Models([doors(rank), *rivals])


def blend(weight=0.0, rival=0):
    """A random game of 5 states, 3 x 3 actions and 4 steps, where `weight` of moves go astray."""
    rewards = np.random.default_rng(0).random((5, 3, 3))
    true, astray = (
        np.random.default_rng(seed).dirichlet(np.ones(5), rewards.shape) for seed in (1, 2 + rival)
    )
    return zs.Game.from_arrays(rewards, true + weight * (astray - true), horizon=4)


def blend_models():
    """Twenty models, at every distance from the truth."""
    weights = [0.0, *np.geomspace(1, 0.01, 19)]
    return zs.Models([blend(weight, rival) for rival, weight in enumerate(weights)])


def blend_functions():
    return zs.Finite.from_models(blend_models())
