"""A combination lock: a test of deep exploration. States 0 and 1 are live, and 2 is dead.

In each live state and step, two secret actions of max lead on to either live state. Every other
action pays 0.05 / horizon and leads to the dead state, which pays nothing. Each secret action has
a secret counter of min's, which kills max with chance 0.2. At the last step the secret actions pay
1, unless max is killed.
"""

import numpy as np

from zerosum.games import Game
from zerosum.games.spec import check_count

DEAD = 2
KILL = 0.2


def lock(horizon: int = 8, actions: int = 5, seed: int = 0) -> Game:
    """Only a long chain of secret actions pays, and giving up pays a little.

    Its value is 0.9 to the power of the horizon.
    """
    horizon, actions = (
        check_count("horizon", horizon, most=1000),
        check_count("actions", actions, 2, 50),
    )
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    rewards = np.zeros((horizon, 3, actions, actions))
    rewards[:, :DEAD] = 0.05 / horizon
    survival = np.zeros_like(rewards)
    for step, state in np.ndindex(horizon, DEAD):
        secrets, counters = (rng.permutation(actions)[:2] for _ in range(2))
        survival[step, state, secrets] = 1.0
        survival[step, state, secrets, counters] = 1 - KILL
        rewards[step, state, secrets] = survival[step, state, secrets] if step == horizon - 1 else 0
    transitions = np.stack([survival / 2, survival / 2, 1 - survival], axis=-1)
    return Game.from_arrays(rewards, transitions)
