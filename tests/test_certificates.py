"""The bounds of discounted games, against best responses in exact fractions, with no slack."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import zerosum as zs

pytestmark = pytest.mark.filterwarnings("ignore:the bounds are")


def solved(rows):
    """By Gauss-Jordan elimination. The diagonal dominates, so it needs no pivoting."""
    for k, i in product(range(len(rows)), repeat=2):
        factor = rows[i][k] / rows[k][k] if i != k else 0
        rows[i] = [x - factor * y for x, y in zip(rows[i], rows[k], strict=True)]
    return [row[-1] / row[k] for k, row in enumerate(rows)]


def scaled(chances):
    return [Fraction(p) / sum(map(Fraction, chances)) for p in chances]


def worst_case(game, policy):
    """The best of all pure replies, in the game's table. Both seats have the actions 0 and 1."""
    table, discount = game.table, Fraction(game.discount)
    size, lotteries = len(table), table.lotteries

    def equation(node, reply):
        row = [Fraction(node == column) for column in range(size + 1)]
        chances = policy.probabilities(game.spec.states[table.codes[node]])
        for own, chance in enumerate(scaled(chances.values())):
            cell = 4 * node + (2 * reply + own if policy.seat else 2 * own + reply)
            entries = range(*lotteries.offsets[table.lottery[cell] :][:2])
            for entry, p in zip(entries, scaled(lotteries.probabilities[entries]), strict=True):
                paid = Fraction(table.rewards[cell]) + Fraction(lotteries.rewards[entry])
                row[-1] += chance * p * paid
                if lotteries.successors[entry] >= 0:
                    row[lotteries.successors[entry]] -= chance * p * discount
        return row

    start = list(zip(table.start, scaled(table.start_probabilities), strict=True))
    choices = [[equation(node, reply) for reply in (0, 1)] for node in range(size)]
    worths = map(solved, map(list, product(*choices)))
    return (min, max)[policy.seat](sum(p * values[node] for node, p in start) for values in worths)


def small_game(seed, discount, *, ending=0.0, offset=0.0, unit=1.0, traps=()):
    """Three states. In each of the first few, one of max's actions falls into a trap for ever."""
    rng = np.random.default_rng(seed)
    rewards, moves = rng.uniform(-1, 1, (3, 2, 2, 3)), rng.dirichlet([1] * 3, (3, 2, 2))

    def outcomes(state, a, b):
        if state < 0:
            return [(1, state, traps[~state] * (1 + a / 7 + b / 3))]
        if a and state < len(traps):
            return [(1, ~state, 0)]
        paid = unit * (rewards[state, a, b] + offset)
        going = zip((1 - ending) * moves[state, a, b], range(3), paid, strict=True)
        return [*going, (ending, None, 0)]

    start = {0: 0.3, 1: 0.7} if seed % 2 else 0
    return zs.Game.from_rules(start, lambda _: ((0, 1), (0, 1)), outcomes, discount=discount)


def check_bounds(game):
    solution = zs.solve(game)
    policies = solution.max_policy, solution.min_policy
    lower, upper = (worst_case(game, policy) for policy in policies)
    report = zs.evaluate(game, *policies)
    assert max(solution.lower, report.lower) <= lower <= upper <= min(solution.upper, report.upper)
    return solution


@pytest.mark.parametrize("margin", [0.5, 1e-4, 1e-7, 1e-10, 1e-12, 1e-15])
@pytest.mark.parametrize("options", [{}, {"ending": 0.1}, {"offset": 1e6}], ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_bounds_hold_exactly_and_stay_near_what_floats_allow(seed, options, margin):
    solution = check_bounds(small_game(seed, 1 - margin, **options))
    assert solution.nash_conv <= 2e-8 + 1e-14 / margin + 1e-13 * abs(solution.value)


@pytest.mark.parametrize("unit", [1e-280, 1e290])
def test_bounds_hold_in_any_unit(unit):
    assert check_bounds(small_game(1, 0.999, unit=unit)).nash_conv <= 2e-8 * unit


@pytest.mark.parametrize("traps", [(-1e12,), (-1e12, -1e40), (1e12,), (-1e200,)], ids=str)
def test_huge_values_leave_the_bounds_of_the_rest_sound_and_tight(traps):
    solution = check_bounds(small_game(0, 0.99, traps=traps))
    assert solution.nash_conv <= 2e-8 + 1e-10 * abs(solution.value)
