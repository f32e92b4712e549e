"""`Rules` and `Game.from_batched_rules`."""

import numpy as np
import pytest
from pytest import approx

import zerosum as zs
from zerosum.errors import TooLargeError
from zerosum.games import SEATS, as_policy, play
from zerosum.games.known import levels, rules_blocks, rules_engine
from zerosum.planning import expected_return

SIZE = 30
PAYOFFS = np.random.default_rng(0).uniform(-1, 2, (SIZE, 6, 5))
SHUFFLED = np.random.default_rng(1).permutation(SIZE)  # the height of each state
STATE_AT = np.argsort(SHUFFLED)


class Descent(zs.Rules):
    """Legal actions that vary, levels out of order, and chance that pays, as in `descent`."""

    states, chances, start = SIZE, SIZE, int(STATE_AT[-1])
    actions = (range(6), "vwxyz")

    def legal(self, states):
        heights = SHUFFLED[states]
        return np.arange(6)[:, None] <= heights % 6, np.arange(5)[:, None] >= heights % 5

    def move(self, states, a, b):
        below = SHUFFLED[states] - 1 - (a + b) % 3
        landing = np.where(a == b, SIZE + below, STATE_AT[below])
        return np.where(below < 0, self.END, landing), PAYOFFS[SHUFFLED[states], a, b]

    def chance(self, positions):
        heights = positions - SIZE
        return [
            (0.5, STATE_AT[heights], 1),
            (0.3, STATE_AT[heights // 2], -heights),
            (0.2, self.END, 3),
        ]

    def level(self, states):
        return 1 + np.where(states < SIZE, SHUFFLED[states % SIZE], states - SIZE)

    def label(self, state):
        return f"height {SHUFFLED[state]}"

    def code(self, label):
        return STATE_AT[int(label.split()[1])]


def descent(**clock):
    def actions(state):
        height = int(state.split()[1])
        return range(height % 6 + 1), "vwxyz"[height % 5 :]

    def outcomes(state, a, letter):
        height, b = int(state.split()[1]), "vwxyz".index(letter)
        below, paid = height - 1 - (a + b) % 3, PAYOFFS[height, a, b]
        if below < 0 or a != b:
            return [(1, None if below < 0 else f"height {below}", paid)]
        falls = (0.5, f"height {below}", paid + 1), (0.3, f"height {below // 2}", paid - below)
        return [*falls, (0.2, None, paid + 3)]

    return zs.Game.from_rules(f"height {SIZE - 1}", actions, outcomes, **clock)


def changed(**parts):
    return type("Changed", (Descent,), parts)()


def no_levels(self, states):
    return None


@pytest.mark.parametrize("clock", [{}, {"discount": 0.8}, {"discount": 0}, {"horizon": 4}])
@pytest.mark.parametrize("rules", [Descent(), changed(level=no_levels)], ids=["levels", "tables"])
def test_batched_rules_agree_with_plain_ones(rules, clock):
    game, plain = zs.Game.from_batched_rules(rules, **clock), descent(**clock)
    solution = zs.solve(game)
    assert solution.value == approx(zs.solve(plain).value, abs=1e-12)
    assert zs.evaluate(plain, solution.max_policy, solution.min_policy).nash_conv < 1e-12
    ours, theirs = (zs.evaluate(each, "uniform", "uniform") for each in (game, plain))
    assert (ours.lower, ours.upper) == approx((theirs.lower, theirs.upper), abs=1e-12)


@pytest.mark.parametrize("name", ["goofspiel:cards=4", "oshi-zumo:coins=9,size=1"])
def test_the_size_of_blocks_does_not_change_the_answer(name, monkeypatch):
    usual = zs.solve(name)
    monkeypatch.setattr(rules_blocks, "STATES_PER_CHUNK", 37)
    monkeypatch.setattr(rules_blocks, "_CELLS_PER_BLOCK", 50)
    monkeypatch.setattr(levels, "_SPAN", 100)
    monkeypatch.setattr(rules_engine, "_KEPT_CELLS", 0)
    small = zs.solve(name)
    assert all(small.value_at(s) == usual.value_at(s) for s in list(usual.game.spec.states)[::7])


def test_rules_with_levels_are_solved_without_a_table(monkeypatch):
    monkeypatch.setattr(rules_engine, "MAX_TABLE_CELLS", 0)
    game = zs.Game.from_batched_rules(Descent())
    assert zs.solve(game).value == approx(zs.solve(descent()).value)
    with pytest.raises(TooLargeError, match="joint actions"):
        _ = game.table


def test_the_environment_follows_the_same_rules():
    game = zs.Game.from_batched_rules(Descent(), discount=0.9)
    policies = tuple(as_policy("uniform", game.spec, seat) for seat in SEATS)
    batches = play(game.environment(), policies, 20_000, np.random.default_rng(0))
    returns = np.concatenate([batch.returns for batch in batches])
    error = returns.std() / np.sqrt(len(returns))
    assert returns.mean() == approx(expected_return(game, *policies), abs=4 * error)


class Endless(zs.Rules):
    states, actions = 10**15, ((0, 1), (0, 1))

    def __init__(self, prize=1):
        self.prize = prize

    def move(self, states, a, b):
        return (2 * states + a) % self.states, self.prize * (a == b)


def test_a_game_past_the_limits_can_still_be_learned():
    game = zs.Game.from_batched_rules(Endless(), horizon=2)
    with pytest.raises(TooLargeError, match=r"1,000,000,000,000,000 states.* can still be learned"):
        zs.solve(game)
    assert zs.learn(game, episodes=300).episodes == 300
    assert game.fingerprint != zs.Game.from_batched_rules(Endless(2), horizon=2).fingerprint


def test_large_rules_need_levels_or_a_clock():
    with pytest.raises(TooLargeError, match=r"level\(\), or give a horizon or a discount"):
        zs.Game.from_batched_rules(Endless())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("goofspiel:cards=12", "positions, past the limit"),
        ("oshi-zumo:coins=1000", "joint actions"),
    ],
)
def test_catalogue_games_past_the_limits_are_refused(name, message):
    with pytest.raises(TooLargeError, match=message):
        zs.solve(name)


def always(*result):
    return lambda *_: result


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"states": 0}, "states must be a whole number"),
        ({"states": 2**70}, "states is .* past the limit"),
        ({"chances": -1}, "chances must be a whole number"),
        ({"start": 2 * SIZE}, "not one of their 60 positions"),
        ({"start": SIZE + 3}, "may neither pay nor end the game"),
        ({"actions": (6, 5)}, "actions must be two lists"),
        ({"actions": ([], "vwxyz")}, "actions must be two lists"),
        ({"reward_range": (1, 0)}, "reward_range must be two finite numbers"),
        ({"chance": zs.Rules.chance}, r"must define chance\(\)"),
        ({"legal": always(True)}, r"legal\(\) must give its answers as"),
        ({"legal": always(True, False)}, "no action in state 'height"),
        ({"legal": always(np.ones((6, 1)), True)}, r"legal\(\) must give bool values"),
        ({"legal": always(np.ones((7, 1), bool), True)}, r"broadcast to \[6, "),
        ({"move": lambda *_: None}, r"move\(\) must give its answers as \(positions, rewards\)"),
        ({"move": always(0.5, 0)}, r"move\(\) must give int64 values"),
        ({"move": always(2 * SIZE, 0)}, r"state 'height 0', actions \(0, 'v'\).* not 60"),
        ({"move": always(-2, 0)}, "a position below 60 or END"),
        ({"move": always(-1, np.nan)}, "a finite reward, not -1 and nan"),
        ({"move": lambda self, states, a, b: (states, 0)}, r"'height 0' leads .* level\(\) is not"),
        ({"move": always(0, 1), "level": no_levels}, "for ever through the state 'height"),
        ({"chance": lambda *_: None}, "must return a list of outcomes"),
        ({"chance": always()}, "chance position 30: the probabilities do not sum to 1"),
        ({"chance": always((1, -1))}, r"\(probability, next state, reward\)"),
        ({"chance": always((np.nan, -1, 0))}, "do not sum to 1"),
        ({"chance": always((2, -1, 0), (-1, -1, 0))}, "a probability is negative"),
        ({"chance": always((1, SIZE, 0))}, "neither a state nor END"),
        ({"chance": always((1, -1, np.inf))}, "a reward is not finite"),
        ({"chance": always((1, STATE_AT[-1], 0))}, "position 30 leads to a state of a higher"),
        ({"level": lambda self, states: states / 2}, r"level\(\) must give int64 values"),
        ({"level": lambda self, states: Descent().level(states) - 20}, r"level\(\) is -19 "),
    ],
)
@pytest.mark.parametrize("kept", [0, 10_000])
def test_bad_rules_are_refused_with_the_cause(parts, message, kept, monkeypatch):
    monkeypatch.setattr(rules_engine, "_KEPT_CELLS", kept)
    with pytest.raises(zs.InputError, match=message):
        zs.solve(zs.Game.from_batched_rules(changed(**parts)))


def test_a_class_is_not_an_instance():
    with pytest.raises(zs.InputError, match="must be an instance"):
        zs.Game.from_batched_rules(Descent)


def test_labels_without_their_inverse_are_refused():
    with pytest.raises(zs.InputError, match=r"code\(\) must undo label\(\)"):
        zs.Game.from_batched_rules(changed(code=zs.Rules.code))


def test_rules_too_large_to_list_are_told_apart_by_a_setting_that_one_state_reads():
    class Needle(zs.Rules):
        states, actions = 10**9, ([0], [0])

        def __init__(self, prize):
            self.prize = prize

        def move(self, states, a, b):
            return self.END, self.prize * (states == 12345)

    one, same, other = (zs.Game.from_batched_rules(Needle(x), horizon=1) for x in (1, 1, 2))
    assert one.fingerprint == same.fingerprint != other.fingerprint
    assert one.first_fingerprint == other.first_fingerprint
