"""The neural class and Nash-DQN, on games whose answers are known in closed form."""

import itertools
import json
import math
import sys
from functools import cache

import numpy as np
import pytest

import zerosum as zs
from zerosum.api import classes
from zerosum.cli import main
from zerosum.games import UniformPolicy
from zerosum.hypotheses.neural.last_layer import LastLayer, Sums, leverages
from zerosum.hypotheses.neural.shifts import fit_shifts
from zerosum.results import checkpoints

eqx = pytest.importorskip("equinox")
jax = pytest.importorskip("jax")

QUICK = {"episodes": 3000, "replan": 0.4}
LEARNERS = {
    "aove": {},
    "nash-dqn": {"algorithm": "nash-dqn", "replays": 16},
    "nash-dqn with exploiter": {"algorithm": "nash-dqn", "replays": 16, "exploiter": True},
}
# In the right-hand room, row 2 is illegal. Its equilibrium is (3/4, 1/4) against (1/2, 1/2).
LEFT = np.array([[0.0, 0.0], [-1.0, -1.0], [1.0, 0.5]])
RIGHT = np.array([[1.0, 0.0], [-1.0, 2.0], [math.nan, math.nan]])


def rooms(scale=1.0, offset=0.0, pay=1.0, horizon=1, discount=None):
    """The sign of input 0 names the room. Input 1 is noise, and input 2 never varies."""

    def reset(count, rng):
        states = rng.normal(0, 0.1, (count, 3)) * [1, 1, 0]
        states[:, 0] += rng.choice([-1, 1], count)
        return offset + scale * states

    def is_right(states):
        return (states - offset)[:, 0] > 0

    def step(states, a, b, rng):
        rewards = np.where(is_right(states), RIGHT[a, b], LEFT[a, b])
        return reset(len(states), rng), pay * rewards, np.zeros(len(states), bool)

    def legal(states):
        rows = np.ones((len(states), 3), bool)
        rows[:, 2] = ~is_right(states)
        return rows, np.ones((len(states), 2), bool)

    return zs.Simulator.batched(reset, step, (3, 2), horizon, legal=legal, discount=discount)


def assert_solves_rooms(run, scale=1.0, offset=0.0):
    left, right = (offset + scale * np.array([side, 0, 0]) for side in (-1.0, 1.0))
    assert run.max_policy.probabilities(left) == pytest.approx({0: 0, 1: 0, 2: 1}, abs=0.08)
    assert run.min_policy.probabilities(left) == pytest.approx({0: 0, 1: 1}, abs=0.08)
    assert run.max_policy.probabilities(right) == pytest.approx({0: 0.75, 1: 0.25}, abs=0.08)
    assert run.min_policy.probabilities(right) == pytest.approx({0: 0.5, 1: 0.5}, abs=0.08)


def assert_same_play(run, other, states):
    for seat in ("max_policy", "min_policy"):
        first, second = (getattr(x, seat).batch_probabilities(states) for x in (run, other))
        np.testing.assert_equal(first, second)


STATES = np.random.default_rng(0).normal(size=(20, 3))


@pytest.mark.parametrize("name", LEARNERS)
def test_each_room_gets_its_equilibrium_over_legal_actions(name):
    run = zs.learn(rooms(), **QUICK, **LEARNERS[name])
    assert_solves_rooms(run)
    assert run.bounds is None


@pytest.mark.parametrize("name", ["aove", "nash-dqn"])
@pytest.mark.parametrize(
    ("scale", "offset", "pay"), [(np.array([1e-6, 1e6, 1]), 0.0, 1e9), (1.0, 1e9, 1e-9)]
)
def test_units_do_not_matter(name, scale, offset, pay):
    run = zs.learn(rooms(scale, offset, pay), **QUICK, **LEARNERS[name])
    assert_solves_rooms(run, scale, offset)


@pytest.mark.parametrize("name", ["aove", "nash-dqn"])
def test_a_discount_gives_stationary_policies(name):
    run = zs.learn(rooms(horizon=None, discount=0.3), **QUICK | {"episodes": 800}, **LEARNERS[name])
    assert run.max_policy.stationary
    assert_solves_rooms(run)


@pytest.mark.parametrize("name", ["aove", "nash-dqn"])
def test_a_game_that_never_pays(name):
    run = zs.learn(rooms(pay=0.0), **QUICK | {"episodes": 1000}, **LEARNERS[name])
    assert run.max_policy.batch_probabilities(STATES).probabilities.sum() == pytest.approx(20)


@pytest.mark.parametrize("name", ["aove", "nash-dqn"])
def test_actions_that_come_to_light_late(name, tmp_path):
    """A rare state alone offers "cash", which pays best. Its code depends on the run."""

    def reset(rng):
        return np.array([float(rng.random() < 0.1), rng.normal()])

    def actions(state):
        return ["wait", "cash", "run"] if state[0] else ["run", "wait"], ["left", "right"]

    def step(state, a, b, rng):
        assert a in actions(state)[0]
        return None, {"wait": 0, "run": 1, "cash": 3}[a] + (b == "left")

    game = zs.Simulator(reset, step, actions, 1)
    run = zs.learn(game, out=tmp_path, **QUICK, **LEARNERS[name])
    for found in (run, zs.load_run(tmp_path, zs.Simulator(reset, step, actions, 1))):
        assert found.max_policy.probabilities(np.array([1.0, 0.3]))["cash"] > 0.95
        assert found.max_policy.probabilities(np.array([0.0, 0.3]))["run"] > 0.95
        assert found.min_policy.probabilities(np.array([0.0, 0.3]))["right"] > 0.95


@cache
def lock():
    return zs.load("rich-lock:horizon=4,actions=5,inputs=8")


def test_aove_opens_a_lock_that_chance_seldom_does():
    run = zs.learn(lock(), episodes=3000, replan=0.15, record=math.inf)
    assert run.details["hypotheses"].startswith("neural")
    assert run.value > 0.6
    assert run.nash_conv < 0.15


def test_shifts_recover_a_linear_law_and_are_refused_without_one():
    rng = np.random.default_rng(0)
    drift, pushes = np.array([[0.9, 0.3], [0.0, 0.75]]), rng.normal(size=(5, 2))
    before = rng.normal(size=(4000, 2))
    a, b = (before[:, 0] > 0) + rng.integers(2, size=4000), rng.integers(2, size=4000)
    pushed, noise = pushes[a] + pushes[3 + b], rng.normal(size=(4000, 2))
    shifts = fit_shifts(before, before @ drift + pushed + 0.05 * noise, (a, b), (3, 2))
    exact = (pushes[:3, None] + pushes[3:]) @ np.linalg.inv(drift)
    np.testing.assert_allclose(shifts - shifts[0, 0], exact - exact[0, 0], atol=0.02)
    assert fit_shifts(before, before @ drift + noise, (a, b), (3, 2)) is None
    assert fit_shifts(before, pushed + 0.05 * noise, (a, b), (3, 2)) is None


def test_pursuit_is_learned_through_shifts_which_are_saved(tmp_path):
    game = "continuous-pursuit:horizon=4,grid=30"
    run = zs.learn(game, episodes=1500, replan=0.3, record=math.inf, out=tmp_path)
    assert run.nash_conv < zs.load(game).evaluator.score(uniform(run.game))["nash_conv"] / 6
    assert run.max_policy.network.shifts is not None
    assert_same_play(run, zs.load_run(tmp_path), STATES[:, :2] / 3)


def uniform(game):
    return [UniformPolicy(game.spec, seat) for seat in (0, 1)]


def test_shifts_leave_room_for_costs_and_late_actions(tmp_path):
    """Actions push a point along a line, but pay as if they did not. "far" appears late."""
    pushes, played = {"left": -1, "right": 1, "far": 2}, itertools.count()

    def actions(state):
        return ["far", "left", "right"] if state[1] else ["right", "left"], ["left", "right"]

    def step(state, a, b, rng):
        moved = state + np.array([pushes[a] + pushes[b] / 2 + rng.normal(0, 0.1), 0])
        return moved, {"left": 1, "right": 0, "far": 2}[a] + (b == "left")

    def game():
        def reset(rng):
            return np.array([rng.normal(), next(played) > 400 and rng.random() < 0.5])

        return zs.Simulator(reset, step, actions, 2)

    run = zs.learn(game(), episodes=1500, replan=0.3, out=tmp_path)
    assert run.max_policy.network.shifts.shape[:2] == (3, 2)
    for found in (run, zs.load_run(tmp_path, game())):
        assert found.max_policy.probabilities(np.array([0.2, 0.0]))["left"] > 0.95
        assert found.max_policy.probabilities(np.array([0.2, 1.0]))["far"] > 0.95
        assert found.min_policy.probabilities(np.array([0.2, 1.0]))["right"] > 0.95


@pytest.mark.parametrize("seat", ["max", "min"])
def test_onemg_learns_from_either_seat(seat):
    game = zs.load("rich-random:states=2,actions=3,horizon=2,inputs=8")
    run = zs.learn(game, "onemg", seat=seat, opponent="best-response", episodes=2000, replan=0.2)
    early, late = run.history[len(run.history) // 2], run.history[-1]
    assert late["regret"] / late["episodes"] < early["regret"] / early["episodes"] / 3


def own_network(inputs, key):
    return eqx.nn.MLP(inputs, 8, 16, depth=1, final_activation=jax.nn.sigmoid, key=key)


def test_own_network_learns_saves_and_loads(tmp_path):
    hypotheses = zs.Neural(own_network)
    run = zs.learn(rooms(), hypotheses=hypotheses, out=tmp_path, **QUICK)
    assert_solves_rooms(run)
    assert_same_play(run, zs.load_run(tmp_path, rooms(), hypotheses), STATES)
    with pytest.raises(zs.InputError, match=r"hypotheses=Neural\(network\)"):
        zs.load_run(tmp_path, rooms())
    another = zs.Neural(lambda inputs, key: eqx.nn.Linear(inputs, 8, key=key))
    with pytest.raises(zs.InputError, match="do not fit this network"):
        zs.load_run(tmp_path, rooms(), another)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_run_resumed_after_training_began_is_the_unbroken_one(name, tmp_path, monkeypatch):
    def press_ctrl_c(played, row):
        if played > 1200:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(checkpoints, "SAVING_SHARE", math.inf)
    options = {"episodes": 3000, "replan": 1.0, **LEARNERS[name]}
    with pytest.raises(KeyboardInterrupt):
        zs.learn(rooms(), out=tmp_path, progress=press_ctrl_c, **options)
    unbroken = zs.learn(rooms(), **options)
    assert_same_play(unbroken, zs.learn(rooms(), out=tmp_path, resume=True, **options), STATES)
    assert_same_play(unbroken, zs.load_run(tmp_path, rooms()), STATES)
    files = list(tmp_path.glob("*.npz"))
    assert files
    for path in files:
        with np.load(path, allow_pickle=False) as arrays:
            assert all(array.dtype != object for array in arrays.values())


def test_the_command_says_which_class_it_picked(tmp_path, capsys):
    game, out = "continuous-pursuit:horizon=2,grid=8", str(tmp_path / "run")
    main(["learn", game, "--episodes", "60", "--set", "replan=1", "--out", out])
    assert "neural, as the states are" in capsys.readouterr().out
    main(["evaluate", game, out, "--episodes", "20", "--json"])
    assert json.loads(capsys.readouterr().out)["hypotheses"] == "Neural"


@pytest.fixture
def without_extra(monkeypatch):
    for name in list(sys.modules):
        if name.startswith("zerosum.hypotheses.neural.") or name.endswith(".nash_dqn"):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "optax", None)


@pytest.mark.parametrize("options", [{"hypotheses": "neural"}, {"algorithm": "nash-dqn"}])
def test_a_missing_extra_names_its_install_command(options, without_extra):
    with pytest.raises(zs.InputError, match=r"optax is not installed.*--extra neural"):
        zs.learn(rooms(), episodes=10, **options)


def test_without_the_extra_the_kernel_class_is_picked(without_extra):
    run = zs.learn(rooms(), **QUICK)
    assert run.details["hypotheses"].startswith("kernel")
    assert "neural extra is not installed" in run.details["hypotheses"]
    assert_solves_rooms(run)


def test_discrete_states_get_a_table():
    assert classes.default_class(zs.load("lock").spec)[0] == "tabular"
    with pytest.raises(zs.InputError, match="NumPy vectors"):
        zs.learn("lock", hypotheses="neural", episodes=10)


class Dividing(eqx.Module):
    weight: jax.Array

    def __call__(self, state):
        return state / self.weight


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"width": 0}, "width"),
        ({"features": 1}, "features"),
        ({"features": 4096}, "use fewer features"),
        ({"exploration": -1}, "exploration"),
        ({"training": math.nan}, "training"),
        ({"network": "big"}, "must be a function"),
        ({"network": Dividing(np.ones(3))}, "must be a function"),
        ({"network": lambda: None}, r"\(inputs, key\)"),
        ({"network": lambda inputs, key: None}, "Equinox module"),
        ({"network": lambda inputs, key: eqx.nn.Linear(9, 4, key=key)}, "state of 3 numbers"),
        ({"network": lambda inputs, key: eqx.nn.Linear(3, "scalar", key=key)}, "one vector"),
        ({"network": lambda inputs, key: Dividing(np.zeros(3))}, "not a finite number"),
        (
            {
                "network": lambda inputs, key: eqx.nn.Sequential(
                    [eqx.nn.Linear(3, 4, key=key), eqx.nn.Dropout()]
                )
            },
            "fails on a state",
        ),
    ],
)
def test_bad_classes(options, cause):
    with pytest.raises(zs.InputError, match=cause):
        zs.learn(rooms(), hypotheses=zs.Neural(**options), episodes=10)


@pytest.mark.parametrize("option", [{"exploiter": 1}, {"period": 30}, {"rate": -1}])
def test_bad_options_of_nash_dqn(option):
    with pytest.raises(zs.InputError, match=next(iter(option))):
        zs.learn(rooms(), "nash-dqn", episodes=10, **option)


def test_the_last_layer_is_a_ridge_regression_towards_the_fit_over_all_actions():
    rng, d = np.random.default_rng(0), 4
    x, outcomes = rng.random((60, d)), rng.normal(size=(60, d + 1))
    cells, target = rng.integers(5, size=60), rng.normal(size=d + 1)  # cell 5 stays untried
    sums, y = Sums.empty((1, 3, 2), d), outcomes @ target
    for cell in range(5):
        sums.add(cell, x[cells == cell], outcomes[cells == cell])
    fit = LastLayer(sums)

    def ridge(rows, centre):
        prior = math.sqrt(fit.ridge) * np.eye(d)
        return np.linalg.lstsq(np.vstack([x[rows], prior]), np.append(y[rows], prior @ centre))[0]

    shared = ridge(cells >= 0, np.zeros(d))
    heads = np.array([ridge(cells == cell, shared) for cell in range(6)])
    np.testing.assert_allclose((fit.solutions[0] @ target).reshape(6, d), heads)
    error = np.sqrt(np.mean(((x * heads[cells]).sum(axis=1) - y) ** 2))
    assert sums.deviation(0, target, heads.reshape(3, 2, d)) == pytest.approx(error)
    gram = x[cells == 2].T @ x[cells == 2] + fit.ridge * np.eye(d)
    found = leverages(x[:1].astype(np.float32), fit.inverses[0])[2, 0]
    assert found == pytest.approx(x[0] @ np.linalg.solve(gram, x[0]), rel=1e-4)
