"""Games with closed-form answers for the neural learners.

Each new shape of network takes seconds to compile. So most of these have three numbers in a state,
three and two actions, and one stage game for all steps.
"""

import math

import numpy as np
import pytest

import zerosum as zs
from zerosum.results import checkpoints

# In the right-hand room, row 2 is illegal. Its equilibrium is (3/4, 1/4) against (1/2, 1/2).
# Both rooms are worth 0.5.
LEFT = np.array([[0.0, 0.0], [-1.0, -1.0], [1.0, 0.5]])
RIGHT = np.array([[1.0, 0.0], [-1.0, 2.0], [math.nan, math.nan]])
IN_LEFT, IN_RIGHT = np.array([-1.0, 0, 0]), np.array([1.0, 0, 0])
STATES = np.random.default_rng(0).normal(size=(20, 3))


def rooms(scale=1.0, offset=0.0, pay=1.0, wage=0.0, horizon=1, discount=None):
    """The sign of input 0 names the room. Input 1 is noise, and input 2 never varies."""

    def reset(count, rng):
        states = rng.normal(0, 0.1, (count, 3)) * [1, 1, 0]
        states[:, 0] += rng.choice([-1, 1], count)
        return offset + scale * states

    def is_right(states):
        return (states - offset)[:, 0] > 0

    def step(states, a, b, rng):
        rewards = np.where(is_right(states), RIGHT[a, b], LEFT[a, b])
        return reset(len(states), rng), wage + pay * rewards, np.zeros(len(states), bool)

    def legal(states):
        rows = np.ones((len(states), 3), bool)
        rows[:, 2] = ~is_right(states)
        return rows, np.ones((len(states), 2), bool)

    return zs.Simulator.batched(reset, step, (3, 2), horizon, legal=legal, discount=discount)


def assert_solves_rooms(run, scale=1.0, offset=0.0):
    left, right = offset + scale * IN_LEFT, offset + scale * IN_RIGHT
    assert run.max_policy.probabilities(left) == pytest.approx({0: 0, 1: 0, 2: 1}, abs=0.1)
    assert run.min_policy.probabilities(left) == pytest.approx({0: 0, 1: 1}, abs=0.1)
    assert run.max_policy.probabilities(right) == pytest.approx({0: 0.75, 1: 0.25}, abs=0.1)
    assert run.min_policy.probabilities(right) == pytest.approx({0: 0.5, 1: 0.5}, abs=0.1)


def guessing(kind, horizon=1, **options):
    """Max earns 1 for naming the side that a state shows, and 1 more if min plays 0.

    `kind` is a pair of functions: from a side, 0 or 1, and a generator to a state, and back.
    """
    draw, side_of = kind

    def reset(rng):
        return draw(int(rng.integers(2)), rng)

    def step(state, a, b, rng):
        return reset(rng), float(a == side_of(state)) + (b == 0)

    return zs.Simulator(reset, step, (3, 2), horizon, **options)


def assert_guesses(policies, kind):
    rng = np.random.default_rng(1)
    for side in 0, 1:
        states = [kind[0](side, rng) for _ in range(10)]
        assert np.mean([policies[0].probabilities(x)[side] for x in states]) > 0.85
        assert np.mean([policies[1].probabilities(x)[1] for x in states]) > 0.85


def policies_of(run):
    return run.max_policy, run.min_policy


def assert_same_play(run, other, states=STATES):
    for first, second in zip(policies_of(run), policies_of(other), strict=True):
        chances = first.batch_probabilities(states).probabilities
        np.testing.assert_allclose(chances.sum(axis=1), 1)  # NaN would equal NaN below
        np.testing.assert_equal(chances, second.batch_probabilities(states).probabilities)


def interrupt(game, folder, monkeypatch, when, **options):
    """Leaves a checkpoint of the first round after which `when(episodes, share spent)` holds."""

    def press_ctrl_c(episodes, row):
        if when(episodes, row["spent"]):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(checkpoints, "SAVING_SHARE", math.inf)
        zs.learn(game, out=folder, progress=press_ctrl_c, **options)
