"""`value_at` and `payoffs_at`, against a dense backward induction and closed forms."""

from pathlib import Path

import numpy as np
import pytest
from planning_reference import matrix_value

import zerosum as zs
from zerosum.catalog.rich import RichGame
from zerosum.errors import TooLargeError
from zerosum.planning import q_table

RNG = np.random.default_rng(3)
REWARDS, LAWS = RNG.uniform(-1, 1, (3, 3, 2)), RNG.dirichlet(3 * np.ones(3), (4, 3, 3, 2))
LEGAL = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 1]], bool), np.array([[1, 1], [0, 1], [1, 1]], bool)
CLOCKS = [{"horizon": 3, "discount": 0.9}, {"discount": 0.5}]
QUICK = {"replan": 0.5, "record": 1e9}


def game_of(law=0, **clock):
    return zs.Game.from_arrays(REWARDS, LAWS[law], start=[0.4, 0.3, 0.3], legal=LEGAL, **clock)


def backed_up(steps, discount):
    """Payoffs [S, A, B] and values [S] with that many steps left."""
    values = np.zeros(3)
    for _ in range(steps):
        payoffs = REWARDS + discount * LAWS[0] @ values
        values = np.array([matrix_value(payoffs[s][LEGAL[0][s]][:, LEGAL[1][s]]) for s in range(3)])
    return payoffs, values


def assert_near(result, clock, tolerance, observe=int):
    for step in range(3):
        left = clock["horizon"] - step if "horizon" in clock else 30
        payoffs, values = backed_up(left, clock["discount"])
        for state in range(3):
            pairs = np.argwhere(np.outer(LEGAL[0][state], LEGAL[1][state])).tolist()
            expected = {(a, b): payoffs[state, a, b] for a, b in pairs}
            seen = observe(state)
            assert result.payoffs_at(seen, step) == pytest.approx(expected, abs=tolerance)
            assert result.value_at(seen, step) == pytest.approx(values[state], abs=tolerance)


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_solution_is_exact_before_and_after_saving(clock, tmp_path):
    solution = zs.solve(game_of(**clock))
    zs.save(solution, tmp_path)
    assert_near(solution, clock, 1e-6)
    assert_near(zs.load_run(tmp_path), clock, 1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "soccer:horizon=4",
        "goofspiel:cards=3",
        "big-match:horizon=3",
        "linear:states=4",
        "oshi-zumo",
    ],
)
def test_on_every_kind_of_game_the_payoffs_have_the_solutions_value(name):
    solution = zs.solve(name)
    for state in solution.game.start:
        payoffs = solution.payoffs_at(state)
        rows, columns = (p.probabilities(state) for p in (solution.max_policy, solution.min_policy))
        matrix = np.array([[payoffs[a, b] for b in columns] for a in rows])
        assert len(payoffs) == matrix.size
        assert matrix_value(matrix) == pytest.approx(solution.value_at(state), abs=1e-7)


def test_a_solution_names_what_it_cannot_answer():
    solution = zs.solve("lock:horizon=2")
    (start,) = solution.game.start
    with pytest.raises(zs.InputError, match="past the horizon"):
        solution.payoffs_at(start, 2)
    with pytest.raises(zs.InputError, match="no state 'cellar'"):
        solution.payoffs_at("cellar")


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("name", ["tabular", "linear", "kernel"])
def test_estimates_are_near_the_truth_before_and_after_saving(name, clock, tmp_path):
    game, hypotheses, observe = game_of(**clock), name, int
    if name == "linear":
        hypotheses = zs.Linear(np.eye(18).reshape(3, 3, 2, 18), exploration=100)
    if name == "kernel":
        game, hypotheses = RichGame(game, inputs=4), zs.Kernel(exploration=100, landmarks=6)

        def observe(state):
            return game.observe(np.array([state]), np.random.default_rng(0))[0]

    options = {"opponent": "uniform", "episodes": 6000, "out": tmp_path, "regret": False}
    hypotheses = zs.Tabular(100) if name == "tabular" else hypotheses
    run = zs.learn(game, "onemg", hypotheses=hypotheses, **options, **QUICK)
    assert_near(run, clock, 0.1, observe)
    loaded = zs.load_run(tmp_path, game)
    assert loaded.payoffs_at(observe(2), 1) == run.payoffs_at(observe(2), 1)
    assert loaded.value_at(observe(0), 2) == run.value_at(observe(0), 2)
    assert loaded.steps == run.steps == 6000 * game.spec.cutoff


@pytest.mark.parametrize("from_models", [True, False])
def test_a_finite_class_gives_the_member_that_fits_best(from_models, tmp_path):
    clock = CLOCKS[0]
    if from_models:
        hypotheses = zs.Finite.from_models([game_of(law, **clock) for law in (1, 0, 2)])
    else:
        truths = [backed_up(left, 0.9)[0] for left in (3, 2, 1)]
        hypotheses = zs.Finite([[truth + 0.3, truth, truth - 0.4] for truth in truths])
    run = zs.learn(game_of(**clock), hypotheses=hypotheses, episodes=3000, out=tmp_path, **QUICK)
    assert_near(run, clock, 1e-7)
    assert_near(zs.load_run(tmp_path), clock, 1e-7)


def doors():
    """Its states and actions are named, and come to light during play."""

    def step(state, a, b, rng):
        return "hall", {"push": 2.0, "pull": -1.0, "wait": 0.5}[a] * (1 if b == "weak" else 0.5)

    def actions(state):
        return ["pull", "push"] if state == "door" else ["wait", "pull"], ["weak", "strong"]

    return zs.Simulator(lambda rng: "door", step, actions, horizon=2)


def test_a_simulators_own_names_survive_saving(tmp_path):
    run = zs.learn(doors(), hypotheses=zs.Tabular(100), episodes=200, out=tmp_path, **QUICK)
    rewards = {("pull", "weak"): -1, ("pull", "strong"): -0.5}
    rewards |= {("push", "weak"): 2, ("push", "strong"): 1}
    for result in run, zs.load_run(tmp_path, doors()):
        expected = {pair: reward + 0.25 for pair, reward in rewards.items()}
        assert result.payoffs_at("door") == pytest.approx(expected, abs=0.02)
        assert result.value_at("hall", 1) == pytest.approx(0.25, abs=0.02)
        assert result.value_at("hall", 2) == 0
        for ask in result.value_at, result.payoffs_at:
            with pytest.raises(zs.InputError, match="no estimate for the state 'cellar' at step 1"):
                ask("cellar", 1)
            with pytest.raises(zs.InputError, match="past the horizon"):
                ask("hall", 3)


def test_a_table_past_the_limit_keeps_its_values(monkeypatch, tmp_path):
    monkeypatch.setattr(q_table, "MAX_PAYOFFS", 5)
    zs.learn(doors(), episodes=200, out=tmp_path, **QUICK)
    run = zs.load_run(tmp_path, doors())
    assert run.value_at("door") == pytest.approx(1.25, abs=0.02)
    with pytest.raises(TooLargeError, match="kept only the values"):
        run.payoffs_at("door")


def test_a_damaged_table_is_refused(tmp_path):
    zs.learn(doors(), episodes=20, out=tmp_path, **QUICK)
    Path(tmp_path, "q_function.npz").write_bytes(b"PK")
    with pytest.raises(zs.InputError, match=r"q_function.npz is damaged"):
        zs.load_run(tmp_path, doors())
