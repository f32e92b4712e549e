"""`Game.from_rules`."""

from dataclasses import dataclass, field
from functools import cache
from itertools import count, product

import numpy as np
import pytest
from pytest import approx

import zerosum as zs
from zerosum.errors import TooLargeError
from zerosum.games.known import from_rules


def game(start="s", actions=(["a"], ["b"]), outcomes=((1, None, 0),), **options):
    return zs.Game.from_rules(start, lambda _: actions, lambda *_: outcomes, **options)


@pytest.mark.parametrize("stones", [9, 12])
def test_players_may_take_turns(stones):
    def actions(state):
        takes = range(1, min(state[0], 3) + 1)
        return (takes, ()) if state[1] > 0 else (None, takes)

    def outcomes(state, a, b):
        left = state[0] - (a or b)
        return [(1, (left, -state[1]), 0) if left else (1, None, state[1])]

    solution = zs.solve(zs.Game.from_rules((stones, 1), actions, outcomes))
    assert solution.value == (1 if stones % 4 else -1)  # Nim: leave a multiple of four
    assert solution.max_policy.probabilities((5, 1)) == {1: 1, 2: 0, 3: 0}
    assert solution.min_policy.probabilities((5, 1)) == {None: 1}


def test_random_rewards_count_by_their_mean_and_widen_the_range():
    dice = game(outcomes=[(0.25, "s", 8), (0.5, "s", -2), (0.25, None, 0)], horizon=2)
    assert zs.solve(dice).value == approx(1.75)
    assert dice.spec.reward_range == (-2, 8)
    assert dice.environment().spec.return_range == (-4, 16)


@pytest.mark.parametrize("start", [{1: 0.25, 5: 0.75}, [(0.25, 1), (0.5, 5), (0.25, 5), (0, 9)]])
def test_the_start_may_be_random(start):
    built = zs.Game.from_rules(start, lambda _: ((), ()), lambda state, a, b: [(1, None, state)])
    assert built.start == {1: 0.25, 5: 0.75}
    assert zs.solve(built).value == 4


def test_states_past_the_horizon_or_of_no_chance_are_never_asked_about():
    asked = []

    def outcomes(state, a, b):
        asked.append(state)
        return [(1, state + 1, 1), (0, "impossible", 0)]

    assert zs.solve(zs.Game.from_rules(0, lambda _: ([0], [0]), outcomes, 3)).value == 3
    assert asked == [0, 1, 2]


def test_a_key_merges_states_that_cannot_be_hashed():
    def outcomes(state, a, b):
        return [(1, None, sum(state)) if len(state) == 3 else (1, [*state, a], 0)]

    built = zs.Game.from_rules(
        {(): 1}, lambda _: ([1, 2], ()), outcomes, key=lambda state: tuple(sorted(state))
    )
    assert len(built.spec.states) == 1 + 2 + 3 + 4
    assert zs.solve(built).value_at([2, 1]) == 5


@pytest.mark.parametrize("seed", range(20))
def test_cycles_and_the_longest_play_are_found_in_random_graphs(seed):
    rng = np.random.default_rng(seed)
    edges = np.triu(rng.random((8, 8)) < 0.4, 1)
    edges[tuple(rng.integers(8, size=2))] = True
    reaches = np.linalg.matrix_power(np.eye(8) + edges, 8) @ edges > 0
    cycling = [state for state in range(8) if reaches[0, state] and reaches[state, state]]

    def build():
        def actions(state):
            return [*np.flatnonzero(edges[state]).tolist(), None], ()

        return zs.Game.from_rules(0, actions, lambda state, a, b: [(1, a, 1)])

    @cache
    def longest(state):
        return 1 + max(map(longest, np.flatnonzero(edges[state])), default=0)

    if cycling:
        assert build().spec.steps is None
        with pytest.raises(zs.InputError, match=f"through the states? {cycling}".replace(", ", "")):
            zs.solve(build())
    else:
        assert build().spec.steps == zs.solve(build()).value == longest(0)


def test_endless_new_states_are_refused_at_the_limit():
    fresh = count(1)
    with pytest.raises(TooLargeError, match="limit of 50 states: raise max_states"):
        zs.Game.from_rules(0, lambda _: ((), ()), lambda *_: [(1, next(fresh), 0)], max_states=50)
    assert next(fresh) == 51


def test_a_game_of_exactly_the_limit_is_accepted():
    def outcomes(state, a, b):
        return [(1, state - 1 or None, 1)]

    assert len(zs.Game.from_rules(50, lambda _: ((), ()), outcomes, max_states=50).table) == 50


def test_too_many_joint_actions_are_refused_before_any_is_tried():
    with pytest.raises(TooLargeError, match="joint actions and outcomes"):
        game(actions=(range(5000), range(5000)), outcomes="never read")


def test_endless_outcomes_are_refused(monkeypatch):
    monkeypatch.setattr(from_rules, "MAX_STATES", 10)
    with pytest.raises(TooLargeError, match="joint actions and outcomes"):
        game(outcomes=((1e-3, None, reward) for reward in range(1000)), max_states=10)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcomes": [(0.5, None, 0)]}, r"state 's', actions \('a', 'b'\).* sum to 0.5,"),
        ({"outcomes": []}, "sum to 0,"),
        ({"outcomes": [(2, None, 0), (-1, None, 0)]}, "state 's'.* -1 is negative"),
        ({"outcomes": [(np.nan, None, 0)]}, "nan is negative or NaN"),
        ({"outcomes": [(1, None, np.inf)]}, "the reward is inf"),
        ({"outcomes": [(1, None, 10**400)]}, "an outcome must be"),
        ({"outcomes": [(1, None)]}, r"must be \(probability, next state, reward\)"),
        ({"outcomes": (1, None, 0)}, r"must be \(probability, next state, reward\)"),
        ({"outcomes": None}, "outcomes must return a list"),
        ({"outcomes": [(1, [object()], 0)]}, "give the game a key="),
        ({"actions": (2, 2)}, "two lists of hashable actions"),
        ({"actions": (["a"],)}, "two lists of hashable actions"),
        ({"actions": (["a", "a"], ["b"])}, "lists an action twice"),
        ({"start": None}, "start must be a state"),
        ({"start": {"s": 0.5}}, "start: the probabilities sum to 0.5"),
        ({"start": [1, 2]}, "start must be a hashable state"),
        ({"max_states": 0}, "max_states must be a whole number"),
        ({"key": "name"}, "key must be a function"),
    ],
)
def test_bad_rules_are_refused_with_the_cause(changes, message):
    with pytest.raises(zs.InputError, match=message):
        game(**changes)


def test_rules_must_be_functions():
    with pytest.raises(zs.InputError, match="actions must be a function"):
        zs.Game.from_rules(0, (2, 2), lambda *_: [(1, None, 0)])
    with pytest.raises(zs.InputError, match="outcomes must be a function"):
        zs.Game.from_rules(0, lambda _: ((), ()), {})


@pytest.mark.parametrize("step", [lambda a, b: 1, lambda a, b: a - b, lambda a, b: a == b == 29])
def test_a_counter_without_end_is_refused_long_before_every_move_is_tried(step):
    calls = count()

    def outcomes(state, a, b):
        next(calls)
        return [(1, state + step(a, b), 0)]

    with pytest.raises(zs.InputError, match="outgrows the limit"):
        zs.Game.from_rules(0, lambda _: (range(30), range(30)), outcomes, discount=0.9)
    assert next(calls) < 400_000  # the limit is 20 million


@pytest.mark.parametrize("horizon", [None, 60])
def test_looking_ahead_refuses_no_game_that_just_fits(horizon, monkeypatch):
    monkeypatch.setattr(from_rules, "_SCOUT_AFTER", 20)

    def build(max_states):
        def outcomes(state, a, b):
            return [(1, None if state == 60 and not horizon else state + 1, a == b)]

        listings = ("xy", "xy")
        return zs.Game.from_rules(0, lambda _: listings, outcomes, horizon, max_states=max_states)

    assert zs.solve(build(61)).value == pytest.approx(30 if horizon else 30.5)
    with pytest.raises(zs.InputError, match="limit of 60 states"):
        build(60)


@pytest.mark.parametrize("remember", [lambda past: past + "move " * 20, lambda past: (past, 0)])
def test_states_that_keep_their_history_are_refused_before_memory_runs_out(remember):
    with pytest.raises(zs.InputError, match="history"):
        zs.Game.from_rules(
            "", lambda _: ([0], [0]), lambda past, a, b: [(1, remember(past), 0)], discount=0.9
        )


def test_actions_that_print_alike_are_refused_and_never_merged():
    @dataclass(frozen=True)
    class Card:
        rank: int
        suit: str = field(repr=False)

    def actions(state):
        return [Card(1, "hearts"), Card(1, "spades")], []

    with pytest.raises(zs.InputError, match="both print as"):
        zs.Game.from_rules(0, actions, lambda *_: [(1, None, 0)])
    with pytest.raises(zs.InputError, match="both print as"):
        zs.learn(zs.Simulator(lambda rng: 0, lambda *_: (None, 0), actions, 1), episodes=1)


@pytest.mark.parametrize("state", [float("nan"), (1, (np.float32("nan"), 2))])
def test_a_state_that_holds_nan_is_refused(state):
    with pytest.raises(zs.InputError, match="holds NaN"):
        zs.Game.from_rules({state: 0.5, 1: 0.5}, lambda s: ([0], []), lambda *_: [(1, None, 0)])


def test_a_policy_of_dataclass_states_is_saved_and_found_again_either_way(tmp_path):
    @dataclass(frozen=True)
    class Door:
        number: int

    starts = {Door(0): 0.5, Door(1): 0.5}
    game = zs.Game.from_rules(
        starts, lambda s: ([0, 1], []), lambda s, a, b: [(1, None, a == s.number)]
    )
    solution = zs.solve(game)
    zs.save(solution, tmp_path)
    alone = zs.load_run(tmp_path)
    assert alone.max_policy.probabilities(Door(1))[1] == 1
    assert zs.evaluate(game, alone.max_policy).lower == 1
    assert zs.evaluate(alone.game, solution.max_policy).lower == 1


def random_rules(seed):
    """Forty states, with impossible and repeated outcomes, given in several forms."""
    rng = np.random.default_rng(seed)
    shapes, laws = rng.integers(0, 4, (40, 2)).tolist(), {}

    def outcomes(state, a, b):
        if (state, a, b) not in laws:
            size = rng.integers(1, 4)
            weights = rng.integers(0, 3, size) + np.eye(size)[0]
            following = [None if x < 0 else (x,) for x in rng.integers(-4, 40, size).tolist()]
            paid = rng.integers(0, 2, size).tolist()
            laws[state, a, b] = list(zip(weights / weights.sum(), following, paid, strict=True))
        law = laws[state, a, b]
        return [law, iter(law), [[str(p), x, r] for p, x, r in law]][state[0] % 3]

    return lambda state: (range(shapes[state[0]][0]), set(range(shapes[state[0]][1]))), outcomes


@pytest.mark.parametrize("seed", range(6))
def test_the_table_holds_the_rules_however_they_fall_into_batches(seed, monkeypatch):
    monkeypatch.setattr(from_rules, "_BATCH", 1 + 3 * seed)
    monkeypatch.setattr(from_rules, "_PENDING", 20 - 3 * seed)
    actions, outcomes = random_rules(seed)
    built = zs.Game.from_rules({(1,): 0.5, (2,): 0.5}, actions, outcomes, discount=0.9)
    met, expected = [(1,), (2,)], []
    for state in met:
        for a, b in product(*(sorted(listed) or [None] for listed in actions(state))):
            for p, following, reward in outcomes(state, a, b):
                if float(p):
                    expected.append((state, a, b, following, reward, approx(float(p))))
                    met += [] if following is None or following in met else [following]
    states, (first, second) = built.spec.states, built.spec.actions
    assert list(states) == met
    assert expected == [
        (states[row], first[a], second[b], None if over else states[following], reward, p)
        for row, a, b, p, reward, following, over in zip(*built.table.outcomes(), strict=True)
    ]


def test_equal_lotteries_are_stored_once():
    def outcomes(state, a, b):
        return [(0.5, (state + 1) % 3000, a - b), (0.5, None, a - b)]

    built = zs.Game.from_rules(0, lambda _: (range(2), range(2)), outcomes, discount=0.9)
    assert len(built.table.lotteries) == 3000


@pytest.mark.parametrize("fault", [[(0.5, None, 0)], [(1, None)], [(1, None, "x")], None])
@pytest.mark.parametrize("state", [0, 455, 456, 1500])
def test_the_first_fault_is_named_whatever_follows_from_it(fault, state):
    def outcomes(at, a, b):
        if (at, a, b) == (state + 1, 0, 0):
            raise ZeroDivisionError
        if at > state or (at, a, b) == (state, 1, 2):
            return fault
        return [(1, at + 1, 0)]

    with pytest.raises(zs.InputError, match=rf"state {state}, actions \(1, 2\)"):
        zs.Game.from_rules(0, lambda _: (range(3), range(3)), outcomes)


@pytest.mark.parametrize("following", [np.nan, (1, np.nan), (1, ("a", np.nan)), [np.nan]])
def test_a_next_state_that_holds_nan_is_refused(following):
    with pytest.raises(zs.InputError, match="holds NaN"):
        game(outcomes=[(1, following, 0)])


def test_a_key_of_none_does_not_end_the_game():
    assert zs.solve(game(outcomes=[(1, "t", 1)], key=lambda _: None, horizon=3)).value == 3
