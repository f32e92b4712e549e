"""One training of the network: what it is asked to predict, and the descent.

From a move it predicts the reward and some backups. From an anchor it predicts stage values, since
planning keeps values only as far as the features can express them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.hypotheses.neural.last_layer import LastLayer, groups, leverages
from zerosum.hypotheses.neural.network import BATCH, STRIDE, Descent, Examples, Network
from zerosum.hypotheses.neural.replay import Replay

TARGETS = 4  # numbers predicted from each example
EPOCHS = 4.0  # of a training, within these numbers of gradient steps:
FEWEST_STEPS, MOST_STEPS = 50, 1000
RATES = (3e-3, 1e-2)  # the network's and the heads'; each falls to a tenth within a training
DECAY = 0.1
ANCHOR_SHARE = 0.3  # of the examples


class Valued(NamedTuple):
    """One layer's anchors."""

    states: Array
    values: Floats  # [n, TARGETS]
    projection: Floats  # [d, n]: from values to the heads that fit them


class Lesson:
    """Examples, and the heads that descent starts from: each cell's, then each layer's own."""

    def __init__(self, replay: Replay, old: Network, training: float, rng: np.random.Generator):
        self.replay, self.old, self.rng = replay, old, rng
        steps = training * np.clip(EPOCHS * len(replay) / BATCH, FEWEST_STEPS, MOST_STEPS)
        self.steps = STRIDE * max(int(steps / STRIDE), 1)

    def teach(
        self, fit: LastLayer, cells: Ints, mixes: Floats, anchors: Sequence[Valued]
    ) -> Network:
        """The trained network. mixes [layers, d + 1, TARGETS] turn outcomes into targets."""
        layers, a, b = fit.solutions.shape[:3]
        network = self.replay.shifted(self.replay.rescaled(self.old), (a, b))
        total = self.steps * BATCH
        from_anchors = int(ANCHOR_SHARE * total)
        moves, heads = self._of_moves(network, fit, cells, mixes, total - from_anchors)
        states, more = self._of_anchors(network, anchors, len(heads), from_anchors)
        unused = np.zeros((layers - len(more), *more.shape[1:]))  # one shape, one compilation
        order = self.rng.permutation(total)
        examples = Examples(*(np.concatenate(x)[order] for x in zip(moves, states, strict=True)))
        falling = np.outer(np.linspace(1, 0.1, self.steps), RATES)
        rates = np.column_stack([falling, np.full(self.steps, DECAY)])
        start = Descent.at_rest(network.weights, np.concatenate([heads, more, unused]))
        return replace(network, weights=network.design.descend(start, examples, rates).weights)

    def _of_moves(
        self, network: Network, fit: LastLayer, cells: Ints, mixes: Floats, count: int
    ) -> tuple[Examples, Floats]:
        """Rare moves are drawn more often: in proportion to their leverage."""
        replay, d = self.replay, network.design.size
        features, sources = replay.features(self.old)
        rarity, inverses = np.empty(len(replay)), fit.inverses.reshape(-1, d, d)
        for cell, rows in groups(cells):
            rarity[rows] = leverages(sources[rows], inverses[cell]) + 1e-12
        moves = self.rng.choice(len(replay), count, p=rarity / rarity.sum())
        scaled, targets = np.zeros_like(mixes), np.empty((count, TARGETS))
        for layer, rows in groups(replay["steps"][moves] % len(mixes)):
            found = replay.outcomes(moves[rows], features) @ mixes[layer]
            spread = _spread(found)
            scaled[layer], targets[rows] = mixes[layer] / spread, found / spread
        heads = (fit.shrunk() @ scaled[:, None, None]).reshape(-1, d, TARGETS)
        return Examples(replay.move_inputs(network, moves), cells[moves], targets), heads

    def _of_anchors(
        self, network: Network, anchors: Sequence[Valued], first_head: int, count: int
    ) -> tuple[Examples, Floats]:
        targets = [x.values / _spread(x.values) for x in anchors]
        heads = np.array([x.projection @ y for x, y in zip(anchors, targets, strict=True)])
        inputs = network.standardised(np.concatenate([x.states for x in anchors]))
        cells = first_head + np.arange(len(anchors)).repeat([len(x) for x in targets])
        rows = self.rng.integers(len(inputs), size=count)
        return Examples(inputs[rows], cells[rows], np.concatenate(targets)[rows]), heads


def _spread(targets: Floats) -> Floats:
    """Each column's deviation; infinite for a constant, which teaches nothing."""
    spread = targets.std(axis=0)
    return np.where(spread > 1e-3 * abs(targets).max(axis=0), spread, np.inf)
