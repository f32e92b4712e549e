"""Choosing the kernel from the data: its metric, its landmarks, its width and the ridge.

A candidate is judged by how well it predicts the rewards and next states of moves held out. That
needs no values, so states are told apart before anything is known of what they are worth.
"""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import END
from zerosum.hypotheses.kernel.sums import Landmarks, Moves, Regression, Shape, Sums

SIZES = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256, 362, 512, 724, 1024)
_WIDTHS = (6.0, 2.0, 18.0)  # the kernel's variance over that of a state around its landmark
_RIDGES = (0.2, 2.0, 20.0)
_MOST_JUDGED = 2**17  # moves
_MOST_TARGETS = 32  # directions of the next state
_MOST_INPUTS_TO_SIFT = 512
_MERGED_BELOW = 40  # few landmarks come from merging many, as k-means alone may miss a cluster
_FLOOR = 1e-3  # errors below this share of a target's variance are all as good
_FEW = 20  # moves


class Design(NamedTuple):
    landmarks: Landmarks
    nearest: Ints  # [m]: a position close to each landmark
    ridge: float
    rungs: Ints  # the best place in SIZES for each metric, where the next search starts


class _Clusters(NamedTuple):
    metric: Floats  # [inputs, k]
    centres: Floats  # [m, k]
    variance: float  # of one coordinate of a state around its centre
    nearest: Ints


def design(moves: Moves, shape: Shape, most: int, rungs: Ints, rng: np.random.Generator) -> Design:
    """The best candidate found, of at most `most` landmarks."""
    trial = _Trial(moves.take(rng.permutation(len(moves.source))[:_MOST_JUDGED]), shape, rng)
    sizes, rungs, finalists = [n for n in SIZES if n < most] + [most], rungs.copy(), []
    metrics = trial.metrics()
    trial.aim(metrics[-1])  # inputs that are mere noise would drown what can be predicted
    for number, metric in enumerate(metrics):
        rungs[number], error, clusters = _climb(trial, metric, sizes, int(rungs[number]))
        finalists.append((error, clusters))
    error, clusters = min(finalists, key=lambda finalist: finalist[0])
    errors = {_WIDTHS[0]: error} | {
        w: trial.errors(clusters, w, _RIDGES[:1])[0] for w in _WIDTHS[1:]
    }
    width = min(errors, key=errors.__getitem__)
    ridge = _RIDGES[int(np.argmin(trial.errors(clusters, width, _RIDGES)))]
    return Design(trial.landmarks(clusters, width), clusters.nearest, ridge, rungs)


def _climb(
    trial: "_Trial", metric: Floats, sizes: list[int], rung: int
) -> tuple[int, float, _Clusters]:
    """Go to a better size while there is one a rung below, or up to two above."""

    @cache
    def judged(rung: int) -> tuple[float, _Clusters]:
        clusters = trial.clusters(metric, sizes[rung])
        return trial.errors(clusters, _WIDTHS[0], _RIDGES[:1])[0], clusters

    while True:
        near = range(max(min(rung, len(sizes)) - 1, 0), min(rung + 3, len(sizes)))
        if (best := min(near, key=lambda other: judged(other)[0])) == rung:
            return rung, *judged(rung)
        rung = best


class _Trial:
    """Shuffled moves, of which the last quarter is held out."""

    def __init__(self, moves: Moves, shape: Shape, rng: np.random.Generator) -> None:
        self.moves, self.shape, self.rng = moves, shape, rng
        states = moves.view.states[moves.source]
        self.origin = states.mean(axis=0)
        self.centred = states - self.origin
        varies = np.ptp(states, axis=0) > 0
        self.scaling = np.divide(1, states.std(axis=0), out=np.zeros(len(varies)), where=varies)
        self.numbered = moves._replace(target=np.arange(len(states)))  # finds a move's targets
        self.split = len(states) - len(states) // 4
        self.aim(np.diag(self.scaling))

    def aim(self, metric: Floats) -> None:
        """Set the two tasks: the reward; and where play goes, as the metric sees it."""
        moves, count = self.moves, metric.shape[1]
        if count > _MOST_TARGETS:
            metric = metric @ self.rng.normal(size=(count, _MOST_TARGETS))
        alive = (moves.target != END)[:, None]
        following = (moves.view.states[moves.target] - self.origin) @ metric
        following /= np.sqrt((following**2).sum(axis=1).mean()) or 1.0
        rewards = moves.rewards - moves.rewards.mean()
        rewards = rewards / rewards.std() if np.ptp(moves.rewards) else 0 * rewards
        self.targets = np.column_stack([rewards, alive, alive * following])
        # Where rewards are rare, the luck of a few moves must not decide between candidates.
        self.reward_floor = _FLOOR + _FEW * (rewards**2).max() / len(rewards)

    def metrics(self) -> list[Floats]:
        """Every input at unit variance; and, if some look like noise, the other directions."""
        plain = np.diag(self.scaling)
        if not 1 < len(plain) <= min(_MOST_INPUTS_TO_SIFT, len(self.centred) / 4):
            return [plain]
        scaled = self.centred * self.scaling
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        whitening = plain @ axes[:, variances > 1e-9] / np.sqrt(variances[variances > 1e-9])
        telling = self._telling(self.centred @ whitening)
        return [plain, whitening @ telling] if 0 < telling.shape[1] < len(telling) else [plain]

    def _telling(self, white: Floats) -> Floats:
        """The directions that correlate with the targets, cell by cell, beyond chance."""
        explained, chance = np.zeros((white.shape[1],) * 2), 0
        for chunk, runs in self.numbered.by_cell(self.shape, len(white)):
            for _, run in runs:
                rows = chunk.target[run]
                targets = self.targets[rows] - self.targets[rows].mean(axis=0)
                for task in targets[:, :1], targets[:, 1:]:
                    if (size := np.linalg.norm(task)) > 1e-9:
                        correlations = white[rows].T @ task / size
                        explained += correlations @ correlations.T
                        chance += 1
        strengths, directions = np.linalg.eigh(explained)
        # Twice the Marchenko-Pastur edge: the most that pure noise would show.
        edge = 2 * (np.sqrt(chance) + np.sqrt(len(explained))) ** 2
        kept = strengths > edge
        return directions[:, kept] * np.sqrt(1 - edge / strengths[kept])

    def clusters(self, metric: Floats, count: int) -> _Clusters:
        from scipy.cluster.hierarchy import fcluster, ward
        from scipy.cluster.vq import kmeans2, vq

        points = self.centred[: 2000 + 16 * count] @ metric
        # Repeats would leave k-means++ nothing to draw, and a rare state deserves a landmark too.
        firsts = np.unique(points @ self.rng.normal(size=points.shape[1]), return_index=True)[1]
        points = points[firsts]
        many = min(3 * count if count < _MERGED_BELOW else count, len(points))
        with warnings.catch_warnings(action="ignore"):  # of empty clusters, which do no harm
            centres = kmeans2(points, many, 4, minit="++", seed=self.rng, check_finite=False)[0]
            if many > count:
                groups = fcluster(ward(centres), count, "maxclust")
                merged = [centres[groups == group].mean(axis=0) for group in np.unique(groups)]
                centres = kmeans2(points, np.array(merged), 2, minit="matrix")[0]
        variance = float((vq(points, centres)[1] ** 2).mean() / points.shape[1])
        nearest = self.moves.source[firsts[vq(centres, points)[0]]]
        return _Clusters(metric, centres, max(variance, 1e-6), nearest)

    def landmarks(self, clusters: _Clusters, width: float) -> Landmarks:
        metric, centres, variance, _ = clusters
        offsets = -(centres**2).sum(axis=1) / 2
        return Landmarks(
            self.origin, *(x / (width * variance) for x in (metric @ centres.T, offsets))
        )

    def errors(self, clusters: _Clusters, width: float, ridges: tuple[float, ...]) -> list[float]:
        """For each ridge, the sum over both tasks of the log of the held-out squared error."""
        landmarks, size = self.landmarks(clusters, width), len(clusters.centres)
        fitted, held = (Sums(self.shape, size, self.targets.shape[1]) for _ in range(2))
        for sums, rows in (fitted, slice(self.split)), (held, slice(self.split, None)):
            sums.add(self.numbered.take(rows), landmarks, lambda moves: self.targets[moves.target])
        unseen, errors = self.targets[self.split :], []
        for ridge in ridges:
            weights = Regression(fitted.grams, ridge).weights(fitted.products)
            gains = (weights * (2 * held.products - held.grams @ weights)).sum(axis=(0, 1, 2, 3))
            left = ((unseen**2).sum(axis=0) - gains) / max(len(unseen), 1)
            errors.append(float(np.log((left[0] + self.reward_floor) * (left[1:].sum() + _FLOOR))))
        return errors
