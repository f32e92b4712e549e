"""The benchmark's own judges, against play in the simulators that they judge."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from zerosum.games import SEATS, UniformPolicy, play

GAMES = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks" / "plain_games.py"))


def test_the_raid_steps_as_its_judge_says():
    raid, rng, draws = GAMES["Raid"](), np.random.default_rng(0), 300
    positions = rng.integers(raid.shape, size=(150, 6))
    for position, *masks in zip(positions, *raid.legal(positions), strict=True):
        *stocks, escorts, fuel, fog = position.tolist()
        front = GAMES["Front"](tuple(stocks), escorts, fuel, bool(fog))
        orders, plans = (np.flatnonzero(mask).tolist() for mask in masks)
        names = [raid.ORDERS[a] for a in orders], [raid.PLANS[b] for b in plans]
        assert raid.choices(front) == names
        a, b = rng.choice(orders), rng.choice(plans)
        outcomes = raid.outcomes(position[None], a, b)
        expected = sum(chance * np.append(after, paid) for chance, after, paid, _ in outcomes)
        played = (raid.step(front, raid.ORDERS[a], raid.PLANS[b], rng) for _ in range(draws))
        rows = np.array([(*x.stocks, x.escorts, x.fuel, x.fog, paid) for x, paid in played])
        assert (abs(rows.mean(0) - expected) <= 5 * rows.std(0) / np.sqrt(draws) + 1e-9).all()


@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize("horizon", [None, 3])
def test_a_judge_agrees_with_play_where_the_opponent_has_no_choice(seat, horizon):
    class Small(GAMES["Queues"]):
        LONGEST, BATTERY, discount, shape = 2, 1, 0.6, (3, 3, 3, 3, 2)
        starts, actions = np.array([(2, 0, 1, 0, 1)]), (1, 5) if seat else (4, 1)

    game, rng = Small(), np.random.default_rng(0)
    game.horizon = horizon
    simulator = game.simulator()
    pair = [UniformPolicy(simulator.spec, x) for x in SEATS]
    returns = np.concatenate([x.returns for x in play(simulator.environment(), pair, 4000, rng)])
    assert game.secured(pair[seat], seat) == approx(returns.mean(), abs=returns.std() / 15)
    free = Small()
    free.horizon, free.actions = horizon, (4, 5)
    gain = free.secured(pair[seat], seat) - game.secured(pair[seat], seat)
    assert gain * (1 if seat else -1) > 0.01
