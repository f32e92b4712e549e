"""Pursuit in the plane. A state is the evader's offset from the pursuer, two real numbers.

Max pursues and min evades. Each stands still or runs along an axis, and a gust of Gaussian noise
shifts the offset. An offset inside the capture radius pays 1 and ends the game; one outside the
square [-1, 1]^2 is an escape, which ends it for nothing. Play starts uniformly in [-0.5, 0.5]^2.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from zerosum.arrays import Bools, Floats, Ints
from zerosum.games import Labels, Playable, Spec, View
from zerosum.games.drawing import MOVES
from zerosum.games.dynamics import Outcome
from zerosum.games.known.induction import induct
from zerosum.games.known.schedule import Block, Schedule
from zerosum.games.labels import action_labels
from zerosum.games.spec import check_count, check_number
from zerosum.learners.scoring import Payoffs, PointEvaluator, Stage
from zerosum.matrix import solve_matrix

START = 0.5
_DIRECTIONS = np.array(list(MOVES.values()), dtype=np.float64)
_SUBCELLS = 16  # a side, to measure how much of a cell lies in the capture disc


def continuous_pursuit(
    horizon: int = 8,
    speed: float = 0.25,
    evader_speed: float = 0.15,
    radius: float = 0.15,
    noise: float = 0.05,
    grid: int = 80,
) -> "ContinuousPursuit":
    """Pursuit in the plane, with a reference solution on a fine grid; a capture pays 1.

    Policies are scored by backward induction on `grid` cells a side, with the gust integrated
    exactly.
    """
    return ContinuousPursuit(
        check_count("horizon", horizon, most=100),
        check_number("speed", speed, 0, 1),
        check_number("evader_speed", evader_speed, 0, 1),
        check_number("radius", radius, 0.01, 1),
        check_number("noise", noise, 0.01, 1),
        check_count("grid", grid, 8, 400),
    )


class ContinuousPursuit(Playable):
    """A simulator. `grid` is the number of cells along a side of its evaluator's grid."""

    name = identity = "continuous-pursuit"

    def __init__(
        self, horizon: int, speed: float, evader: float, radius: float, noise: float, grid: int
    ) -> None:
        self.radius, self.noise, self.grid = radius, noise, grid
        self.shifts = evader * _DIRECTIONS[None] - speed * _DIRECTIONS[:, None]  # [A, B, 2]
        # The grid is not part of the game, so a saved policy can be judged on a finer one.
        self._fingerprint = f"continuous-pursuit {horizon, speed, evader, radius, noise}"
        self.spec = Spec(
            horizon=horizon,
            discount=1.0,
            states=Labels(),
            actions=(action_labels(MOVES), action_labels(MOVES)),
            vector_size=2,
            continuous=True,
            reward_range=(0.0, 1.0),
            return_range=(0.0, 1.0),
        )

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    @cached_property
    def evaluator(self) -> "_GridEvaluator":
        return _GridEvaluator(self)

    def reset(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-START, START, (count, 2))

    def step(self, states: Floats, a: Ints, b: Ints, rng: np.random.Generator) -> Outcome:
        offsets = rng.normal(states + self.shifts[a, b], self.noise)
        caught = self.captures(*offsets.T)
        return offsets, caught.astype(np.float64), caught | (abs(offsets) > 1).any(axis=1)

    def captures(self, x: Floats, y: Floats) -> Bools:
        return np.hypot(x, y) < self.radius


class _GridEvaluator(PointEvaluator):
    """Takes values as constant over each cell, and integrates the gust over cells exactly."""

    def __init__(self, game: ContinuousPursuit) -> None:
        self.game, cells = game, game.grid
        self.basis = f"a grid of {cells} by {cells} cells"
        edges = np.linspace(-1, 1, cells + 1)
        centres = _centres(cells)
        points = np.stack(np.meshgrid(centres, centres, indexing="ij"), axis=-1)
        self.points = game.environment().at(points.reshape(-1, 2))
        self.block: Block = _Cells(game, edges)
        share = np.diff(edges.clip(-START, START)) / (2 * START)
        self.start = np.outer(share, share).ravel()

    def value(self) -> float:
        return self._value

    @cached_property
    def _value(self) -> float:
        def stage(view: View, step: int) -> Callable[[Floats], Floats]:
            return lambda payoffs: np.asarray(solve_matrix(payoffs).value)

        return self.induct(stage, stationary=False)[0]

    def induct(self, stage: Stage, *, stationary: bool) -> tuple[float, Payoffs]:
        cells, horizon, tables = self.game.grid, self.game.spec.cutoff, {}

        def backup(step: int, block: Block, following: Floats) -> Floats:
            tables[step] = block.payoffs(following).reshape(cells, cells, len(MOVES), len(MOVES))
            return stage(self.points, step)(tables[step].reshape(-1, len(MOVES), len(MOVES)))

        blocks = [(step, self.block) for step in reversed(range(horizon))]
        schedule = Schedule(cells**2, self.block.nodes, self.start, 1.0, blocks.copy, steps=horizon)
        values = induct(schedule, backup, schedule.initial_values(1))

        def payoffs_at(view: View, step: int) -> Floats:
            x, y = ((view.states.T + 1) / 2 * cells).astype(np.int64).clip(0, cells - 1)
            return tables[step][x, y][:, view.legal[0][0]][:, :, view.legal[1][0]]

        return float(schedule.at_start(values[0])), payoffs_at


class _Cells(Block):
    """The stage games at the centre of every cell."""

    def __init__(self, game: ContinuousPursuit, edges: Floats) -> None:
        from scipy.special import ndtr

        cells = game.grid
        self.nodes = self.codes = np.arange(cells**2)
        fine = _centres(cells * _SUBCELLS)
        inside = game.captures(fine[:, None], fine).reshape(cells, _SUBCELLS, cells, _SUBCELLS)
        self.captured = inside.mean(axis=(1, 3))
        aims = _centres(cells) + game.shifts[..., None]
        # [A, B, axis, cell, cell]: where each joint action leads from each centre, axis by axis
        self.landings = np.diff(ndtr((edges - aims[..., None]) / game.noise))

    def payoffs(self, values: Floats) -> Floats:
        following = values[0, :-1].reshape(self.captured.shape)
        landed = self.captured + (1 - self.captured) * following
        payoffs = self.landings[:, :, 0] @ landed @ self.landings[:, :, 1].swapaxes(-1, -2)
        return payoffs.transpose(2, 3, 0, 1).reshape(1, -1)


def _centres(cells: int) -> Floats:
    return (2 * np.arange(cells) + 1) / cells - 1
