"""Algorithm 4's program: the best start value over weights near their own regressions.

With w_h the ridge estimate for the targets r + V_{h+1}, write theta_h = w_h + xi_h and require
|xi_h| <= radius_h in the norm of Lambda_h. V_h is the value of the payoffs phi' theta_h. The start
value is not concave in xi, so the search finds a good member, not surely the best.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats
from zerosum.games import Policy
from zerosum.hypotheses.linear.data import Data, Ridge, widths
from zerosum.hypotheses.stages import Plan

MOST_EVALUATIONS = 32
_PATIENCE = 4  # evaluations in a row without progress
_PROGRESS = 0.01  # as a share of what the radii are worth to first order
_FAINT = 1e-3  # weight on later positions that no longer matters

Radius = Callable[[int, Ridge, Floats], float]  # (step, its regression, the next values)


class Fitted(NamedTuple):
    plan: Plan
    thetas: Floats  # [steps, d + 1]


class Program:
    """Values are those of equilibria, or of best answers to `against`."""

    def __init__(self, data: Data, ridges: list[Ridge], against: Policy | None) -> None:
        self.data, self.stages = data, data.stages
        self.ridges = [ridges[data.layer(step)] for step in range(self.stages.steps)]
        self.respond = self.stages.responder(data.groups, against)
        self.shape = (self.stages.steps, len(ridges[0].gram))

    def evaluate(self, shifts: Floats, guess: Plan | None = None) -> Fitted:
        """The member with xi = shifts."""
        data, stages, thetas = self.data, self.stages, np.zeros(self.shape)

        def payoffs(stage: int, following: Floats) -> Floats:
            step = stages.step(stage)
            thetas[step] = self.ridges[step].estimate(following) + shifts[step]
            return data.groups[stages.group(stage)].payoffs(thetas[step])

        return Fitted(stages.induct(data.groups, data.starts, payoffs, self.respond, guess), thetas)

    def with_bonus(self, sign: float, radius: Radius) -> tuple[Fitted, Floats]:
        """Value iteration with each cell moved as far as the radius allows, and the radii."""
        data, stages = self.data, self.stages
        thetas, radii = np.zeros(self.shape), np.zeros(stages.steps)
        known: dict[tuple[int, int], Floats] = {}

        def payoffs(stage: int, following: Floats) -> Floats:
            step, key = stages.step(stage), (data.layer(stage), stages.group(stage))
            ridge, seen = self.ridges[step], data.groups[key[1]]
            thetas[step], radii[step] = ridge.estimate(following), radius(step, ridge, following)
            if key not in known:
                known.clear()
                known[key] = widths(seen.features, ridge.root)
            return seen.payoffs(thetas[step]) + sign * radii[step] * known[key]

        return Fitted(stages.induct(data.groups, data.starts, payoffs, self.respond), thetas), radii

    def gradients(self, plan: Plan, *, clipped: bool = True) -> Floats:
        """Of the start value in each xi_h: one pass forward, with the strategies held fixed."""
        data, stages, limits = self.data, self.stages, self.stages.limits()
        gradients, weights = np.zeros(self.shape), data.starts / data.starts.sum()
        for moves in range(stages.spec.cutoff):
            stage = min(moves, stages.count - 1)
            if stage not in plan.plays or not _FAINT < abs(weights).sum() < _FAINT**-2:
                break
            values, strategies = plan.plays[stage]
            if stage and clipped:
                weights = weights * (values == values.clip(*limits(stage)))
            gradient = data.groups[stages.group(stage)].mean_feature(weights, *strategies)
            gradients[stages.step(stage)] += gradient
            weights = self.ridges[stages.step(stage)].influence(gradient)
        return gradients

    def furthest(self, gradients: Floats, radii: Floats) -> Floats:
        """The xi within the radii that go furthest along the gradients."""
        shifts = np.array([r.solve(g) for r, g in zip(self.ridges, gradients, strict=True)])
        norms = np.sqrt(abs((shifts * gradients).sum(axis=1)))
        return shifts * (radii / np.where(norms > 0, norms, 1))[:, None]

    def search(self, sign: float, radius: Radius) -> Fitted:
        """The member with the most of sign * value that the search finds."""
        start, radii = self.with_bonus(sign, radius)
        mean = self.gradients(start.plan, clipped=False)
        best, last, stalled = None, start, 0
        for count in range(MOST_EVALUATIONS):
            shifts = self.furthest(mean, radii)
            last = self.evaluate(sign * shifts, last.plan)
            gain = np.inf if best is None else sign * (last.plan.value - best.plan.value)
            best = last if gain > 0 else best
            latest, little = self.gradients(last.plan), _PROGRESS * (mean * shifts).sum()
            stalled = 0 if gain > little else stalled + 1
            promised = (latest * (self.furthest(latest, radii) - shifts)).sum()
            if promised <= little or stalled == _PATIENCE:
                break
            # Following the latest gradient alone would cycle, as best responses do.
            mean += 2 / (count + 3) * (latest - mean)
        assert best is not None
        return best
