"""The kernel class, against a plain regression and games whose answers are known."""

import json

import numpy as np
import pytest

import zerosum as zs
from zerosum.catalog.rich import RichGame
from zerosum.cli import main
from zerosum.errors import TooLargeError
from zerosum.hypotheses.kernel import feature_map, sums

LOCK = "rich-lock:horizon=4,actions=4,inputs=8"
QUICK = {"hypotheses": zs.Kernel(landmarks=16), "replan": 0.15, "record": 1e9}


def test_the_regression_is_the_joint_least_squares_fit():
    rng, ridge, size = np.random.default_rng(0), 0.7, 3
    features, targets = rng.dirichlet(np.ones(size), (2, 3, 10)), rng.normal(2, 1, (2, 3, 10, 1))
    turned = features.swapaxes(-1, -2)
    found = sums.PooledRidge(turned @ features, ridge).weights(turned @ targets)
    # The unknowns are six cells' weights, then the common ones.
    rows, wanted = [], []
    for cell, (x, y) in enumerate(
        zip(features.reshape(6, 10, size), targets.reshape(6, 10), strict=True)
    ):
        own, common = np.eye(7)[[cell]], np.eye(7)[[6]]
        rows += [np.kron(own, x), ridge**0.5 * np.kron(own - common, np.eye(size))]
        wanted += [y, np.zeros(size)]
    rows.append(sums._COMMON_RIDGE**0.5 * np.kron(common, np.eye(size)))
    wanted.append(sums._COMMON_RIDGE**0.5 * np.full(size, targets.mean()))
    expected = np.linalg.lstsq(np.vstack(rows), np.concatenate(wanted))[0]
    assert found.ravel() == pytest.approx(expected[:-size])


@pytest.mark.parametrize("distractors", [0, 8])
def test_it_opens_the_lock_through_noise(distractors):
    game = f"{LOCK},distractors={distractors}"
    assert zs.learn(game, episodes=4_000, **QUICK).nash_conv < 0.1


@pytest.mark.parametrize("seat", ["max", "min"])
def test_onemg_learns_its_seat_against_a_best_response(seat):
    game = "rich-random:states=3,actions=3,horizon=2,inputs=4"
    run = zs.learn(game, "onemg", seat=seat, opponent="best-response", episodes=3_000, **QUICK)
    assert 0 < run.history[-1]["regret"] < 0.05 * 3_000


def drifting(scale=1.0, unit=1.0, shift=0.0):
    """Payoffs [[1 + x, 0], [0, 2 - x]]: both play 0 with chance (2 - x) / 3. One input is fixed."""

    def reset(rng):
        return np.array([shift + unit * rng.random(), 5.0])

    def step(state, a, b, rng):
        x = (state[0] - shift) / unit
        return reset(rng), scale * (a == b) * (2 - x if a else 1 + x)

    return zs.Simulator(reset, step, (2, 2), 2)


@pytest.mark.parametrize(("scale", "unit", "shift"), [(1, 1, 0), (1e-6, 1e5, 1e9)])
def test_strategies_follow_a_continuous_state_in_any_units(scale, unit, shift):
    run = zs.learn(drifting(scale, unit, shift), episodes=2_000, **QUICK)
    for x in (0.15, 0.5, 0.85):
        for policy in (run.max_policy, run.min_policy):
            chances = policy.probabilities(np.array([shift + unit * x, 5.0]), 1)
            assert chances[0] == pytest.approx((2 - x) / 3, abs=0.04)
    far = run.max_policy.probabilities(np.array([1e30, -1e30]), 0)
    # Far away, the nearest landmark decides: one near x = 1, where the chance is a third.
    assert far[0] == pytest.approx(1 / 3, abs=0.08)
    # One step from the end the value is (1 + x) (2 - x) / 3.
    state = np.array([shift + unit * 0.5, 5.0])
    assert run.value_at(state, 1) == pytest.approx(scale * 0.75, rel=0.03)
    later = 13 / 18  # that value's mean over x
    expected = {(a, b): scale * (1.5 * (a == b) + later) for a in (0, 1) for b in (0, 1)}
    assert run.payoffs_at(state, 0) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("clock", [{"horizon": 3}, {"discount": 0.7}])
def test_illegal_actions_early_ends_and_random_starts(clock):
    rng = np.random.default_rng(0)
    legal = (
        np.array([[1, 0, 1], [0, 1, 1], [1, 1, 1]], bool),
        np.array([[1, 1], [0, 1], [1, 1]], bool),
    )
    rewards, transitions = rng.uniform(-1, 1, (3, 3, 2)), rng.dirichlet(np.ones(3), (3, 3, 2))
    hidden = zs.Game.from_arrays(
        rewards, transitions, start=[0.5, 0.2, 0.3], legal=legal, ends=0.2, **clock
    )
    game = RichGame(hidden, inputs=4)
    run = zs.learn(game, episodes=4_000, **QUICK)
    assert run.nash_conv < 0.06 < 0.3 < zs.evaluate(hidden, "uniform", "uniform").nash_conv
    assert set(run.max_policy.probabilities(game.observe(np.array([0]), rng)[0], 1)) == {0, 2}
    assert run.max_policy.stationary == ("horizon" not in clock)


def shop():
    """Actions come to light during play, and one never does."""

    def actions(state):
        return ["wait", "sell"] if state[0] > 0 else ["wait", "ask" if state[0] > -5 else "new"], [
            0
        ]

    def step(state, a, b, rng):
        return rng.uniform(-1, 1, 1), {"wait": 0, "sell": 1, "ask": -1}[a]

    return zs.Simulator(lambda rng: np.array([-0.5]), step, actions, 3)


def test_named_actions_survive_saving(tmp_path):
    run = zs.learn(shop(), episodes=300, out=tmp_path / "run", **QUICK)
    for policy in (run.max_policy, zs.load_run(tmp_path / "run", shop()).max_policy):
        assert set(policy.probabilities(np.array([-9.0]), 1)) == {"wait", "new"}
        assert policy.probabilities(np.array([0.7]), 1) == {"wait": 0, "sell": 1}
        assert policy.probabilities(np.array([-0.7]), 1) == {"wait": 1, "ask": 0}


@pytest.mark.parametrize("episodes", [1, 2, 50])
@pytest.mark.parametrize("ends", [False, True])
def test_a_game_in_which_nothing_varies(episodes, ends):
    def step(state, a, b, rng):
        return None if ends else state, 2.0

    simulator = zs.Simulator(lambda rng: np.zeros(3), step, (2, 1), discount=0.5)
    run = zs.learn(simulator, episodes=episodes, **QUICK)
    value = 2 if ends else 4
    assert run.payoffs_at(np.ones(3)) == pytest.approx({(0, 0): value, (1, 0): value}, rel=0.01)


class Stop(Exception):
    pass


@pytest.mark.parametrize("kept", [500, 2**19])
def test_a_resumed_run_is_the_same_whether_or_not_transitions_are_kept(kept, tmp_path, monkeypatch):
    def stop(played, row):
        if played > 300:
            raise Stop

    monkeypatch.setattr(feature_map, "_MOST_TRANSITIONS_KEPT", kept)
    options = {"episodes": 700, **QUICK}
    with pytest.raises(Stop):
        zs.learn(drifting(), out=tmp_path / "run", progress=stop, **options)
    resumed = zs.learn(drifting(), out=tmp_path / "run", resume=True, **options)
    assert (
        resumed.max_policy.q.thetas == zs.learn(drifting(), **options).max_policy.q.thetas
    ).all()


def test_the_command_saves_a_run_that_loads(tmp_path, capsys):
    flags = ["--hypotheses", "kernel:landmarks=8", "--episodes", "200", "--set", "replan=0.5"]
    main(["learn", LOCK, *flags, "--out", str(tmp_path / "run"), "--json"])
    learned, game = json.loads(capsys.readouterr().out), zs.load(LOCK)
    run = zs.load_run(tmp_path / "run", game)
    scores = game.evaluator.score((run.max_policy, run.min_policy))
    assert scores["nash_conv"] == pytest.approx(learned["nash_conv"])
    assert learned["bounds"] is None


def test_refusals():
    with pytest.raises(zs.InputError, match="NumPy vectors"):
        zs.learn("lock", hypotheses="kernel")
    with pytest.raises(zs.InputError, match="exploration"):
        zs.learn(LOCK, hypotheses=zs.Kernel(exploration=float("nan")))
    with pytest.raises(zs.InputError, match="landmarks"):
        zs.learn(LOCK, hypotheses=zs.Kernel(landmarks=0))
    wide = zs.Simulator(
        lambda rng: np.zeros(1), lambda *_: pytest.fail("it played"), (3000, 3000), 2
    )
    with pytest.raises(TooLargeError, match="3,000 x 3,000 actions"):
        zs.learn(wide, hypotheses="kernel")
