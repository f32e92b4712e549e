"""OpenSpiel games that bend its own conventions, and policies that want its states."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.policy import TabularPolicy

import zerosum as zs
from zerosum.games import END
from zerosum.games.episodes.probing import random_play

WEATHER = """EFG 2 R "weather" {{ "A" "B" }} ""
c "" 1 "" {{ "rain" 1/2 "dry" 1/2 }} 0
t "" 1 "" {{ {0}, -{0} }}
p "" 1 1 "" {{ "l" "r" }} 0
t "" 2 "" {{ 1, -1 }}
t "" 3 "" {{ 0, 0 }}
"""


def against_uniform(state, seat):
    """Max's return where `seat` plays at random and the other plays best."""
    if state.is_terminal():
        return state.returns()[0]
    below = [against_uniform(state.child(a), seat) for a in state.legal_actions()]
    return np.mean(below) if state.current_player() == seat else (min, max)[seat](below)


def test_a_policy_function_is_given_openspiels_states():
    def uniform(state, step):
        actions = state.legal_actions(0)
        return dict.fromkeys(actions, 1 / len(actions))

    game = zs.load("openspiel:nim(pile_sizes=1;2;4)")
    secured = against_uniform(game.openspiel.new_initial_state(), 0)
    assert zs.evaluate(game, uniform).lower == pytest.approx(secured)
    found = zs.evaluate(game, uniform, episodes=300, hypotheses="tabular", confidence=0.999)
    assert found.max_exploited.high >= secured


@pytest.mark.parametrize("name", ["nim(pile_sizes=2;3)", "mnk(m=3,n=2,k=2)"])
def test_openspiels_own_policy_is_scored_as_openspiel_does_though_it_goes_by_history(name):
    game = zs.load(f"openspiel:{name}")
    policy = TabularPolicy(game.openspiel).copy_with_noise(1.0, 3.0, np.random.RandomState(0))
    report = zs.evaluate(game, policy, policy)
    assert report.nash_conv == pytest.approx(nash_conv(game.openspiel, policy))
    solution = zs.solve(game)
    mixed = zs.evaluate(game, solution.max_policy, policy)
    assert (mixed.lower, mixed.upper) == pytest.approx((solution.value, report.upper))
    reply = zs.best_response(game, policy, seat="min")
    assert reply.value == pytest.approx(report.upper)
    as_theirs = zs.to_openspiel_policy(game, reply.policy)
    assert zs.evaluate(game, reply.policy).lower == zs.evaluate(game, as_theirs).lower


def test_hex_with_the_swap_rule_is_played_to_its_end():
    (played,) = random_play(zs.load("openspiel:hex(board_size=2,swap=true)"), 200, 0)
    assert (abs(played.returns) == 1).all() and (played.target == END).sum() == 200
    assert played.steps.max() == 4


def test_a_game_of_unlimited_length_needs_no_horizon():
    name = "openspiel:laser_tag(zero_sum=true,horizon=-1,grid=S.S)"
    assert zs.solve(name).nash_conv <= 1e-6
    game = zs.load(name, discount=0.5)
    solution = zs.solve(game)
    clocked = zs.solve(zs.load(name.replace("-1", "12"), discount=0.5))
    assert solution.value == pytest.approx(clocked.value, abs=1e-3)
    assert np.isfinite(zs.learn(game, episodes=20, replan=1).nash_conv)


def test_chance_may_end_the_game_before_anyone_moves():
    game = zs.load(pyspiel.load_efg_game(WEATHER.format(2)), discount=0.5)
    assert zs.solve(game).value == pytest.approx(1.5)
    (played,) = random_play(game, 400, 0)
    assert played.returns.mean() == pytest.approx(1.25, abs=0.15)


def test_games_from_matrices_and_files_have_fingerprints_of_their_own(tmp_path):
    def from_matrix(payoffs):
        return zs.load(pyspiel.create_matrix_game(payoffs, (-np.array(payoffs)).tolist()))

    def from_file(prize):
        (tmp_path / "game.efg").write_text(WEATHER.format(prize))
        return zs.load(f"openspiel:efg_game(filename={tmp_path}/game.efg)")

    for build, one, other in (
        (from_matrix, [[3, -1], [-1, 1]], [[1, -1], [-1, 3]]),
        (from_file, 2, 3),
    ):
        assert build(one).fingerprint == build(one).fingerprint != build(other).fingerprint
        assert build(one).matches(build(one).first_fingerprint)
    zs.learn(from_matrix([[3, -1], [-1, 1]]), episodes=10, out=tmp_path / "run")
    with pytest.raises(zs.InputError, match="another game"):
        zs.learn(from_matrix([[1, -1], [-1, 9]]), episodes=10, out=tmp_path / "run", resume=True)


def test_default_pig_is_refused_without_a_walk_and_names_the_catalogue(monkeypatch):
    states = len(zs.load("openspiel:pig(winscore=10,horizon=31)").table)
    assert zs.load("openspiel:pig(winscore=10,horizon=31)", max_states=states).table
    monkeypatch.setattr("zerosum.interop.openspiel.Walk", None)
    with pytest.raises(zs.InputError, match=r"500,000 states.*The catalogue's `pig`"):
        zs.solve("openspiel:pig")
