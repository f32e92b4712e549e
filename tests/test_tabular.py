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
from zerosum.hypotheses.tabular.smoothing import smooth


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
        for a in table.menus[0].values[slice(*table.menus[0].offsets[node : node + 2])]
        for b in table.menus[1].values[slice(*table.menus[1].offsets[node : node + 2])]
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
    smoothed = smooth(model).probabilities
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
