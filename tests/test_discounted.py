"""`solve` where play can cycle for ever."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from planning_reference import BUILDERS, Dense
from pytest import approx
from scipy import sparse

import zerosum as zs
from zerosum.games import Labels, Table
from zerosum.games.known.expansion import Lotteries
from zerosum.games.labels import CodedLabels
from zerosum.games.ragged import Ragged
from zerosum.planning import chain, stages


@pytest.fixture
def rounds(monkeypatch):
    """Grows by one whenever all the stage games are solved."""
    calls, equilibria = [], stages.equilibria
    monkeypatch.setattr(stages, "equilibria", lambda *given: calls.append(1) or equilibria(*given))
    return calls


@pytest.mark.parametrize("discount", [0.0, 0.5, 0.9, 0.999])
@pytest.mark.parametrize("seed", range(6))
def test_bounds_enclose_the_best_responses_that_highs_finds(seed, discount):
    dense = Dense.random(seed, states=6, ending=0.2 * (seed < 3))
    solution = zs.solve(getattr(dense, BUILDERS[seed % 3])(discount=discount))
    lower, upper = (
        dense.discounted_worst_case(dense.strategies(policy), policy.seat, discount)
        for policy in (solution.max_policy, solution.min_policy)
    )
    assert solution.lower - 1e-9 <= lower <= upper + 1e-9 <= solution.upper + 2e-9
    assert solution.nash_conv <= 1e-8 * np.ptp(dense.rewards)
    values = np.array([solution.value_at(state) for state in range(6)])
    assert dense.shapley(values, discount) == approx(values, abs=1e-7)


@pytest.mark.parametrize("tolerance", [1.0, 1e-2, 1e-5, 0])
def test_bounds_hold_at_any_tolerance(tolerance):
    dense = Dense.random(2, states=8, ending=0)
    solution = zs.solve(dense.from_arrays(discount=0.99), tolerance)
    for sign, policy, bound in (
        (1, solution.max_policy, solution.lower),
        (-1, solution.min_policy, solution.upper),
    ):
        worst = dense.discounted_worst_case(dense.strategies(policy), policy.seat, 0.99)
        assert sign * (worst - bound) >= -1e-11
    assert solution.nash_conv <= max(3 * tolerance, 1e-10)


def test_discounted_soccer_is_worth_its_known_value():
    solution = zs.solve("soccer:discount=0.9")
    values = [solution.value_at(((2, 1), (1, 3), ball)) for ball in ((2, 2), (1, 2))]
    assert values == approx([0.21848444, -0.21848444], abs=1e-8)


def test_soccer_converges_in_few_rounds_where_undamped_policy_iteration_wanders(rounds):
    assert zs.solve("soccer:discount=0.999").nash_conv <= 2e-8
    assert len(rounds) < 300  # Shapley's sweeps need over 10,000


@pytest.mark.parametrize("discount", [0.5, 0.99, 0.999])
def test_the_big_match_has_its_closed_form(discount):
    solution = zs.solve(f"big-match:discount={discount}")
    assert solution.value == approx(0.5 / (1 - discount), abs=1e-8)
    tails = solution.max_policy.probabilities("playing")["tails"]
    assert tails == approx((1 - discount) / (2 - discount), rel=1e-6)
    assert solution.min_policy.probabilities("playing")["heads"] == approx(0.5)


def test_van_der_wals_game_on_which_policy_iteration_cycles():
    rewards = np.array([[[3, 6], [2, 1]], np.zeros((2, 2))])
    stays = np.array([[[1, 1 / 3], [1, 1]], np.zeros((2, 2))])
    game = zs.Game.from_arrays(rewards, np.stack([stays, 1 - stays], -1), discount=0.75)
    assert zs.solve(game).value == approx(8, abs=1e-7)


@pytest.mark.parametrize("junk", [0.0, -3.0, 50.0])
def test_convergence_does_not_rest_on_the_linear_solver(junk, monkeypatch):
    game = Dense.random(4).from_arrays(discount=0.1)
    value = zs.solve(game).value
    monkeypatch.setattr("zerosum.planning.discounted._FIRST_PATIENCE", 1)
    monkeypatch.setattr(chain.Chain, "total", lambda self, terms, *_: junk * terms)
    solution = zs.solve(game, 1e-4)
    assert solution.lower <= value <= solution.upper <= solution.lower + 3e-4


@pytest.mark.parametrize("discount", [1 - 1e-6, 1 - 1e-10, 1 - 1e-16])
def test_a_discount_too_near_one_for_the_tolerance_still_ends_with_sound_bounds(discount):
    with pytest.warns(RuntimeWarning, match="could bring them no closer"):
        solution = zs.solve(zs.load(f"big-match:discount={discount!r}"))
    assert solution.lower <= 1 / (2 - 2 * Fraction(discount)) <= solution.upper


def random_walk(size, successors):
    """Rewards, and moves to each state's two successors with chances that the actions set."""
    rng, cells = np.random.default_rng(1), 4 * size
    chances = rng.uniform(0.3, 0.7, cells)
    entries = np.c_[chances, 1 - chances].ravel(), successors.repeat(4, axis=0).ravel()
    moves = sparse.csr_array((*entries, 2 * np.arange(cells + 1)), shape=(cells, size))
    return rng.uniform(-1, 1, (size, 2, 2)), moves


def test_a_well_mixed_game_takes_few_rounds_at_a_discount_very_near_one(rounds):
    successors = np.random.default_rng(0).integers(500, size=(500, 2))
    game = zs.Game.from_arrays(*random_walk(500, successors), discount=1 - 1e-9)
    assert zs.solve(game, 1e-4).nash_conv <= 2e-4
    assert len(rounds) < 60


def test_play_that_diffuses_round_a_ring_takes_few_rounds(rounds):
    size, discount = 1000, 1 - 1e-6
    rewards, moves = random_walk(size, (np.arange(size)[:, None] + [-1, 1]) % size)
    solution = zs.solve(zs.Game.from_arrays(rewards, moves, discount=discount), 1e-3)
    assert len(rounds) < 200
    x, y = (
        policy.batch_probabilities(np.arange(size)).probabilities
        for policy in (solution.max_policy, solution.min_policy)
    )
    joint = x[:, :, None] * y[:, None]
    chain = (joint.reshape(-1, 1) * moves.toarray()).reshape(size, 4, size).sum(axis=1)
    worth = np.linalg.solve(np.eye(size) - discount * chain, (joint * rewards).sum(axis=(1, 2)))
    assert solution.lower - 1e-4 <= worth[0] <= solution.upper + 1e-4 <= solution.lower + 3e-3


@pytest.mark.parametrize("ending", [0, 1e-9, 0.3])
def test_a_large_constant_in_the_rewards_costs_no_digits(ending):
    rewards, moves = random_walk(50, np.random.default_rng(0).integers(50, size=(50, 2)))
    plain, moved = (
        zs.Game.from_arrays(rewards + offset, moves, discount=0.999, ends=ending)
        for offset in (0, 1e4)
    )
    expected = zs.solve(plain).value + 1e4 / (1 - 0.999 + 0.999 * ending)
    solution = zs.solve(moved)
    assert (solution.lower, solution.upper) == approx([expected] * 2, abs=5e-8, rel=0)
    assert zs.evaluate(moved, solution.max_policy, solution.min_policy).nash_conv <= 2e-8


def test_evaluate_does_not_solve_a_solved_game_again(rounds):
    game = zs.load("pursuit:discount=0.9")
    solution = zs.solve(game)
    rounds.clear()
    assert zs.evaluate(game, solution.max_policy).max_exploitability <= 1e-8
    assert not rounds


def test_a_long_shuffled_ring_takes_few_rounds(rounds):
    size, discount = 5000, 0.9999
    ring = np.random.default_rng(0).permutation(size)
    moves = sparse.csr_array((np.ones(size), (ring, np.roll(ring, -1))))
    rewards = (np.arange(size) == ring[-1]).reshape(-1, 1, 1)
    solution = zs.solve(zs.Game.from_arrays(rewards, moves, discount=discount, start=ring[0]))
    assert solution.value == approx(discount ** (size - 1) / (1 - discount**size), abs=1e-8)
    assert len(rounds) < 40


def test_a_corridor_that_policy_iteration_learns_one_state_a_round():
    size, discount = 1100, 0.999

    def outcomes(state, a, b):
        return [(1, None, 1)] if state + a == size else [(1, state + a, 0)]

    game = zs.Game.from_rules(0, lambda _: ([0, 1], [0]), outcomes, discount=discount)
    solution = zs.solve(game)
    assert (solution.lower, solution.upper) == approx([discount ** (size - 1)] * 2, abs=1e-8)


def test_a_lottery_that_every_state_shares_is_not_copied_into_each():
    size = 3000
    states, rewards = np.arange(size), np.random.default_rng(0).random(size)
    listing, chances = Ragged(np.arange(size + 1), 0 * states), np.full(size, 1 / size)
    anywhere = Lotteries(np.array([0, size]), states, chances, np.zeros(size))
    table = Table((listing, listing), rewards, 0 * states, anywhere, states[:1], np.ones(1), states)
    game = zs.Game.from_table(table, CodedLabels(size), (Labels([0]), Labels([0])), None, 0.99)
    assert zs.solve(game).value == approx(rewards[0] + 99 * rewards.mean(), abs=1e-8)
    tracemalloc.start()
    zs.solve(game)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size * size
