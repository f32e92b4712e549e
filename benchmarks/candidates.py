"""Candidate games for the benchmarks of finite classes and AOE."""

import numpy as np

import zerosum as zs


def random_models(count, seed, spread=1.0, states=6, actions=3, horizon=4):
    """They share rewards, uniform on [0, 1], and every move can lead to every state.

    A model's transitions mix a common law with one of its own, which has the weight `spread`: one
    number, or one for each model. Both laws are uniform on the simplex.
    """
    rng, shape = np.random.default_rng(seed), (states, actions, actions)
    rewards, common = rng.random(shape), rng.dirichlet(np.ones(states), shape)
    return [
        zs.Game.from_arrays(
            rewards, (1 - weight) * common + weight * rng.dirichlet(np.ones(states), shape), horizon
        )
        for weight in np.broadcast_to(spread, count)
    ]


def coins(chances):
    """One step, in which each cell pays 1 with its chance."""
    chances = np.array(chances)

    def outcomes(state, a, b):
        return [(chances[a, b], None, 1), (1 - chances[a, b], None, 0)]

    return zs.Game.from_rules(0, lambda _: map(range, chances.shape), outcomes, horizon=1)


def complete_class(seed, rivals=12, states=4, actions=3, horizon=3):
    """A game, and a product class that holds the true backup of each of its functions.

    Each step adds rivals of Q*, with normal errors whose sizes fall evenly in the logarithm from
    0.3 to 0.003, so that some are still hard to tell apart however long a run lasts.
    """
    rng, shape = np.random.default_rng(seed), (states, actions, actions)
    rewards, transitions = rng.random(shape), rng.dirichlet(np.ones(states), shape)
    sizes = np.geomspace(0.3, 0.003, rivals)[:, None, None, None]
    functions, following = [], np.zeros((1, states))
    for _ in range(horizon):
        backups = rewards + np.einsum("sabt,jt->jsab", transitions, following)
        wrong = backups[0] + sizes * rng.normal(size=(rivals, *shape))
        functions.insert(0, np.concatenate([backups, wrong]))
        following = zs.solve_matrix(functions[0]).value
    return zs.Game.from_arrays(rewards, transitions, horizon), functions
