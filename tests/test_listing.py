"""Simulators solved exactly, against the same games written as rules; and what must be refused."""

import json
import random
import time
from dataclasses import dataclass, field

import numpy as np
import pytest

import zerosum as zs
from zerosum.catalog import soccer
from zerosum.cli import main
from zerosum.evaluation import exact
from zerosum.games.listing import Lister, UnlistableError, list_game, met, walk

SLIP = 0.2


def moved(state, a, b, slipped):
    guard, intruder = state[0] if slipped else (state[0] + a - 1) % 5, (state[1] + b - 1) % 5
    if guard == intruder:
        return None, 0.0
    return (None, -1.0) if intruder < 2 else ((guard, intruder), 0.125 * (guard == 3))


def ring_rules(**clock):
    def outcomes(state, a, b):
        return [(SLIP, *moved(state, a, b, True)), (1 - SLIP, *moved(state, a, b, False))]

    start = {(0, room): 1 / 3 for room in (2, 3, 4)}
    return zs.Game.from_rules(start, lambda state: (range(3), range(3)), outcomes, **clock)


@dataclass
class Rooms:
    guard: int
    others: list


# How a pair of rooms is packed into a state, and how a state is set to another pair in place.
FORMS = {
    "tuple": (tuple, None),
    "text": (lambda x: f"{x[0]}{x[1]}", None),
    "array": (np.array, lambda s, x: s.__setitem__(..., x)),
    "grid": (lambda x: np.array([x, x], np.uint8), lambda s, x: s.__setitem__(..., x)),
    "dict": (lambda x: dict(enumerate(x)), lambda s, x: s.update(enumerate(x))),
    "dataclass": (lambda x: Rooms(x[0], [x[1]]), lambda s, x: s.__init__(x[0], [x[1]])),
}


def unpacked(state):
    if isinstance(state, Rooms):
        return state.guard, state.others[0]
    state = state[0] if np.ndim(state) == 2 else state
    return int(state[0]), int(state[1])


def ring(form="tuple", **options):
    pack, change = FORMS[form]

    def step(state, a, b, rng):
        rooms, reward = moved(unpacked(state), a, b, rng.random() < SLIP)
        if rooms is not None and change:
            change(state, rooms)
            return state, reward
        return rooms and pack(rooms), reward

    return zs.Simulator(lambda rng: pack((0, int(rng.integers(2, 5)))), step, (3, 3), **options)


def slips_row_by_row(n, states, rng):
    return np.array([rng.random() < SLIP for _ in range(n)])


def slips_of_some(n, states, rng):
    slipped, odd = rng.random(n) < SLIP, states[:, 1] % 2 == 1
    slipped[odd] = rng.integers(5, size=odd.sum()) == 0
    return slipped


SLIPS = {
    "compared": lambda n, states, rng: rng.random(n) < SLIP,
    "one of two": lambda n, states, rng: rng.random((2, n))[states[:, 0] % 2, range(n)] < SLIP,
    "binomial": lambda n, states, rng: rng.binomial(1, np.full(n, SLIP)) == 1,
    "choice": lambda n, states, rng: rng.choice([True, False], n, p=[SLIP, 1 - SLIP]),
    "bounds by row": lambda n, states, rng: rng.integers(5 * states[:, 1]) < states[:, 1],
    "permuted": lambda n, s, r: r.permuted(np.eye(2)[[0] * n], axis=1)[:, 0] * 0.4 > r.random(n),
    "ranked": lambda n, states, rng: rng.random((n, 5)).argmax(axis=1) == 0,
    "row by row": slips_row_by_row,
    "some rows": slips_of_some,
}  # fmt: skip


def batched_ring(slips=SLIPS["compared"], as_dict=False):
    def packed(rooms):
        return {"guard": rooms[:, 0], "intruder": rooms[:, 1:]} if as_dict else rooms

    def reset(n, rng):
        return packed(np.stack([np.zeros(n, int), rng.integers(2, 5, n)], axis=1))

    def step(states, a, b, rng):
        rooms = np.column_stack([*states.values()]) if as_dict else states
        rooms[:, 0] += (a - 1) * ~slips(len(a), rooms, rng)
        rooms[:, 1] += b - 1
        guard, intruder = (rooms % 5).T
        rewards = (guard != intruder) * np.where(intruder < 2, -1, 0.125 * (guard == 3))
        return packed(rooms % 5), rewards, (guard == intruder) | (intruder < 2)

    return zs.Simulator.batched(reset, step, (3, 3), horizon=6)


@pytest.fixture(scope="module")
def truth():
    return zs.solve(ring_rules(horizon=6))


def assert_solves_the_ring(game, pack, truth, folder):
    solution = zs.solve(game)
    assert solution.value == pytest.approx(truth.value, abs=1e-12)
    assert solution.value_at(pack((1, 3)), 2) == pytest.approx(truth.value_at((1, 3), 2))
    assert solution.payoffs_at(pack((0, 4))) == pytest.approx(truth.payoffs_at((0, 4)))
    assert [x.chance for x in solution.openings(5)] == pytest.approx([1 / 3] * 3)
    zs.save(solution, folder)
    wanted = pytest.approx(truth.max_policy.probabilities((0, 3), 1))
    for policy in (solution.max_policy, zs.load_policies(folder)[0]):
        assert policy.probabilities(pack((0, 3)), 1) == wanted
        with pytest.raises(zs.InputError, match="no strategy"):
            policy.probabilities(pack((0, 0)))
    estimate = zs.evaluate(game, *zs.load_policies(folder / "policy.csv", game))
    assert estimate.exact and estimate.gap_found == pytest.approx((0, 0, 0), abs=1e-9)
    assert zs.load_run(folder, game).value == solution.value


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_state_is_solved_saved_and_asked_about(form, truth, tmp_path):
    assert_solves_the_ring(ring(form, horizon=6), FORMS[form][0], truth, tmp_path / "solved")


def test_a_batch_may_be_a_structure_of_arrays(truth, tmp_path):
    def pack(rooms):
        return {"guard": rooms[0], "intruder": np.array(rooms[1:])}

    assert_solves_the_ring(batched_ring(as_dict=True), pack, truth, tmp_path / "solved")


@pytest.mark.parametrize("name", SLIPS)
def test_a_batch_is_listed_in_lockstep_if_its_draws_go_by_row(name, truth):
    game = batched_ring(SLIPS[name])
    assert zs.solve(game).value == pytest.approx(truth.value, abs=1e-12)
    lister = Lister(game.environment().game)
    lister.outcomes(np.array([[0, 2], [1, 3]]), np.array([0, 2]), np.array([1, 1]))
    assert lister.in_lockstep == (name not in ("row by row", "some rows"))


def paid(draw, states=4):
    """A batched game of one step, whose value is the mean of what is drawn."""

    def step(states, a, b, rng):
        return states, draw(states, rng), True

    return zs.Simulator.batched(lambda n, rng: rng.integers(states, size=n), step, (1, 1), 1)


def test_a_rows_chances_are_its_own_however_the_batch_is_drawn():
    def in_sorted_order(states, rng):
        order, won = np.argsort(-states), np.empty(len(states))
        won[order] = rng.random(len(states)) < 1e-6 * states[order]
        return won

    def from_the_front(states, rng):
        won = np.zeros(len(states))
        won[states == 3] = rng.random(len(states))[: np.sum(states == 3)] < 1e-6
        return won

    def one_for_each_unit(states, rng):  # of 0, 1 and 2, so as many as the rows
        owners = np.arange(len(states)).repeat(states)
        return np.bincount(owners, rng.random(len(owners)) < 1e-6, len(states)) > 0

    assert zs.solve(paid(in_sorted_order)).value_at(3) == pytest.approx(3e-6, rel=1e-9)
    assert zs.solve(paid(from_the_front)).value_at(3) == pytest.approx(1e-6, rel=1e-9)
    assert zs.solve(paid(one_for_each_unit, 3)).value_at(2) == pytest.approx(2e-6 - 1e-12, rel=1e-9)


@pytest.mark.parametrize("clock", [{"discount": 0.9}, {"horizon": 2, "discount": 0.5}, {}])
def test_other_clocks(clock):
    assert zs.solve(ring(**clock)).value == pytest.approx(zs.solve(ring_rules(**clock)).value)


def test_a_simulator_that_never_ends_has_an_average_reward():
    game = zs.Simulator(lambda rng: 0, lambda s, a, b, rng: (0, a == b == rng.integers(2)), (2, 2))
    assert zs.solve(game, average=True).value == pytest.approx(0.25)
    assert zs.evaluate(game, {0: 1}, average=True).lower == pytest.approx(0)


def test_soccer_as_a_step_function():
    def step(state, a, b, rng):
        moves = [(0, a), (1, b)]
        return soccer._in_turn(state, *(moves if rng.random() < 0.5 else moves[::-1]))

    def reset(rng):
        return (2, 1), (1, 3), (1 + int(rng.integers(2)), 2)

    game, rules = zs.Simulator(reset, step, soccer._actions, 4), zs.load("soccer:horizon=4")
    found, wanted = (zs.best_response(x, "uniform", "max").value for x in (game, rules))
    assert found == pytest.approx(wanted, abs=1e-12) and found < -0.01


@pytest.mark.parametrize("name", ["gate:width=4,length=3,spare=1", "bids:cards=3"])
def test_the_arena_agrees_with_its_own_evaluator(name):
    game = zs.load(name)
    policy = zs.games.UniformPolicy(game.spec, 0)
    assert zs.solve(game).value == pytest.approx(game.evaluator.value(), abs=1e-12)
    assert zs.best_response(game, policy).value == pytest.approx(game.evaluator.worst_case(policy))


def test_policies_of_the_user_see_the_simulators_states():
    def left_or_right(guard, step):
        return {0: 0.25, 2: 0.75} if (guard + step) % 2 else {1: 1}

    wanted = zs.evaluate(
        ring_rules(horizon=6), lambda s, step: left_or_right(s[0], step), "uniform"
    )
    found = zs.evaluate(
        ring("dataclass", horizon=6), lambda s, step: left_or_right(s.guard, step), "uniform"
    )
    assert found.max_exploited == pytest.approx([wanted.lower] * 3)
    assert found.gap_found == pytest.approx([wanted.nash_conv] * 3)
    stay = zs.Policy.batched(lambda states, step: np.eye(3)[1 + 0 * states["guard"]])
    reply = zs.best_response(batched_ring(as_dict=True), stay, "max")
    assert reply.value == pytest.approx(zs.evaluate(ring_rules(horizon=6), {1: 1}).lower)
    with pytest.raises(zs.InputError, match="must be a Policy"):  # its rows would have no meaning
        zs.evaluate(ring(horizon=6), np.full((12, 3), 1 / 3))


def test_a_run_is_scored_by_a_listing_that_its_learner_never_sees():
    scored, plain = (zs.learn(ring(horizon=6), episodes=300, score=x) for x in (True, False))
    report = zs.evaluate(ring_rules(horizon=6), plain.max_policy, plain.min_policy)
    assert (scored.value, scored.nash_conv) == pytest.approx((report.value, report.nash_conv))
    assert scored.steps == plain.steps and plain.nash_conv is None


def test_a_start_may_be_drawn_until_it_is_fit():
    def reset(rng):
        while True:
            rooms = rng.integers(4, size=2)
            if rooms[0] < rooms[1]:
                return Rooms(rooms[0], [rooms[1]])

    solution = zs.solve(once(lambda s, a, b, rng: (None, s.others[0]), reset))
    assert solution.value == pytest.approx((1 + 2 * 2 + 3 * 3) / 6, abs=1e-14)


def test_a_rare_attack_counts():
    def step(state, a, b, rng):
        return None, -50.0 * (rng.random() < 0.02) if b else -0.1

    estimate = zs.evaluate(zs.Simulator(lambda rng: 0, step, (1, 2), 1), "uniform")
    assert estimate.max_exploited == pytest.approx((-1, -1, -1))
    assert estimate.exploiters["max"].probabilities(0) == {0: 0, 1: 1}


def once(step, reset=lambda rng: 0, **options):
    return zs.Simulator(reset, step, (2, 2), **{"horizon": 2, **options})


PRIVATE, OWN = np.random.default_rng(1), random.Random(1)
ELSEWHERE = {
    "random.random": lambda: random.random(),
    "np.random.rand": lambda: np.random.rand(),  # noqa: NPY002
    "PRIVATE": lambda: PRIVATE.random(),
    "OWN": lambda: OWN.random(),
    "default_rng": lambda: np.random.default_rng().random(),
    "random.Random": lambda: random.Random().random(),
}


@pytest.mark.parametrize("source", ELSEWHERE)
def test_chance_from_elsewhere_is_found_however_rare(source):
    def step(state, a, b, rng):
        rare = state == 1 and rng.random() < 1e-9 and ELSEWHERE[source]() < 1e-9
        return 1, 1e30 * rare

    before = random.getstate()
    with pytest.raises(zs.InputError, match=rf"line \d+ \(`\"{source}\".* from another source"):
        zs.solve(once(step))
    assert random.getstate() == before


@dataclass(frozen=True)
class Aged:
    age: int = field(compare=False)


class Secretive:
    def reset(self, rng):
        self.secret = rng.integers(2)
        return 0

    def step(self, state, a, b, rng):
        return None, float(a == self.secret)


class Keeping:
    def reset(self, rng):
        self.luck = rng.random()
        return 0

    def step(self, state, a, b, rng):
        return None, float(self.luck < 0.5)


def exploding(state, a, b, rng):
    total = 1.0
    while rng.random() < 0.5:
        total *= 2
    return None, total


def biased_when_sampled(state, a, b, rng):
    return None, float(rng.random() < (0.55 if type(rng) is np.random.Generator else 0.4))


@dataclass(frozen=True)
class Place:
    x: float


LEAK = r"drawn at test_listing.py, line \d+ .* reaches the state or the reward"
DECK = [0, 1, 2, 3]
REFUSED = {
    "reward": (once(lambda s, a, b, rng: (None, rng.random())), LEAK),
    "tuple": (once(lambda s, a, b, rng: ((1, rng.uniform(0, 2)), 0)), LEAK),
    "dict": (once(lambda s, a, b, rng: ({"x": rng.random(2)}, 0)), LEAK),
    "dataclass": (once(lambda s, a, b, rng: (Place(rng.random()), 0)), LEAK),
    "array": (once(lambda s, a, b, rng: (s + rng.random(2), 0), lambda rng: np.zeros(2)), LEAK),
    "start": (once(lambda s, a, b, rng: (None, 0), lambda rng: rng.random()), LEAK),
    "rarely": (once(lambda s, a, b, rng: (min(1e9 * rng.random(), 1), 0)), LEAK),
    "batch": (paid(lambda states, rng: rng.random(len(states))), LEAK),
    "normal": (paid(lambda s, rng: rng.normal(s)), r"line \d+ .* uses rng.normal"),
    "by position": (paid(lambda s, rng: np.arange(len(s)) % 2), "which no replay gave"),
    "secret": (once((x := Secretive()).step, x.reset), "outside (its|the) state"),
    "kept": (once((x := Keeping()).step, x.reset), "kept outside the state"),
    "clock": (once(lambda s, a, b, rng: (None, time.perf_counter_ns() % 7)), "no replay gave"),
    "chances": (once(biased_when_sampled), "do not have the chances"),
    "endless": (once(exploding), r"while rng.random.* is in a loop"),
    "deck": (
        once(lambda s, a, b, rng: (rng.shuffle(DECK), DECK[0])),
        r"line \d+ .* shuffle a copy",
    ),
    "key": (once(lambda s, a, b, rng: (s + 1, s), key=lambda s: 0), "have the same key"),
    "equality": (once(lambda s, a, b, rng: (Aged(1), s.age), lambda rng: Aged(0)), "same key"),
    "object": (once(lambda s, a, b, rng: (None, 0), lambda rng: object(), key=id), "dataclasses"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_listed_is_refused_with_its_cause(name):
    game, cause = REFUSED[name]
    with pytest.raises(UnlistableError, match=cause):
        list_game(game)


def test_too_many_states_are_refused(monkeypatch):
    monkeypatch.setattr(met, "MOST_OBJECTS", 500)
    monkeypatch.setattr(walk, "MOST_DEPTH", 20)
    with pytest.raises(zs.InputError, match="more than 500 states"):
        zs.solve(once(lambda s, a, b, rng: (4 * s + 2 * a + b + 1, 0), horizon=30))
    with pytest.raises(zs.InputError, match="new states after 20 steps"):
        zs.solve(once(lambda s, a, b, rng: (s + 1, 0), horizon=None, discount=0.5))


def test_the_others_go_on_by_sampling(monkeypatch):
    noisy = once(lambda s, a, b, rng: (None, a + rng.normal()), horizon=1)
    assert zs.learn(noisy, episodes=50).nash_conv is None
    assert not zs.match(noisy, "uniform", "uniform").exact
    monkeypatch.setattr(exact, "LISTING_SECONDS", 0.0)
    assert zs.learn(ring(horizon=2), episodes=50).nash_conv is None


def test_a_number_that_the_simulator_kept_does_it_no_harm():
    total = [0.0]

    def step(state, a, b, rng):
        total[0] += (u := rng.random())
        return None, float(u < 0.5)

    assert zs.learn(once(step), episodes=200).episodes == 200
    assert 50 < float(total[0]) < 1000


SCRIPT = """
import numpy as np
import zerosum as zs

def step(state, a, b, rng):
    return None, (3 - 2 * a) * (a == b) * (DRAW < 0.5)

game = zs.Simulator(lambda rng: np.zeros(2), step, (2, 2), horizon=1)
"""


def test_the_command(tmp_path, capsys):
    script, folder = tmp_path / "guess.py", str(tmp_path / "solved")
    script.write_text(SCRIPT.replace("DRAW", "rng.random()"))
    main(["solve", str(script), "--out", folder, "--json"])
    assert json.loads(capsys.readouterr().out)["value"] == pytest.approx(0.375)
    main(["evaluate", str(script), folder, "--json"])
    found = json.loads(capsys.readouterr().out)
    assert found["exact"] and found["max_exploited"]["low"] == pytest.approx(0.375)
    script.write_text(SCRIPT.replace("DRAW", "rng.normal()"))
    with pytest.raises(SystemExit, match="2"):
        main(["solve", str(script)])
    assert "guess.py, line 6" in capsys.readouterr().err
