import json
import multiprocessing
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog

from zerosum.errors import InputError
from zerosum.matrix import exact, kernel, precise, solve_matrix, solve_ragged, threads

CASES = Path(__file__).parent / "cases"
FAULTS = [c for c in json.loads((CASES / "faults.json").read_text()) if c["kind"] == "matrix"]
NEAR_TIES = np.array(json.loads((CASES / "near-ties.json").read_text()))
# Both sides of the vector width and of the limits between the routes.
SHAPES = [
    (1, 1),
    (1, 7),
    (7, 1),
    (2, 2),
    (3, 4),
    (5, 5),
    (9, 8),
    (16, 16),
    (20, 32),
    (26, 25),
    (128, 2),
    (3, 100),
    (33, 16),
    (2, 16),
    (2, 17),
    (2, 40),
    (4, 32),
    (8, 33),
    (9, 33),
    (41, 3),
    (31, 32),
]
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def fractions(array):
    return np.vectorize(Fraction, otypes=[object])(array)


def assert_exactly_checked(payoffs, solution):
    """Check one game's answer in rational arithmetic, where nothing overflows or rounds."""
    a = fractions(np.asarray(payoffs, float))
    x, y = fractions(solution.max_strategy), fractions(solution.min_strategy)
    assert min(x) >= 0 and min(y) >= 0
    assert abs(x.sum() - 1) < 1e-14 and abs(y.sum() - 1) < 1e-14
    lower, upper = (x @ a).min() / x.sum(), (a @ y).max() / y.sum()
    span, tiniest = a.max() - a.min(), Fraction(5e-324)
    assert upper - lower <= span * Fraction(1.01e-12)
    assert abs(Fraction(solution.gap) - (upper - lower)) <= span / 10**14 + tiniest
    rounding = abs(a).max() / 10**15 + tiniest
    assert lower - rounding <= Fraction(solution.value) <= upper + rounding


def assert_solved(games, solution):
    """Check a batch of ordinary scale in floats."""
    x, y = solution.max_strategy, solution.min_strategy
    assert (x >= 0).all() and (y >= 0).all()
    np.testing.assert_allclose([x.sum(-1), y.sum(-1)], 1, atol=1e-14, rtol=0)
    lower = np.einsum("ki,kij->kj", x, games).min(-1)
    upper = np.einsum("kij,kj->ki", games, y).max(-1)
    assert (upper - lower <= 1e-12 * np.ptp(games, axis=(1, 2)) + 1e-14).all()
    np.testing.assert_allclose(solution.value, (lower + upper) / 2, atol=1e-13, rtol=0)
    np.testing.assert_allclose(solution.gap, upper - lower, atol=1e-13, rtol=0)


def assert_same(first, second):
    for name, field in vars(first).items():
        np.testing.assert_array_equal(field, getattr(second, name))


def highs_value(a):
    m, n = a.shape
    bounds = [(0, None)] * n + [(None, None)]
    constraints = np.c_[a, -np.ones(m)], np.zeros(m), [[1] * n + [0]], [1]
    return linprog([0] * n + [1], *constraints, bounds).fun


def noisy_ties(count, m, n):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(count, m, n)) * 10 ** rng.uniform(-16, -6, (count, 1, 1))
    return rng.integers(-1, 2, (count, m, n)) + noise


def forbid(*_):
    raise AssertionError("a slower route was needed")


@pytest.mark.parametrize("case", FAULTS, ids=lambda case: case["id"])
def test_known_faults(case):
    solution = solve_matrix(case["input"]["payoff"])
    assert type(solution.value) is type(solution.gap) is float
    assert solution.value == pytest.approx(case["expected"]["value"], rel=1e-12, abs=0)
    assert_exactly_checked(case["input"]["payoff"], solution)


def test_near_ties_from_planning():
    for game in NEAR_TIES:
        solution = solve_matrix(game)
        assert_exactly_checked(game, solution)
        assert solution.value == pytest.approx(exact.solve_exactly(game)[0], abs=1e-12)


@pytest.mark.parametrize("shape", [*SHAPES, (90, 110)])
def test_ordinary_games_match_highs_without_repair(shape, monkeypatch):
    monkeypatch.setattr(precise, "repair_games", forbid)
    rng = np.random.default_rng(shape)
    games = np.r_[rng.normal(size=(15, *shape)), rng.integers(0, 2, (15, *shape))]
    solution = solve_matrix(games)
    assert_solved(games, solution)
    for k in 0, 1, -1:
        assert solution.value[k] == pytest.approx(highs_value(games[k]), abs=1e-8)


@pytest.mark.parametrize("shape", [(2, 17), (2, 300), (3, 40), (5, 70), (8, 200)])
def test_wide_games_with_near_ties_or_many_good_columns_need_no_exact_route(shape, monkeypatch):
    monkeypatch.setattr(exact, "solve_exactly", forbid)
    curved = -abs(np.random.default_rng(2).normal(size=(50, *shape)))
    curved /= np.linalg.norm(curved, axis=1, keepdims=True)  # no column dominates another
    games = np.r_[noisy_ties(300, *shape), curved]
    assert_solved(games, solve_matrix(games))


def test_large_tied_game_does_not_stall(monkeypatch):
    monkeypatch.setattr(precise, "repair_games", forbid)
    games = np.random.default_rng(0).integers(0, 2, (1, 500, 500))
    assert_solved(games, solve_matrix(games))


@pytest.mark.parametrize("shape", [(4, 4), (18, 18), (27, 27), (2, 20), (3, 35)])
@pytest.mark.parametrize(
    ("scale", "offset"),
    [(1e-9, 0), (1e9, 0), (1e-300, 0), (5e-324, 0), (1e300, 0), (4e307, 0), (1, 1e12), (1, -2e15)],
)
def test_any_scale_and_offset(shape, scale, offset, monkeypatch):
    monkeypatch.setattr(exact, "solve_exactly", forbid)
    for game in np.random.default_rng(1).integers(-4, 5, (4, *shape)) * scale + offset:
        assert_exactly_checked(game, solve_matrix(game))


def games_of(entries):
    return arrays(
        float, st.tuples(st.integers(1, 7), st.integers(1, 7)), elements=entries, fill=st.nothing()
    )


nearly_tied = st.builds(
    lambda whole, noise, power: whole + noise * 10.0**power,
    st.integers(-1, 1),
    st.integers(-2, 2),
    st.integers(-16, -8),
)


@quick
@given(games_of(st.floats(allow_nan=False, allow_infinity=False)) | games_of(nearly_tied))
def test_any_finite_game_is_solved(game):
    assert_exactly_checked(game, solve_matrix(game))


@quick
@given(games_of(st.integers(-3, 3)))
def test_swapping_players_negates_the_exact_value(game):
    assert solve_matrix(-game.T).value == pytest.approx(-exact.solve_exactly(game)[0], abs=1e-12)


@pytest.mark.parametrize("shape", [(4, 5), (9, 9), (130, 4), (30, 25)])
def test_double_length_repairs_what_floats_cannot(shape, monkeypatch):
    failures, repair = [], precise.repair_games

    def counting(*batch):
        failures.append(np.isnan(batch[4]).sum())
        return repair(*batch)

    monkeypatch.setattr(precise, "repair_games", counting)
    monkeypatch.setattr(exact, "solve_exactly", forbid)
    games = noisy_ties(1000, *shape) + 3  # away from 0, so that more than the noise is played for
    assert_solved(games, solve_matrix(games))
    assert sum(failures) > 0


def test_double_length_does_not_stall_on_a_large_tied_game(monkeypatch):
    monkeypatch.setattr(exact, "solve_exactly", forbid)
    game = np.random.default_rng(0).integers(0, 2, (300, 300))
    assert solve_matrix(game * 1e305).value == pytest.approx(solve_matrix(game).value * 1e305)


def test_exact_route_repairs_what_is_left(monkeypatch):
    monkeypatch.setattr(precise, "repair_games", lambda *_: True)
    games = noisy_ties(300, 7, 6)
    assert_solved(games, solve_matrix(games))
    extreme = [[1.7e308, -1e308, 5e-324], [-1.7e308, 1e308, 1]]
    assert_exactly_checked(extreme, solve_matrix(extreme))


def test_exact_route_by_hand():
    value, x, y, gap = exact.solve_exactly(np.array([[4.0, -1], [-2, 1]]))
    assert (value, list(x), list(y), gap) == (0.25, [0.375, 0.625], [0.25, 0.75], 0)


@pytest.mark.parametrize("count", ["1", "3"])
def test_an_answer_depends_on_neither_batch_nor_threads(count, monkeypatch):
    monkeypatch.setenv("ZEROSUM_THREADS", count)
    rng = np.random.default_rng(2)
    games = [game for shape in SHAPES for game in noisy_ties(101, *shape)]
    games = [games[k] for k in rng.permutation(len(games))]
    rows, columns = np.array([game.shape for game in games]).T
    batch = solve_ragged(np.concatenate(games, axis=None), rows, columns)
    alone = [solve_matrix(game) for game in games]
    for name, field in vars(batch).items():
        np.testing.assert_array_equal(field, np.hstack([getattr(one, name) for one in alone]))


def test_kernel_stays_inside_its_scratch_array():
    rng = np.random.default_rng(3)
    for m, n in [*SHAPES, (2, 5000), (5000, 2), (301, 300)]:
        shapes = np.array([m]), np.array([n])
        cells, *_, room = kernel.measure(*shapes)
        scratch, outputs = np.full(2 * room, 7.0), [np.zeros(k) for k in (1, 1, m, n)]
        kernel.solve_games(rng.normal(size=cells), *shapes, *outputs, np.zeros(1), scratch[:room])
        assert (scratch[room:] == 7).all()


def test_masks_broadcast_and_hide_illegal_payoffs():
    rng = np.random.default_rng(4)
    games = rng.normal(size=(3, 8, 5, 6))
    rows, columns = rng.random((3, 8, 5)) < 0.6, rng.random((8, 6)) < 0.6
    rows[..., 2] = columns[:, 1] = True
    games[~(rows[..., None] & columns[:, None])] = np.nan
    solution = solve_matrix(games, rows, columns)
    assert not solution.max_strategy[~rows].any() and not solution.min_strategy[:, ~columns].any()
    for i, j in np.ndindex(3, 8):
        alone = solve_matrix(games[i, j][np.ix_(rows[i, j], columns[j])])
        assert solution.value[i, j] == alone.value
        assert list(solution.max_strategy[i, j, rows[i, j]]) == list(alone.max_strategy)
        assert list(solution.min_strategy[i, j, columns[j]]) == list(alone.min_strategy)
    assert solve_matrix([[1, 2], [3, 4]], min_legal=[0, 1]).value == 4


@pytest.mark.parametrize("legal", [None, True])
def test_empty_batches(legal):
    solution = solve_matrix(np.empty((2, 0, 3, 4)), legal)
    shapes = [field.shape for field in vars(solution).values()]
    assert shapes == [(2, 0), (2, 0, 3), (2, 0, 4), (2, 0)]
    assert solve_ragged([], [], []).value.shape == (0,)


@pytest.mark.parametrize("legal", [None, True])
def test_kinds_of_array(legal):
    games = np.random.default_rng(5).integers(0, 9, (6, 4, 3)).astype(float)
    before, expected = games.copy(), solve_matrix(games)
    frozen = np.broadcast_to(games, games.shape)
    kinds = [games.astype(kind) for kind in (np.uint8, np.float32, ">f8", object)]
    strided = [np.asfortranarray(games), games.repeat(2, -1)[..., ::2]]
    for payoffs in frozen, games.tolist(), fractions(games), *kinds, *strided:
        assert_same(solve_matrix(payoffs, legal), expected)
    np.testing.assert_array_equal(games, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 2], [np.nan, 0]],), "payoffs[1, 0] is nan"),
        (([[[1, 2]], [[0, np.inf]]],), "payoffs[1, 0, 1] is inf"),
        (([[np.nan, 1], [2, -np.inf]], [False, True]), "payoffs[1, 1] is -inf"),
        (([[1, 2], [3]],), "payoffs[1] has length 1, but payoffs[0] has length 2"),
        (([np.eye(2), np.ones((2, 3))],), "payoffs[1, 0] has length 3"),
        (([[1, 2], 3],), "payoffs[1] has no length"),
        (([[1, "2"]],), "payoffs[0, 1] is '2'"),
        (([[1, None]],), "payoffs[0, 1] is None"),
        ((np.array([[1j]]),), "payoffs[0, 0] is 1j"),
        (([[10**400]],), "payoffs cannot be read as floats"),
        (("game",), "payoffs is 'game'"),
        (([1, 2],), "not (2,)"),
        (([[]],), "not (1, 0)"),
        ((np.eye(2), [True] * 3), "max_legal has shape (3,)"),
        ((np.eye(2), None, [0, 2]), "min_legal[1] is 2"),
        ((np.eye(2), [False, False]), "max_legal allows no action"),
        (([np.eye(2)] * 2, None, [[1, 0], [0, 0]]), "min_legal[1] allows no action"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError) as error:
        solve_matrix(*arguments)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0, 0, np.nan, 0], [1, 2], [1, 2]), "game 1 at row 1, column 0 is nan"),
        (([0, 0, 0], [2], [2]), "need 4 payoffs, not 3"),
        (([0], [1, 0], [1, 2]), "game 1 has 0 x 2 actions"),
        (([0], [-1], [-1]), "game 0 has -1 x -1 actions"),
        (([0], [1], [1, 1]), "equally long"),
    ],
)
def test_bad_ragged_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        solve_ragged(*arguments)


def test_bad_payoff_is_found_by_any_thread(monkeypatch):
    monkeypatch.setenv("ZEROSUM_THREADS", "2")
    games = np.zeros((20_000, 5, 5))
    games[19_999, 4, 4] = np.nan
    with pytest.raises(InputError, match="19999, 4, 4"):
        solve_matrix(games)


def test_solves_from_inside_the_pool(monkeypatch):
    monkeypatch.setenv("ZEROSUM_THREADS", "3")
    batches = np.random.default_rng(6).normal(size=(5, 6000, 5, 5))
    for games, solution in zip(batches, threads.run(solve_matrix, batches), strict=True):
        assert_solved(games, solution)


def meet_another_thread():
    barrier = threading.Barrier(2, timeout=20)
    assert sorted(threads.run(lambda _: barrier.wait(), range(2))) == [0, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_has_threads_of_its_own(monkeypatch):
    monkeypatch.setenv("ZEROSUM_THREADS", "2")
    games = np.random.default_rng(7).normal(size=(6000, 5, 5))
    expected = solve_matrix(games)
    meet_another_thread()

    def work():
        meet_another_thread()
        assert_same(solve_matrix(games), expected)

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_thread_settings_and_errors(monkeypatch):
    monkeypatch.setenv("ZEROSUM_THREADS", "2")
    assert threads.split(10, least=3) == [slice(0, 3), slice(3, 6), slice(6, 10)]
    assert threads.split(5, least=3) == [slice(0, 5)]
    with pytest.raises(ZeroDivisionError):
        threads.run(lambda k: 1 / k, [3, 2, 1, 0, 4])
    monkeypatch.setenv("ZEROSUM_THREADS", "many")
    with pytest.raises(InputError, match="ZEROSUM_THREADS"):
        threads.count()


def test_importing_loads_no_heavy_library():
    code = "import sys, zerosum.matrix; sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def with_penalties(kind, penalty, count, m, n):
    rng = np.random.default_rng([m, n])
    games = rng.normal(size=(count, m, n))
    if kind == "cells":
        games[:, 1:][rng.random((count, m - 1, n)) < 1 / n] = -penalty
    else:
        games[:, 0] = -penalty
    if kind == "row and column":
        games[:, 1:, 1] = penalty
    return games


@pytest.mark.parametrize("kind", ["row", "row and column", "cells"])
@pytest.mark.parametrize("penalty", [1e7, 1e10, 1e15, 1e30, 1e300])
def test_a_huge_penalty_costs_no_accuracy(kind, penalty):
    for shape in (3, 3), (6, 5), (2, 20), (4, 35):
        for game in with_penalties(kind, penalty, 4, *shape):
            value, swapped = exact.solve_exactly(game)[0], solve_matrix(-game.T)
            solution, a = solve_matrix(game), fractions(game)
            assert [solution.value, -swapped.value] == pytest.approx([value] * 2, abs=1e-9)
            assert (fractions(solution.max_strategy) @ a).min() >= value - 1e-9
            assert (a @ fractions(solution.min_strategy)).max() <= value + 1e-9


@pytest.mark.parametrize("kind", ["row and column", "cells"])
@pytest.mark.parametrize("penalty", [1e10, 1e30])
def test_a_large_game_with_penalties_needs_no_exact_route(kind, penalty, monkeypatch):
    monkeypatch.setattr(exact, "solve_exactly", forbid)
    (game,) = with_penalties(kind, penalty, 1, 120, 100)
    solution = solve_matrix(game)
    assert (game @ solution.min_strategy).max() - (solution.max_strategy @ game).min() < 1e-9


@pytest.mark.parametrize("scale", [1, 1e305], ids=["simplex", "repair"])
def test_ctrl_c_stops_the_kernel_in_the_middle_of_a_large_game(scale, monkeypatch):
    module, name = (kernel, "solve_games") if scale == 1 else (precise, "repair_games")
    solver, entered, mixes = getattr(module, name), threading.Event(), []

    def watched(*arguments):
        entered.set()
        status = solver(*arguments)
        mixes.append(arguments[5])
        return status

    def press_ctrl_c(*_):
        assert entered.wait(60)
        threading.Event().wait(0.05)  # into the pivots, of which there are thousands
        raise KeyboardInterrupt

    monkeypatch.setattr(module, name, watched)
    monkeypatch.setattr(threads, "wait", press_ctrl_c)
    size = 2000 if scale == 1 else 700
    game = np.random.default_rng(0).normal(size=(size, size))
    with pytest.raises(KeyboardInterrupt):
        solve_matrix(game * scale)
    (mix,) = mixes  # the kernel has ended, and far from an equilibrium, whose value is near 0
    assert not (mix.any() and (mix @ game).min() > -0.01)
