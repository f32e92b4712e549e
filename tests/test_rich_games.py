"""Games of continuous states. Their evaluators meet calculations that share no code with them."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import ncx2

import zerosum as zs
from zerosum.catalog.rich import RichGame
from zerosum.games import as_policy, play

HORIZON, STATES, ROWS, COLUMNS = 3, 3, 3, 2


def tables(seed=0):
    rng = np.random.default_rng(seed)
    shape = (HORIZON, STATES, ROWS, COLUMNS)
    return rng.uniform(-1, 1, shape), rng.dirichlet(np.ones(STATES), shape)


def centres(game):
    """Each hidden state's mean observation, by its code."""
    codes = np.arange(STATES).repeat(20_000)
    return game.observe(codes, np.random.default_rng(1)).reshape(STATES, 20_000, -1).mean(axis=1)


def mean_return(game, first, second, episodes=40_000):
    """By play, with its standard error."""
    batches = play(game.environment(), (first, second), episodes, np.random.default_rng(2))
    returns = np.concatenate([batch.returns for batch in batches])
    return returns.mean(), returns.std() / np.sqrt(episodes)


def test_observations_have_the_stated_geometry():
    game = zs.load("rich-lock:inputs=6,distractors=4,noise=0.05")
    means = centres(game)
    np.testing.assert_allclose(means @ means.T, np.eye(STATES), atol=0.02)
    seen = game.observe(np.ones(20_000, int), np.random.default_rng(0))
    deviations = np.sqrt(np.linalg.eigvalsh(np.cov(seen.T)))
    np.testing.assert_allclose(deviations, [0.05] * 6 + [1] * 4, rtol=0.05)
    assert seen.std(axis=0).min() > 0.2  # the rotation leaves no input free of distractors
    assert (game.decode(seen) == 1).all()


@pytest.mark.parametrize("seat", [0, 1])
def test_worst_case_of_a_policy_of_the_hidden_state(seat):
    rewards, transitions = tables()
    game = RichGame(zs.Game.from_arrays(rewards, transitions), inputs=5, distractors=2)
    mixed = np.random.default_rng(3).dirichlet(np.ones((ROWS, COLUMNS)[seat]), (HORIZON, STATES))
    values = np.zeros(STATES)
    for step in reversed(range(HORIZON)):
        q = rewards[step] + transitions[step] @ values
        if seat == 0:
            values = np.einsum("sa,sab->sb", mixed[step], q).min(axis=1)
        else:
            values = np.einsum("sb,sab->sa", mixed[step], q).max(axis=1)
    rule = zs.Policy.batched(lambda seen, step: mixed[step, game.decode(seen)])
    assert game.evaluator.worst_case(as_policy(rule, game.spec, seat)) == pytest.approx(values[0])


def test_the_value_is_the_hidden_games():
    rewards, transitions = tables()
    values = np.zeros(STATES)
    for step in reversed(range(HORIZON)):
        values = np.array([matrix_value(q) for q in rewards[step] + transitions[step] @ values])
    game = RichGame(zs.Game.from_arrays(rewards, transitions))
    assert game.evaluator.value() == pytest.approx(values[0])


def matrix_value(q):
    rows, columns = q.shape
    return -linprog(
        [0] * rows + [-1],
        A_ub=np.column_stack([-q.T, np.ones(columns)]),
        b_ub=np.zeros(columns),
        A_eq=[[1] * rows + [0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    ).fun


def test_noise_is_no_private_coin():
    """Max picks a side by the sign of the noise. That is even on average, but min sees it too."""
    pennies = zs.Game.from_arrays([[[1, -1], [-1, 1]]], np.ones((1, 2, 2, 1)), horizon=2)
    game = RichGame(pennies, inputs=4)
    middle = game.observe(np.zeros(10_000, int), np.random.default_rng(0))[:, 0].mean()
    rule = zs.Policy.batched(lambda seen, step: np.eye(2)[(seen[:, 0] > middle).astype(int)])
    assert game.evaluator.worst_case(as_policy(rule, game.spec, 0)) == pytest.approx(-2)
    assert game.evaluator.worst_case(as_policy("uniform", game.spec, 0)) == pytest.approx(0)


def test_a_discounted_game_with_illegal_actions():
    rewards, transitions = (table[0] for table in tables())
    allowed = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 0]], bool), np.ones((STATES, COLUMNS), bool)
    game = RichGame(zs.Game.from_arrays(rewards, transitions, discount=0.6, legal=allowed))
    mixed, values = allowed[0] / allowed[0].sum(axis=1, keepdims=True), np.zeros(STATES)
    for _ in range(100):
        values = np.einsum("sa,sab->sb", mixed, rewards + 0.6 * transitions @ values).min(axis=1)
    uniform = as_policy("uniform", game.spec, 0)
    assert game.evaluator.worst_case(uniform) == pytest.approx(values[0], abs=1e-6)
    assert uniform.probabilities(centres(game)[1]) == {1: 0.5, 2: 0.5}


def wavering(actions):
    """A policy that depends on every part of the observation."""

    def rule(seen, step):
        weights = np.exp(3 * np.sin(4 * seen.sum(axis=1)[:, None] + step + np.arange(actions)))
        return weights / weights.sum(axis=1, keepdims=True)

    return zs.Policy.batched(rule)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    ("name", "slack"),
    [("rich-random:states=3,actions=5,horizon=3,inputs=4", 0.03), ("continuous-pursuit", 0.002)],
)
def test_a_best_response_earns_in_play_what_the_evaluator_says(name, slack, seat):
    game = zs.load(name)
    policy = as_policy(wavering(5), game.spec, seat)
    pair = (policy, game.evaluator.best_response(policy))[:: 1 - 2 * seat]
    mean, error = mean_return(game, *pair, episodes=20_000)
    assert game.evaluator.worst_case(policy) == pytest.approx(mean, abs=4 * error + slack)
    assert game.evaluator.expected_return(*pair) == pytest.approx(game.evaluator.worst_case(policy))


def test_pursuits_reference_converges_with_the_grid():
    *coarse, finest = (
        zs.load(f"continuous-pursuit:horizon=4,grid={grid}").evaluator.value()
        for grid in (20, 40, 80, 240)
    )
    errors = abs(np.array(coarse) - finest)
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.002


def test_one_step_of_pursuit_against_the_exact_chance_of_capture():
    """A squared Gaussian distance is noncentral chi-squared."""
    game = zs.load("continuous-pursuit:horizon=1")
    side = (np.arange(100) + 0.5) / 100 - 0.5
    starts = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 1, 1, 2)
    moves = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    aims = starts + 0.15 * moves - 0.25 * moves[:, None]
    captures = ncx2.cdf((0.15 / 0.05) ** 2, 2, (aims**2).sum(axis=-1) / 0.05**2)
    exact = captures.mean(axis=1).min(axis=1).mean(), captures.mean(axis=2).max(axis=1).mean()
    found = [game.evaluator.worst_case(as_policy("uniform", game.spec, seat)) for seat in (0, 1)]
    assert found == pytest.approx(exact, abs=0.002)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("rich-lock:inputs=2", "one for each state"),
        ("rich-lock:noise=0.5", "noise"),
        ("rich-random:distractors=-1", "distractors"),
        ("rich-random:distractors=1000000", "limit"),
        ("continuous-pursuit:grid=100000", "limit"),
        ("continuous-pursuit:radius=0", "radius"),
    ],
)
def test_bad_options(name, cause):
    with pytest.raises(zs.InputError, match=cause):
        zs.load(name)
