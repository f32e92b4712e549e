"""The arena's games against rules written one state at a time, and against closed forms."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from pytest import approx

import zerosum as zs
from zerosum.games import SEATS, as_policy

MOVES = (-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)


def field(state, a, b):
    """On 5 by 4 cells."""
    for order in (0, 1), (1, 0):
        places, owner, goal = [state[:2], state[2:4]], state[4], 0
        for seat in order:
            row, column = np.add(places[seat], MOVES[(a, b)[seat]]).tolist()
            if seat == owner and row in (1, 2, 3) and column in (-1, 4):
                goal = np.sign(column)
            elif (row, column) == places[1 - seat]:
                owner = 1 - seat
            elif row in range(5) and column in range(4):
                places[seat] = row, column
        yield 0.5, None if goal else (*places[0], *places[1], owner), goal


def tron(state, a, b):
    """On 4 by 4 cells."""
    heads = [np.add(divmod(state.index(1, 16 * s) % 16, 4), MOVES[(a, b)[s]]) for s in SEATS]
    cells = [4 * row + column for row, column in heads]
    safe = [min(x) >= 0 and max(x) < 4 and not state[32 + cells[s]] for s, x in enumerate(heads)]
    if not all(safe) or cells[0] == cells[1]:
        return [(1, None, int(safe[0]) - int(safe[1]))]
    trails = [int(state[32 + cell] or cell in cells) for cell in range(16)]
    return [(1, (*(int(x == cell) for cell in cells for x in range(16)), *trails), 0)]


def sumo(state, a, b):
    """Of size 1."""
    after = state[0] - a, state[1] - b, state[2] + (a > b) - (a < b)
    return [
        (1, None, np.sign(after[2])) if abs(after[2]) > 1 or after[:2] == (0, 0) else (1, after, 0)
    ]


def bids(state, a, b):
    """With 4 cards."""
    after, prize = list(state), sum(state[:4])
    after[a] = after[4 + b] = 0
    after[8] += prize * ((a > b) - (a < b))
    return [(1, tuple(after), 0) if prize > 1 else (1, None, np.sign(after[8]))]


def gate(state, a, b):
    """Of width 5, with a reach of 0."""
    guard, speed, runner, pace, distance, left = state
    ran = min(max(runner + min(max(pace + b % 3 - 1, -1), 1), 0), 4)
    for chance, push in (2 / 3, a - 1), (1 / 3, 0):
        slid = min(max(guard + min(max(speed + push, -2), 2), 0), 4)
        after = slid, slid - guard, ran, ran - runner, distance - (b > 2), left - 1
        if after[4] == 0:
            yield chance, None, 1 if slid == ran else -1
        else:
            yield (chance, after, 0) if after[5] >= after[4] else (chance, None, 1)


def tron_start(first, second):
    planes = {first}, {second}, {first, second}
    return tuple(int(cell in plane) for plane in planes for cell in range(16))


# name: the first states, the legal actions and the outcomes
ACCOUNTS = {
    "field:rows=5,columns=4,discount=0.8": (
        [(2, 1, 2, 2, 0), (2, 1, 2, 2, 1)],
        lambda state: (range(5), range(5)),
        field,
    ),
    "tron:rows=4,columns=4": (
        [tron_start(*heads) for heads in ((0, 15), (5, 10), (1, 9), (4, 6))],
        lambda state: (range(4), range(4)),
        tron,
    ),
    "sumo:coins=9,size=1,most=4": (
        [(9, 9, 0)],
        lambda state: [range(1, min(coins, 4) + 1) or [0] for coins in state[:2]],
        sumo,
    ),
    "bids:cards=4": (
        [(1,) * 8 + (0,)],
        lambda state: [[card for card in range(4) if state[4 * s + card]] for s in SEATS],
        bids,
    ),
    "gate:width=5,length=3,spare=1,reach=0": (
        [(2, 0, place, 0, 3, 4) for place in range(5)],
        lambda state: (range(3), range(6)),
        gate,
    ),
}


def uneven(state, actions, seat):
    """Goes by every number of the state, and differs between the seats."""
    phase = np.cos(np.arange(len(state)) + seat) @ state
    weights = np.exp(np.sin(phase * (1 + np.array(actions))))
    return dict(zip(actions, (weights / weights.sum()).tolist(), strict=True))


@pytest.mark.parametrize("name", ACCOUNTS)
def test_scores_are_those_of_the_rules_written_state_by_state(name):
    (starts, actions, outcomes), game = ACCOUNTS[name], zs.load(name)
    known = zs.Game.from_rules(
        dict.fromkeys(starts, 1 / len(starts)),
        actions,
        lambda *move: list(outcomes(*move)),
        horizon=game.horizon,
        discount=game.discount,
    )

    def policy(seat):
        chances = cache(lambda state: uneven(state, actions(state)[seat], seat))
        return lambda state, step: chances(tuple(map(int, state)))

    pair = [policy(seat) for seat in SEATS]
    report, evaluator = zs.evaluate(known, *pair), game.evaluator
    scores = evaluator.score([as_policy(pair[seat], game.spec, seat) for seat in SEATS])
    assert (scores["lower"], scores["upper"]) == approx((report.lower, report.upper), abs=1e-7)
    assert evaluator.value() == approx(report.value, abs=1e-7)


def test_a_picture_shows_the_same_game_and_is_scored_alike():
    plain, pictured = (
        zs.load("field", rows=3, columns=5, discount=0.7, picture=x) for x in (False, True)
    )
    positions = plain.evaluator.listing.positions
    pictures = pictured.rules.shown(positions)
    assert pictures.shape[1:] == (84, 84) and pictures.dtype == np.uint8
    assert len(positions) == len({picture.tobytes() for picture in pictures}) == 15 * 14 * 2
    a, b = np.random.default_rng(0).integers(5, size=(2, len(positions)))
    after, *paid = plain.step(positions, a, b, np.random.default_rng(1))
    shown, *also_paid = pictured.step(pictures, a, b, np.random.default_rng(1))
    assert np.array_equal(shown, pictured.rules.shown(after)) and np.array_equal(paid, also_paid)

    def chase(columns):  # max steps towards the ball's column, and then to the right
        return np.eye(5)[np.where(columns[1] < columns[0], 2, 3)]

    def by_numbers(states, step):
        return chase((states[:, 1], np.where(states[:, 4], states[:, 3], states[:, 1])))

    def by_pixels(states, step):
        return chase([(states == shade).any(axis=1).argmax(axis=1) // 16 for shade in (85, 255)])

    first, second = (
        game.evaluator.worst_case(as_policy(zs.Policy.batched(rule), game.spec, 0))
        for game, rule in ((plain, by_numbers), (pictured, by_pixels))
    )
    assert first == approx(second) and first != approx(0, abs=0.01)
    assert plain.fingerprint != pictured.fingerprint


def test_the_chauffeur_moves_as_in_the_fixed_plane():
    """The car starts at the origin, faces north and turns clockwise. Places are complex."""
    game, rng = zs.load("chauffeur"), np.random.default_rng(0)
    states, a, b = rng.uniform(-1, 1, (500, 2)), rng.integers(3, size=500), np.arange(500) % 8
    after, rewards, over = game.step(states, a, b, rng)
    walker = states @ [1, 1j] + 0.06j * np.exp(-0.25j * np.pi * b)
    offset = (walker - 0.2j * np.exp(-0.1j * (a - 1))) * np.exp(0.2j * (a - 1))
    assert after @ [1, 1j] == approx(offset)
    assert np.array_equal(over, abs(offset) < 0.4) and np.array_equal(rewards, over) and over.any()


def test_the_pendulum_falls_away_from_upright_unless_a_torque_holds_it():
    angle = np.arcsin(0.26)  # where gravity's 15 sin equals 3 times a torque of 1.3
    states = np.tile([np.cos(angle), np.sin(angle), 0], (2, 1))
    moves = np.array([1, 2]), np.array([0, 1])
    after, rewards, _ = zs.load("pendulum").step(states, *moves, np.random.default_rng(0))
    assert after[0] == approx(states[0]) and after[1, 2] == approx(0.05 * 15 * 0.26)
    assert rewards == approx([-(angle**2) - 0.001, -(angle**2)])


@pytest.mark.parametrize("seat", SEATS)
def test_a_planned_reply_is_nearly_the_best_sequence_of_moves_and_never_better(seat):
    game, own = zs.load("pendulum:horizon=4"), 2
    rng, counts = np.random.default_rng(0), (5, 3)
    starts, returns = game.reset(2000, rng), []
    for replies in product(range(counts[1 - seat]), repeat=4):
        states, total = starts, 0
        for reply in replies:
            moves = np.full((2, 2000), [[reply], [own]] if seat else [[own], [reply]])
            states, rewards, _ = game.rules.move(states, *moves)
            total = total + rewards
        returns.append(total)
    sign = 1 if seat else -1
    best = np.max(sign * np.array(returns), axis=0).mean()
    found = game.evaluator.worst_case(as_policy(np.eye(counts[seat])[own], game.spec, seat))
    assert best - 0.02 < sign * found <= best + 1e-9


def test_states_are_listed_only_for_a_score_and_a_folder_finds_its_game(tmp_path):
    game = zs.load("bids:cards=3")
    zs.learn(game, hypotheses="tabular", episodes=50, score=False)
    assert "listing" not in vars(game.evaluator)
    assert game.spec.reward_range is game.spec.return_range is game.spec.features is None
    run = zs.learn(game, hypotheses="tabular", episodes=2000, replan=0.5, out=tmp_path / "run")
    assert run.value == approx(0, abs=1e-9) and run.nash_conv < 0.1
    assert zs.load_run(tmp_path / "run").game.fingerprint == game.fingerprint


@pytest.mark.parametrize(
    "name",
    ["tron:rows=6", "bids:cards=9", "field:columns=3", "field:picture=no", "pendulum:grid=2"],
)
def test_a_size_that_cannot_be_played_or_scored_is_refused(name):
    with pytest.raises(zs.InputError, match=name.partition(":")[2].partition("=")[0]):
        zs.load(name)
