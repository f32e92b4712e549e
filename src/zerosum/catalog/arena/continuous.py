"""The arena's games of continuous states, and their evaluator.

It plans each reply on a grid, and plays it in the true game. A reply that is not the best
concedes too much, so but for sampling error the evaluator can only understate NashConv.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from zerosum.arrays import Array, Floats, Ints
from zerosum.catalog.arena.simulator import ArenaGame, ArenaRules
from zerosum.games import Policy, View
from zerosum.games.dynamics import Outcome
from zerosum.games.spec import check_count, check_number
from zerosum.learners.scoring import Evaluator
from zerosum.planning.padded import StageGames, StagePlay, in_columns
from zerosum.planning.q_functions import GreedyPolicy, QFunction

_EPISODES = 2000  # for each figure: more lower its sampling error, and take longer


def chauffeur(
    walk: float = 0.3, capture: float = 0.4, horizon: int = 40, grid: int = 101
) -> ArenaGame:
    """Isaacs's homicidal chauffeur: a car that turns slowly chases a walker; a capture pays 1.

    A state is the walker's place as the car sees it.
    """
    walk, capture = check_number("walk", walk, 0, 1), check_number("capture", capture, 0, 1)
    return _Chauffeur(check_count("horizon", horizon, most=1000), walk, capture).game(grid)


def pendulum(horizon: int = 200, grid: int = 101) -> ArenaGame:
    """Swing a pendulum up and hold it, while min adds a torque of its own.

    A state is [cosine, sine, spin].
    """
    return _Pendulum(check_count("horizon", horizon, most=1000)).game(grid)


@dataclass(frozen=True)
class _PlaneRules(ArenaRules):
    """Moves without chance, between states that map to and from the rectangle `box`."""

    horizon: int

    box: ClassVar[Floats]  # [2, 2]: its lowest and highest corner

    @property
    def clock(self) -> dict[str, Any]:
        return {"horizon": self.horizon}

    @abstractmethod
    def move(self, states: Floats, a: Ints, b: Ints) -> Outcome: ...

    def step(self, states: Array, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        return self.move(states, a, b)

    def to_plane(self, states: Floats) -> Floats:
        return states

    def from_plane(self, points: Floats) -> Floats:
        return points

    def game(self, grid: int) -> ArenaGame:
        """The grid is no part of the game, so a saved policy can be scored on a finer one."""
        return ArenaGame(self, partial(_PlayingEvaluator, side=check_count("grid", grid, 8, 301)))


@dataclass(frozen=True)
class _Chauffeur(_PlaneRules):
    """A state is the walker's place as the car sees it. The car steers; he has eight headings."""

    walk: float  # his speed, where the car's is 1
    capture: float  # a distance

    name, actions, box, tick = "chauffeur", (3, 8), np.array([[-5.0, -5], [5, 5]]), 0.2

    def reset(self, count: int, rng: np.random.Generator) -> Floats:
        radius, angle = rng.uniform(1, 3, count), rng.uniform(0, 2 * np.pi, count)
        return np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])

    def move(self, states: Floats, a: Ints, b: Ints) -> Outcome:
        turn, heading = (a - 1) * self.tick, b * np.pi / 4
        x = states[:, 0] + self.tick * (self.walk * np.sin(heading) - np.sin(turn / 2))
        y = states[:, 1] + self.tick * (self.walk * np.cos(heading) - np.cos(turn / 2))
        caught, cos, sin = np.hypot(x, y) < self.capture, np.cos(turn), np.sin(turn)
        after = np.column_stack([x * cos - y * sin, x * sin + y * cos])
        return after, caught.astype(np.float64), caught


class _Pendulum(_PlaneRules):
    """A state is the cosine and sine of the angle from upright, and the spin."""

    name, actions, box = "pendulum", (5, 3), np.array([[-np.pi, -8], [np.pi, 8]])

    def to_plane(self, states: Floats) -> Floats:
        return np.column_stack([np.arctan2(states[:, 1], states[:, 0]), states[:, 2]])

    def from_plane(self, points: Floats) -> Floats:
        return np.column_stack([np.cos(points[:, 0]), np.sin(points[:, 0]), points[:, 1]])

    def reset(self, count: int, rng: np.random.Generator) -> Floats:
        return self.from_plane(rng.uniform([-np.pi, -1], [np.pi, 1], (count, 2)))

    def move(self, states: Floats, a: Ints, b: Ints) -> Outcome:
        (angle, spin), torque = self.to_plane(states).T, a - 2.0
        cost = angle**2 + 0.1 * spin**2 + 0.001 * torque**2
        spin = (spin + 0.05 * (15 * np.sin(angle) + 3 * (torque + 0.3 * (b - 1)))).clip(-8, 8)
        after = self.from_plane(np.column_stack([angle + 0.05 * spin, spin]))
        return after, -cost, np.zeros(len(a), bool)


class _PlayingEvaluator(Evaluator):
    """Every figure is a mean over the same starts, so their luck mostly cancels in NashConv."""

    def __init__(self, game: ArenaGame, side: int) -> None:
        self.game, self.side = game, side
        self.basis = (
            f"{_EPISODES:,} episodes against replies planned on a grid of {side} by {side} points"
        )

    def value(self) -> float:
        return self._value

    @cached_property
    def _value(self) -> float:
        q = _GridQ(self.game, self.side, lambda games, payoffs, step: games.equilibrium(payoffs))
        return self.expected_return(GreedyPolicy(q, 0), GreedyPolicy(q, 1))

    def best_response(self, policy: Policy) -> Policy:
        def reply(games: StageGames, payoffs: Floats, step: int) -> StagePlay:
            return games.reply(payoffs, policy.batch(games.view, step), policy.seat)

        return GreedyPolicy(_GridQ(self.game, self.side, reply), 1 - policy.seat, policy)

    def worst_case(self, policy: Policy) -> float:
        reply = self.best_response(policy)
        return self.expected_return(*((reply, policy) if policy.seat else (policy, reply)))

    def expected_return(self, max_policy: Policy, min_policy: Policy) -> float:
        environment, rng, total = self.game.environment(), np.random.default_rng(0), 0.0
        view = environment.reset(_EPISODES, rng)  # all at once, before any policy draws
        for step in range(self.game.spec.cutoff):
            a, b = (policy.draw(view, step, rng) for policy in (max_policy, min_policy))
            outcome = environment.step(a, b)
            view, total = outcome.view, total + outcome.rewards.sum()
            if not len(view):
                break
        return float(total / _EPISODES)


class _GridQ(QFunction):
    """One true move, and then the values of backward induction on the grid, interpolated."""

    def __init__(
        self, game: ArenaGame, side: int, stage: Callable[[StageGames, Floats, int], StagePlay]
    ) -> None:
        super().__init__(game.spec)
        assert isinstance(game.rules, _PlaneRules)
        self.rules, self.side = game.rules, side
        axes = np.linspace(self.rules.box[0], self.rules.box[1], side).T
        grid = self.rules.from_plane(np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2))
        games, (rewards, landings) = StageGames(game.environment().at(grid)), self._outcomes(grid)
        self.on_grid = np.zeros((self.rules.horizon + 1, len(grid)))
        for step in reversed(range(self.rules.horizon)):
            payoffs = (rewards + landings @ self.on_grid[step + 1]).reshape(-1, *self.rules.actions)
            self.on_grid[step] = stage(games, payoffs, step).values

    def payoffs(self, view: View, step: int) -> Floats:
        rewards, landings = self._outcomes(view.states)
        payoffs = rewards + landings @ self.on_grid[step + 1]
        return in_columns(payoffs.reshape(-1, *self.rules.actions), view.legal)

    def _outcomes(self, states: Floats) -> tuple[Floats, csr_array]:
        """Each joint action's reward, and its next state as bilinear weights on the grid."""
        rules, side = self.rules, self.side
        row, a, b = np.indices((len(states), *rules.actions)).reshape(3, -1)
        after, rewards, over = rules.move(states[row], a, b)
        shares = (rules.to_plane(after) - rules.box[0]) / np.ptp(rules.box, axis=0)
        corners, rests = np.divmod(shares.clip(0, 1 - 1e-9) * (side - 1), 1)
        u, v = rests.T
        weights = np.column_stack([(1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v])
        points = (corners.astype(int) @ [side, 1])[:, None] + [0, 1, side, side + 1]
        entries = (weights * ~over[:, None]).ravel(), points.ravel(), 4 * np.arange(len(row) + 1)
        return rewards, csr_array(entries, (len(row), side**2))
