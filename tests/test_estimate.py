"""Estimates from trained exploiters, against exact answers."""

import json

import numpy as np
import pytest

import zerosum as zs
from zerosum.cli import main
from zerosum.games import Playable, as_policy


def hidden(game):
    """The game as a simulator, whose tables nothing can read."""
    simulator = Playable()
    simulator.spec, simulator.environment = game.spec, game.environment
    return simulator


@pytest.mark.parametrize(
    "name",
    ["random:states=5,actions=3,horizon=4", "random:states=4,actions=2,discount=0.7", "lock"],
)
def test_exploiters_come_close_to_the_best_responses(name):
    game = zs.load(name)
    policies = zs.learn(game, episodes=60, replan=0.5).max_policy, "uniform"
    exact = zs.evaluate(game, *policies)
    found = zs.evaluate(hidden(game), *policies, episodes=8000, confidence=0.999)
    assert found.max_exploited.high >= exact.lower and found.min_exploited.low <= exact.upper
    assert found.gap_found.low <= exact.nash_conv
    assert found.gap_found.high >= 0.93 * exact.nash_conv
    assert found.gap_found.mean == pytest.approx(
        found.min_exploited.mean - found.max_exploited.mean
    )


def test_intervals_cover_what_the_exploiter_is_really_worth():
    payoffs = np.array([[1.0, -2.0], [0.0, 3.0]])
    simulator = zs.Simulator.batched(
        lambda n, rng: np.zeros(n, int),
        lambda s, a, b, rng: (s, rng.normal(payoffs[a, b]), True),
        (2, 2),
        horizon=1,
    )
    covered = 0
    for seed in range(150):
        found = zs.evaluate(
            simulator, [0.8, 0.2], episodes=2, test_episodes=40, confidence=0.8, seed=seed
        )
        worth = [0.8, 0.2] @ payoffs @ list(found.exploiters["max"].probabilities(0).values())
        covered += found.max_exploited.low <= worth <= found.max_exploited.high
    assert 105 <= covered <= 135  # 120 expected, with a deviation of 4.9


def test_an_estimate_cannot_be_taken_for_bounds():
    simulator = zs.Simulator(lambda rng: 0, lambda s, a, b, rng: (0, a * b), (2, 2), 2)
    found = zs.evaluate(simulator, None, "uniform", episodes=50)
    assert isinstance(found, zs.Estimate) and "may be higher" in repr(found)
    assert not any(hasattr(found, name) for name in ("lower", "upper", "nash_conv", "bounds"))
    assert found.max_exploited is None and found.gap_found is None
    assert found == zs.evaluate(simulator, None, "uniform", episodes=50)
    assert found != zs.evaluate(simulator, None, "uniform", episodes=50, seed=1)


def test_continuous_states_against_the_grid():
    game = zs.load("continuous-pursuit:horizon=3,grid=40")
    still = zs.Policy.batched(lambda states, step: np.eye(5)[[0] * len(states)])
    found = zs.evaluate(game, None, still, episodes=1500, hypotheses="kernel", confidence=0.999)
    best = game.evaluator.worst_case(as_policy(still, game.spec, 1))
    assert found.min_exploited.low <= best + 0.01
    assert found.min_exploited.mean >= 0.7 * best


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episode": 5}, "Did you mean 'episodes'"),
        ({"episodes": 0}, "episodes must be"),
        ({"test_episodes": 1}, "test_episodes must be"),
        ({"confidence": 95}, "confidence must be"),
        ({"hypotheses": "nueral"}, "Did you mean 'neural'"),
        ({"hypotheses": 3}, "needs a function class"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(zs.InputError, match=message):
        zs.evaluate("lock", "uniform", **options)


def test_the_command_prints_an_estimate(tmp_path, capsys):
    (tmp_path / "duel.py").write_text(
        "import zerosum as zs\n"
        "game = zs.Simulator(lambda rng: 0, lambda s, a, b, rng: (0, a - 2 * b), (2, 2), 1)\n"
    )
    arguments = ["evaluate", str(tmp_path / "duel.py"), "uniform", "--episodes", "400"]
    main([*arguments, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed["gap_found"]["mean"] == pytest.approx(1.5, abs=0.3)
    assert not printed.keys() & {"lower", "upper", "nash_conv"}
    main(arguments)
    assert "may be higher" in capsys.readouterr().out
