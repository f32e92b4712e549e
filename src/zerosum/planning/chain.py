"""The Markov chain of a pair of stationary strategies, and sums along it.

Gauss-Seidel sweeps take successors first and solve self-loops exactly, so one sweep settles a chain
without longer cycles. Where sweeps are slow, they precondition BiCGSTAB instead.
"""

from collections.abc import Callable

import numpy as np

from zerosum.arrays import Array, Floats
from zerosum.games.kernels import postorder
from zerosum.games.table import Table
from zerosum.planning import kernels

_ACCURACY = 0.01  # of a sum, as a share of its terms. Newton's next step removes what is left.
_PLAIN_SWEEPS = 12
_KRYLOV_STEPS = 200
_LONG_LOTTERY = 8


class Chain:
    """A long lottery that cells share is a hub, with a node of its own: copies could cost S x S."""

    def __init__(self, table: Table) -> None:
        lotteries, lottery = table.lotteries, table.lottery
        offsets, successors = lotteries.offsets, lotteries.successors
        probabilities = lotteries.probabilities
        uses = np.bincount(lottery, minlength=len(lotteries))
        hubs = np.flatnonzero((np.diff(offsets) > _LONG_LOTTERY) & (uses > 1))
        self._hubs = len(hubs)
        if self._hubs:
            new = np.arange(self._hubs)
            rerouted = np.arange(len(lotteries))
            rerouted[hubs] = len(lotteries) + new
            lottery = np.append(rerouted[lottery], hubs)
            offsets = np.append(offsets, offsets[-1] + 1 + new)
            successors = np.append(successors, len(table) + new)
            probabilities = self._extended(probabilities, 1)
        rows, columns = (self._extended(menu.lengths, 1) for menu in table.menus)
        self._shapes = rows, columns
        self._moves = lottery, offsets, successors, probabilities
        room = np.diff(offsets)[lottery].sum()
        self._room = np.empty(room, np.int64), np.empty(room)

    def total(self, terms: Floats, first: Floats, second: Floats, discount: float) -> Floats:
        """Roughly (I - discount P)^-1 terms, where P is the chain under both flat strategies."""
        strategies = self._extended(discount * first, 1), self._extended(second, 1)
        offsets, gains = kernels.link(*self._shapes, *strategies, *self._moves, *self._room)
        graph = postorder(offsets, self._room[0]), offsets, *self._room, gains
        scale = abs(terms).max()
        scaled = self._extended(terms / scale, 0)
        sums = np.zeros(len(scaled))

        def swept(start: Floats, paid: Floats) -> Floats:
            result = start.copy()
            kernels.sweep(*graph, paid, result, 1, 0.0)
            return result

        if kernels.sweep(*graph, scaled, sums, _PLAIN_SWEEPS, _ACCURACY) > _ACCURACY:
            sums = _accelerated(swept, scaled, sums)
        return scale * sums[: len(terms)]

    def _extended(self, array: Array, value: int) -> Array:
        return np.append(array, np.full(self._hubs, value)) if self._hubs else array


def _accelerated(swept: Callable[[Floats, Floats], Floats], terms: Floats, sums: Floats) -> Floats:
    """The fixed point of the sweep by BiCGSTAB, or `sums` if that breaks down."""
    from scipy.sparse.linalg import LinearOperator, bicgstab

    nothing, change = np.zeros(len(sums)), swept(sums, terms) - sums
    size = abs(change).max()
    if size <= _ACCURACY:
        return sums + change
    system = LinearOperator((len(sums),) * 2, lambda x: x - swept(x, nothing), dtype=float)
    with np.errstate(all="ignore"):
        found = sums + bicgstab(system, change, rtol=_ACCURACY / size, maxiter=_KRYLOV_STEPS)[0]
        polished = swept(found, terms)
        return polished if abs(polished - found).max() < size else sums
