"""One small folder of each kind that version 0.1.0 writes: how each was made, and what it holds.

`released/folders.tar.xz` is the output of this file under that version, and is never written
again by a later one:

    PYTHONPATH=<a checkout of 0.1.0>/src python tests/released_cases.py

Pictures and pages are left out, as nothing reads them. Only the public interface is used here.
"""

import contextlib
import json
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

import zerosum as zs

ARCHIVE = Path(__file__).parent / "released/folders.tar.xz"
BUDGET = {"episodes": 120, "replan": 0.5}
STOPPED_AFTER = 50

FILES = {
    "audit.csv": """\
state,a_inspector,a_firm,u_inspector,to_state
delta,,,0.8,
trusted,audit,comply,-1,trusted
trusted,audit,cheat,4,watched
trusted,wait,comply,0,trusted
trusted,wait,cheat,-3,trusted
watched,audit,comply,-1,"trusted: 50%, watched: 50%"
watched,audit,cheat,10,watched: 60%
watched,wait,comply,0,"trusted: 1/4, watched: 3/4"
watched,wait,cheat,-3,watched
""",
    "bids.csv": ",low,high\nlow,3,-1\nhigh,-2,1\n",
    "duel.py": """\
import zerosum as zs


def step(state, a, b, rng):
    return (state + a + int(rng.integers(2))) % 3, float(a == b) + 0.5 * a


game = zs.Simulator(lambda rng: 0, step, (2, 2), horizon=2, reward_range=(0, 1.5))
""",
    "study.toml": """\
seeds = 2
episodes = 30
replan = 0.5
games = ["lock:horizon=2,actions=2", "bids.csv", "duel.py", "openspiel:matrix_brps"]
learners = ["aove", "minimax-q"]
""",
}


def arrays(horizon=2, discount=None, law=0):
    rewards = np.random.default_rng(0).random((3, 2, 3))
    transitions = np.random.default_rng(1 + law).dirichlet(np.ones(3), (3, 2, 3))
    return zs.Game.from_arrays(rewards, transitions, horizon=horizon, discount=discount)


def gate(slip=0.2, alarm=0.6):
    ahead = {"fence": "yard", "yard": None}
    risks = {"sprint": {"patrol": slip, "watch": 0.9}, "sneak": {"patrol": alarm, "watch": 0.1}}

    def outcomes(place, a, b):
        return [(risks[a][b], "fence", 0), (1 - risks[a][b], ahead[place], int(place == "yard"))]

    actions = ["sprint", "sneak"], ["patrol", "watch"]
    return zs.Game.from_rules("fence", lambda place: actions, outcomes, horizon=3)


def walk(horizon=3, discount=None):
    """A simulator whose states and actions come to light as play goes on."""

    def step(place, a, b, rng):
        return ("at", (place[1] + len(a) + int(rng.integers(2))) % 4), rng.normal(a == b)

    def actions(place):
        return ["l", "rr", f"jump{place[1]}"], ["l", "rr"]

    return zs.Simulator(lambda rng: ("at", 0), step, actions, horizon=horizon, discount=discount)


def chase(horizon=3, discount=None):
    """Actions push the state, so the neural class finds shifts."""

    def step(state, a, b, rng):
        state = state + np.array([0.3 * (a - 1), 0.2 * (2 * b - 1)]) + rng.normal(0, 0.05, 2)
        return state, -abs(state[0] - state[1])

    def reset(rng):
        return rng.uniform(-1, 1, 2)

    return zs.Simulator(reset, step, (3, 2), horizon=horizon, discount=discount)


def doors(horizon=3, discount=None):
    """The state is drawn afresh at each step, so the neural class finds no shifts."""

    def step(state, guard, thief, rng):
        stolen = 0 if guard == thief else (2 + state[0], 1)[thief]
        return reset(rng), rng.normal(-stolen, 0.1)

    def reset(rng):
        return rng.uniform(-1, 1, 2)

    return zs.Simulator(reset, step, (2, 2), horizon=horizon, discount=discount)


def door_features(states):
    table = np.zeros((len(states), 2, 2, 2))
    table[:, 1, 0, 0], table[:, 0, 1, 1] = 2 + states[:, 0], 1
    return table


def own_network(inputs, key):
    import equinox as eqx
    import jax

    return eqx.nn.MLP(inputs, 4, 8, depth=1, final_activation=jax.nn.sigmoid, key=key)


def wary(place, step):
    return {"l" if place[1] % 2 else "rr": 1}


class Coin(ParallelEnv):
    """Each earns by naming a coin. With `secret`, only blue sees it."""

    def __init__(self, secret, vectors=False):
        self.secret, self.vectors, self.possible_agents = secret, vectors, ["red", "blue"]

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observation_space(self, agent):
        return spaces.Box(0, 1, (2,)) if self.vectors else spaces.Discrete(2)

    def both(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def observations(self):
        seen = {"red": 0 if self.secret else self.coin, "blue": self.coin}
        return {k: np.array([1, x], np.float32) for k, x in seen.items()} if self.vectors else seen

    def reset(self, seed=None, options=None):
        self.agents, self.coin = ["red", "blue"], int(np.random.default_rng(seed).integers(2))
        return self.observations(), self.both({})

    def step(self, actions):
        paid = 2 * int(actions["red"] == self.coin) - int(actions["blue"] == self.coin)
        self.agents, rewards = [], {"red": paid, "blue": -paid}
        return self.observations(), rewards, self.both(True), self.both(False), self.both({})


class Case(NamedTuple):
    game: Callable[[], Any]
    states: Sequence[Any] | None  # where its policies are compared; None for OpenSpiel's first
    options: Callable[[], dict[str, Any]] = dict
    holds_game: bool = False  # the folder opens without being given its game


def named(name):
    return lambda: zs.load(name)


def given(**options):
    return lambda: options


def coin(secret, vectors=False):
    return lambda: zs.load(Coin(secret, vectors), copies=4)


def finite():
    return {"hypotheses": zs.Finite.from_models([arrays(law=law) for law in range(3)])}


def aoe():
    models = zs.Models.from_grid(gate, {"slip": [0.1, 0.2], "alarm": [0.4, 0.6]})
    return {"algorithm": "aoe", "hypotheses": models, "episodes": 3000}


def neural(network=None):
    return lambda: {"hypotheses": zs.Neural(network, width=8, features=4)}


CODES, GATES, AUDITS = [0, 1, 2], ["fence", "yard"], ["trusted", "watched"]
PLACES = [("at", x) for x in range(4)]
POINTS = [np.array(x) for x in ([-0.5, 0.5], [0.1, 0.0], [0.8, -0.3])]
COINS = [np.array([1, x], np.float32) for x in (0, 1)]
RANDOM = named("random:states=3,actions=2,horizon=2")
LINEAR, KERNEL = given(hypotheses=zs.Linear(door_features)), given(hypotheses="kernel")
NASH_DQN = given(algorithm="nash-dqn", width=8, features=4)

SOLUTIONS = {
    "catalogue": Case(RANDOM, CODES, holds_game=True),
    "arrays": Case(arrays, CODES, holds_game=True),
    "rules": Case(gate, GATES, holds_game=True),
    "file": Case(named("audit.csv"), AUDITS, holds_game=True),
    "matrix-file": Case(named("bids.csv"), ["start"], holds_game=True),
    "openspiel": Case(named("openspiel:nim(pile_sizes=1;2)"), None, holds_game=True),
    "openspiel-matrix": Case(named("openspiel:matrix_brps"), None, holds_game=True),
}

# Each is kept twice: finished, and stopped at a checkpoint.
RUNS = {
    "catalogue": Case(RANDOM, CODES, given(regret=True), holds_game=True),
    "arrays": Case(arrays, CODES, holds_game=True),
    "file": Case(named("audit.csv"), AUDITS, holds_game=True),
    "openspiel": Case(named("openspiel:matrix_brps"), None, holds_game=True),
    "script": Case(named("duel.py"), [0]),
    "simulator": Case(walk, PLACES),
    "simulator-discount": Case(lambda: walk(None, 0.5), PLACES),
    "pettingzoo": Case(coin(secret=False), [0, 1]),
    "private-views": Case(coin(secret=True), [0, 1]),
    "onemg": Case(RANDOM, CODES, given(algorithm="onemg"), holds_game=True),
    "onemg-function": Case(walk, PLACES, given(algorithm="onemg", opponent=wary)),
    "onemg-minimax-q": Case(arrays, CODES, given(algorithm="onemg", opponent="minimax-q"), True),
    "aoe": Case(gate, GATES, aoe, holds_game=True),
    "finite": Case(arrays, CODES, finite, holds_game=True),
    "minimax-q": Case(walk, PLACES, given(algorithm="minimax-q")),
    "independent-q": Case(walk, PLACES, given(algorithm="independent-q")),
    "nash-vi": Case(walk, PLACES, given(algorithm="nash-vi")),
    "greedy-nash-vi": Case(walk, PLACES, given(algorithm="greedy-nash-vi")),
    "linear": Case(doors, POINTS, LINEAR),
    "linear-discount": Case(lambda: doors(None, 0.5), POINTS, LINEAR),
    "linear-catalogue": Case(
        named("linear:states=4,dimension=3"), CODES, given(hypotheses="linear"), holds_game=True
    ),
    "omni-vi": Case(doors, POINTS, lambda: LINEAR() | {"algorithm": "omni-vi"}),
    "kernel": Case(doors, POINTS, KERNEL),
    "kernel-discount": Case(lambda: doors(None, 0.5), POINTS, KERNEL),
    "kernel-private-views": Case(coin(secret=True, vectors=True), COINS, KERNEL),
    "neural-shifts": Case(chase, POINTS, neural()),
    "neural": Case(doors, POINTS, neural()),
    "neural-discount": Case(lambda: doors(None, 0.5), POINTS, neural()),
    "neural-own-network": Case(doors, POINTS, neural(own_network)),
    "neural-private-views": Case(coin(secret=True, vectors=True), COINS, neural()),
    "neural-by-default": Case(doors, POINTS),
    "nash-dqn": Case(doors, POINTS, NASH_DQN),
    "nash-dqn-exploiter": Case(doors, POINTS, lambda: NASH_DQN() | {"exploiter": True}),
}


def probabilities(case, game, policies):
    """For each seat, step and state: {the action's repr: its probability}."""
    states = [game.openspiel.new_initial_state()] if case.states is None else case.states
    steps = 1 if case.states is None else min(game.spec.horizon or 1, 2)
    return [
        {repr(action): p for action, p in policy.probabilities(state, step).items()}
        for policy in policies
        for step in range(steps)
        for state in states
    ]


def _expected(case, game, run):
    policies = run.max_policy, run.min_policy
    figures = {"episodes": run.episodes, "nash_conv": run.nash_conv, "history": run.history}
    return {"probabilities": probabilities(case, game, policies), **figures}


def _stop(played, row):
    if played >= STOPPED_AFTER:
        raise KeyboardInterrupt


def _write_folders():
    from zerosum.api import checkpoints

    checkpoints.SECONDS_BETWEEN_CHECKPOINTS, checkpoints.SAVING_SHARE = 0, np.inf
    for name, text in FILES.items():
        Path(name).write_text(text)
    expected = {}
    for name, case in SOLUTIONS.items():
        zs.save(zs.solve(game := case.game()), folder := f"solved/{name}")
        expected[folder] = _expected(case, game, zs.load_run(folder, game))
    for name, case in RUNS.items():
        options = BUDGET | case.options()
        zs.learn(case.game(), out=(folder := f"finished/{name}"), **options)
        run = zs.load_run(folder, game := case.game(), options.get("hypotheses"))
        expected[folder] = _expected(case, game, run)
        with contextlib.suppress(KeyboardInterrupt):
            zs.learn(case.game(), out=f"stopped/{name}", progress=_stop, **options)
    for name, shifted in ("neural", False), ("neural-shifts", True):
        assert any("shifts" in key for key in np.load(f"finished/{name}/max_policy.npz")) == shifted
    expected["study"] = zs.sweep("study.toml", "study", workers=1).runs
    for what in "game", "policy", "values":
        zs.export("audit.csv", f"exported-{what}.csv", what)
    zs.export(arrays(), "exported-arrays.csv")
    zs.export("bids.csv", "exported.nfg")
    expected["values"] = {name: zs.solve(case.game()).value for name, case in SOLUTIONS.items()}
    Path("expected.json").write_text(json.dumps(expected))


def _anonymous(entry):
    if entry.name.endswith((".png", ".html", "__pycache__")):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        _write_folders()
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add(".", filter=_anonymous)
