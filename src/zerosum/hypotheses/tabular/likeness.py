"""Guess untried cells from other states that offer the same actions.

The payoff matrices of such states are taken as draws from one normal law, fitted to what is known
of them. An untried cell then gets its mean given the tried cells of its own state.
"""

import numpy as np

from zerosum.arrays import Array, Floats
from zerosum.games.ragged import offsets_of
from zerosum.games.schedule import TableBlock, group_by

_FEWEST_STATES = 5
_MOST_CELLS = 16  # the work grows as the cube of this, and the states needed as its square
_ROUNDS = 2


def complete(block: TableBlock, tried: Array, means: Floats, errors: Floats) -> None:
    """Improve the untried cells' means and errors in place."""
    sizes = block.menus[0].lengths * block.menus[1].lengths
    firsts = offsets_of(sizes)[:-1]
    small = np.flatnonzero(sizes <= _MOST_CELLS)
    if len(small) < _FEWEST_STATES or tried.all():
        return
    menus = np.hstack([menu.padded(small) for menu in block.menus])
    for states in group_by(small, np.unique(menus, axis=0, return_inverse=True)[1]):
        cells = firsts[states, None] + np.arange(sizes[states[0]])
        cells = cells[tried[cells].any(axis=1)]
        if len(cells) >= _FEWEST_STATES and not tried[cells].all():
            means[cells], errors[cells] = _condition(means[cells], errors[cells], ~tried[cells])


def _condition(means: Floats, errors: Floats, untried: Array) -> tuple[Floats, Floats]:
    """Expectation-maximisation on [states, cells], with one more state's worth of white noise."""
    centre, spread = means.mean(), means.var(axis=1).mean()
    if spread <= 1e-18 * np.mean(means**2):
        return means, errors
    known, identity = means - centre, np.eye(means.shape[1])
    prior = spread * identity + known.mean(axis=1).var()
    rows = np.flatnonzero(untried.any(axis=1))
    open_cells = untried[rows]
    noise = np.where(open_cells, 1e6 * spread, errors[rows] ** 2)[:, :, None] * identity
    filled, doubt = known.copy(), np.diag((untried * errors**2).sum(axis=0))
    for _ in range(_ROUNDS):
        moments = (filled.T @ filled + doubt + prior) / (len(means) + 1)
        gains = moments @ np.linalg.inv(moments + noise)
        guesses = np.einsum("sij,sj->si", gains, known[rows])
        filled[rows] = np.where(open_cells, guesses, known[rows])
        left = (moments - gains @ moments) * open_cells[:, :, None] * open_cells[:, None, :]
        doubt = left.sum(axis=0)
    errors[rows] = np.where(open_cells, np.sqrt(abs(left.diagonal(0, 1, 2))), errors[rows])
    return filled + centre, errors
