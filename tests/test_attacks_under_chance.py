"""Attacks on plain simulators whose chance is large beside the gap."""

import importlib
from collections import OrderedDict

import numpy as np
import pytest
from scipy import stats

import zerosum as zs
from zerosum.evaluation import estimating
from zerosum.evaluation.attacks.sampled_model import _prior_samples
from zerosum.evaluation.estimating import estimate, quick_estimate
from zerosum.evaluation.measuring import returns_of
from zerosum.evaluation.targets import target_of
from zerosum.games import as_policy
from zerosum.games.simulators.streams import RowStreams
from zerosum.games.states.numbering import Numbering, combined
from zerosum.games.states.structure import plain_key

EDGES = np.random.default_rng(0).normal(0, 0.02, (40, 2, 3))
HABITS = np.random.default_rng(1).dirichlet([1, 1], (12, 40))


def ring_step(state, a, b, rng):
    """The first draw is not always made, so one stream of numbers would fall out of step."""
    slip = int(b == 2 and rng.random() < 0.5)
    paid = EDGES[state["place"], a, b] + (rng.random() < 0.5) - 0.5
    state["place"] = (state["place"] + a + 3 * b + slip + 7 * int(rng.integers(2))) % 40
    return state, paid


def ring_worth(reply):
    """Max's return by backward induction, if min plays `reply(step, max's gains)`."""
    values, (place, a, b) = np.zeros(40), np.indices(EDGES.shape)
    for step in reversed(range(12)):
        after = [place + a + 3 * b + slip * (b == 2) + 7 * far for slip, far in np.ndindex(2, 2)]
        gains = np.einsum("sa,sab->sb", HABITS[step], EDGES + values[np.mod(after, 40)].mean(0))
        values = (reply(step, gains) * gains).sum(axis=1)
    return values[0]


def test_a_small_edge_is_found_under_loud_chance():
    game = zs.Simulator(lambda rng: {"place": 0}, ring_step, (2, 3), horizon=12)
    habit = as_policy(lambda s, step: dict(enumerate(HABITS[step, s["place"]])), game.spec, 0)
    found = estimate(game, (habit, None), steps=30_000, test_episodes=300, confidence=0.999)
    states, attack = [{"place": x} for x in range(40)], found.exploiters["max"]
    worth = ring_worth(lambda step, _: attack.batch_probabilities(states, step).probabilities)
    best = ring_worth(lambda _, gains: np.eye(3)[gains.argmin(axis=1)])
    usual = ring_worth(lambda *_: 1 / 3)
    assert (usual - worth) / (usual - best) > 0.9
    assert found.max_exploited.low < worth < found.max_exploited.high


@pytest.fixture
def user_games(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    return importlib.import_module("user_games")


@pytest.mark.parametrize("name", ["short-price-war", "botnet"])
def test_a_benchmarks_simulator_keeps_to_its_judges_rules(user_games, name):
    judge = user_games.USER_GAMES[name]()
    rng = np.random.default_rng(0)
    for position in rng.integers(1, judge.shape, (6, len(judge.shape))):
        (a, b), named = rng.integers(judge.actions), name != "botnet"
        ways = judge.outcomes(position[None], a, b)
        expected = sum(p * np.append(after, paid) for p, after, paid, _ in ways)
        results = []
        for _ in range(1500):
            if named:
                own = position.tolist()
                state = {"stock": own[:2], "market": own[2], "last": own[3:]}
                after, paid = judge.step(state, judge.MOVES[a], judge.MOVES[b], rng)
                results.append([*after["stock"], after["market"], *after["last"], paid])
            else:
                results.append(np.append(*judge.step(position, a, b, rng)))
        errors = abs(np.mean(results, axis=0) - expected)
        assert (errors <= 4 * stats.sem(results) + 2e-3).all()


def test_a_network_leads_the_model_in_a_game_too_large_for_its_steps(user_games):
    judge = user_games.ShortPriceWar()
    game = judge.simulator()
    uniform = as_policy("uniform", game.spec, 0)
    found = estimate(game, (uniform, None), steps=80_000, test_episodes=2000).max_exploited
    best = judge.secured(uniform, 0)
    assert found.low < 0.9 * best and found.high > 1.05 * best


def wander(state, a, b, rng):
    return str(rng.integers(10**5)), 0


def test_a_short_attack_on_a_large_game_does_not_pass_for_a_small_gap():
    game = zs.Simulator(lambda rng: "start", wander, (2, 2), 3)
    pair = as_policy("uniform", game.spec, 0), as_policy("uniform", game.spec, 1)
    found = quick_estimate(game, pair, 4000, 0)
    assert not found.conclusive and "too short" in found.findings()["gap_found"]
    assert zs.Estimate.from_figures(found.figures()) == found
    assert target_of(0.1, game, None, 0).measure(pair, 4000) is None
    small = zs.Simulator(lambda rng: 0, lambda s, a, b, rng: (None, rng.normal()), (2, 2), 1)
    assert quick_estimate(small, pair, 4000, 0).conclusive


def test_each_row_has_its_own_draws_whatever_the_rows_before_it_drew():
    def step(state, a, b, rng):
        draw = rng.random()
        rng.random(a)
        return None, draw

    game = zs.Simulator(lambda rng: 0, step, (3, 1), horizon=1)
    states, none = game.reset(4000, np.random.default_rng(0)), np.zeros(4000, int)
    hashes = combined(np.arange(4000))
    first, second = (game.step(states, none + a, none, RowStreams.of(a, hashes))[1] for a in (0, 2))
    assert (first == second).all() and stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.05


@pytest.mark.parametrize("draw", [lambda rng: rng.normal(), lambda rng: rng.spawn(1)[0].normal()])
def test_luck_that_attacks_share_is_independent_between_steps_and_episodes(draw):
    game = zs.Simulator(lambda rng: 0, lambda s, a, b, rng: (0, draw(rng)), (1, 1), horizon=4)
    pair = as_policy("uniform", game.spec, 0), as_policy("uniform", game.spec, 1)
    first, second = (returns_of(game.environment(), pair, 1500, (seed,)) for seed in (0, 1))
    assert stats.kstest(first / 2, "norm").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.08


def test_the_gaps_interval_covers_where_both_attacks_meet_the_same_luck(monkeypatch):
    def step(state, a, b, rng):
        return None, a - b + (3 if rng.random() < 0.5 else -3) * (1 + a)

    game = zs.Simulator(lambda rng: 0, step, (2, 2), horizon=1)
    pair = as_policy([1, 0], game.spec, 0), as_policy([1, 0], game.spec, 1)
    scripts = {"max": [[0, 1]], "min": [[0, 1]]}
    monkeypatch.setattr(estimating, "train_by_planning", lambda *_, **__: trained)
    monkeypatch.setattr(estimating, "train_on_episodes", lambda *_: trained)
    trained, covered = estimating.Trained([], "", 0), 0
    for seed in range(100):
        found = estimate(
            game, pair, attackers=scripts, test_episodes=300, confidence=0.8, seed=seed
        )
        a, b = (found.exploiters[x].probabilities(0)[1] for x in ("min", "max"))
        covered += found.gap_found.low <= a + b <= found.gap_found.high
    assert 69 <= covered <= 91  # 80 expected, with a deviation of 4


def test_a_prior_counts_for_the_noise_over_its_squared_error():
    rng = np.random.default_rng(0)
    samples = rng.integers(1, 200, 20_000) * 1.0
    surprises = (rng.normal(0, 0.1, 20_000) + rng.normal(0, 0.5 / np.sqrt(samples))) ** 2
    assert _prior_samples(surprises, samples, 10) == pytest.approx(25, rel=0.15)


def test_a_script_that_draws_its_own_action_is_attacked_by_its_mix():
    payoffs = [[1, -1, -0.4], [-1, 1, -0.4]]  # the last reply is best only against the mix
    game = zs.Simulator(lambda rng: 0, lambda s, a, b, rng: (None, payoffs[a][b]), (2, 3), 1)
    own = np.random.default_rng(3)
    found = zs.evaluate(game, lambda state, step: {int(own.integers(2)): 1}, episodes=400)
    assert found.max_exploited.mean == pytest.approx(-0.4)


def test_new_numbers_come_with_their_first_places():
    numbering = Numbering()
    numbering.add(np.array([7], np.uint64))
    numbers, new = numbering.add_new(np.array([7, 5, 5, 7, 9, 5], np.uint64))
    assert numbers.tolist() == [0, 1, 1, 0, 2, 1] and new.tolist() == [1, 4]


def test_every_kind_of_mapping_has_one_key():
    state = {"b": [1, 2.5], "a'": {"z": None, 3: True}, "a": (np.int64(4),)}
    assert plain_key(state) == plain_key(OrderedDict(reversed(state.items())))


def drifting():
    """Its dictionaries never repeat."""
    calls = []

    def step(state, a, b, rng):
        calls.append(a)
        return {"x": state["x"] + a - b + rng.normal()}, state["x"] * (a == b)

    return zs.Simulator(lambda rng: {"x": rng.normal()}, step, (4, 4), horizon=20), calls


def test_an_attack_keeps_no_states_that_never_repeat_and_spends_by_its_budget():
    pytest.importorskip("jax")
    game, calls = drifting()
    found = zs.evaluate(game, "uniform", steps=40_000, seed=0)
    assert found.max_exploited.high < -1
    assert len(calls) < 4 * 40_000
    assert len(found.exploiters["max"].spec.states) < 3000
