"""Algorithm 4's program: the best start value over weights near their own regressions.

With w_h the ridge estimate for the targets r + V_{h+1}, write theta_h = w_h + xi_h and require
|xi_h| <= radius_h in the norm of Lambda_h. V_h is the value of the payoffs phi' theta_h. The search
is a conditional-gradient (Frank-Wolfe) method that averages the gradients, not the points. The
start value is not concave in xi, so it finds a good member, not surely the best.
"""

import numpy as np

from zerosum.arrays import Floats
from zerosum.hypotheses.fitted import Fitted, ValueIteration
from zerosum.hypotheses.linear.feature_map import LinearMap
from zerosum.hypotheses.linear.q_function import Weights

# These three end the search. Longer searches find a slightly better member, at a pass each step.
MOST_EVALUATIONS = 32
_PATIENCE = 4  # evaluations in a row without progress
_PROGRESS = 0.01  # as a share of what the radii are worth to first order
# The forward pass ends at this weight on later positions. Less costs more steps, for little change.
_NEGLIGIBLE = 1e-3


class Program:
    def __init__(self, features: LinearMap, iteration: ValueIteration) -> None:
        self.features, self.iteration = features, iteration
        self.stages, self.regressions = features.stages, features.regressions
        self.shape = (self.stages.steps, len(self.regressions[0].ridge.matrix))

    def evaluate(self, shifts: Floats, guess: Fitted | None = None) -> Fitted:
        """The member with xi = shifts."""

        def fit(step: int, following: Floats) -> Weights:
            return Weights(self.regressions[step].estimate(following) + shifts[step])

        return self.iteration.run(fit, guess)

    def gradients(self, fitted: Fitted, *, clipped: bool = True) -> Floats:
        """Of the start value in each xi_h: one pass forward, with the strategies held fixed."""
        stages, limits, starts = self.stages, self.stages.limits(), self.features.start_weights()
        gradients, weights = np.zeros(self.shape), starts / starts.sum()
        for elapsed in range(stages.spec.cutoff):
            stage = min(elapsed, stages.count - 1)
            if stage not in fitted.plays or not _NEGLIGIBLE < abs(weights).sum() < _NEGLIGIBLE**-2:
                break
            values, strategies = fitted.plays[stage]
            if stage and clipped:  # a value beyond its limits passes no gradient on
                weights = weights * (values == values.clip(*limits(stage)))
            gradient = self.features.games(stage).mean_feature(weights, *strategies)
            gradients[stages.step(stage)] += gradient
            weights = self.regressions[stages.step(stage)].influence(gradient)
        return gradients

    def furthest(self, gradients: Floats, radii: Floats) -> Floats:
        """The xi within the radii that go furthest along the gradients."""
        pairs = zip(self.regressions, gradients, strict=True)
        shifts = np.array([regression.ridge.solve(gradient) for regression, gradient in pairs])
        norms = np.sqrt(abs((shifts * gradients).sum(axis=1)))
        return shifts * (radii / np.where(norms > 0, norms, 1))[:, None]

    def search(self, sign: float) -> Fitted:
        """The member with the most of sign * value that the search finds."""
        start = self.iteration.with_bonus(sign)
        radii = np.array([abs(weights.bonus) for weights in start.weights])
        mean = self.gradients(start, clipped=False)
        best, last, stalled = None, start, 0
        for count in range(MOST_EVALUATIONS):
            shifts = self.furthest(mean, radii)
            last = self.evaluate(sign * shifts, last)
            gain = np.inf if best is None else sign * (last.value - best.value)
            best = last if gain > 0 else best
            little = _PROGRESS * (mean * shifts).sum()
            stalled = 0 if gain > little else stalled + 1
            latest = self.gradients(last)
            gap = (latest * (self.furthest(latest, radii) - shifts)).sum()  # Frank-Wolfe's
            if gap <= little or stalled == _PATIENCE:
                break
            # Following the latest gradient alone would cycle, as best responses do.
            mean += 2 / (count + 3) * (latest - mean)
        assert best is not None
        return best
