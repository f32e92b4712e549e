"""`check` finds each planted fault, and none in sound simulators."""

import json
import random

import numpy as np
import pytest
from test_pettingzoo import Repeated, both

import zerosum as zs
from zerosum.cli import main


def walk(state, a, b, rng):
    return (state + a - b + int(rng.integers(2))) % 4, float(state == a)


def simulator(step=walk, reset=lambda rng: 0, actions=(2, 2), **options):
    return zs.Simulator(reset, step, actions, **{"horizon": 6, **options})


def remarks(game, **options):
    checkup = zs.check(game, **{"episodes": 200, **options})
    found = {x.topic: x.status for x in checkup if x.status in ("warning", "failed")}
    assert checkup.ok == ("failed" not in found.values())
    return found


@pytest.mark.parametrize(
    "name", ["goofspiel:cards=3", "soccer", "rich-random", "continuous-pursuit"]
)
def test_sound_games_pass(name):
    assert remarks(name, episodes=400) == {}


@pytest.mark.parametrize("seed", range(12))
def test_a_markov_chain_is_not_taken_to_have_a_memory(seed):
    rng = np.random.default_rng(seed)
    size = 2 + 3 * seed
    totals = rng.dirichlet(np.full(size, 0.3), (size, 2, 2)).cumsum(axis=-1)

    def step(state, a, b, rng):
        return int(totals[state, a, b].searchsorted(rng.random())), rng.normal(state)

    assert remarks(simulator(step, key=int, horizon=10), seed=seed) == {}


class Stateful:
    def reset(self, rng):
        self.clock = 0
        return 0

    def step(self, state, a, b, rng):
        self.clock += 1
        return state, float(self.clock % 2 == a)


def test_a_step_that_remembers_fails():
    inner = Stateful()
    assert remarks(simulator(inner.step, inner.reset)) == {"markov": "failed"}


def test_a_key_that_drops_what_matters_is_noticed():
    def step(state, a, b, rng):
        return (a, state[0], b), float(state[2] == a)

    game = simulator(step, lambda rng: (0, 0, 0), key=lambda state: state[0])
    assert remarks(game) == {"markov": "warning"}
    assert "the actions before" in zs.check(game)["markov"].text


class Ramp(Repeated):
    def rewards(self, a, b):
        return {"red": self.played * a, "blue": -self.played * a}


def test_pooling_is_questioned_where_the_step_matters():
    env = Ramp(np.eye(2), steps=4)
    assert remarks(env) == {}
    assert "depends on the step" in zs.check(env, episodes=200, clocked=False)["markov"].text


def test_a_vector_without_its_velocity_is_noticed():
    name = "pettingzoo:mpe2.simple_tag_v4:num_adversaries=1,convert=difference,copies=8"
    assert "min's observation omits" in zs.check(name, episodes=60)["markov"].text


class Flickering(Repeated):
    def reset(self, seed=None, options=None):
        return super().reset(seed)[0], both({"action_mask": [1, self.coin] + [1] * self.extra})


@pytest.mark.parametrize(("extra", "text"), [(0, "differ between visits"), (1, "has shape (3,)")])
def test_unsound_masks_fail(extra, text):
    env = Flickering(np.eye(2))
    env.extra = extra
    assert remarks(env, episodes=30) == {"masks": "failed"}
    assert text in zs.check(env, episodes=30)["masks"].text


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (simulator(lambda s, a, b, rng: (s, random.random())), {"seed": "failed"}),
        (simulator(lambda s, a, b, rng: (s, 1 / a)), {"play": "failed"}),
        (simulator(lambda s, a, b, rng: s), {"play": "failed"}),
        (simulator(reward_range=(0, 0.5)), {"ranges": "failed"}),
        (simulator(lambda s, a, b, rng: (s, 0)), {"ends": "warning"}),
        (
            simulator(lambda s, a, b, rng: (str(rng.random()), a), lambda rng: ""),
            {"states": "warning"},
        ),
        (simulator(lambda s, a, b, rng: (complex(a), b)), {"states": "warning"}),
        (Repeated([[1]], steps=np.inf), {"ends": "failed"}),
    ],
)
def test_each_fault_is_found_under_its_topic(game, expected):
    assert remarks(game) == expected


def test_the_command(tmp_path, capsys):
    main(["check", "lock", "--json"])
    assert json.loads(capsys.readouterr().out)["ok"] is True
    (tmp_path / "duel.py").write_text(
        "import zerosum as zs\n"
        "game = zs.Simulator(lambda rng: 7, lambda s, a, b, rng: (s, 1 / b), (1, 2), 1)\n"
    )
    for game, code in ((str(tmp_path / "duel.py"), 1), ("no-such-game", 2)):
        with pytest.raises(SystemExit) as stop:
            main(["check", game])
        assert stop.value.code == code
    assert "from state 7 with actions (0, 0)" in " ".join(capsys.readouterr().out.split())
