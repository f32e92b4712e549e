"""Self-play PPO and magnetic mirror descent, against regularised equilibria."""

import numpy as np
import pytest
from neural_games import IN_LEFT, IN_RIGHT, RIGHT, assert_same_play, interrupt, policies_of, rooms
from scipy.optimize import fsolve
from scipy.special import expit

import zerosum as zs

pytest.importorskip("equinox")

BOTH = pytest.mark.parametrize("name", ["ppo", "mmd"])
NARROW = {"width": 16, "features": 16}


def logit_equilibrium(table, entropy):
    """The seats' chances of action 0. Advantages are standardised, so their spread is the unit."""

    def excess(logits):
        x, y = (np.array([p, 1 - p]) for p in expit(logits))
        temperature = entropy * np.sqrt(x @ table**2 @ y - (x @ table @ y) ** 2)
        return logits - np.array([-np.diff(table @ y)[0], np.diff(x @ table)[0]]) / temperature

    return expit(fsolve(excess, [0, 0]))


@BOTH
@pytest.mark.parametrize("entropy", [0.8, 2])
def test_a_matrix_game_ends_at_its_regularised_equilibrium(name, entropy):
    table = 100 * RIGHT[:2] + 7

    def step(states, a, b, rng):
        return states, table[a, b], np.ones(len(a), bool)

    def legal(states):
        return np.tile([True, True, False], (len(states), 1)), np.ones((len(states), 2), bool)

    game = zs.Simulator.batched(lambda n, rng: np.zeros((n, 3)), step, (3, 2), 1, legal=legal)
    run = zs.learn(game, name, steps=40_000, entropy=entropy, rate=0.01, batch=1024, **NARROW)
    found = [policy.probabilities(np.zeros(3))[0] for policy in policies_of(run)]
    assert found == pytest.approx(logit_equilibrium(table, entropy), abs=0.03)


@BOTH
def test_each_room_gets_a_policy_of_its_own_over_legal_actions(name):
    run = zs.learn(rooms(), name, steps=15_000, rate=0.01, **NARROW)
    assert run.max_policy.probabilities(IN_LEFT)[2] > 0.8
    assert run.min_policy.probabilities(IN_LEFT)[1] > 0.65
    assert list(run.max_policy.probabilities(IN_RIGHT)) == [0, 1]
    with pytest.raises(zs.InputError, match="holds policies but no values"):
        run.value_at(IN_LEFT)


def test_mmd_is_ppo_with_a_pull_towards_the_last_policy():
    def chance(name, **options):
        run = zs.learn(rooms(), name, steps=300, rate=0.01, **NARROW, **options)
        return run.max_policy.probabilities(IN_LEFT)[2]

    assert chance("mmd") == chance("ppo", proximity=0.1) != chance("ppo")
    assert chance("mmd", proximity=0) == chance("ppo")


@BOTH
def test_a_run_resumed_in_mid_episode_is_the_unbroken_one(name, tmp_path, monkeypatch):
    game, options = rooms(horizon=None, discount=0.5), {"algorithm": name, "steps": 1000, **NARROW}
    interrupt(game, tmp_path, monkeypatch, lambda episodes, spent: spent > 0.4, **options)
    unbroken = zs.learn(game, **options)
    assert_same_play(unbroken, zs.learn(game, out=tmp_path, resume=True, **options))
    assert_same_play(unbroken, zs.load_run(tmp_path, game))


@BOTH
@pytest.mark.parametrize(
    "option", [{"entropy": -1}, {"batch": 0}, {"trace": 2}, {"muon": "no"}, {"entropi": 1}]
)
def test_bad_options(name, option):
    with pytest.raises(zs.InputError, match=next(iter(option))):
        zs.learn(rooms(), name, episodes=10, **option)
