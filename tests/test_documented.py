"""Behaviour that the manual promises, or once showed, and that none of its examples runs."""

from dataclasses import dataclass

import numpy as np
from printed import says

import zerosum as zs


@dataclass
class Patrol:
    fuel: float
    seen: np.ndarray


def test_the_encoding_lists_the_fields_of_a_state():
    def reset(rng):
        return Patrol(1, np.zeros((8, 8), np.uint8))

    game = zs.Simulator(reset, lambda patrol, a, b, rng: (patrol, 0.0), (2, 2), horizon=2)
    fields = [f"{x.path} {x.shape} {x.dtype}" for x in game.spec.encoding.fields]
    assert fields == ["('fuel',) () None", "('seen',) (8, 8) uint8"]


def test_an_estimate_of_a_batched_function_prints_with_its_interval():
    def step(states, a, b, rng):
        return states, np.where(a == b, 1.0, -1.0), True

    game = zs.Simulator.batched(lambda n, rng: np.zeros(n, int), step, (2, 2), horizon=1)
    heads = zs.Policy.batched(lambda states, step: np.tile([1.0, 0.0], (len(states), 1)))
    assert says("-1 ± ...", str(zs.evaluate(game, heads, episodes=200).max_exploited))


def test_a_summary_has_a_row_for_each_setting_with_its_axes(tmp_path):
    games = [{"game": "lock", "horizon": [1, 2]}]
    study = {"games": games, "learners": ["aove"], "seeds": 1, "episodes": 4, "target": 10}
    rows = zs.sweep(study, tmp_path / "study", workers=1).summary
    found = [(row["learner"], row["game.horizon"], row["episodes_to_target"]) for row in rows]
    assert found == [("aove", 1, 1), ("aove", 2, 1)]
