"""solve, learn, evaluate and games, as typed. Most run in this process, which is quicker."""

import csv
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from pytest import approx

import zerosum as zs
from zerosum import catalog
from zerosum.cli import main

FAULTS = json.loads((Path(__file__).parent / "cases/faults.json").read_text())
(SAVE_AND_LOAD,) = (case for case in FAULTS if case["id"] == "save-and-load")
LEARN = "learn goofspiel:cards=3 --episodes 300"
SCRIPT = """
import warnings
import zerosum as zs

print("loading")

def outcomes(state, a, b):
    return [(1, None, [[4, -1], [-2, 1]]["[b]".index(a) // 2][b])]

def build(horizon=1):
    return zs.Game.from_rules("[red]x\\x1b", lambda _: ("[]", (0, 1)), outcomes, horizon)

def doubtful():
    warnings.warn("mind the gap")
    return build()

def step(state, a, b, rng):
    print("stepping")
    return None, rng.normal(a == b)

game = build()
simulator = zs.Simulator(lambda rng: 0, step, (2, 2), 1)
"""


class Done(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def zerosum(capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text(SCRIPT)

    def run(line):
        try:
            main(shlex.split(line))
        except SystemExit as stop:
            return Done(stop.code, *capfd.readouterr())
        return Done(0, *capfd.readouterr())

    return run


def answer(done):
    """Standard output as one object of strict JSON."""
    assert done.code == 0, done.err
    return json.loads(done.out, parse_constant=pytest.fail)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).iterdir()}


def in_new_process(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    return Done(done.returncode, done.stdout, done.stderr)


def test_solve_shows_the_value_and_the_openings(zerosum):
    assert zerosum("solve mine.py").out.splitlines() == [
        "mine.py:game",
        "value      0.25  of the game, to max",
        "lower      0.25  what max's policy secures",
        "upper      0.25  what min's policy concedes",
        "nash_conv  0     upper - lower; 0 at an equilibrium",
        "",
        r"Opening in '[red]x\x1b'",
        "chance 1, value 0.25",
        "max  [  0.3750",
        "     ]  0.6250",
        "min  0  0.2500",
        "     1  0.7500",
    ]


def test_solve_as_json(zerosum):
    found = answer(zerosum("solve soccer --discount 0.9 --json"))
    assert found["lower"] <= found["value"] <= found["upper"] <= found["lower"] + 2e-8
    values = sorted(opening["value"] for opening in found["openings"])
    assert values == approx([-0.21848444, 0.21848444], abs=2e-8)


def test_learn_gives_the_librarys_run_and_a_seed_repeats_it(zerosum):
    found, again, other = (answer(zerosum(f"{LEARN} --json --seed {x}")) for x in (1, 1, 2))
    run = zs.learn("goofspiel:cards=3", episodes=300, seed=1)
    for name in "episodes", "value", "lower", "upper", "nash_conv":
        assert found[name] == getattr(run, name)
    assert found == again
    assert found["nash_conv"] != other["nash_conv"]


def test_learn_hands_on_its_settings(zerosum):
    line = f"{LEARN} --algorithm onemg --set opponent=uniform --set replan=0.5,record=2 --json"
    expected = {"algorithm": "onemg", "opponent": "uniform", "replan": 0.5, "record": 2}
    assert expected.items() <= answer(zerosum(line))["settings"].items()


def test_evaluate_is_exact_on_a_known_game(zerosum):
    assert answer(zerosum("evaluate mine.py:build uniform --horizon 2 --json")) == approx(
        {"value": 0.25, "lower": 0, "upper": 1.5, "nash_conv": 1.5}
        | {"max_exploitability": 0.25, "min_exploitability": 1.25}
    )


def test_games_lists_options_that_load(zerosum):
    listed, text = answer(zerosum("games --json")), zerosum("games").out
    assert list(listed) == list(catalog.GAMES)
    assert all(f"\n{name} " in f"\n{text}" for name in listed)
    assert zs.load("lock", **listed["lock"]["options"]).name == "lock"


@pytest.mark.parametrize(
    ("line", "present", "absent"),
    [
        ("solve mine.py --out run", "value", "bounds"),
        ("learn mine.py:simulator --episodes 20 --out run", "bounds", "nash_conv"),
        ("evaluate mine.py:simulator uniform --episodes 20", "gap_found", "nash_conv"),
        ("check mine.py:simulator --episodes 20", "findings", "value"),
    ],
)
def test_json_is_alone_on_standard_output_whatever_the_game_prints(line, present, absent, zerosum):
    done = zerosum(f"{line} --json")
    assert present in answer(done) and absent not in answer(done)
    assert "loading" in done.err


@pytest.mark.parametrize(
    "line",
    [
        "games",
        "solve goofspiel:cards=3",
        "learn lock:horizon=3 --episodes 300",
        "evaluate lock uniform",
        "evaluate mine.py:simulator uniform --episodes 20",
        "check lock --episodes 20",
    ],
)
def test_text_fits_80_columns(line, zerosum):
    lines = zerosum(line).out.splitlines()
    assert len(lines) > 5
    assert all(len(line) <= 80 and line == line.rstrip() for line in lines)


def test_each_of_a_runs_figures_takes_one_line(zerosum):
    names = [line.split()[0] for line in zerosum(LEARN).out.splitlines()[1:]]
    assert names == ["episodes", "value", "lower", "upper", "nash_conv", "bounds", "hypotheses"]


def test_out_holds_the_run_and_a_new_process_loads_it(zerosum):
    learned = answer(zerosum(f"{LEARN} --out run --json"))
    with Path("run/history.csv").open(encoding="utf-8-sig") as file:
        *_, last = csv.DictReader(file)
    assert (int(last["episodes"]), float(last["nash_conv"])) == (300, learned["nash_conv"])
    assert Path("run/nash_conv.png").read_bytes().startswith(b"\x89PNG")
    assert "(1, 2, 3)" in Path("run/policy.csv").read_text()
    manifest = json.loads(Path("run/manifest.json").read_text())
    assert manifest["version"] >= 1 and manifest["settings"] == learned["settings"]
    scored = answer(
        in_new_process("-m", "zerosum", "evaluate", "goofspiel:cards=3", "run", "--json")
    )
    assert scored["nash_conv"] == approx(learned["nash_conv"], abs=1e-12)


def test_save_and_load(tmp_path):
    given, expected = SAVE_AND_LOAD["input"], SAVE_AND_LOAD["expected"]
    state = tuple(given["state_key"])
    game = zs.Game.from_rules(
        state, lambda _: ((0, 1), (0, 1)), lambda _, a, b: [(1, None, given["payoff"][a][b])]
    )
    run = zs.learn(game, episodes=500, out=tmp_path / "run")
    code = (
        "import sys, zerosum; run = zerosum.load_run(sys.argv[1]); "
        f"print([run.value, *run.max_policy.probabilities({state}).values()])"
    )
    value, *policy = answer(in_new_process("-c", code, tmp_path / "run"))
    assert value == approx(expected["value"])
    assert policy == approx(list(run.max_policy.probabilities(state).values()), abs=1e-15)
    assert policy == approx(expected["row_policy_after_reload"], abs=0.01)


@pytest.mark.parametrize("line", ["solve goofspiel:cards=3", LEARN, f"{LEARN} --seed 1 --resume"])
def test_out_never_overwrites(line, zerosum):
    assert "Saved in run" in zerosum("solve goofspiel:cards=3 --out run").out
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("mine")
    before = contents("run"), contents("notes")
    for taken in "run", "notes", "notes/mine.txt":
        done = zerosum(f"{line} --out {taken}")
        assert (done.code, done.out) == (2, "") and taken in done.err
    assert (contents("run"), contents("notes")) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solv soccer", "solve"),
        ("solve", "GAME"),
        ("solve socer --json", "Did you mean 'soccer'"),
        ("solve soccer --horizon ten", "--horizon"),
        ("solve soccer --discount 1.5", "discount must be a number from 0 to 1"),
        ("solve soccer:horizon=3 --horizon 4", "given twice"),
        ("solve lock --out mine.py/run", "mine.py"),
        ("solve absent.csv", "absent.csv"),
        ("solve absent.py", "there is no file absent.py"),
        ("solve mine.py:other", "defines no 'other'"),
        ("solve mine.py:build --discount 0.9", "unexpected keyword argument 'discount'"),
        ("solve mine.py:step", "cannot call step"),
        ("solve mine.py:simulator", "It can still be given to learn"),
        ("solve openspiel:kuhn_poker", "hidden information"),
        ("solve openspiel:nothing", "Unknown game 'nothing'"),
        ("solve openspiel:tic_tac_toe --max-states 100", "limit of 100 states"),
        ("learn lock --episodes 0 --out run", "episodes must be a whole number of at least 1"),
        ("learn lock --algorithm dqn", "Choose from: aove"),
        ("learn lock --hypotheses tabulr", "Did you mean 'tabular'"),
        ("learn lock --set seed=1", "cannot be given by --set"),
        ("learn lock --set speed=1", "'speed'"),
        ("learn lock --resume", "resume needs out"),
        ("learn lock --epsiodes 5", "--episodes"),
        ("evaluate lock absent", "there is no folder or file absent"),
        ("evaluate lock .", "manifest.json"),
    ],
)
def test_bad_input_exits_2_with_one_message(line, message, zerosum):
    done = zerosum(line)
    others = "loading", "stepping", "Compiling"
    (said,) = (x for x in done.err.splitlines() if not x.startswith(others))
    assert (done.code, done.out) == (2, "")
    assert said.startswith("error: ") and message in said
    assert not Path("run").exists()


def test_a_warning_is_one_plain_line(zerosum):
    assert "warning: mind the gap" in zerosum("solve mine.py:doubtful").err.splitlines()


def test_a_policy_for_another_game_is_refused(zerosum):
    zerosum("solve lock --out run")
    done = zerosum("evaluate lock:seed=1 run")
    assert done.code == 2 and "for another game: lock, not lock:seed=1" in done.err


def test_help_describes_every_command_without_loading_the_library():
    code = (
        "import sys; from zerosum.cli import main; main(['--help']); "
        "assert not {'numpy', 'numba'} & sys.modules.keys()"
    )
    done = in_new_process("-c", code)
    assert done.code == 0, done.err
    described = {words[1] for words in map(str.split, done.out.splitlines()) if len(words) > 4}
    assert described >= {"solve", "learn", "evaluate", "games", "check", "play", "export"}


def in_a_process(*arguments, env=None, **options):
    words = [sys.executable, "-m", "zerosum", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(words, errors="replace", env=os.environ | (env or {}), **options)


def test_solve_refuses_a_folder_before_it_works(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(zs, "solve", lambda *_: pytest.fail("it began to solve"))
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="2"):
        main(["solve", "big-match", "--out", str(tmp_path / "file/inside")])
    assert "cannot write to" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_solution_too_large_to_save_is_still_printed(flags, tmp_path, monkeypatch, capsys):
    arguments = ["solve", "soccer:horizon=2", "--out", str(tmp_path / "solved"), *flags]
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):
        patch.setattr("zerosum.games.policies.table.MAX_SAVED_STATES", 5)
        main(arguments)
    printed, complaint = capsys.readouterr()
    assert "value" in printed and "that can be saved" in complaint
    main(arguments)  # the folder is not blocked
    assert zs.load_run(tmp_path / "solved").nash_conv < 1e-9


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_label_that_the_console_cannot_show(encoding, tmp_path):
    (tmp_path / "arrows.csv").write_text(",L,R\nup→,3,-1\ndown,-2,1\n", encoding="utf-8")
    done = in_a_process("solve", tmp_path / "arrows.csv", env={"PYTHONIOENCODING": encoding})
    assert done.returncode == 0 and "0.142857" in done.stdout and "up\\u2192" in done.stdout


@pytest.mark.parametrize("saving", [False, True])
def test_a_full_disk_gives_one_message(saving, tmp_path):
    resource = pytest.importorskip("resource")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    options = ["--out", tmp_path / "solved"] if saving else []
    with (tmp_path / "printed").open("w") as file:
        output = subprocess.PIPE if saving else file
        done = in_a_process("solve", "big-match", *options, stdout=output, preexec_fn=fill_the_disk)
    assert done.returncode == 2 and done.stderr.splitlines()[-1].startswith("error: cannot write")
    assert "Traceback" not in done.stderr and (not saving or "value" in done.stdout)


def test_budgets_of_steps_and_seconds(capsys):
    def learn(*budget):
        main(["learn", "random:horizon=3", "--json", *budget])
        return json.loads(capsys.readouterr().out)

    assert learn("--steps", "100")["steps"] == 100
    assert learn("--steps", "100", "--episodes", "20")["episodes"] == 20
    timed = learn("--seconds", "0.001")
    assert (timed["settings"]["seconds"], timed["settings"]["episodes"]) == (0.001, None)
