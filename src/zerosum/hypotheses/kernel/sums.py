"""Sums over transitions, cell by cell, and the ridge regression that they support.

A cell is a layer with a pair of actions. It has weights of its own on the m landmarks' features.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from zerosum.arrays import Arrays, Floats
from zerosum.hypotheses.replay import Replay
from zerosum.hypotheses.ridge import Ridge

Shape = tuple[int, int, int]  # layers, max's actions, min's actions

# Draws the common weights to the targets' mean. More steadies rarely visited landmarks, and
# flattens their values.
_COMMON_RIDGE = 0.1
_NUMBERS_PER_CHUNK = 2**18  # larger chunks take fewer calls, and smaller ones stay in the cache
_LEAST_LOGIT = -30.0  # lower ones add nothing, and subnormal numbers are slow


class Landmarks(NamedTuple):
    """Gaussian kernels around m landmarks, scaled to sum to 1: a softmax of an affine map."""

    origin: Floats  # [inputs]
    slopes: Floats  # [inputs, m]
    offsets: Floats  # [m]

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Landmarks":
        return cls(*(arrays[name].astype(np.float64) for name in cls._fields))

    def features(self, states: Floats) -> Floats:
        logits = (states - self.origin) @ self.slopes
        logits += self.offsets
        logits -= logits.max(axis=1, keepdims=True)
        return softmax(np.maximum(logits, _LEAST_LOGIT, out=logits), axis=1)


def by_cell(
    replay: Replay, shape: Shape, most: int
) -> Iterator[tuple[Replay, list[tuple[int, slice]]]]:
    """Chunks of at most `most` transitions, each with its runs of one flat cell number."""
    flat = np.ravel_multi_index(tuple(replay.cells.T), shape)
    order = np.argsort(flat, kind="stable")
    for first in range(0, len(order), most):
        rows = order[first : first + most]
        cells = flat[rows]
        edges = [0, *(np.flatnonzero(np.diff(cells)) + 1).tolist(), len(rows)]
        yield replay.take(rows), [(int(cells[i]), slice(i, j)) for i, j in pairwise(edges)]


class CellSums:
    """For each cell, the sums of the features times themselves, and times K targets."""

    def __init__(self, shape: Shape, landmarks: int, targets: int) -> None:
        self.grams = np.zeros((*shape, landmarks, landmarks))
        self.products = np.zeros((*shape, landmarks, targets))

    def add(
        self, replay: Replay, landmarks: Landmarks, targets: Callable[[Replay], Floats]
    ) -> None:
        layers, rows, columns, size, count = self.products.shape
        grams, products = self.grams.reshape(-1, size, size), self.products.reshape(-1, size, count)
        most = max(_NUMBERS_PER_CHUNK // max(size, count, len(landmarks.origin)), 1024)
        for chunk, runs in by_cell(replay, (layers, rows, columns), most):
            features, values = landmarks.features(chunk.view.states[chunk.source]), targets(chunk)
            for cell, run in runs:
                own = features[run]
                grams[cell] += own.T @ own
                products[cell] += own.T @ values[run]

    def widen(self, shape: Shape) -> None:
        """Make room for actions seen for the first time."""
        more = [(0, new - old) for new, old in zip(shape, self.grams.shape, strict=False)]
        if any(extra for _, extra in more):
            self.grams = np.pad(self.grams, [*more, (0, 0), (0, 0)])
            self.products = np.pad(self.products, [*more, (0, 0), (0, 0)])


class PooledRidge:
    """Multi-task ridge regression: each cell's weights shrink to those common to a layer's cells.

    What a state is worth is then learned from all its transitions, and only the actions'
    differences from each cell's own. The common weights shrink to the targets' mean.
    """

    def __init__(self, grams: Floats, penalty: float) -> None:
        """grams is [..., A, B, m, m]."""
        self.penalty, self.cells = penalty, Ridge(grams, penalty)
        self.count = np.maximum(grams.sum(axis=(-4, -3, -2, -1), keepdims=True), 1e-9)
        # Eliminating each cell's own weights leaves one regression for the common ones.
        inverses = self.cells.inverse.sum(axis=(-4, -3), keepdims=True)
        count = grams.shape[-4] * grams.shape[-3]
        self.common = Ridge(-(penalty**2) * inverses, penalty * count + _COMMON_RIDGE)

    def weights(self, products: Floats) -> Floats:
        """[..., A, B, m, K], from the sums of features times targets in that shape."""
        mean = products.sum(axis=(-4, -3, -2), keepdims=True) / self.count  # features sum to 1
        own = self.cells.solve(products)
        pull = self.penalty * own.sum(axis=(-4, -3), keepdims=True) + _COMMON_RIDGE * mean
        return own + self.cells.solve(self.penalty * self.common.solve(pull))
