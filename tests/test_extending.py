"""Learners and classes of a user's own, taken from the manual, and the conformance check."""

import json
import re
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from candidate_games import e6_functions, e6_game, matrix_game, random_models
from test_pettingzoo import Secret

import zerosum as zs
from zerosum import extend
from zerosum.cli import main
from zerosum.hypotheses.registry import HYPOTHESES
from zerosum.hypotheses.tabular.confidence import TabularSet
from zerosum.learners.registry import ALGORITHMS

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```$', PAGE, re.MULTILINE | re.DOTALL))
FILES["counting.py"] = (ROOT / "examples/counting.py").read_text(encoding="utf-8")
FILES["own.toml"] = """\
games = ["random:states=3,actions=3,horizon=3"]
seeds = 2
episodes = 200
replan = 0.5

[[learners]]
algorithm = "explore.py:ExploreFirst"
prior = [0.1, 10]

[[learners]]
algorithm = "aove"
hypotheses = "counting.py:Counting"
"""
SMALL = "random:states=3,actions=2,horizon=2"
VECTORS = "rich-random:states=2,actions=2,horizon=2,inputs=2"
QUICK = {"episodes": 60, "replan": 1}


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The examples' files, in the working folder, and what they define."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name, text in FILES.items():
        Path(name).write_text(text)
    Path("pennies.py").write_text(
        "import zerosum as zs\n"
        "pay = lambda state, a, b, rng: (None, (3 - 2 * a) * (a == b) + rng.normal(0, 0.1))\n"
        "game = zs.Simulator(lambda rng: 0, pay, (2, 2), 1)\n"
    )
    return SimpleNamespace(**runpy.run_path("explore.py") | runpy.run_path("counting.py"))


def private_views():
    env = Secret(np.eye(2))
    env.vectors = False
    return zs.load(env, copies=4)


def from_models():
    models = random_models(3, 0, horizon=2)
    return models[0], {"hypotheses": zs.Finite.from_models(models)}


def with_models():
    models = random_models(3, 0, horizon=2)
    return models[0], {"hypotheses": zs.Models(models), "check": 10}


SUITS = {  # the game and settings of those that do not take SMALL with none
    "aoe": with_models,
    "omni-vi": lambda: ("linear:states=4,dimension=2", {"hypotheses": "linear"}),
    "linear": lambda: ("linear:states=4,dimension=2", {}),
    "kernel": lambda: (VECTORS, {}),
    "neural": lambda: (VECTORS, {}),
    "nash-dqn": lambda: (VECTORS, {}),
    "finite": lambda: (e6_game(), {"hypotheses": zs.Finite(e6_functions())}),
    "from models": from_models,
    "private views": lambda: (private_views(), {"hypotheses": "tabular"}),
}


@pytest.mark.parametrize(
    "name", [*ALGORITHMS, *HYPOTHESES, "finite", "from models", "private views"]
)
def test_all_of_ours_conform(name):
    game, settings = SUITS[name]() if name in SUITS else (SMALL, {})
    chosen = {"algorithm": name} if name in ALGORITHMS else {"hypotheses": name}
    assert extend.check_learner(game, episodes=16, **chosen | settings).episodes > 4


def faulty(base, fault):
    class Unseeded(base):
        def observe(self, transitions):
            super().observe(transitions)
            self.rewards += np.random.default_rng().random((2, 2))

    class Drawing(base):
        def recommend(self):
            self.rewards += self.setting.rng.random((2, 2))
            return super().recommend()

    class Sharing(base):
        def recommend(self):
            first, second = super().recommend()
            first.chances = self.visits[0]
            return first, second

    class Forgetful(base):
        def restore(self, arrays):
            self.visits = arrays["visits"]

    class Unsaved(base):
        to_arrays, restore = extend.Learner.to_arrays, extend.Learner.restore

    class Nan(base):
        def recommend(self):
            first, second = super().recommend()
            second.chances = second.chances * np.nan
            return first, second

    class Boastful(base):
        def bounds(self, policies):
            return 0.75, 0.75

    class Chatty(base):
        def details(self):
            return {"visits": self.visits}

    class Garbling(base):
        class Mix(base.saved_types[0]):
            @classmethod
            def from_arrays(cls, arrays, spec, seat, hypotheses):
                return cls(spec, seat, arrays["chances"][::-1])

        saved_types = (Mix,)

    class Stalling(base):
        def propose(self, episodes):
            return extend.Round(("uniform", "uniform"), 0)

    class Swapped(base):
        def recommend(self):
            return super().recommend()[::-1]

    return locals()[fault]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("Unseeded", "same seed gave another run"),
        ("Drawing", "scoring more often changed"),
        ("Sharing", "changed after it was recommended"),
        ("Forgetful", "miss some state"),
        ("Unsaved", "cannot be resumed"),
        ("Nan", "min's policy gives the weights .* must be finite"),
        ("Boastful", r"bounds \(0.75, 0.75\) do not hold"),
        ("Chatty", "not JSON values"),
        ("Garbling", "does not undo"),
        ("Stalling", "episodes of a round"),
        ("Swapped", "given for max is min's"),
    ],
)
def test_the_check_names_each_fault(own, fault, message):
    with pytest.raises(zs.InputError, match=message):
        extend.check_learner(matrix_game([[3, 0], [0, 1]]), faulty(own.ExploreFirst, fault))


@pytest.mark.parametrize("algorithm", ["aove", "onemg"])
def test_a_set_written_from_scratch_learns_and_conforms(own, algorithm):
    options = {"hypotheses": own.Counting(), "episodes": 2000}
    run = extend.check_learner(SMALL, algorithm, **options)
    uniform = zs.evaluate(SMALL, "uniform", "uniform")
    assert run.value - run.lower < uniform.max_exploitability / 10
    assert run.value_at(0) == pytest.approx(run.value, abs=0.05)


def test_objects_without_the_base_classes_get_the_defaults(own):
    required = ("observe", "optimistic", "pessimistic", "recommend")

    class Plain:
        def start(self, spec, failure_probability, rng):
            full = own.CountingSet(spec, 2.0)
            return SimpleNamespace(**{name: getattr(full, name) for name in required})

    plain, full = (zs.learn(SMALL, hypotheses=h, **QUICK) for h in (Plain(), own.Counting()))
    assert plain.history == full.history and plain.bounds is None
    with pytest.raises(zs.InputError, match="no values"):
        plain.value_at(0)
    estimate = zs.evaluate(SMALL, "uniform", hypotheses=Plain(), episodes=300, test_episodes=2000)
    assert estimate.max_exploited.mean == pytest.approx(
        zs.evaluate(SMALL, "uniform").lower, abs=0.1
    )
    required = required[1:]
    with pytest.raises(zs.InputError, match="it lacks observe"):
        zs.learn(SMALL, hypotheses=Plain())


def test_an_object_without_the_base_class_keeps_its_saved_types(own):
    plain = SimpleNamespace(start=own.Counting().start, saved_types=(own.Table,))
    run = zs.learn(SMALL, hypotheses=plain, out="plain", **QUICK)
    assert zs.load_run("plain", hypotheses=plain).payoffs_at(0) == run.payoffs_at(0)


def test_a_subclass_of_the_tabular_set():
    class OptimisticSet(TabularSet):
        def recommend(self, seat):
            return self.optimistic(seat).policy

    class Optimistic:
        def start(self, spec, failure_probability, rng):
            return OptimisticSet(spec, 1.0, failure_probability)

    ours, usual = (zs.learn(SMALL, hypotheses=h, **QUICK) for h in (Optimistic(), zs.Tabular()))
    assert ours.nash_conv != usual.nash_conv


def test_a_set_for_each_seat_forwards_every_method():
    from zerosum.learners.private_views import SetForEachSeat

    methods = {name for name in vars(extend.ConfidenceSet) if not name.startswith("_")}
    assert methods <= vars(SetForEachSeat).keys()
    run = zs.learn(private_views(), hypotheses="tabular", **QUICK)
    assert set(run.payoffs_at(0)) == {(0, 0), (0, 1), (1, 0), (1, 1)}


def test_the_command_learns_resumes_and_opens_with_the_users_file(own, capsys):
    learner, game = "explore.py:ExploreFirst", "pennies.py"
    learning = ["learn", game, "--algorithm", learner, "--episodes", "400", "--out", "run"]
    main([*learning, "--set", "prior=0.01,replan=1", "--json"])
    assert json.loads(capsys.readouterr().out)["settings"]["algorithm"] == "ExploreFirst"
    main([*learning, "--set", "prior=0.01,replan=1", "--resume"])
    evaluating = ["evaluate", game, "run", "--episodes", "100", "--json"]
    with pytest.raises(SystemExit):
        main(evaluating)
    assert "--learned-with" in "".join(capsys.readouterr())
    main([*evaluating, "--learned-with", learner])
    found = json.loads(capsys.readouterr().out)
    assert found["max_exploited"]["low"] < 0.75 < found["min_exploited"]["high"]
    loaded = zs.load_run("run", game, algorithm=learner)
    assert loaded.max_policy.probabilities(0)[0] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("kind", ["own:trap.Policy", "own:trap.py:Policy", "trap:Policy"])
def test_a_folder_cannot_name_code(own, kind, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("trap.py").write_text("open('sprung', 'w').close()")
    zs.learn("pennies.py", own.ExploreFirst, out="run", **QUICK)
    manifest = Path("run/manifest.json")
    manifest.write_text(manifest.read_text().replace("own:Mix", kind))
    with pytest.raises(zs.InputError, match=r"never runs code|unknown kind of policy"):
        zs.load_run("run", "pennies.py", algorithm=own.ExploreFirst)
    assert not Path("sprung").exists()


def test_a_policy_with_no_saved_form_becomes_a_table_where_it_can(own):
    class Scripted(own.ExploreFirst):
        def recommend(self):
            return lambda state, step: {(state + step) % 2: 1.0}, {0: 0.25, 1: 0.75}

    run = zs.learn(SMALL, Scripted, out="run", **QUICK)
    loaded = zs.load_run("run")
    assert loaded.max_policy.probabilities(2, 1) == {0: 0, 1: 1}
    report = zs.evaluate(SMALL, loaded.max_policy, loaded.min_policy)
    assert report.nash_conv == pytest.approx(run.nash_conv)
    with pytest.raises(zs.InputError, match="to_arrays and from_arrays"):
        zs.learn("pennies.py", Scripted, out="other", **QUICK)


def test_a_learner_in_a_file_may_be_the_opponent(own):
    named, built_in = (
        zs.learn(SMALL, "onemg", opponent=opponent, **QUICK).history
        for opponent in ("explore.py:ExploreFirst", "uniform")
    )
    assert named == built_in  # it plays uniformly


def test_a_study_takes_files_and_objects_and_notices_a_change(own, tmp_path, monkeypatch):
    def sweep(study):
        done = []
        results = zs.sweep(study, tmp_path / "out", workers=1, progress=lambda *x: done.append(x))
        assert not results.failures
        return len(done), [run["nash_conv"] for run in results.runs]

    def as_objects(bonus):
        learners = [own.ExploreFirst, {"algorithm": "aove", "hypotheses": own.Counting(bonus)}]
        return {"games": [SMALL], "learners": learners, "seeds": 1, **QUICK}

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert sweep(tmp_path / "own.toml")[0] == 6
    (tmp_path / "explore.py").write_text(FILES["explore.py"].replace("prior=1.0", "prior=2.0"))
    assert sweep(tmp_path / "own.toml")[0] == 4
    shutil.rmtree(tmp_path / "out")
    direct = zs.learn(SMALL, own.ExploreFirst, **QUICK).nash_conv
    done, figures = sweep(as_objects(1.0))
    assert done == 2 and direct in figures
    assert [sweep(as_objects(bonus))[0] for bonus in (1.0, 3.0)] == [0, 1]


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        (extend.Learner, {}, "lacks observe, propose, recommend"),
        (dict, {}, "subclass of zerosum.extend.Learner"),
        ("explore.py:Mix", {}, "subclass of zerosum.extend.Learner"),
        ("explore.py:Missing", {}, "defines no 'Missing'"),
        ("explore.py:ExploreFirst", {"priors": 1}, "Did you mean 'prior'"),
        ("explore.py:ExploreFirst", {"hypotheses": "tabular"}, "takes no hypotheses"),
    ],
)
def test_what_is_no_learner_is_named(own, algorithm, options, message):
    with pytest.raises(zs.InputError, match=message):
        zs.learn(SMALL, algorithm, **options)
