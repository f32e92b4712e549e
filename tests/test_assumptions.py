"""What is refused before a run: hidden memory, and discounted episodes that never end."""

import random

import numpy as np
import pytest

import zerosum as zs
from zerosum.evaluation.assumptions import check_assumptions


def with_memory(kind):
    kept = {}

    def reset(rng):
        kept.update(clock=0, door=int(rng.integers(2)), over=False)
        return 0

    def step(state, a, b, rng):
        kept["clock"] += 1
        if kind == "wrapped":
            assert not kept["over"]
            kept["over"] = kept["clock"] == 3
            return None if kept["over"] else 0, 0.0
        noise = random.random() + np.random.random() if kind == "noisy clock" else 0  # noqa: NPY002
        return 0, noise + (a == (kept["door"] if kind == "door" else kept["clock"] > 5))

    if kind == "batched":
        return zs.Simulator.batched(
            lambda n, rng: np.full(n, reset(rng)),
            lambda s, a, b, rng: (s, step(s, a, b, rng)[1], False), (2, 1), 10,
        )  # fmt: skip
    return zs.Simulator(reset, step, (2, 1), horizon=10)


@pytest.mark.parametrize("kind", ["clock", "noisy clock", "door", "wrapped", "batched"])
def test_a_step_function_with_hidden_memory_is_refused(kind):
    def evaluate(game):
        zs.evaluate(game, "uniform", episodes=10)

    for call in check_assumptions, evaluate, lambda game: zs.learn(game, episodes=20_000):
        with pytest.raises(zs.InputError, match="remembers something outside the state"):
            call(with_memory(kind))


@pytest.mark.parametrize("chance", [0.001, 0.01, 0.5])
@pytest.mark.parametrize("most", [0, 60, 200])
def test_chance_from_another_generator_is_not_taken_for_memory_and_steps_are_counted(chance, most):
    own, calls = random.Random(0), []

    def step(state, a, b, rng):
        calls.append(a)
        return state + 1, float(own.random() < chance) + random.random()

    random.seed(5)
    before = random.getstate()
    for _ in range(10):
        calls.clear()
        steps = check_assumptions(zs.Simulator(lambda rng: 0, step, (2, 2), 7), most)
        assert 2 * (most // 5) <= steps == len(calls) <= most
    assert random.getstate() == before


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_large_loss_long_after_the_start_outweighs_a_small_gain_now(unit):
    def step(state, a, b, rng):
        if state == 0:
            return (None, unit) if a == 0 else (1, 2 * unit)
        return (state + 1, 0.0) if state < 70 else (None, -1e5 * unit)

    limits = -1e5 * unit, 2 * unit
    game = zs.Simulator(lambda rng: 0, step, (2, 1), discount=0.9, reward_range=limits)
    run = zs.learn(game, hypotheses="tabular", episodes=300, replan=1, score=False)
    assert run.max_policy.probabilities(0)[0] > 0.9


def test_a_discount_that_means_too_many_steps_is_refused_for_play_but_not_for_solving():
    with pytest.raises(zs.InputError, match="past the limit of 100,000"):
        zs.Simulator(lambda rng: 0, lambda *_: (0, 1.0), (2, 2), discount=1 - 1e-9)
    game = zs.Game.from_arrays(np.ones((1, 1, 1)), np.ones((1, 1, 1, 1)), discount=1 - 1e-6)
    assert zs.solve(game).value == pytest.approx(1e6)
    with pytest.raises(zs.InputError, match="past the limit of 100,000"):
        zs.learn(game, episodes=1, score=False)
