"""Sums over moves, cell by cell, and the ridge regression that they support.

A cell is a layer with a pair of actions. It has weights of its own on the m landmarks' features.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.games import END, View

Shape = tuple[int, int, int]  # layers, max's actions, min's actions

_COMMON_RIDGE = 0.1
_NUMBERS_PER_CHUNK = 2**18
_LEAST_LOGIT = -30.0  # lower ones add nothing, and subnormal numbers are slow


class Landmarks(NamedTuple):
    """Gaussian kernels around m landmarks, scaled to sum to 1: a softmax of an affine map."""

    origin: Floats  # [inputs]
    slopes: Floats  # [inputs, m]
    offsets: Floats  # [m]

    def features(self, states: Floats) -> Floats:
        logits = (states - self.origin) @ self.slopes
        logits += self.offsets
        logits -= logits.max(axis=1, keepdims=True)
        kernels = np.exp(np.maximum(logits, _LEAST_LOGIT, out=logits), out=logits)
        kernels *= 1 / kernels.sum(axis=1, keepdims=True)
        return kernels


class Moves(NamedTuple):
    view: View  # the positions
    source: Ints  # [N]
    target: Ints  # [N], or END
    cells: Ints  # [N, 3]
    rewards: Floats  # [N]

    def take(self, rows: Ints | slice) -> "Moves":
        source, target = self.source[rows], self.target[rows]
        return Moves(self.view, source, target, self.cells[rows], self.rewards[rows])

    @staticmethod
    def join(parts: Sequence["Moves"]) -> "Moves":
        firsts = np.cumsum([0, *(len(part.view) for part in parts[:-1])])
        placed = list(zip(parts, firsts, strict=True))
        return Moves(
            View.join([part.view for part in parts]),
            np.concatenate([part.source + first for part, first in placed]),
            np.concatenate([np.where(p.target == END, END, p.target + n) for p, n in placed]),
            np.concatenate([part.cells for part in parts]),
            np.concatenate([part.rewards for part in parts]),
        )

    def by_cell(self, shape: Shape, most: int) -> Iterator[tuple["Moves", list[tuple[int, slice]]]]:
        """Chunks of at most `most` moves, each with its runs of one flat cell number."""
        flat = np.ravel_multi_index(tuple(self.cells.T), shape)
        order = np.argsort(flat, kind="stable")
        for first in range(0, len(order), most):
            rows = order[first : first + most]
            cells = flat[rows]
            edges = [0, *(np.flatnonzero(np.diff(cells)) + 1).tolist(), len(rows)]
            yield self.take(rows), [(int(cells[i]), slice(i, j)) for i, j in pairwise(edges)]


class Sums:
    """For each cell, the sums of the features times themselves, and times K targets."""

    def __init__(self, shape: Shape, landmarks: int, targets: int) -> None:
        self.grams = np.zeros((*shape, landmarks, landmarks))
        self.products = np.zeros((*shape, landmarks, targets))

    def add(self, moves: Moves, landmarks: Landmarks, targets: Callable[[Moves], Floats]) -> None:
        layers, rows, columns, size, count = self.products.shape
        grams, products = self.grams.reshape(-1, size, size), self.products.reshape(-1, size, count)
        most = max(_NUMBERS_PER_CHUNK // max(size, count, len(landmarks.origin)), 1024)
        for chunk, runs in moves.by_cell((layers, rows, columns), most):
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


class Regression:
    """Ridge regression that draws each cell's weights towards those common to a layer's cells.

    What a state is worth is then learned from all its moves, and only the actions' differences
    from each cell's own. The common weights are drawn towards the targets' mean.
    """

    def __init__(self, grams: Floats, ridge: float) -> None:
        """grams is [..., A, B, m, m]."""
        identity, cells = np.eye(grams.shape[-1]), grams.shape[-4] * grams.shape[-3]
        self.ridge = ridge
        self.count = np.maximum(grams.sum(axis=(-4, -3, -2, -1), keepdims=True), 1e-9)
        self.inverses = np.linalg.inv(grams + ridge * identity)
        shared = self.inverses.sum(axis=(-4, -3), keepdims=True)
        self.common = np.linalg.inv((ridge * cells + _COMMON_RIDGE) * identity - ridge**2 * shared)

    def weights(self, products: Floats) -> Floats:
        """[..., A, B, m, K], from the sums of features times targets in that shape."""
        mean = products.sum(axis=(-4, -3, -2), keepdims=True) / self.count  # features sum to 1
        own = self.inverses @ products
        pull = self.ridge * own.sum(axis=(-4, -3), keepdims=True) + _COMMON_RIDGE * mean
        return own + self.inverses @ (self.ridge * (self.common @ pull))
