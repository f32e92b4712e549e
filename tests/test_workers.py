"""A simulator on workers gives one run, however many they are and whatever happens to them."""

import dataclasses
import os
import random
import runpy
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from functools import partial

import numpy as np
import pytest
from clusters import local_cluster

import zerosum as zs
from zerosum.parallel import pools
from zerosum.parallel.stepping import Crew, OnWorkers

SMALL = {"episodes": 60, "replan": 1, "hypotheses": "tabular", "score": False}

SCRIPT = """
import dataclasses, os, pathlib, random
import numpy as np
import zerosum as zs

home, parent, own = pathlib.Path(__file__).parent, os.getpid(), np.random.default_rng(0)

@dataclasses.dataclass(frozen=True)
class Place:
    x: int

class Stuck(Exception):
    def __init__(self, place, reason):
        super().__init__(f"{reason} at {place.x}")

def step(place, a, b, rng):
    if place.x == 3 and os.getpid() != parent:
        if (home / "die").exists():
            try:
                (home / "die").unlink()
            except FileNotFoundError:  # the other worker took it
                pass
            else:
                os._exit(1)
        if (home / "stick").exists():
            raise Stuck(place, "mud")
    noise = rng.random() + own.random() + np.random.random() + random.random()
    return Place((place.x + len(a) + int(rng.integers(2))) % 5), (a == b) + noise

def actions(place):
    return ["l", "rr", f"jump{place.x}"], ["l", "rr"]

game = zs.Simulator(lambda rng: Place(int(rng.integers(2))), step, actions, 3)
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "mud.py").write_text(SCRIPT)
    return tmp_path / "mud.py"


def learn_in_a_thread(game, width, **options):
    """As on so many workers, which cost a second each to start."""
    with ThreadPoolExecutor(1) as thread, pytest.MonkeyPatch.context() as patch:
        patch.setattr(pools, "_local", lambda _: nullcontext(pools.Workers(thread, width)))
        return zs.learn(game, workers=width, **SMALL | options)


def assert_same(run, other):
    np.testing.assert_equal(run.q_function.to_arrays(), other.q_function.to_arrays())


def test_two_workers_give_the_run_of_one_though_one_is_lost(script):
    one = learn_in_a_thread(script, 1)
    assert_same(learn_in_a_thread(script, 7), one)
    script.with_name("die").touch()
    notebook = runpy.run_path(str(script), run_name="__main__")
    assert_same(zs.learn(notebook["game"], workers=2, **SMALL), one)
    assert not script.with_name("die").exists()


def test_a_cluster_gives_that_run_too_and_brings_back_errors(script, tmp_path):
    script.write_text(SCRIPT.replace(" + random.random()", ""))  # Dask draws from it at any time
    script.with_name("die").touch()
    with local_cluster(tmp_path) as cluster:
        run = zs.learn(script, scheduler=cluster.scheduler_address, **SMALL)
        script.with_name("stick").touch()
        with pytest.raises(RuntimeError, match="Stuck: mud at 3") as caught:
            zs.learn(script, scheduler=cluster.scheduler_address, **SMALL)
    assert not script.with_name("die").exists()
    assert_same(run, learn_in_a_thread(script, 1))
    assert 'raise Stuck(place, "mud")' in "".join(traceback.format_exception(caught.value))


def test_an_exception_comes_back_with_its_traceback():
    parent = os.getpid()

    def step(state, a, b, rng):
        return state, 1 / (os.getpid() == parent)

    with pytest.raises(ZeroDivisionError) as caught:
        zs.learn(zs.Simulator(lambda rng: 0, step, (2, 2), 2), workers=1, **SMALL)
    assert "in step, from state 0" in caught.value.__notes__[0]
    assert "1 / (os.getpid() == parent)" in "".join(traceback.format_exception(caught.value))


def test_each_row_keeps_its_own_state_and_actions():
    payoffs = np.arange(12.0).reshape(2, 2, 3)

    def step(states, a, b, rng):
        return states, payoffs[states["side"], a, b], True

    game = zs.Simulator.batched(lambda n, rng: {"side": rng.integers(2, size=n)}, step, (2, 3), 1)
    with ThreadPoolExecutor(1) as thread, ExitStack() as opened:
        pool = partial(nullcontext, pools.Workers(thread, 7))
        environment, rng = (
            OnWorkers(game.environment(), Crew(game, pool, opened)),
            np.random.default_rng(0),
        )
        sides = environment.reset(500, rng).raw["f0"]  # more rows than shares
        a, b = rng.integers((2, 3), size=(500, 2)).T
        np.testing.assert_equal(environment.step(a, b).rewards, payoffs[sides, a, b])
    assert 200 < sides.sum() < 300


@pytest.mark.parametrize(
    "own", [np.random.default_rng(0), np.random.RandomState(0), random.Random(0)]
)
def test_copies_of_a_generator_do_not_repeat_each_other(own, tmp_path):
    def step(state, a, b, rng):
        with (tmp_path / "draws").open("a") as file:
            print(own.random(), file=file)
        return None, 0.0

    for seed in 0, 1:  # each run sends a new copy
        learn_in_a_thread(zs.Simulator(lambda rng: 0, step, (2, 2), 1), 2, seed=seed)
    draws = (tmp_path / "draws").read_text().split()
    assert len(set(draws)) == len(draws) == 120


def test_scoring_plays_on_the_workers_too(tmp_path):
    def step(state, a, b, rng):
        with (tmp_path / "threads").open("a") as file:
            print(threading.current_thread() is threading.main_thread(), file=file)
        return None, rng.normal(a == b)

    game = zs.Simulator(lambda rng: 0, step, (2, 2), 1)
    run = learn_in_a_thread(game, 2, episodes=1000, score=True)
    on_main = (tmp_path / "threads").read_text().split()
    assert run.game is game and on_main.count("False") > run.steps + 100 > 10 * on_main.count(
        "True"
    )


def test_a_run_resumes_on_other_workers(script, tmp_path):
    def stop(played, row):
        if played > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learn_in_a_thread(script, 2, out=tmp_path / "run", progress=stop)
    resumed = learn_in_a_thread(script, 5, out=tmp_path / "run", resume=True)
    assert_same(resumed, learn_in_a_thread(script, 1))


@dataclasses.dataclass
class Locked:
    lock: object = dataclasses.field(default_factory=threading.Lock)

    def step(self, state, a, b, rng):
        return None, 0.0


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("lock", {"workers": 0}, "workers must be a whole number"),
        ("lock", {"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ("pettingzoo:rps_v2:horizon=3", {"workers": 2}, "keeps its state in an object"),
        (zs.Simulator(lambda rng: 0, Locked().step, (2, 2), 1), {"workers": 2}, "cannot be sent"),
    ],
)
def test_refusals(game, options, message):
    with pytest.raises(zs.InputError, match=message):
        zs.learn(game, episodes=5, **options)
