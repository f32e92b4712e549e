"""Both complexity measures and the assumptions, against known answers and brute force."""

from itertools import permutations, product

import numpy as np
import pytest
from candidate_games import (
    corridor,
    e6_functions,
    e6_game,
    e6_models,
    matrix_game,
    random_arrays,
    random_models,
)

import zerosum as zs
from zerosum import planning
from zerosum.complexity import (
    check_class,
    eluder_dimension,
    minimax_eluder_dimension,
    witness_rank,
)
from zerosum.complexity.rank import rank_between


def interval(found):
    return found.lower, found.upper


@pytest.mark.parametrize(
    ("functions", "epsilon", "dimension"),
    [
        (np.eye(7), 0.5, 7),
        (np.eye(7), 1, 0),
        (np.triu(np.ones((7, 7))), 0.5, 7),
        (np.outer([0.2, 0.5, 1], np.ones(4)), 0.1, 1),
        (np.array([[1, 0.5], [0.5, 1]]), 0.1, 2),
    ],
)
def test_known_eluder_dimensions(functions, epsilon, dimension):
    count, points = functions.shape
    game = matrix_game(np.zeros((points, 1)))
    with_zero = np.vstack([np.zeros(points), functions]).reshape(1, count + 1, 1, points, 1)
    found = minimax_eluder_dimension(game, zs.Finite(with_zero), epsilon)
    assert interval(found) == (dimension, dimension) == (len(found.sequence),) * 2


def independent(table, sequence, level):
    """Definition 3.3, with a strict inequality."""
    return all(
        (
            (np.sqrt((table[:, sequence[:i]] ** 2).sum(1)) <= level) & (abs(table[:, x]) > level)
        ).any()
        for i, x in enumerate(sequence)
    )


def levels_of(table, epsilon):
    return [size - 1e-7 for size in np.unique(abs(table)) if size > epsilon]


def dimension_by_brute_force(table, epsilon):
    for length in range(min(table.shape), 0, -1):
        sequences = map(list, permutations(range(table.shape[1]), length))
        if any(independent(table, *case) for case in product(sequences, levels_of(table, epsilon))):
            return length
    return 0


@pytest.mark.parametrize("seed", range(25))
def test_the_eluder_search_agrees_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    table = np.round(rng.uniform(-1, 1, (rng.integers(2, 7), 5)) ** 3, 1)
    exact, found = dimension_by_brute_force(table, 0.15), eluder_dimension(table, 0.15)
    assert interval(found) == (exact, exact)
    assert any(independent(table, list(found.sequence), x) for x in levels_of(table, 0.15))
    hurried = eluder_dimension(table, 0.15, effort=3)
    assert hurried.lower <= exact <= hurried.upper


def test_more_effort_only_narrows_the_interval():
    table = np.random.default_rng(0).uniform(-1, 1, (30, 10))
    found = [eluder_dimension(table, 0.1, effort=effort) for effort in (1, 100, 20_000)]
    assert found[0].lower < found[2].lower == found[2].upper < found[0].upper
    assert found[1].lower <= found[2].lower <= found[1].upper


def two_step_case(seed):
    rewards, (transitions,) = random_arrays(1, seed, shape=(2, 2, 1))
    functions = np.random.default_rng(seed).random((2, 2, 2, 2, 1)) * 2
    return zs.Game.from_arrays(rewards, transitions, 2), rewards, transitions, functions


@pytest.mark.parametrize("seed", range(4))
def test_residuals_are_those_of_the_minimax_backup(seed):
    game, rewards, transitions, (first, last) = two_step_case(seed)
    early = [f - rewards - transitions @ g.max(axis=(1, 2)) for f in first for g in last]
    tables = np.reshape(early, (4, 4)), (last - rewards).reshape(2, 4)
    exact = max(dimension_by_brute_force(table, 0.05) for table in tables)
    assert interval(minimax_eluder_dimension(game, zs.Finite([first, last]), 0.05)) == (exact,) * 2


@pytest.mark.parametrize("seed", range(6))
def test_the_coordinated_dimension_takes_the_better_family_at_each_step(seed):
    game, rewards, transitions, (first, last) = two_step_case(seed)
    greedy = [np.eye(2)[f[..., 0].argmax(axis=2)] for f in (first, last)]
    values = [(g[..., 0] * own).sum(axis=1) for g in last for own in greedy[1]]
    early = np.reshape([f - rewards - transitions @ v for f in first for v in values], (8, 4))
    openings = [np.array([own[0], [0, 0]]) for own in greedy[0]]
    arrivals = [np.einsum("sa,sat->t", law, transitions[:, :, 0]) for law in openings]
    endings = [states[:, None] * own for states in arrivals for own in greedy[1]]
    exact = max(
        min(dimension_by_brute_force(x, 0.05) for x in (table, table @ np.reshape(laws, (-1, 4)).T))
        for table, laws in ((early, openings), ((last - rewards).reshape(2, 4), endings))
    )
    found = minimax_eluder_dimension(game, zs.Finite([first, last]), 0.05, coordinated=True)
    assert interval(found) == (exact, exact)


def test_roll_ins_ignore_what_no_policy_plays():
    arms = [matrix_game(np.r_[2, row][:, None]) for row in np.vstack([np.zeros(5), np.eye(5)])]
    hypotheses = zs.Finite.from_models(arms)
    assert interval(minimax_eluder_dimension(arms[0], hypotheses, 0.5)) == (5, 5)
    assert interval(minimax_eluder_dimension(arms[0], hypotheses, 0.5, coordinated=True)) == (0, 0)


def reward(state, a, b, paid, next_state):
    return paid


ARMS = np.full((6, 1), 0.5)


@pytest.mark.parametrize("tests", [reward, None])
@pytest.mark.parametrize(
    ("others", "rank"),
    [
        ([], 0),
        ([ARMS + shift for shift in (-0.2, 0.1, 0.3)], 1),
        ([ARMS + 0.5 * arm[:, None] for arm in np.eye(6)], 6),
    ],
)
def test_known_witness_ranks(others, rank, tests):
    models = [matrix_game(payoffs) for payoffs in (ARMS, *others)]
    assert interval(witness_rank(models[0], models, tests)) == (rank, rank)
    flipped = [matrix_game(-payoffs.T) for payoffs in (ARMS, *others)]
    assert interval(witness_rank(flipped[0], flipped, tests, seat="min")) == (rank, rank)


@pytest.mark.parametrize("kappa", [1, 0.4])
@pytest.mark.parametrize(
    "models",
    [
        random_models(5, 0, horizon=3, discount=0.8),
        [corridor(slip, backwards=slip > 0.3) for slip in (0.1, 0, 0.2, 0.5)],
        [random_models(1, seed, horizon=2, start=seed)[0] for seed in range(3)],
    ],
)
def test_bellman_errors_sum_to_the_error_in_value_and_the_factors_fit(models, kappa):
    """The first is Lemma B.1."""
    found = witness_rank(models[0], models, kappa=kappa)
    totals = sum(misfits.bellman for misfits in found.misfits.values())
    for first, second in (0, 2), (2, 0), (2, 2):
        policy = zs.solve(models[first]).max_policy
        answer = planning.best_response(models[second], policy).policy
        values = np.array([planning.expected_return(model, policy, answer) for model in models])
        assert totals[first * len(models) + second] == pytest.approx(values - values[0])
    assert 0 < found.lower <= found.upper < len(models)
    for step, (left, right) in found.factors.items():
        bellman, witnessed = found.misfits[step]
        assert (kappa * abs(bellman) - 1e-8 <= left @ right.T).all()
        assert (left @ right.T <= witnessed + 1e-8).all()
        norms = np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1))
        assert norms.max() <= found.beta + 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_a_planted_rank_lies_in_the_interval(seed):
    rng, rank = np.random.default_rng(seed), 1 + seed % 4
    planted = rng.random((12, rank)) ** 3 @ rng.random((rank, 8)) ** 3
    low, high = (planted * (1 + sign * 0.2 * rng.random(planted.shape)) for sign in (-1, 1))
    lower, factors = rank_between(low, high)
    assert 1 <= lower <= rank
    assert lower <= factors.rank <= rank
    assert rank_between(planted, planted)[0] == rank_between(planted, planted)[1].rank == rank


def test_tests_that_miss_a_bellman_error_are_reported():
    models = [matrix_game(ARMS), matrix_game(ARMS + 0.1)]
    with pytest.raises(zs.InputError, match=r"Assumption 4\.3 fails at step 0.*model 1 has"):
        witness_rank(models[0], models, lambda *_: 1.0)


def test_e6_is_realizable_but_not_complete():
    report = check_class(e6_game(), zs.Finite(e6_functions()))
    assert report.realizable
    assert not report.complete
    assert (report.complete.gap, report.complete.step) == (pytest.approx(0.5), 0)
    assert not report.policy_realizable
    assert not report.policy_complete


def test_adding_the_missing_backups_repairs_e6():
    first, last = e6_functions()
    backups = np.zeros((4, 3, 2, 2))
    backups[:, 0, 0] = (0.1, 0.6), (0.1, 0.4), (0, 0.5), (1, 0.5)
    partly = check_class(e6_game(), zs.Finite([np.vstack([first, backups[:1]]), last]))
    assert partly.complete
    assert not partly.policy_realizable
    partly = check_class(e6_game(), zs.Finite([np.vstack([first, backups[:2]]), last]))
    assert partly.policy_realizable
    assert not partly.policy_complete
    assert all(vars(check_class(e6_game(), zs.Finite([backups, last]))).values())


@pytest.mark.parametrize("models", [e6_models(), random_models(4, 0), [*map(corridor, (0.3, 0.1))]])
def test_a_class_from_models_is_sound_just_when_it_lists_the_truth(models):
    assert all(vars(check_class(models[0], zs.Finite.from_models(models))).values())
    assert not any(vars(check_class(models[0], zs.Finite.from_models(models[1:]))).values())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: eluder_dimension([1, 2], 0.1), "finite numbers"),
        (lambda: eluder_dimension([[1]], -1), "epsilon must be"),
        (lambda: check_class(e6_game(), zs.Tabular()), "expected a Finite class"),
        (lambda: check_class(corridor(0.1), zs.Finite.from_models([corridor(0)])), "class lacks"),
        (lambda: witness_rank(e6_game(), [corridor(0)]), "the horizon is 4 in model 0, but 2"),
        (lambda: witness_rank(e6_game(), [e6_game()] * 65), "past the limit of 64"),
        (lambda: witness_rank(e6_game(), e6_models(), kappa=0), "kappa must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(zs.InputError, match=message):
        call()
