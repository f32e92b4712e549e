"""Whatever version 0.1.0 wrote still opens with the same policies, and its checkpoints resume."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from released_cases import ARCHIVE, BUDGET, RUNS, SOLUTIONS, STOPPED_AFTER, probabilities

import zerosum as zs

FOLDERS = {f"solved/{name}": case for name, case in SOLUTIONS.items()} | {
    f"finished/{name}": case for name, case in RUNS.items()
}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    home = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(home, filter="data")
    return home


@pytest.fixture(autouse=True)
def expected(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked)
    return json.loads(Path("expected.json").read_text())


def assert_as_saved(run, case, game, saved):
    found = probabilities(case, game, (run.max_policy, run.min_policy))
    tolerance = 1e-3 if "neural" in run.method().lower() or "dqn" in run.method() else 1e-7
    for ours, theirs in zip(found, saved["probabilities"], strict=True):
        assert ours == pytest.approx(theirs, abs=tolerance)
    assert (run.episodes, run.nash_conv) == (saved["episodes"], saved["nash_conv"])
    assert run.history == saved["history"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_opens_with_the_same_policies(folder, expected):
    case = FOLDERS[folder]
    game, hypotheses = case.game(), case.options().get("hypotheses")
    assert_as_saved(zs.load_run(folder, game, hypotheses), case, game, expected[folder])
    if case.holds_game:
        run = zs.load_run(folder)
        assert_as_saved(run, case, run.game, expected[folder])


@pytest.mark.parametrize("name", RUNS)
def test_resuming_a_finished_run_hands_it_back(name, expected, tmp_path):
    case, folder = RUNS[name], shutil.copytree(f"finished/{name}", tmp_path / "run")
    run = zs.learn(game := case.game(), out=folder, resume=True, **BUDGET | case.options())
    assert_as_saved(run, case, game, expected[f"finished/{name}"])


@pytest.mark.parametrize("name", RUNS)
def test_a_checkpoint_resumes(name, tmp_path):
    case, folder = RUNS[name], shutil.copytree(f"stopped/{name}", tmp_path / "run")
    with np.load(folder / "checkpoint.npz") as checkpoint:
        state = json.loads(checkpoint["state"].tobytes())
    options, rounds = BUDGET | case.options(), []
    run = zs.learn(
        case.game(), out=folder, resume=True, progress=lambda n, _: rounds.append(n), **options
    )
    assert rounds[0] > state["played"] >= STOPPED_AFTER
    assert run.episodes == options["episodes"] or run.details["certified"]
    assert run.history[: len(state["history"])] == state["history"]
    reopened = zs.load_run(folder, game := case.game(), options.get("hypotheses"))
    for mix in probabilities(case, game, (reopened.max_policy, reopened.min_policy)):
        assert sum(mix.values()) == pytest.approx(1)


@pytest.mark.parametrize("kind", ["finished", "stopped"])
def test_other_settings_or_another_game_are_still_refused(kind, tmp_path):
    folder = shutil.copytree(f"{kind}/arrays", tmp_path / "run")
    with pytest.raises(zs.InputError, match="seed=0, not 1"):
        zs.learn(RUNS["arrays"].game(), out=folder, resume=True, seed=1, **BUDGET)
    with pytest.raises(zs.InputError, match="another game"):
        zs.learn(RUNS["arrays"].game(law=1), out=folder, resume=True, **BUDGET)


def test_a_study_keeps_its_runs(expected, tmp_path):
    folder, repeated = shutil.copytree("study", tmp_path / "study"), []
    results = zs.sweep("study.toml", folder, workers=1, progress=lambda *x: repeated.append(x))
    assert not repeated
    for ours, theirs in zip(results.runs, expected["study"], strict=True):
        assert {name: ours[name] for name in theirs} == theirs


def test_exported_games_load_with_their_values(expected):
    values = expected["values"]
    assert zs.solve("exported-game.csv").value == pytest.approx(values["file"])
    assert zs.solve(zs.load("exported-arrays.csv")).value == pytest.approx(values["arrays"])
    assert zs.solve("exported.nfg").value == pytest.approx(values["matrix-file"])


@pytest.mark.parametrize(
    ("table", "name"),
    [("exported-policy.csv", "file"), *((f"solved/{x}/policy.csv", x) for x in SOLUTIONS)],
)
def test_a_table_of_policies_loads(table, name, expected):
    game = SOLUTIONS[name].game()
    found = probabilities(SOLUTIONS[name], game, zs.load_policies(table, game))
    for ours, theirs in zip(found, expected[f"solved/{name}"]["probabilities"], strict=True):
        assert ours == pytest.approx(theirs)
