"""Asking policies, one state at a time and in batches, and the forms that users may give."""

import re

import numpy as np
import pytest

import zerosum as zs
from zerosum.games import as_policy
from zerosum.games.episodes.probing import random_play

ACTIONS = {"door": (["knock", "wait"], ["open", "bolt"]), "hall": (["left", "wait", "right"], [])}
REWARDS = {("knock", "open"): 4, ("knock", "bolt"): -1, ("wait", "open"): -2, ("wait", "bolt"): 1}


def outcomes(state, a, b):
    if state == "hall":
        return [(1, None, float(a == "right"))]
    return [(1, "hall", REWARDS[a, b])]


@pytest.fixture(scope="module")
def game():
    return zs.Game.from_rules("door", ACTIONS.get, outcomes, horizon=2)


@pytest.fixture(scope="module")
def policy(game):
    return zs.solve(game).max_policy


def test_probabilities_list_exactly_the_legal_actions(policy):
    assert policy.probabilities("door") == pytest.approx({"knock": 3 / 8, "wait": 5 / 8})
    assert policy.probabilities("hall", 1) == {"left": 0, "wait": 0, "right": 1}
    assert policy.probabilities("door", legal=["wait", "run"]) == {"wait": 1, "run": 0}
    assert policy.probabilities("hall", 1, legal=["left", "wait"]) == {"left": 0.5, "wait": 0.5}


def test_a_state_never_seen_is_played_uniformly_and_asking_changes_nothing():
    simulator = zs.Simulator(lambda rng: 1, lambda *x: (None, 0), lambda n: (range(n), [0]), 1)
    policy = zs.learn(simulator, episodes=5).max_policy
    before = len(policy.spec.states), len(policy.spec.actions[0])
    assert policy.probabilities(4) == dict.fromkeys(range(4), 0.25)
    actions, table = policy.batch_probabilities([2, 1])
    assert (actions, table.tolist()) == ([0, 1], [[0.5, 0.5], [1, 0]])
    assert (len(policy.spec.states), len(policy.spec.actions[0])) == before


@pytest.mark.parametrize("name", ["goofspiel:cards=3", "random:states=5,actions=3,horizon=2"])
def test_batches_agree_with_single_states(name):
    game = zs.load(name)
    played, policy = next(random_play(game, 40, 0)), zs.solve(game).min_policy
    states = played.view.take(played.steps == 1).items()
    actions, table = policy.batch_probabilities(states, 1)
    for state, row in zip(states, table, strict=True):
        single = policy.probabilities(state, 1)
        assert row.tolist() == [single.get(action, 0) for action in actions]


def test_draws_follow_the_probabilities(policy):
    rng = np.random.default_rng(0)
    drawn = policy.batch_act(["door"] * 4000, 0, rng)
    assert (drawn == "knock").mean() == pytest.approx(3 / 8, abs=0.03)
    singles = [policy.act("door", 0, rng) for _ in range(400)]
    assert singles.count("knock") / 400 == pytest.approx(3 / 8, abs=0.09)
    assert set(drawn) == set(singles) == {"knock", "wait"}


def test_a_mask_narrows_a_batch():
    spec = zs.Simulator(lambda rng: np.zeros(2), lambda *x: (None, 0), (3, 2), 1).spec
    policy, rng = as_policy("uniform", spec, 0), np.random.default_rng(0)
    states, mask = np.ones((2, 2)), [[1, 0, 1], [0, 1, 0]]
    assert policy.batch_probabilities(states, 0, mask)[1].tolist() == [[0.5, 0, 0.5], [0, 1, 0]]
    drawn = policy.batch_act(states, 0, rng, mask)
    assert drawn.dtype == np.int64 and drawn[1] == 1
    assert policy.batch_act(states[:0], 0, rng).shape == (0,)


def test_every_form_of_one_policy_is_worth_the_same():
    rng = np.random.default_rng(3)
    rewards, table = rng.normal(size=(4, 3, 2)), rng.dirichlet(np.ones(3), (2, 4))
    transitions = rng.dirichlet(np.ones(4), (4, 3, 2))
    game = zs.Game.from_arrays(rewards, transitions, horizon=2)
    last = np.einsum("sa,sab->sb", table[1], rewards).min(axis=1)
    secured = (table[0, 0] @ (rewards + transitions @ last)[0]).min()
    for form in (
        table,
        lambda state, step: dict(enumerate(table[step, state])),
        zs.Policy.batched(lambda states, step: table[step, states]),
    ):
        assert zs.evaluate(game, form).lower == pytest.approx(secured)
    by_state = {state: dict(enumerate(row)) for state, row in enumerate(table[0])}
    assert zs.evaluate(game, by_state).lower == zs.evaluate(game, table[0]).lower


def test_a_dict_knows_a_vector_as_a_tuple():
    spec = zs.Simulator(lambda rng: np.zeros(2, int), lambda *x: (None, 0), (2, 2), 1).spec
    assert as_policy({(0, 3): {1: 1}}, spec, 1).probabilities([0, 3]) == {0: 0, 1: 1}


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda p: p.probabilities("door", 2), "step 2 is past the horizon"),
        (lambda p: p.probabilities("door", -1), "step must be a whole number"),
        (lambda p: p.probabilities([object()]), "give the game a key="),
        (lambda p: p.probabilities("door", legal=[]), "legal= lists no action"),
        (lambda p: p.probabilities("door", legal="wait"), "legal must list actions"),
        (lambda p: p.probabilities("door", legal=np.array([True, False])), "not be a mask"),
        (lambda p: p.act("door", 0, 7), "rng must be a numpy.random.Generator"),
        (lambda p: p.batch_probabilities("door"), "a list or an array of states"),
        (lambda p: p.batch_probabilities(["door"], 0, [[1]]), "of shape (1, 4)"),
        (lambda p: p.batch_probabilities(["door"], 0, [[0] * 4]), "allows no action in row 0"),
        (lambda p: zs.Policy.batched([0.5, 0.5]), "must be a function"),
    ],
)
def test_bad_questions_are_named(policy, ask, message):
    with pytest.raises(zs.InputError, match=re.escape(message)):
        ask(policy)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("unifrom", "not 'unifrom'"),
        ([0.5, 0.5], "not an array of shape (2,)"),
        ({"wait": 0.5}, "sum to 0.5, not 1"),
        ({"wait": 1.5, "knock": -0.5}, "gives 'knock' the probability -0.5"),
        ({"wait": np.nan}, "the probability nan"),
        ({"knock": 1}, "in state 'hall' plays 'knock', which is not legal"),
        ({"hall": {"wait": 1}}, "in state 'door' must be {action: probability}, not None"),
        (zs.Policy.batched(lambda states, step: [1, 0]), "4), not shape (2,)"),
        (
            zs.Policy.batched(lambda states, step: [[0.25] * 4] * len(states)),
            "no distribution over legal",
        ),
    ],
)
def test_bad_policies_are_named(game, given, message):
    with pytest.raises(zs.InputError, match=re.escape(message)):
        zs.evaluate(game, given)


def test_a_policy_cannot_take_the_other_seat(game, policy):
    with pytest.raises(zs.InputError, match="given for min is max's"):
        zs.evaluate(game, None, policy)


@pytest.mark.parametrize("name", ["goofspiel:cards=3", "random:min_actions=2,horizon=2", "soccer"])
def test_a_batch_agrees_with_one_state_at_a_time(name):
    game = zs.load(name)
    policy, states = zs.solve(game).min_policy, list(game.spec.states)[::-1][:60]
    actions, table = policy.batch_probabilities(states, 1)
    for state, row in zip(states, table.tolist(), strict=True):
        alone = policy.probabilities(state, 1)
        assert row == [alone.get(action, 0) for action in actions]


@pytest.mark.parametrize("row", [[np.nan, np.nan], [2.0, -1.0], [np.inf, 1], [1.0, 1, 1]], ids=str)
def test_weights_that_cannot_be_probabilities_are_refused(row):
    class Mine(zs.Policy):
        def weights(self, view, step):
            return np.tile(row, (len(view), 1))

    game = zs.load("big-match")
    with pytest.raises(zs.InputError, match="weights"):
        zs.evaluate(game, Mine(game.spec, 0, stationary=True))
