"""Least squares on a network's last layer when a run ends, as in LS-DQN (Levine et al. 2017).

Under noise, gradient steps leave that layer rough, and weight decay shrinks it. So each period of
the horizon, from the last, gets a ridge regression of its errors for each joint action. That also
gives standard errors, for the policy to hedge against.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.hypotheses.neural.network import Network
from zerosum.hypotheses.neural.pooling import at_steps
from zerosum.hypotheses.neural.replay import RingReplay, Rows

RIDGE = 30.0  # holds a correction towards 0. More trusts the gradient steps, and less the data.
MOST_PERIODS = 8  # more tell more steps apart, with fewer rows for each
# A period borrows rows from other steps up to the first number, and the second bounds all periods'
# own. More are more exact, and delay the answer.
_ENOUGH_ROWS, _MOST_ROWS = 2**16, 2**20
_MOST_SUMS, _MOST_WEIGHTS = 2**24, 2**17  # numbers: of a period's regressions; of the corrections
_NUMBERS_AT_ONCE = 2**22
_PROBES = 512  # positions at which standard errors are worked out

# From rows and the positions that followed them, their targets by a network's values.
Backup = Callable[[Rows, Rows, Network], Floats]


class _Regressions:
    """One for each joint action, on the features and a constant, in the network's units."""

    def __init__(self, cells: int, size: int) -> None:
        self.sums = np.zeros((cells, size + 1, size + 1))  # the errors are the last term
        self.probes = np.zeros((0, size))

    def add(self, features: Array, cells: Ints, errors: Floats) -> None:
        terms = np.column_stack([features, np.ones(len(cells)), errors]).astype(np.float32)
        for cell in np.unique(cells):
            own = terms[cells == cell]
            self.sums[cell] += own.T @ own
        self.probes = np.vstack([self.probes, terms[: _PROBES - len(self.probes), :-1]])

    def solved(self) -> tuple[Floats, Floats]:
        """[size, cells] twice: the weights of the corrections, and of their standard errors."""
        grams, moments = self.sums[:, :-1, :-1], self.sums[:, :-1, -1]
        identity, probes = np.eye(grams.shape[1]), self.probes
        inverses = np.linalg.inv(grams + RIDGE * identity)
        variance = self.sums[:, -1, -1].sum() / max(grams[:, -1, -1].sum(), 1)
        leverages = np.column_stack([((probes @ x) * probes).sum(axis=1) for x in inverses])
        errors = np.sqrt(variance * leverages)
        # A network can give only a linear function of its features, so one is fitted to those.
        typical = errors.sum(axis=0) / max(len(probes), 1)
        weights = np.linalg.solve(probes.T @ probes + identity, probes.T @ (errors - typical))
        weights[-1] += typical
        return np.einsum("cij,cj->ic", inverses, moments), weights


def refitted(network: Network, replay: RingReplay, backup: Backup, pooled: float) -> list[Network]:
    """Three networks whose mean is the last, and whose deviation is its standard error.

    `pooled` is the largest share of the other steps' rows that a period may borrow. Empty if the
    regressions would be too large.
    """
    architecture, size = network.architecture, len(network.weights["head/matrix"]) + 1
    cells = math.prod(architecture.payoffs_shape)
    if cells * size**2 > _MOST_SUMS:
        return []
    periods = max(min(architecture.steps, MOST_PERIODS, _MOST_WEIGHTS // (cells * size)), 1)
    corrections, errors = np.zeros((2, size, periods, cells))
    at_once = max(_NUMBERS_AT_ONCE // (architecture.state_size + size + cells), 1)
    period_of = np.arange(architecture.steps) * periods // architecture.steps
    for period in reversed(range(periods)):
        corrected, regressions = network.corrected(corrections), _Regressions(cells, size)
        for rows, after in _transitions(replay, period_of == period, pooled, at_once):
            played = np.flatnonzero(rows.played)
            found = (backup(rows, after, corrected)[played] - network.offset) / network.unit
            outputs, (a, b) = network.outputs(rows.seen, features=True), rows.actions[played].T
            regressions.add(
                outputs["features"][played],
                np.ravel_multi_index((a, b), architecture.payoffs_shape),
                found - outputs["payoffs"][played, a, b],
            )
        corrections[:, period], errors[:, period] = regressions.solved()
    spread = math.sqrt(1.5) * errors
    return [network.corrected(corrections + x) for x in (spread, -spread, 0)]


def _transitions(
    replay: RingReplay, wanted: Bools, pooled: float, at_once: int
) -> Iterator[tuple[Rows, Rows]]:
    """In random order, the rows of the wanted steps and some moved there; and what followed."""
    rng = np.random.default_rng(0)
    places = rng.choice(len(replay), min(len(replay), _MOST_ROWS), replace=False)
    steps = replay.steps(places)
    own = wanted[np.minimum(steps, len(wanted) - 1)]
    others = np.flatnonzero(~own)
    borrowed = others[: int(np.clip(_ENOUGH_ROWS - own.sum(), 0, pooled * len(others)))]
    steps[borrowed], own[borrowed] = rng.choice(np.flatnonzero(wanted), len(borrowed)), True
    chosen = rng.permutation(np.flatnonzero(own))
    for first in range(0, len(chosen), at_once):
        some = chosen[first : first + at_once]
        rows, after = replay.take(places[some]), replay.take((places[some] + 1) % len(replay))
        if len(borrowed):
            rows = at_steps(rows, steps[some], len(wanted))
        yield rows, after._replace(seen=after.seen._replace(steps=rows.seen.steps + 1))
