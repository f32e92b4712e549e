"""Batched rules past the size of tables. The limits are lowered, so that small games pass them."""

import errno
import json
import shutil
import tempfile
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from test_batched_rules import PAYOFFS, SHUFFLED, Descent, changed, descent

import zerosum as zs
from zerosum.cli import main
from zerosum.errors import TooLargeError
from zerosum.games import UniformPolicy
from zerosum.games.known import fingerprints, large_arrays, readers, rules_engine
from zerosum.games.policies import table
from zerosum.planning import visits
from zerosum.planning.replanned import ReplannedPolicy
from zerosum.report import key_states
from zerosum.results import saved_games, saved_solutions
from zerosum.storage import folder as storage

NAME = "oshi-zumo:coins=7,size=1"


@pytest.fixture
def middling(monkeypatch):
    monkeypatch.setattr(saved_solutions, "_FEWEST_STATES", 0)
    monkeypatch.setattr(rules_engine, "_KEPT_CELLS", 0)


@pytest.fixture
def scratch(middling, monkeypatch, tmp_path):
    """Makes every game large. Gives the folder for temporary files."""
    monkeypatch.setattr(table, "MAX_SAVED_STATES", 5)
    monkeypatch.setattr(rules_engine, "MAX_TABLE_CELLS", 0)
    monkeypatch.setattr(saved_games, "MOST_STORED_ENTRIES", 0)
    monkeypatch.setattr(large_arrays, "MOST_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(large_arrays, "_ENTRIES_PER_WRITE", 7)
    monkeypatch.setattr(storage, "_ENTRIES_PER_WRITE", 7)
    (path := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    return path


def strategies(result, states):
    return [p.probabilities(x) for p in (result.max_policy, result.min_policy) for x in states]


def names(path):
    return sorted(file.name for file in path.iterdir())


@pytest.mark.parametrize("name", ["goofspiel:cards=4", NAME])
def test_replanned_strategies_are_those_of_the_table(name, request, tmp_path):
    stored = zs.solve(name)
    states = list(stored.game.spec.states)[::17]
    scratch = request.getfixturevalue("scratch")
    solution, rng = zs.solve(name), np.random.default_rng(0)
    zs.save(solution, tmp_path / "solved")
    assert names(tmp_path / "solved") == ["manifest.json", "policy.csv", "values.csv", "values.npy"]
    for found in solution, zs.load_run(tmp_path / "solved"):
        assert isinstance(found.max_policy, ReplannedPolicy)
        assert strategies(found, states) == strategies(stored, states)
        for state in states[::5]:
            assert found.value_at(state) == stored.value_at(state)
            assert found.payoffs_at(state) == stored.payoffs_at(state)
            assert stored.max_policy.probabilities(state)[found.max_policy.act(state, 0, rng)] > 0
    assert names(scratch) == []


@pytest.mark.parametrize("discount", [None, 0.8])
def test_bounds_from_gaps_hold_the_best_responses_of_plain_rules(discount, scratch):
    solution = zs.solve(zs.Game.from_batched_rules(Descent(), discount=discount))
    exact = zs.evaluate(descent(discount=discount), solution.max_policy, solution.min_policy)
    assert solution.lower < exact.lower <= exact.upper + 1e-14 < solution.upper
    assert solution.value == approx(exact.value, abs=1e-12) and solution.nash_conv < 1e-10


def test_a_huge_payoff_that_play_never_meets_does_not_widen_the_bounds(scratch):
    def move(self, states, a, b):
        targets, rewards = Descent.move(self, states, a, b)
        return targets, rewards * np.where(SHUFFLED[states] == 29, 1e13, 1)

    start = int(np.flatnonzero(SHUFFLED == 28)[0])
    solution = zs.solve(zs.Game.from_batched_rules(changed(move=move, start=start)))
    assert solution.nash_conv < 1e-12
    assert solution.value == approx(zs.solve(descent()).value_at("height 28"), abs=1e-12)


@pytest.mark.parametrize("seat", ["max", "min"])
def test_a_best_response_is_replanned_too(seat, scratch):
    reply = zs.best_response(zs.Game.from_batched_rules(Descent()), "uniform", seat)
    assert isinstance(reply.policy, ReplannedPolicy)
    assert reply.value == approx(zs.best_response(descent(), "uniform", seat).value, abs=1e-12)
    pair = ("uniform", reply.policy) if seat == "max" else (reply.policy, "uniform")
    assert zs.match(descent(), *pair).mean == approx(reply.value, abs=1e-12)


def test_a_users_large_game_is_needed_to_open_its_folder(scratch, tmp_path):
    game = zs.Game.from_batched_rules(Descent())
    zs.save(solution := zs.solve(game), tmp_path / "solved")
    for read in zs.load_run, zs.load_policies:
        with pytest.raises(zs.InputError, match="give the game too"):
            read(tmp_path / "solved")
    zs.save(zs.load_run(tmp_path / "solved", game), tmp_path / "again")
    again = zs.load_run(tmp_path / "again", zs.Game.from_batched_rules(Descent()))
    assert strategies(again, game.spec.states) == strategies(solution, game.spec.states)


def test_values_that_the_rules_do_not_give_are_refused(scratch, tmp_path):
    zs.save(zs.solve(game := zs.Game.from_batched_rules(Descent())), tmp_path / "solved")
    other = zs.Game.from_batched_rules(changed(move=lambda _, s, a, b: (-1, PAYOFFS[0, a, b])))
    other.fingerprint = game.fingerprint  # as if its sample had missed the change
    with pytest.raises(zs.InputError, match="its values do not follow from the rules"):
        zs.load_run(tmp_path / "solved", other)


@pytest.mark.parametrize("damage", [lambda x: x[:-8], lambda x: x[:-16] + b"\1" + x[-15:], None])
def test_damaged_values_are_refused(damage, scratch, tmp_path):
    zs.save(zs.solve(NAME), tmp_path / "solved")
    file = tmp_path / "solved/values.npy"
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(zs.InputError, match=r"values\.npy is damaged"):
        zs.load_run(tmp_path / "solved")


def test_middling_games_open_and_start_runs_as_before(middling, tmp_path):
    own = zs.solve(zs.Game.from_batched_rules(Descent()))
    states = own.game.spec.states
    zs.save(own, tmp_path / "own")
    for game in None, own.game:
        assert strategies(zs.load_run(tmp_path / "own", game), states) == strategies(own, states)
    zs.save(solution := zs.solve(NAME), tmp_path / "listed")
    assert "max_policy.npz" not in names(tmp_path / "listed")
    saved, direct = (
        zs.learn(NAME, episodes=10, warm_start=x)
        for x in (tmp_path / "listed", zs.Run.of(solution))
    )
    assert (saved.nash_conv, saved.details) == (direct.nash_conv, direct.details)
    uniform = zs.best_response(NAME, "uniform", "min").policy
    zs.save(replace(solution, max_policy=uniform), tmp_path / "mixed")
    assert "values.npy" not in names(tmp_path / "mixed")


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_save_leaves_no_part_and_can_be_repeated(fault, scratch, tmp_path, monkeypatch):
    def fail(file, header):
        file.write(b"a part")
        raise fault

    solution = zs.solve(NAME)
    with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, zs.InputError)):
        patch.setattr(storage.npy, "write_array_header_1_0", fail)
        zs.save(solution, tmp_path / "solved")
    assert names(tmp_path / "solved") == ["manifest.json"]
    zs.save(solution, tmp_path / "solved")
    assert zs.load_run(tmp_path / "solved").value == solution.value


def test_a_disk_without_room_is_refused_before_the_solve(scratch, tmp_path, monkeypatch, capsys):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(TooLargeError, match=r"temporary file of .* GB.*set TMPDIR"):
        zs.solve(NAME, progress=lambda *_: pytest.fail("it began to solve"))
    with pytest.raises(SystemExit, match="2"):
        main(["solve", NAME, "--out", str(tmp_path / "solved")])
    assert "to solve and save takes" in capsys.readouterr().err
    assert names(tmp_path / "solved") == names(scratch) == []


def test_the_commands_take_a_large_folder(scratch, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(rules_engine, "_VAST_CELLS", 0)
    folder = str(tmp_path / "solved")
    main(["solve", NAME, "--out", folder])
    main(["report", folder])
    capsys.readouterr()
    main(["evaluate", NAME, folder, "--json"])
    assert json.loads(capsys.readouterr().out)["nash_conv"] < 1e-12
    assert (tmp_path / "solved/report.html").exists()


def test_a_fingerprint_without_a_table_misses_no_reward(monkeypatch):
    def bonus(self, states, a, b):
        targets, rewards = Descent.move(self, states, a, b)
        return targets, rewards + ((SHUFFLED[states] == 17) & (a == 4) & (b == 3))

    released = zs.Game.from_batched_rules(Descent()).first_fingerprint
    monkeypatch.setattr(fingerprints, "MOST_TABULATED", 0)
    monkeypatch.setattr(rules_engine, "_SAMPLE", 2)
    monkeypatch.setattr(rules_engine, "_CELLS_PER_PART", 50)
    game, same, other = map(zs.Game.from_batched_rules, (Descent(), Descent(), changed(move=bonus)))
    assert game.fingerprint == same.fingerprint != other.fingerprint
    assert "table" not in vars(game) and game.matches(released)


def test_labels_are_saved_alike_in_parts(monkeypatch):
    monkeypatch.setattr(readers, "_LABELS_PER_PART", 7)
    states = zs.load("goofspiel:cards=3").spec.states
    assert states.to_array().tobytes() == json.dumps(list(states)).encode()


def test_key_states_need_no_table(monkeypatch):
    monkeypatch.setattr(visits, "_STATES_AT_ONCE", 2)
    found = []
    for game in zs.Game.from_batched_rules(Descent(), discount=0.9), descent(discount=0.9):
        policy = UniformPolicy(game.spec, 0)
        ranked = key_states.exploited(zs.solve(game), policy, zs.best_response(game, policy).policy)
        found.append({x.situation.state(): approx((x.visits, x.score, x.value)) for x in ranked})
        assert ("table" in vars(game)) == (len(found) == 2)
    assert len(found[0]) == 6 and {state: x.expected for state, x in found[0].items()} == found[1]


@pytest.mark.parametrize(("file", "what"), [("a.csv", "policy"), ("a.xlsx", None)])
def test_a_table_of_too_many_rows_is_refused_before_the_solve(file, what, tmp_path, monkeypatch):
    monkeypatch.setattr("zerosum.report.exports.solve", None)
    with pytest.raises(TooLargeError, match="too large for a spreadsheet"):
        zs.export("goofspiel:cards=10", tmp_path / file, what)


def test_the_catalogue_keeps_the_numbers_that_saved_values_go_by():
    states = zs.load("oshi-zumo:coins=7,size=1,horizon=3").spec.states
    assert (states[100], states[500]) == ((4, 1, 0, 1), (4, 6, 1, 3))
    rules = zs.load("goofspiel:cards=3").rules
    assert (rules.states, rules.label(20), rules.label(70)) == (
        84,
        ((3,), (1,), (), 3),
        ((2, 3), (1, 3), (1,), 2),
    )
    assert [x[1].item() for x in rules.chance(np.array([84 + 27 + 5]))] == [37, 38]


def test_rules_of_one_class_that_number_their_states_otherwise_are_told_apart():
    class Named(Descent):
        def __init__(self, names):
            self.names = names

        def label(self, state):
            return self.names[state]

        def code(self, label):
            return self.names.index(label)

    first, twin, other = (
        zs.Game.from_batched_rules(Named(list(order))).spec.states
        for order in (range(30), range(30), range(29, -1, -1))
    )
    assert first.translate(np.array([0, 7]), twin).tolist() == [0, 7]
    assert first.translate(np.array([0, 7]), other).tolist() == [29, 22]


@pytest.mark.parametrize("name", [NAME, "soccer:horizon=3", "big-match"])
def test_a_solve_reports_its_progress(name):
    calls = []
    solution = zs.solve(name, progress=lambda *call: calls.append(call))
    counts = [count for count, _ in calls]
    assert len(calls) > 1 and counts == sorted(set(counts))
    if name == "big-match":
        assert all(row == {} for _, row in calls)
    else:
        total = sum(len(values) for _, values in solution.values.values())
        assert counts[-1] == total and [row["spent"] for _, row in calls] == [
            count / total for count in counts
        ]
    zs.solve(name)
    assert len(calls) == len(counts)
    with pytest.raises(zs.InputError, match="progress must be a function"):
        zs.solve(name, progress=True)
