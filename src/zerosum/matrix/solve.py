"""Check the input, hand it to the kernel, and repair what fails."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zerosum.arrays import Bools, Floats, Ints
from zerosum.errors import InputError
from zerosum.matrix.exact import solve_exactly


@dataclass(frozen=True)
class MatrixSolution:
    """An equilibrium of each game in a batch. For a single game, value and gap are floats."""

    value: Any  # [...]
    max_strategy: Floats  # [..., A]
    min_strategy: Floats  # [..., B]
    gap: Any  # [...]: what min's strategy concedes less what max's secures


def solve_matrix(
    payoffs: ArrayLike, max_legal: ArrayLike | None = None, min_legal: ArrayLike | None = None
) -> MatrixSolution:
    """Solve games with payoffs [..., A, B], where rows maximise and columns minimise."""
    table = np.asarray(payoffs, dtype=float)
    *batch, a, b = table.shape
    rows, columns = _mask(max_legal, (*batch, a)), _mask(min_legal, (*batch, b))
    flat = solve_ragged(
        table[rows[..., :, None] & columns[..., None, :]],
        rows.sum(-1).ravel(),
        columns.sum(-1).ravel(),
    )
    x, y = np.zeros(rows.shape), np.zeros(columns.shape)
    x[rows], y[columns] = flat.max_strategy, flat.min_strategy
    if not batch:
        return MatrixSolution(flat.value.item(), x, y, flat.gap.item())
    return MatrixSolution(flat.value.reshape(batch), x, y, flat.gap.reshape(batch))


def _mask(legal: ArrayLike | None, shape: tuple[int, ...]) -> Bools:
    return np.broadcast_to(np.asarray(True if legal is None else legal, dtype=bool), shape)


def solve_ragged(payoffs: Floats, rows: Ints, columns: Ints) -> MatrixSolution:
    """Solve games of any shapes, laid end to end, each row-major. Strategies come back flat."""
    from zerosum.matrix.kernel import solve_games

    if not (np.isfinite(payoffs).all() and rows.all() and columns.all()):
        raise InputError("every game needs finite payoffs and a legal action for each player")
    value, gap = np.empty((2, len(rows)))
    x, y = np.empty(rows.sum()), np.empty(columns.sum())
    if len(rows) and solve_games(payoffs, rows, columns, value, gap, x, y):
        ends, x_ends, y_ends = (rows * columns).cumsum(), rows.cumsum(), columns.cumsum()
        for k in np.flatnonzero(np.isnan(gap)):
            a, b = rows[k], columns[k]
            value[k], x[x_ends[k] - a : x_ends[k]], y[y_ends[k] - b : y_ends[k]], gap[k] = (
                solve_exactly(payoffs[ends[k] - a * b : ends[k]].reshape(a, b))
            )
    return MatrixSolution(value, x, y, gap)
