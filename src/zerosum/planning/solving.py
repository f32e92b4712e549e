"""Equilibria of known games, with both best responses as their certificate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zerosum.arrays import Floats
from zerosum.errors import InputError
from zerosum.games import MAX, MIN, SEATS, UNKNOWN, Game, TablePolicy
from zerosum.games.policy import check_step
from zerosum.games.ragged import Index
from zerosum.games.schedule import Block, Schedule
from zerosum.games.spec import check_number
from zerosum.games.table_policy import PolicyRecorder, Recorder
from zerosum.matrix import MatrixSolution
from zerosum.planning import discounted
from zerosum.planning.induction import induct
from zerosum.planning.stages import best_reply, equilibria

TOLERANCE = 1e-8


@dataclass(frozen=True)
class Opening:
    """A state that the game may start in, and how to play it."""

    state: Any
    chance: float
    value: float
    max_strategy: dict[Any, float]
    min_strategy: dict[Any, float]

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "state": str(self.state),
            "max_strategy": {str(action): p for action, p in self.max_strategy.items()},
            "min_strategy": {str(action): p for action, p in self.min_strategy.items()},
        }


@dataclass(frozen=True)
class Solution:
    """`max_policy` secures at least `lower`, and `min_policy` concedes at most `upper`."""

    value: float
    lower: float
    upper: float
    max_policy: TablePolicy
    min_policy: TablePolicy
    game: Game = field(repr=False)
    values: dict[int, tuple[Index, Floats]] = field(repr=False)  # by step, as the policies' layers

    @property
    def nash_conv(self) -> float:
        return self.upper - self.lower

    def value_at(self, state: Any, step: int = 0) -> float:
        """The value still to come in that state, discounted from that step."""
        spec = self.game.spec
        if check_step(step, spec.horizon, or_end=True) == spec.horizon:
            return 0.0
        layer = self.values.get(0 if self.max_policy.stationary else step)
        code = self.max_policy.states.find(state)
        if code == UNKNOWN:
            raise InputError(f"the game has no state {state!r} in which a move is left")
        if layer is None or (row := layer[0].find(np.array([code]))[0]) == UNKNOWN:
            raise InputError(f"the state {state!r} cannot be reached at step {step}")
        return float(layer[1][row])

    def openings(self, most: int) -> list[Opening]:
        """The likeliest starts."""
        likeliest = sorted(self.game.start.items(), key=lambda pair: -pair[1])[:most]
        policies = (self.max_policy, self.min_policy)
        return [
            Opening(
                state, chance, self.value_at(state), *(p.probabilities(state) for p in policies)
            )
            for state, chance in likeliest
        ]


def solve(game: Game, tolerance: float = TOLERANCE) -> Solution:
    """An equilibrium. `upper - lower` is at most `tolerance` times the range of the rewards."""
    tolerance = check_number("tolerance", tolerance)
    schedule = check_known(game).schedule()
    values, policies = Recorder(), [PolicyRecorder(seat) for seat in SEATS]

    def record(step: int, block: Block, stage: MatrixSolution) -> None:
        values.add(step, np.asarray(stage.value))
        policies[MAX].add(step, block, stage.max_strategy)
        policies[MIN].add(step, block, stage.min_strategy)

    def backup(step: int, block: Block, following: Floats) -> Floats:
        payoffs = block.payoffs(following)
        stage = equilibria(block, payoffs[0])
        record(step, block, stage)
        lower = best_reply(block, payoffs[1], stage.max_strategy, MAX).values
        upper = best_reply(block, payoffs[2], stage.min_strategy, MIN).values
        return np.stack([stage.value, lower, upper])

    if schedule.cyclic:
        stage, at_start = _solve_cyclic(schedule, tolerance * reward_scale(game))
        record(0, discounted.only_block(schedule), stage)
    else:
        at_start = schedule.at_start(induct(schedule, backup, schedule.initial_values(3)))
    lower, upper = sorted(at_start[1:].tolist())  # rounding may cross them
    first, second = (
        policy.finish(game.spec, game.spec.states, stationary=schedule.steps is None)
        for policy in policies
    )
    by_step = {step: (first.layers[step].index, kept[0]) for step, kept in values.finish().items()}
    value = min(max(float(at_start[0]), lower), upper)
    return Solution(value + 0.0, lower + 0.0, upper + 0.0, first, second, game, by_step)


def _solve_cyclic(schedule: Schedule, tolerance: float) -> tuple[MatrixSolution, Floats]:
    values, stage = discounted.equilibrium(schedule, tolerance / 2)
    lower, upper = (
        discounted.response(schedule, strategies, seat, tolerance / 4, values).values
        for seat, strategies in enumerate((stage.max_strategy, stage.min_strategy))
    )
    return stage, schedule.at_start(np.concatenate([values, lower, upper]))


def reward_scale(game: Game) -> float:
    """The width of the rewards' range, or their size if they are all alike."""
    low, high = game.spec.reward_range or game.table.reward_range()
    return high - low or abs(high)


def check_known(game: Any) -> Game:
    if not isinstance(game, Game):
        raise InputError(
            f"exact planning needs a Game, whose rules are known, not {game!r}; "
            "a simulator can be given to learn"
        )
    return game
