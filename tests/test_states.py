"""States of any structure: for a table, for a network, in a checkpoint and in users' questions."""

import enum
import json
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium import spaces

import zerosum as zs
from zerosum.games import END, Encoding, Lanes, UniformPolicy
from zerosum.games.episodes.probing import random_play
from zerosum.games.states.structure import copied, objects

RNG = np.random.default_rng(0)


class Mode(enum.Enum):
    CALM = "calm"
    ALERT = "alert"


class Pair(NamedTuple):
    level: float
    flag: bool


@dataclass
class Loose:
    level: float
    trail: list


@dataclass(frozen=True)
class Firm:
    level: float
    mode: Mode


# A state for each level, the level of a state, and the flat inputs at level 0.5.
FORMS = {
    "number": (lambda x: x, lambda s: s, [0.5]),
    "tuple": (lambda x: (x, 3, True), lambda s: s[0], [0.5, 3, 1]),
    "list": (lambda x: [[1, 2], [x, 4]], lambda s: s[1][0], [1, 2, 0.5, 4]),
    "vector": (lambda x: np.array([x, 2]), lambda s: s[0], [0.5, 2]),
    "dict": (lambda x: {"x": x, "v": np.array([1, 2])}, lambda s: s["x"], [0.5, 1, 2]),
    "named tuple": (lambda x: Pair(x, False), lambda s: s.level, [0.5, 0]),
    "dataclass": (lambda x: Loose(x, [7, 8]), lambda s: s.level, [0.5, 7, 8]),
    "frozen": (lambda x: Firm(x, Mode.ALERT), lambda s: s.level, [0.5, 0, 1]),
    "picture": (lambda x: (np.ones((3, 4), np.uint8), x), lambda s: s[1], [0.5]),
}


def simulator(form, **options):
    """The level is the int 0 and then the float 0.5. Max is paid for matching it."""
    build, level_of, _ = FORMS[form]

    def step(state, a, b, rng):
        return build(0.5), float(a == 2 * level_of(state))

    return zs.Simulator(lambda rng: build(0), step, options.pop("actions", (2, 1)), 3, **options)


@pytest.mark.parametrize("form", FORMS)
def test_a_network_gets_numbers_and_no_state_is_remembered(form):
    environment = simulator(form).environment()
    spec, pair = environment.spec, [UniformPolicy(environment.spec, seat) for seat in (0, 1)]
    lanes = Lanes(environment, 3)
    played = lanes.play(pair, 20, RNG)
    flat, shaped = played.view.inputs()
    assert flat.dtype == np.float64 and flat.shape == (len(played.view), spec.encoding.size)
    assert (flat[played.steps > 0] == FORMS[form][2]).all()
    assert [(x.dtype, x.shape[1:]) for x in shaped] == [(np.uint8, (3, 4))] * (form == "picture")
    assert len(set(played.view.keys())) == 2 and not len(spec.states)
    assert len(np.unique(played.view.states, axis=0)) == 2
    assert Encoding.from_json(json.loads(json.dumps(spec.encoding.to_json()))) == spec.encoding

    resumed = Lanes(simulator(form).environment(), 3)
    resumed.restore(lanes.to_arrays())
    one, other = (x.play(pair, 9, np.random.default_rng(1)) for x in (lanes, resumed))
    assert repr(list(one.view.user_states())) == repr(list(other.view.user_states()))
    assert one.rewards.tolist() == other.rewards.tolist()


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_learned_saved_and_asked_without_the_simulator(form, tmp_path):
    build = FORMS[form][0]
    run = zs.learn(simulator(form), hypotheses="tabular", episodes=100, replan=1, out=tmp_path)
    for policy in run.max_policy, zs.load_policies(tmp_path)[0]:
        assert policy.probabilities(build(0), 0)[0] > 0.99
        assert policy.act(build(0.5), 1, RNG) == 1
        assert policy.batch_probabilities([build(0.5)] * 2, 2).probabilities[:, 1].min() > 0.99


def test_a_policy_without_its_simulator_does_not_guess_at_its_code(tmp_path):
    for name, options in {
        "legal=": {"actions": lambda s: ([0, 1], [])},
        "its game": {"key": str},
    }.items():
        zs.learn(simulator("number", **options), episodes=50, replan=1, out=tmp_path / name)
        with pytest.raises(zs.InputError, match=name):
            zs.load_policies(tmp_path / name)[0].probabilities(0)
    assert zs.load_policies(tmp_path / "legal=")[0].probabilities(0.5, 1, legal=[0, 1])[1] > 0.99


def test_states_are_recorded_as_they_were_before_step_changed_them():
    canvas = np.zeros((2, 2), np.uint8)

    def step(state, a, b, rng):
        state["trail"][0] += 1
        canvas[:] = state["trail"][0]
        return {"trail": state["trail"], "canvas": canvas}, 0.0

    start = {"trail": [0], "canvas": canvas.copy()}
    (played,) = random_play(zs.Simulator(lambda rng: start, step, (1, 1), 4), 3, 0)
    flat, (pictures,) = played.view.inputs()
    assert flat[:, 0].tolist() == pictures[:, 0, 0].tolist() == played.steps.tolist()


def test_objects_with_a_key_reach_step_uncopied_and_a_network_reads_the_key():
    class Room:
        def __init__(self, number):
            self.number = number

    hall, vault = Room(0), Room(1)
    step = lambda room, a, b, rng: (vault, float(room is vault))  # noqa: E731
    game = zs.Simulator(lambda rng: hall, step, (1, 1), 3, key=lambda room: room.number)
    (played,) = random_play(game, 1, 0)
    assert played.rewards.tolist() == [0, 1, 1] and not game.restartable
    assert played.view.inputs().flat.ravel().tolist() == [0, 1, 1, 1]


def test_step_gets_the_action_that_its_own_state_listed():
    Walk, Shoot = enum.IntEnum("Walk", "NEAR FAR"), enum.IntEnum("Shoot", "LOW")

    def step(kind, a, b, rng):
        return "shoot", float(type(a) is {"walk": Walk, "shoot": Shoot}[kind])

    game = zs.Simulator(lambda rng: "walk", step, lambda s: (Walk if s == "walk" else Shoot, []), 2)
    assert next(random_play(game, 9, 0)).rewards.min() == 1


def test_a_batched_simulator_may_keep_its_state_in_several_arrays(tmp_path):
    def reset(count, rng):
        return {"board": np.zeros((count, 2, 3), np.uint8), "rest": (np.zeros(count, int),)}

    def step(states, a, b, rng):
        paid = a == states["board"][:, 0, 0]
        states["board"][:] = 1
        return {"board": states["board"], "rest": (np.full(len(a), 0.5),)}, paid, False

    def legal(states):
        return np.stack([states["rest"][0] >= 0] * 2 + [states["rest"][0] > 0], 1), np.ones(
            (len(states["board"]), 1)
        )

    game = zs.Simulator.batched(reset, step, (3, 1), 2, legal=legal)
    (played,) = random_play(game, 4, 0)
    flat, (boards,) = played.view.inputs()
    assert boards.dtype == np.uint8 and boards.shape == (12, 2, 3)
    assert flat.ravel().tolist() == (boards[:, 1, 2] / 2).tolist() == [0] * 4 + [0.5] * 8
    policy = zs.learn(game, hypotheses="tabular", episodes=100, replan=1, out=tmp_path).max_policy
    later = step(reset(2, RNG), np.zeros(2), None, RNG)[0]
    assert policy.batch_act(later, 1, RNG).tolist() == [1, 1]
    assert policy.probabilities({"board": np.zeros((2, 3)), "rest": (0,)}) == pytest.approx(
        {0: 1, 1: 0}, abs=0.01
    )
    alone = zs.load_policies(tmp_path)[0]
    assert alone.batch_act(later, 1, RNG, legal=np.ones((2, 3))).tolist() == [1, 1]
    copycat = zs.Policy.batched(lambda states, step: np.eye(3)[states["board"][:, 0, 0]])
    assert zs.evaluate(game, copycat, episodes=10, hypotheses="tabular").max_exploited.mean == 2


@pytest.mark.parametrize(
    ("start", "later", "message"),
    [
        ({"x": 0, "who": "ann"}, None, "state['who'] is of type str"),
        ({"x": 0, "past": []}, None, "state['past'] is empty"),
        ({"x": (0, 1)}, {"x": (0, np.inf)}, "state['x'][1] is not finite"),
        (Loose(0, [1]), Loose(np.nan, [1]), "state['level'] is not finite"),
        (Loose(0, [1]), Loose(0, [1, 2]), "state['trail'] must be a vector of 1 numbers"),
        (Loose(0, [1]), Loose(None, [1]), "state['level'] must be a number, not None"),
        ({"x": 0}, {"x": 0, "y": 1}, "state must have the parts ['x']"),
        (Firm(0, Mode.CALM), Firm(0, "lost"), "state['mode'] must be one of"),
        (np.zeros((2, 2), np.uint8), np.full((2, 2), 0.5), "uint8, which cannot hold 0.5"),
        (np.zeros((2, 3)), np.zeros((3, 2)), "an array of numbers of shape (2, 3)"),
    ],
)
def test_a_field_that_a_network_cannot_take_is_named(start, later, message):
    game = zs.Simulator(lambda rng: start, lambda *_: (later, 0), (1, 1), 2)
    with pytest.raises(zs.InputError, match=re.escape(message)):
        next(random_play(game, 2, 0)).view.inputs()


def test_whole_numbers_that_a_vector_would_merge_are_refused():
    game = zs.Simulator(
        lambda rng: np.array([2**60 + rng.integers(2)]), lambda *_: (None, 0), (1, 1), 1
    )
    with pytest.raises(zs.InputError, match=re.escape("past 2**53")):
        zs.learn(game, hypotheses="tabular", episodes=5)


@pytest.mark.parametrize("name", ["connect_four", "goofspiel(num_cards=4)", "backgammon"])
def test_openspiel_gives_its_tensors_and_lists_nothing(name, monkeypatch):
    monkeypatch.delattr("zerosum.interop.openspiel.Walk")
    environment = zs.load(f"openspiel:{name}").environment()
    spec = environment.spec
    played = Lanes(environment, 4).play([UniformPolicy(spec, seat) for seat in (0, 1)], 60, RNG)
    flat, shaped = played.view.inputs()
    tensors = shaped[0] if shaped else flat[:, :-2]
    for state, tensor, to_move in zip(
        played.view.user_states(), tensors, flat[:, -2:], strict=True
    ):
        assert tensor.shape == tuple(state.get_game().observation_tensor_shape())
        assert tensor.ravel().tolist() == state.observation_tensor(0)
        assert to_move.tolist() == [bool(state.legal_actions(seat)) for seat in (0, 1)]
    assert not len(spec.states)


class Shown:
    """Shows both agents one observation of a space, for two steps."""

    possible_agents = ("a", "b")

    def __init__(self, space):
        space.seed(0)
        self.space, self.seen = space, dict.fromkeys("ab", space.sample())

    def observation_space(self, agent):
        return self.space

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["a", "b"], 0
        return self.seen, {}

    def step(self, actions):
        self.steps += 1
        return self.seen, {}, dict.fromkeys("ab", self.steps == 2), {}, {}


def test_pettingzoo_pictures_keep_their_shape_and_discrete_parts_are_one_hot():
    picture, turn = spaces.Box(0, 255, (20, 20, 3), np.uint8), spaces.Discrete(3, start=1)
    for space in picture, spaces.Dict(picture=picture, turn=turn), turn:
        env = Shown(space)
        game, seen = zs.load(env), env.seen["a"]
        (played,) = random_play(game, 2, 0)
        flat, shaped = played.view.inputs()
        numbers = np.concatenate([*(x[0].ravel() for x in shaped), flat[0]])
        assert (numbers == spaces.flatten(space, seen)).all() and (played.target == END).any()
        assert [(x.dtype, x.shape[1:]) for x in shaped] == [(np.uint8, (20, 20, 3))] * (
            space != turn
        )
        assert UniformPolicy(game.spec, 0).probabilities(seen) == {0: 0.5, 1: 0.5}


def test_a_dataclass_that_hashes_but_changes_in_place_is_known_by_its_fields():
    @dataclass(eq=False)
    class Clock:
        ticks: int

    def step(state, a, b, rng):
        state[0].ticks += 1
        return state, 0.0

    (played,) = random_play(zs.Simulator(lambda rng: (Clock(0),), step, (1, 1), 3), 4, 0)
    assert played.view.states.tolist() == played.steps.tolist()


def test_a_known_game_is_encoded_if_its_states_are_alike():
    (played,) = random_play(zs.load("pursuit"), 1, 0)
    assert played.view.inputs().flat[0].tolist() == [0, 0, 3, 3]
    spec = zs.load("goofspiel").environment().spec
    assert spec.encoding is None and "state[" in spec.unencodable


def test_a_copy_shares_nothing_that_can_change():
    state = {"firm": Firm([1], Mode.CALM), "pair": Pair([2], True), "loose": Loose(Mode.ALERT, [3])}
    for _ in range(2):  # the second time, the enum's type is known
        twin = copied(state)
        assert twin == state and type(twin["pair"]) is Pair
        twin["firm"].level.clear(), twin["pair"].level.clear(), twin["loose"].trail.clear()
        assert (state["firm"].level, state["pair"].level, state["loose"].trail) == ([1], [2], [3])


def test_one_batch_may_mix_kinds_of_structure_and_the_odd_one_is_named():
    encoding = Encoding.of(Firm(0.5, Mode.CALM))
    states = [Firm(1, Mode.ALERT), {"mode": Mode.CALM, "level": 2}, (3, Mode.ALERT)]
    assert encoding.vectors(objects(states)).tolist() == [[1, 0, 1], [2, 1, 0], [3, 0, 1]]
    with pytest.raises(zs.InputError, match=r"must have the parts .* but is \(4,\)"):
        encoding.vectors(objects([states[2], (4,)]))
