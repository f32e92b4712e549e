"""What the neural class does about noise: pooling of steps, and least squares at the end."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from neural_games import LEFT, RIGHT, rooms
from test_neural_parts import counting, stretches

import zerosum as zs
from zerosum.hypotheses.neural import pooling
from zerosum.hypotheses.neural.novelty import Novelty
from zerosum.hypotheses.neural.replay import RingReplay

pytest.importorskip("equinox")

from zerosum.hypotheses.neural import targets
from zerosum.hypotheses.neural.confidence import OBJECTIVE
from zerosum.hypotheses.neural.descent import Descent
from zerosum.hypotheses.neural.refit import refitted

HORIZON = 4


def replay_of(game, steps):
    replay = RingReplay(np.zeros(3 if game.spec.vector_size else 2))
    replay.add(next(stretches(game, 1, steps)))
    return replay, replay.take(slice(len(replay)))


def test_a_state_that_holds_its_step_is_told_from_one_that_does_not():
    def timelessness(game):
        replay, rows = replay_of(game, 3000)
        novelty = Novelty.fitted(rows.seen, HORIZON, np.random.default_rng(0))
        return pooling.timelessness(replay, novelty)

    assert timelessness(counting(horizon=HORIZON)) < 0.01
    assert timelessness(rooms(horizon=HORIZON)) > 0.98
    assert timelessness(rooms(horizon=1)) == 0


def test_shifted_episodes_end_where_the_game_would():
    _, rows = replay_of(counting(horizon=HORIZON), 2000)
    moved = pooling.shifted(rows, 0.8, HORIZON, np.random.default_rng(0))
    was, now = rows.seen.steps, moved.seen.steps
    assert len(set(zip(was, now, strict=True))) == HORIZON**2
    assert (np.diff(now)[moved.goes_on[:-1]] == 1).all()
    assert not moved.goes_on[now == HORIZON - 1].any()
    # Before the horizon, only the game ends an episode, one time in ten.
    ended = ~moved.goes_on[moved.played & (now < HORIZON - 1)]
    assert ended.mean() == pytest.approx(0.1, abs=0.03)


@pytest.fixture(scope="module")
def untrained():
    """Rows of the rooms with noisy rewards, and a network that has learned nothing of them."""
    game, rng = rooms(horizon=HORIZON), np.random.default_rng(0)
    played = next(stretches(game, 1, 12_000))
    replay = RingReplay(np.zeros(3))
    rows = replay.add(replace(played, rewards=rng.normal(played.rewards, 0.5)))
    descent = Descent(game.spec, zs.Neural().trunk(game.spec), OBJECTIVE)
    descent.note(rows.seen)
    return descent.build(rows, replay.origin, rng), replay, rows


def errors_of(untrained, pooled):
    """The refitted payoffs' errors, less the part that a stage game shares; the stated errors."""
    network, replay, rows = untrained
    backup = partial(targets.one_step, 1.0, (-np.inf, np.inf), None)
    networks = refitted(network, replay, backup, pooled)
    samples = np.stack([x.values(x.outputs(rows.seen)["payoffs"]) for x in networks])
    np.testing.assert_allclose(samples.mean(axis=0), samples[-1], atol=1e-4)
    later = 0.5 * (HORIZON - 1 - rows.seen.steps)[:, None, None]
    errors = samples[-1] - later - np.where(rows.seen.flat[:, :1, None] > 0, RIGHT, LEFT)
    shared = np.nanmean(errors, axis=(1, 2), keepdims=True)
    assert abs(shared).mean() < 0.1
    legal = ~np.isnan(errors)
    return np.sqrt(np.mean((errors - shared)[legal] ** 2)), samples.std(axis=0)[legal].mean()


def test_least_squares_finds_each_steps_payoffs_and_knows_its_errors(untrained):
    alone, pooled = errors_of(untrained, 0.0), errors_of(untrained, 1.0)
    for error, stated in alone, pooled:
        assert error < 0.12
        assert 0.5 < stated / error < 3.5  # the stated errors also cover the part that is shared
    assert pooled[0] < 0.8 * alone[0]


def test_a_game_whose_rules_change_with_the_step_is_refitted_but_never_pooled(tmp_path):
    name = "rich-random:states=3,actions=3,horizon=3,inputs=3"
    run = zs.learn(name, episodes=6000, record=1e6, out=tmp_path)
    assert [x.architecture.periods for x in run.q_function.networks] == [3, 3, 3]
    assert run.nash_conv < 0.08
    with np.load(tmp_path / "learner.npz") as saved:
        assert [saved[key][2] for key in saved if key.endswith("/noise")] == [0]
    # Noise must not stop restarts, which carry exploration through distracting inputs.
    assert run.steps < 0.9 * 3 * run.episodes
