"""Best responses, expected returns and `evaluate`."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from planning_reference import BUILDERS, Dense
from pytest import approx

import zerosum as zs
from zerosum import planning
from zerosum.games import MAX, MIN, SEATS, as_policy


def by_state(strategies):
    return {state: dict(enumerate(row)) for state, row in enumerate(strategies.tolist())}


@pytest.mark.parametrize("builder", BUILDERS)
@pytest.mark.parametrize("seed", range(3))
def test_reports_under_a_horizon_match_dense_dynamic_programming(seed, builder):
    dense, rng, discount = Dense.random(seed), np.random.default_rng(seed), 1 - seed / 10
    pair = [dense.random_strategies(rng, seat, 3) for seat in SEATS]
    rules = [lambda state, step, own=own: dict(enumerate(own[step, state])) for own in pair]
    report = zs.evaluate(getattr(dense, builder)(horizon=3, discount=discount), *rules)
    lower, upper = (dense.worst_case(pair[seat], seat, discount) for seat in SEATS)
    value = dense.start @ dense.values(3, discount)[0]
    assert (report.lower, report.upper, report.value) == approx((lower, upper, value), abs=1e-9)
    assert report.nash_conv == approx(upper - lower)
    assert report.max_exploitability == approx(value - lower)
    assert report.min_exploitability == approx(upper - value)


@pytest.mark.parametrize("discount", [0.0, 0.9, 0.999])
@pytest.mark.parametrize("seed", range(4))
def test_discounted_responses_and_returns_match_highs_and_linear_algebra(seed, discount):
    dense, rng = Dense.random(seed, states=12, ending=0.1 * (seed < 2)), np.random.default_rng(seed)
    game = getattr(dense, BUILDERS[seed % 3])(discount=discount)
    pair = [dense.random_strategies(rng, seat) for seat in SEATS]
    policies = [as_policy(by_state(pair[seat]), game.spec, seat) for seat in SEATS]
    for seat in SEATS:
        worst = dense.discounted_worst_case(pair[seat], seat, discount)
        assert planning.worst_case(game, policies[seat]) == approx(worst, abs=1e-8)
    rewards, chain = (
        np.einsum("sa,sb,sab...->s...", *pair, x) for x in (dense.rewards, dense.transitions)
    )
    earned = dense.start @ np.linalg.solve(np.eye(12) - discount * chain, rewards)
    assert planning.expected_return(game, *policies) == approx(earned, abs=1e-8)


def test_a_best_response_is_the_best_of_all_pure_policies_in_exact_fractions():
    rng = np.random.default_rng(5)
    rewards, leads_to_one = rng.integers(-5, 6, (2, 2, 2)), rng.integers(0, 5, (2, 2, 2))
    mixed, discount, horizon = (Fraction(1, 3), Fraction(2, 3)), Fraction(3, 4), 3

    def earned(replies, state=0, step=0):
        if step == horizon:
            return 0
        b, total = replies[2 * step + state], 0
        later = [earned(replies, following, step + 1) for following in (0, 1)]
        for a, p in enumerate(mixed):
            q = Fraction(int(leads_to_one[state, a, b]), 4)
            total += p * (
                int(rewards[state, a, b]) + discount * ((1 - q) * later[0] + q * later[1])
            )
        return total

    transitions = np.stack([1 - leads_to_one / 4, leads_to_one / 4], -1)
    game = zs.Game.from_arrays(rewards, transitions, horizon, discount=0.75)
    response = zs.best_response(game, as_policy([1 / 3, 2 / 3], game.spec, MAX))
    least = min(map(earned, product((0, 1), repeat=2 * horizon)))
    chosen = [int(response.policy.probabilities(s, t)[1]) for t in range(horizon) for s in (0, 1)]
    assert response.value == approx(float(least), abs=1e-14)
    assert earned(chosen) == least


@pytest.mark.parametrize(
    "name",
    [
        "goofspiel:cards=4",
        "oshi-zumo:coins=7",
        "pursuit:size=3",
        "pursuit:size=3,discount=0.95",
        "lock",
    ],
)
@pytest.mark.parametrize("seat", SEATS)
def test_a_best_response_earns_what_it_claims(name, seat):
    game = zs.load(name)
    uniform = as_policy("uniform", game.spec, seat)
    response = zs.best_response(game, uniform)
    pair = (uniform, response.policy) if seat == MAX else (response.policy, uniform)
    assert response.policy.seat == 1 - seat
    assert planning.expected_return(game, *pair) == approx(response.value, abs=1e-9)
    assert abs(response.value - zs.solve(game).value) > 1e-3


def test_uniform_guessing_in_the_big_match_has_its_closed_form():
    # Min shows heads for ever, so max guesses right until it first says tails, and then loses.
    report = zs.evaluate("big-match:discount=0.9", "uniform", "uniform")
    assert report.lower == approx(0.5 / (1 - 0.9 / 2), abs=1e-9)
    assert report.upper == approx(5, abs=1e-9)


def test_a_policy_may_use_the_step_where_the_game_does_not():
    def by_step(state, step):
        return {step + 1: 1.0} if step + 1 in state[0] else {state[0][0]: 1.0}

    # Against bids 1, 2, 3, min bids 2, 3, 1 and wins two prizes, unless the last is the largest.
    game = zs.load("goofspiel:cards=3")
    lowest_first = {state: {state[0][0]: 1.0} for state in game.spec.states}
    assert zs.evaluate(game, by_step).lower == approx(zs.evaluate(game, lowest_first).lower)
    assert zs.evaluate(game, by_step).lower <= -2


def test_a_solution_carries_over_to_the_same_game_numbered_otherwise():
    dense = Dense.random(2)
    solution = zs.solve(dense.from_arrays(horizon=4))
    dense.start = dense.start[::-1].copy()
    report = zs.evaluate(dense.from_rules(horizon=4), solution.max_policy, solution.min_policy)
    assert report.nash_conv < 1e-12


def test_policies_that_do_not_fit_the_game_are_refused():
    short = zs.solve("pursuit:size=3,horizon=2")
    for game, message in [
        ("pursuit:size=3,horizon=5", "covers 2 steps, but the game lasts 5"),
        ("pursuit:size=3,discount=0.9", "needs policies that ignore the step"),
        ("big-match:horizon=2", "for another game"),
    ]:
        with pytest.raises(zs.InputError, match=message):
            zs.evaluate(game, short.max_policy)
    with pytest.raises(zs.InputError, match="given for max is min's"):
        zs.evaluate(short.game, short.min_policy)
    assert short.min_policy.seat == MIN


def test_a_policy_in_any_form_gets_its_best_response_once_its_seat_is_named():
    game = zs.Game.from_arrays([[[3, -1], [0, 2]]], np.ones((1, 2, 2, 1)), horizon=1)
    against_max, against_min = (zs.best_response(game, [0.75, 0.25], s) for s in ("max", "min"))
    assert (against_max.value, against_max.policy.probabilities(0)) == (-0.25, {0: 0, 1: 1})
    assert (against_min.value, against_min.policy.probabilities(0)) == (2, {0: 1, 1: 0})
    with pytest.raises(zs.InputError, match="is min's"):
        zs.best_response(game, against_max.policy, "max")
