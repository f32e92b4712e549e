"""The parts of the tabular class, each against a slow or closed-form answer."""

from collections import Counter

import numpy as np
import pytest
from planning_reference import Dense
from scipy.optimize import minimize

import zerosum as zs
from zerosum.games import END, UniformPolicy, play
from zerosum.hypotheses.counts import Counts
from zerosum.hypotheses.hedging import hedge
from zerosum.hypotheses.tabular import bounds
from zerosum.hypotheses.tabular.imputation import impute
from zerosum.hypotheses.tabular.posterior import Posterior
from zerosum.hypotheses.tabular.transition_prior import estimate_transitions


def uniform_play(game, episodes, seed=0):
    environment = game.environment()
    policies = [UniformPolicy(environment.spec, seat) for seat in (0, 1)]
    return list(play(environment, policies, episodes, np.random.default_rng(seed)))


def counts_of(game, batches):
    counts = Counts(game.spec)
    for batch in batches:
        counts.observe(batch)
    return counts


def test_counts_agree_with_a_plain_tally():
    game = Dense.random(4).from_arrays(horizon=3)
    batches = [batch for seed in range(5) for batch in uniform_play(game, 3**seed, seed)]
    tally = Counter()
    for batch in batches:
        states = np.append(batch.view.states, END)
        tally.update(zip(states[batch.source], *batch.actions, states[batch.target], strict=True))

    model, found = counts_of(game, batches).empirical, Counter()
    table, codes = model.table, np.append(model.table.codes, END)
    cells = [
        (code, a, b)
        for node, code in enumerate(table.codes)
        for a in table.legal[0].values[slice(*table.legal[0].offsets[node : node + 2])]
        for b in table.legal[1].values[slice(*table.legal[1].offsets[node : node + 2])]
    ]
    for entry, cell in enumerate(table.lotteries.owners):
        found[*cells[cell], codes[table.lotteries.successors[entry]]] = model.draws[entry]
    assert found == tally


def smoothing_errors(laws, draws_per_cell):
    """The squared errors of raw and of smoothed chances, in a one-step game with these laws."""
    size = laws.shape[1]
    transitions = np.broadcast_to(laws[None, :, None], (size, len(laws), 1, size))
    game = zs.Game.from_arrays(np.zeros(transitions.shape[:3]), transitions, horizon=1)
    model = counts_of(game, uniform_play(game, draws_per_cell * len(laws))).empirical
    lotteries = model.table.lotteries
    truth = laws[lotteries.owners, model.table.codes[lotteries.successors]]
    smoothed = estimate_transitions(model).probabilities
    assert np.bincount(lotteries.owners, smoothed).max() <= 1 + 1e-9
    return [np.mean((chances - truth) ** 2) for chances in (lotteries.probabilities, smoothed)]


@pytest.mark.parametrize("shape", [[0.5, 0.5, 0, 0], [0.83, 0.17, 0, 0], [0.1, 0.3, 0.6, 0]])
def test_chances_that_cells_share_are_pooled(shape):
    laws = np.random.default_rng(0).permuted(np.tile(shape, (60, 1)), axis=1)
    raw, smoothed = smoothing_errors(laws, 80)
    assert smoothed < raw / 5


@pytest.mark.parametrize("size", [2, 3, 8])
@pytest.mark.parametrize("draws", [10, 1000])
def test_chances_that_differ_are_not_made_worse(size, draws):
    raw, smoothed = smoothing_errors(np.random.default_rng(1).dirichlet([1] * size, 100), draws)
    assert smoothed < 1.05 * raw


@pytest.mark.parametrize("seat", [0, 1])
def test_hedging_comes_near_the_best_of_a_fine_grid(seat):
    rng = np.random.default_rng(seat)
    draws, shares = rng.normal(size=(4000, 2, 3)), np.linspace(0, 1, 101)
    for _ in range(10):
        means, errors = rng.normal(size=(2, 3)), rng.exponential(0.5, (2, 3))
        seen = (means, errors) if seat == 0 else (-means.T, errors.T)
        rows, columns = np.array(seen[0].shape)[:, None]
        strategy = hedge(seen[0].ravel(), seen[1].ravel(), rows, columns, seat)[1]
        mixes = np.vstack([strategy, np.c_[shares, 1 - shares]])
        worths = (mixes @ (means + errors * draws)).min(axis=2).mean(axis=0)
        assert worths[0] > worths.max() - 0.02


@pytest.mark.parametrize("seat", [0, 1])
def test_a_game_is_hedged_alike_in_a_large_batch_and_alone(seat):
    rng = np.random.default_rng(seat)
    shapes = [rng.integers(1, 6, 600), np.full(600, 4)][:: 1 - 2 * seat]
    cuts = np.multiply(*shapes).cumsum()
    means, errors = rng.normal(size=cuts[-1]), rng.random(cuts[-1])
    games = zip(
        *(np.split(x, cuts[:-1]) for x in (means, errors)),
        *(x[:, None] for x in shapes),
        strict=True,
    )
    alone = zip(*(hedge(*game, seat) for game in games), strict=True)
    for together, parts in zip(hedge(means, errors, *shapes, seat), alone, strict=True):
        np.testing.assert_array_equal(together, np.concatenate(parts))


def test_ample_data_give_the_true_payoffs_within_their_errors():
    rng = np.random.default_rng(0)
    rewards, moves = rng.random((4, 2, 3)), rng.dirichlet([2] * 4, (4, 2, 3))
    game = zs.Game.from_arrays(rewards, moves, horizon=5)
    model, values = counts_of(game, uniform_play(game, 20_000)).empirical, rng.random(4)
    _, block = next(iter(model.schedule.blocks()))
    found = Posterior(model, 10.0).of(block, np.append(values[model.table.codes], 0.0))
    truth = (rewards + moves @ values)[block.codes].ravel()
    variances = (moves @ values**2 - (moves @ values) ** 2)[block.codes].ravel()
    assert (abs(found.means - truth) < 4 * found.errors).all()
    np.testing.assert_allclose(found.errors, np.sqrt(variances / model.visits[block.cells]), 0.1)


def test_untried_cells_are_imputed_from_states_with_the_same_actions():
    """Each state's payoffs mix two fixed matrices, so a few cells give away the others."""
    rng = np.random.default_rng(0)
    truth = (rng.normal(size=(300, 2)) @ rng.normal(size=(2, 12))).ravel()
    moves = np.broadcast_to(np.full(300, 1 / 300), (300, 3, 4, 300))
    game = zs.Game.from_arrays(truth.reshape(300, 3, 4), moves, horizon=1)
    ((_, block),), tried = game.schedule().blocks(), rng.random(len(truth)) < 0.8
    means, errors = truth * tried, np.where(tried, 0.01, truth.std())
    impute(block, tried, means, errors)
    np.testing.assert_array_equal(means[tried], truth[tried])
    assert (means - truth)[~tried].std() < truth.std() / 4
    assert np.mean(abs(means - truth)[~tried] < 2 * errors[~tried]) > 0.95


def test_the_robust_mean_is_just_below_the_optimum_over_its_ball():
    rng = np.random.default_rng(0)
    for _ in range(20):
        draws, values = rng.integers(2, 300, 3).astype(float), rng.random(3)
        offsets, first = np.array([0, 3]), np.array([0])
        radius = bounds._radii(offsets, draws, np.array([5.0]))
        least = bounds._least_means(
            offsets, np.arange(3), draws, radius, first, np.zeros(3), values, np.zeros(1)
        )[0]
        shares = (draws - 1) / (draws - 1).sum()
        limits = [
            {"type": "ineq", "fun": lambda p, q=shares, r=radius: r[0] - q @ np.log(q / p)},
            {"type": "ineq", "fun": lambda p: 1 - p.sum()},  # the rest is unseen, and worth 0
        ]
        best = minimize(np.dot, shares, (values,), bounds=[(1e-9, 1)] * 3, constraints=limits).fun
        assert best - 0.02 < least <= best + 1e-6


def gamble(chance, prize, *, sure=0.1, seat=0, unit=1.0, shift=0.0, depth=0, exits=1, noise=0.0):
    """The seat's action 0 goes on towards a lottery, and its others take a sure reward."""

    def outcomes(level, a, b):
        if (a, b)[seat]:
            own = [(1, None, sure)]
        elif level < depth:
            return [(1, level + 1, 0)]
        else:
            own = [(chance, None, prize), (1 - chance, None, 0)]
        sign = unit * (1 - 2 * seat)
        return [(p / 2, x, shift + sign * (r + e)) for p, x, r in own for e in (-noise, noise)]

    actions = (range(1 + exits), [0])[:: 1 - 2 * seat]
    return zs.Game.from_rules(0, lambda _: actions, outcomes)


def test_a_rare_reward_beats_a_sure_one_at_every_default():
    game = gamble(0.02, 50)
    assert max(zs.learn(game, seed=seed, record=1e9).nash_conv for seed in range(5)) < 0.05


@pytest.mark.parametrize(
    "options",
    [
        {"chance": 0.002, "prize": 500},
        {"chance": 0.005, "prize": 200, "seat": 1},
        {"chance": 0.005, "prize": 200, "unit": 1e-6},
        {"chance": 0.005, "prize": 200, "shift": 1e4},
        {"chance": 0.005, "prize": 200, "noise": 1.0},
        {"chance": 0.02, "prize": 50, "exits": 20},
        {"chance": 0.02, "prize": 50, "depth": 15, "exits": 3},
        {"chance": 0.002, "prize": -1000, "sure": -0.5},
    ],
    ids=str,
)
def test_other_rare_outcomes_are_found(options):
    for seed in range(2):
        run = zs.learn(gamble(**options), episodes=50_000, seed=seed, replan=0.1, record=1e9)
        assert run.nash_conv < 0.05 * options.get("unit", 1)


@pytest.mark.parametrize("declared", [None, (0, 1e6)])
def test_a_poor_action_keeps_a_fixed_share_of_the_episodes(declared):
    """The manual's rate: an eighth of the mean visits, here of half of the episodes."""
    played = []

    def step(state, a, b, rng):
        played.append(a)
        return None, float(a)

    game = zs.Simulator(lambda rng: 0, step, (2, 1), horizon=1, reward_range=declared)
    zs.learn(game, episodes=40_000, score=False)
    assert 0.8 / 16 < played.count(0) / len(played) < 1.5 / 16


def test_onemg_finds_a_rare_reward_too():
    for seed in range(3):
        run = zs.learn(gamble(0.02, 50), "onemg", seed=seed, replan=0.2, regret=False, record=1e9)
        assert run.nash_conv < 0.05


@pytest.mark.parametrize("seed", [0, 4])
def test_a_hole_in_the_pursuers_policy_is_found(seed):
    run = zs.learn("pursuit:size=5,slip=0.3", episodes=40_000, seed=seed, record=1e9)
    assert run.nash_conv < 0.05
