"""`solve` under a horizon, or where play ends by itself."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from planning_reference import BUILDERS, Dense, matrix_value
from pytest import approx
from scipy import sparse

import zerosum as zs
from zerosum.cli import main
from zerosum.errors import TooLargeError
from zerosum.planning.scales import reward_scale

FAULTS = {
    case["id"]: case
    for case in json.loads((Path(__file__).parent / "cases/faults.json").read_text())
}


def fault_game(name, **clock):
    given = FAULTS[name]["input"]
    rows = {tuple(row[:3]): row[3:] for row in given["rows"]}

    def actions(state):
        return [sorted({key[seat] for key in rows if key[0] == state} - {None}) for seat in (1, 2)]

    def outcomes(*cell):
        reward, following = rows[cell]
        ending = (1 - sum(following.values()), None, reward)
        return [*((p, state, reward) for state, p in following.items()), ending]

    clock = clock or {key: given[key] for key in ("horizon", "discount") if key in given}
    return zs.Game.from_rules(given["start"], actions, outcomes, **clock)


def one_shot(payoffs):
    payoffs = np.array(payoffs, dtype=float)
    return zs.Game.from_arrays(payoffs[None], np.ones((1, *payoffs.shape, 1)), 1)


@pytest.mark.parametrize("seed", range(6))
def test_values_and_bounds_match_backward_induction_by_highs(seed):
    dense, horizon, discount = Dense.random(seed), 4, (1.0, 0.8, 0.0)[seed % 3]
    values = dense.values(horizon, discount)
    for builder in BUILDERS:
        solution = zs.solve(getattr(dense, builder)(horizon=horizon, discount=discount))
        assert solution.value == approx(dense.start @ values[0], abs=1e-9)
        assert solution.lower <= solution.value <= solution.upper <= solution.lower + 1e-12
        for step, state in np.ndindex(values.shape):
            assert solution.value_at(state, step) == approx(values[step, state], abs=1e-9)
        for policy in solution.max_policy, solution.min_policy:
            strategies = [dense.strategies(policy, step) for step in range(horizon)]
            worst = dense.worst_case(strategies, policy.seat, discount)
            assert worst == approx((solution.lower, solution.upper)[policy.seat], abs=1e-12)


@pytest.mark.parametrize("clock", [{"horizon": 3}, {"discount": 0.9}])
@pytest.mark.filterwarnings("ignore:the bounds are")
def test_bounds_are_those_of_the_policies_even_if_stage_games_are_solved_badly(clock, monkeypatch):
    from zerosum.matrix import MatrixSolution, solve_ragged

    def careless(payoffs, rows, columns):
        uniform = (np.repeat(1 / counts, counts) for counts in (rows, columns))
        return MatrixSolution(solve_ragged(payoffs, rows, columns).value, *uniform, 0.0)

    dense = Dense.random(0)
    monkeypatch.setattr("zerosum.planning.stages.solve_ragged", careless)
    solution = zs.solve(dense.from_arrays(**clock))
    for seat, bound in enumerate((solution.lower, solution.upper)):
        uniform = dense.legal[seat] / dense.legal[seat].sum(1, keepdims=True)
        worst = dense.worst_case(
            [uniform] * clock.get("horizon", 300), seat, clock.get("discount", 1)
        )
        assert bound == approx(worst, abs=1e-7)
    assert solution.nash_conv > 0.5


@pytest.mark.parametrize("clock", [{"horizon": 5}, {"discount": 0.95}])
@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e9, 1e200, -1])
def test_scaling_rewards_scales_the_value_and_swapping_seats_negates_it(clock, scale):
    dense = Dense.random(3)
    value = zs.solve(dense.from_arrays(**clock)).value
    dense.rewards *= scale
    if scale < 0:
        arrays = (x.swapaxes(1, 2) for x in (dense.rewards, dense.transitions))
        dense = Dense(*arrays, dense.legal[::-1], dense.start)
    solution = zs.solve(dense.from_arrays(**clock))
    assert abs(value) > 0.1
    assert solution.value / scale == approx(value, abs=3e-8)
    assert solution.nash_conv <= 3e-8 * abs(scale)


def test_soccer_is_worth_its_known_value_once_the_ball_is_placed():
    solution = zs.solve("soccer")
    values = [solution.value_at(((2, 1), (1, 3), ball)) for ball in ((2, 2), (1, 2))]
    assert values == approx([0.43692984, -0.43692984], abs=1e-8)
    assert solution.value == approx(0, abs=1e-12)


def test_five_card_goofspiel_opens_as_published():
    hand = (1, 2, 3, 4, 5)
    bids = zs.solve("goofspiel").max_policy.probabilities((hand, hand, (2, 3, 4, 5), 1))
    assert bids == approx({1: 0.0470, 2: 0.8327, 3: 0.1203, 4: 0, 5: 0}, abs=5e-5)


def test_oshi_zumo_opens_as_published():
    bids = zs.solve("oshi-zumo").max_policy.probabilities((50, 50, 0))
    known = [0.1390, 0.0531, 0.1462, 0.0606, 0.1522, 0.0673, 0.1562, 0.0686, 0.1568]
    assert list(bids.values()) == approx(known + [0] * 41, abs=5e-5)


@pytest.mark.parametrize("discount", [1.0, 0.7])
def test_uneven_goofspiel_positions_match_plain_recursion(discount):
    def without(cards, card):
        return tuple(other for other in cards if other != card)

    @cache
    def value(mine, theirs, hidden, shown):
        def payoff(a, b):
            later = [
                value(without(mine, a), without(theirs, b), without(hidden, p), p) for p in hidden
            ]
            return np.sign(a - b) * shown + discount * (np.mean(later) if later else 0)

        payoffs = [[payoff(a, b) for b in theirs] for a in mine]
        return matrix_value(payoffs) if hidden else payoffs[0][0]

    solution = zs.solve(f"goofspiel:cards=5,discount={discount}")
    for state in ((1, 4, 5), (2, 3, 5), (1, 5), 3), ((1, 2, 4), (2, 3, 5), (2, 4), 5):
        assert abs(value(*state)) > 0.1
        assert solution.value_at(state) == approx(value(*state), abs=1e-9)


def test_uneven_oshi_zumo_positions_match_plain_recursion():
    @cache
    def value(mine, theirs, position):
        if abs(position) > 1 or mine == theirs == 0:
            return np.sign(position)
        own, other = (range(min(coins, 1), coins + 1) for coins in (mine, theirs))
        return matrix_value(
            [[value(mine - a, theirs - b, position + np.sign(a - b)) for b in other] for a in own]
        )

    solution = zs.solve("oshi-zumo:coins=9,size=1")
    states = [(9, 7, -1), (8, 7, 0), (5, 8, 1), (7, 6, -1), (0, 1, 1), (9, 2, -1)]
    assert any(0.01 < abs(value(*state)) < 0.99 for state in states)
    assert [solution.value_at(s) for s in states] == approx([value(*s) for s in states], abs=1e-9)


def test_the_big_match_over_a_horizon_is_worth_half_of_it():
    solution = zs.solve("big-match:horizon=30")
    assert solution.value == approx(15, abs=1e-12)
    assert solution.max_policy.probabilities("playing", 10)["tails"] == approx(1 / 21)


@pytest.mark.parametrize("name", [name for name in FAULTS if FAULTS[name]["kind"] == "matrix"])
def test_awkward_matrices_solve_as_games_of_one_move(name):
    payoffs = FAULTS[name]["input"]["payoff"]
    solution = zs.solve(one_shot(payoffs))
    assert solution.value == approx(FAULTS[name]["expected"]["value"], rel=1e-12, abs=0)
    assert solution.nash_conv <= 1e-12 * np.ptp(payoffs)


@pytest.mark.parametrize(
    "name",
    ["illegal-actions", "player-without-actions", "truncation-is-not-termination", "any-over-dict"],
)
def test_games_that_broke_other_tools(name):
    assert zs.solve(fault_game(name)).value == approx(FAULTS[name]["expected"]["value"], abs=1e-7)


def test_a_horizon_stops_a_discounted_game():
    name = "truncation-is-not-termination"
    solution = zs.solve(fault_game(name, horizon=2, discount=0.9))
    assert solution.value == approx(FAULTS[name]["expected"]["value_if_horizon_2"])


def test_masked_actions_are_never_played():
    given, expected = (FAULTS["illegal-actions"][part] for part in ("input", "expected"))
    rewards = np.full((1, 3, 3), np.nan)
    for _, a, b, reward, _ in given["rows"]:
        rewards[0, a, b] = reward
    game = zs.Game.from_arrays(rewards, np.ones((1, 3, 3, 1)), discount=0.5, legal=given["masks"])
    solution = zs.solve(game)
    assert solution.value == approx(expected["value"], abs=1e-7)
    for policy, name in (solution.max_policy, "row_policy"), (solution.min_policy, "column_policy"):
        assert policy.probabilities(0) == approx({a: p for a, p in enumerate(expected[name]) if p})


def test_one_optimal_policy_is_not_blamed_for_the_other():
    given, expected = (FAULTS["one-sided-exploitability"][part] for part in ("input", "expected"))
    game = one_shot(given["payoff"])
    report = zs.evaluate(game, given["row"], given["column"])
    assert (report.value, report.nash_conv) == approx((expected["value"], expected["nash_conv"]))
    assert report.max_exploitability == approx(expected["row_exploitability"])
    assert report.min_exploitability == approx(expected["column_exploitability"])
    alone = zs.evaluate(game, given["row"])
    assert alone.max_exploitability == approx(0)
    assert alone.upper is alone.nash_conv is alone.min_exploitability is None


def test_uniform_play_in_the_constant_sum_and_time_aliased_cases():
    constant_sum = one_shot(FAULTS["constant-sum"]["input"]["payoff"])
    report = zs.evaluate(constant_sum, "uniform", "uniform")
    assert report.value == approx(FAULTS["constant-sum"]["expected"]["value"])
    assert report.nash_conv == approx(FAULTS["constant-sum"]["expected"]["nash_conv_uniform"])
    report = zs.evaluate("oshi-zumo:coins=2,size=1,min_bid=0,horizon=2", "uniform", "uniform")
    assert report.nash_conv == approx(FAULTS["time-aliased-states"]["expected"]["nash_conv"])


def test_value_at_names_what_it_cannot_answer():
    solution = zs.solve(fault_game("player-without-actions"))
    assert solution.value_at("duel", 1) == approx(1 / 3)
    assert solution.value_at("duel", 2) == 0
    for state, step, message in [
        ("nowhere", 0, "no state 'nowhere'"),
        ("duel", 3, "past the horizon"),
        ("duel", -1, "step must be"),
    ]:
        with pytest.raises(zs.InputError, match=message):
            solution.value_at(state, step)


def test_only_reachable_steps_are_solved_in_a_long_game():
    game = zs.Game.from_rules(0, lambda _: ([0], [0]), lambda s, a, b: [(1, s + 1, s)], 1500)
    solution = zs.solve(game)
    assert solution.value == sum(range(1500))
    assert sum(len(values) for _, values in solution.values.values()) == 1500
    with pytest.raises(zs.InputError, match="cannot be reached at step 3"):
        solution.value_at(7, 3)


def test_too_many_stage_games_are_refused():
    with pytest.raises(TooLargeError, match="use a discount, or a shorter horizon"):
        zs.solve("soccer:horizon=100000")


@pytest.mark.parametrize("tolerance", [-1, float("nan"), "tight", None])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(zs.InputError, match="tolerance must be a number"):
        zs.solve("big-match", tolerance)


@pytest.mark.parametrize("clock", [{"horizon": 3}, {"discount": 0.9}])
def test_values_that_overflow_are_refused(clock):
    game = zs.Game.from_arrays(np.full((1, 1, 1), 1e308), np.ones((1, 1, 1, 1)), **clock)
    for plan in zs.solve, lambda game: zs.evaluate(game, "uniform"):
        with pytest.raises(zs.InputError, match="scale the rewards down"):
            plan(game)


CLOCKS = [{"horizon": 6}, {"discount": 0.9}, {"discount": 0.999}]


def with_forbidden_moves(dense, penalty):
    """Each seat gains a move that pays a penalty, and max one into a state that always does."""
    states, rows, _ = dense.rewards.shape
    rewards = np.pad(dense.rewards, [(0, 1), (0, 2), (0, 1)])
    rewards[:, :, -1], rewards[:, rows, :-1], rewards[-1] = penalty, -penalty, -penalty
    rewards[-1, 0, 0], rewards[-1, 1, 1] = -2 * penalty, -3 * penalty
    transitions = np.pad(dense.transitions, [(0, 1), (0, 2), (0, 1), (0, 1)])
    transitions[:, rows, :, 0], transitions[:-1, -1, :, -1] = 1, 1
    transitions[-1] = np.eye(states + 1)[-1]
    rewards[:-1, -1] = -3  # so that it is no escape at the last step
    legal = (
        np.pad(dense.legal[0], [(0, 1), (0, 2)], constant_values=True),
        np.pad(dense.legal[1], [(0, 1), (0, 1)], constant_values=True),
    )
    return Dense(rewards, transitions, legal, np.append(dense.start, 0))


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("penalty", [1e7, 999_999_999, 1e10, 1e15, 1e100])
@pytest.mark.filterwarnings("error")
def test_forbidden_moves_leave_the_solution_as_it_is(clock, penalty):
    for seed in range(4):
        dense = Dense.random(seed)
        plain = zs.solve(dense.from_arrays(**clock))
        game = getattr(with_forbidden_moves(dense, penalty), BUILDERS[seed % 2])(**clock)
        solution = zs.solve(game)
        assert (solution.lower, solution.upper) == approx([plain.value] * 2, abs=1e-7)
        for state in range(4):
            assert solution.value_at(state) == approx(plain.value_at(state), abs=1e-7)
        report = zs.evaluate(game, solution.max_policy, solution.min_policy)
        assert (report.lower, report.upper) == approx([plain.value] * 2, abs=1e-7)


@pytest.mark.parametrize("penalty", [-1e7, -999_999_999, -1e10, -1e15])
def test_an_inspection_game_with_a_forbidden_move(penalty, tmp_path, capsys):
    table = """state,a_inspector,a_firm,u_inspector,to_state
delta,,,0.9,
trusted,audit,comply,-1,trusted
trusted,audit,cheat,4,watched
trusted,wait,comply,0,trusted
trusted,wait,cheat,-3,trusted
watched,audit,comply,-1,"trusted: 50%, watched: 50%"
watched,audit,cheat,10,watched: 60%
watched,wait,comply,0,"trusted: 1/4, watched: 3/4"
watched,wait,cheat,-3,watched
"""
    (tmp_path / "plain.csv").write_text(table)
    rows = [f"trusted,forbidden,{b},{penalty},trusted\n" for b in ("comply", "cheat")]
    (tmp_path / "fined.csv").write_text(table + "".join(rows))
    value = zs.solve(tmp_path / "plain.csv").value
    assert value == approx(-3.57, abs=0.01)
    main(["solve", str(tmp_path / "fined.csv")])
    assert float(capsys.readouterr().out.split("\nvalue")[1].split()[0]) == approx(value, abs=1e-6)


@pytest.mark.parametrize("clock", [{"horizon": 1}, *CLOCKS])
@pytest.mark.parametrize("shape", [(2, 2), (4, 3), (5, 6), (40, 7)])
def test_no_weakly_dominated_action_is_played(clock, shape):
    count = 60
    rewards = np.random.default_rng(shape).integers(0, 3, (count, *shape)) * 0.1
    stay = np.broadcast_to(np.eye(count)[:, None, None], (count, *shape, count))
    game = zs.Game.from_arrays(rewards, stay, start=np.ones(count) / count, **clock)
    solution = zs.solve(game)
    assert solution.nash_conv < 1e-8
    sides = (solution.max_policy, rewards), (solution.min_policy, -rewards.swapaxes(1, 2))
    for policy, own in sides:
        gains = own[:, None] - own[:, :, None]  # [state, action, rival, reply]
        dominated = ((gains >= 0).all(-1) & (gains > 0).any(-1)).any(-1)
        assert dominated.any() or len(own[0, 0]) == 40
        assert not policy.batch_probabilities(np.arange(count)).probabilities[dominated].any()


@pytest.mark.parametrize("discount", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_tie_between_a_lump_sum_and_an_annuity_hides_no_dominance(discount, sign):
    def outcomes(state, a, b):
        if state == "gate":
            lump = (1, None, sign * discount * 0.5 / (1 - discount))
            return [lump] if a == "idle" else [(1, "duel", 3 * (b == "enter"))]
        return [(1, "duel", sign * (a == b))] if state == "duel" and a == 0 else tails(state, b)

    def tails(state, b):  # the Big Match, which is worth a half at each step
        return [(1, "won", sign)] if state == "won" or b == 1 else [(1, None, 0)]

    def actions(state):
        return (["idle", "patrol"], ["stay", "enter"]) if state == "gate" else ([0, 1], [0, 1])

    solution = zs.solve(zs.Game.from_rules("gate", actions, outcomes, discount=discount))
    assert solution.value == approx(sign * discount * 0.5 / (1 - discount), abs=1e-7)
    assert solution.max_policy.probabilities("gate")["patrol"] == 1


def test_a_state_that_play_cannot_reach_is_solved_or_refused(tmp_path):
    rewards = np.tile([[1.0, 1], [0, 0]], (2000, 1, 1))
    rewards[5] = [[4, -1], [-2, 1]]
    stay = sparse.csr_array((np.ones(8000), (np.arange(8000), np.arange(2000).repeat(4))))
    game = zs.Game.from_arrays(rewards, stay, horizon=251)
    solution = zs.solve(game)
    assert solution.max_policy.probabilities(5, 7) == approx({0: 0.375, 1: 0.625})
    zs.save(solution, tmp_path)
    for policy in zs.load_run(tmp_path).max_policy, zs.best_response(game, "uniform", "min").policy:
        assert policy.probabilities(0, 7)[0] == 1
        with pytest.raises(zs.InputError, match="no strategy for the state 5 at step 7"):
            policy.probabilities(5, 7)


def test_a_state_that_the_rules_never_reach_is_refused():
    game = zs.Game.from_rules(0, lambda _: ([0, 1], []), lambda s, a, b: [(1, None, a)])
    with pytest.raises(zs.InputError, match="no strategy for the state 3,"):
        zs.solve(game).max_policy.probabilities(3)


def test_a_game_that_plans_without_its_table_is_not_tabulated():
    game = zs.load("linear:states=5,dimension=2")
    solution = zs.solve(game)
    assert reward_scale(game) > 0 and zs.evaluate(game, solution.max_policy).lower is not None
    assert "table" not in vars(game)
