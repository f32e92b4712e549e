"""Solve batches of matrix games: share them among threads, and repair the answers that fail.

The kernels are imported on first use, because importing them loads Numba and may compile.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zerosum.arrays import Bools, Floats, Ints
from zerosum.errors import InputError
from zerosum.matrix import threads
from zerosum.matrix.inputs import entry_name, read_mask, read_payoffs

# Fewer payoffs than this take less time to solve than to hand to another thread.
LEAST_PAYOFFS_PER_THREAD = 50_000
# With fewer, even a single game ends within about a second, so Ctrl-C may wait for it.
LEAST_INTERRUPTIBLE = 500_000
_REPAIR_COST = 10  # a payoff in double length counts as this many
_NEVER_SET = np.zeros(1)


@dataclass(frozen=True)
class MatrixSolution:
    """An equilibrium of each game in a batch. For a single game, value and gap are floats."""

    value: Any  # [...]
    max_strategy: Floats  # [..., A]
    min_strategy: Floats  # [..., B]
    gap: Any  # [...]: what min's strategy concedes, less what max's secures


Answers = tuple[Floats, Floats, Floats, Floats]  # values, gaps and both flat strategies
Part = tuple[Floats, Ints, Ints, *Answers]  # a ragged batch, with room for its answers


def solve_matrix(
    payoffs: ArrayLike, max_legal: ArrayLike | None = None, min_legal: ArrayLike | None = None
) -> MatrixSolution:
    """Solve the games with payoffs [..., A, B], where rows maximise and columns minimise.

    Every answer is checked: its gap is at most 1e-12 of the game's range of payoffs, and 1e-10 of
    the payoffs that its strategies meet, so a huge penalty costs no accuracy. An answer that fails
    is solved again with 32 digits, and if need be exactly. Only where huge payoffs of both signs
    cancel can rounding to floats leave a gap past the second limit. A legal payoff must be finite.

    Batches of 100,000 payoffs or more are shared among threads. A game's answer depends neither on
    their number nor on the rest of the batch.

    Args:
        payoffs: Max's payoffs, as an array or nested lists.
        max_legal: A boolean mask that broadcasts to [..., A]. An illegal action gets probability
            0, and its payoffs are ignored.
        min_legal: The same for [..., B].

    Returns:
        Each game's `value`, `max_strategy`, `min_strategy` and `gap`, which is what min's strategy
        concedes less what max's secures.

    Example:
        >>> solution = zs.solve_matrix([[4, -1], [-2, 1]])
        >>> print(round(solution.value, 6), solution.max_strategy)
        0.25 [0.375 0.625]
    """
    table = read_payoffs(payoffs)
    batch, (a, b) = table.shape[:-2], table.shape[-2:]
    count = table.size // (a * b)
    rows, columns = np.empty(count, np.int64), np.empty(count, np.int64)
    if max_legal is None and min_legal is None:
        rows.fill(a)
        columns.fill(b)
        answers = _solve(table.ravel(), rows, columns)
        if answers is None:
            raise _not_finite(table, ~np.isfinite(table))
    else:
        max_mask = read_mask("max_legal", max_legal, (*batch, a))
        min_mask = read_mask("min_legal", min_legal, (*batch, b))
        answers = _solve_masked(table, max_mask, min_mask, rows, columns)
    values, gaps, xs, ys = answers
    if not batch:
        return MatrixSolution(values.item(), xs, ys, gaps.item())
    return MatrixSolution(
        values.reshape(batch), xs.reshape(*batch, a), ys.reshape(*batch, b), gaps.reshape(batch)
    )


def solve_ragged(payoffs: Floats, rows: Ints, columns: Ints) -> MatrixSolution:
    """Solve games of any shapes. Payoffs lie end to end, each game's row by row.

    The strategies come back end to end too, with lengths rows.sum() and columns.sum().
    """
    payoffs = np.ascontiguousarray(payoffs, np.float64)
    rows, columns = np.ascontiguousarray(rows, np.int64), np.ascontiguousarray(columns, np.int64)
    if not (payoffs.ndim == rows.ndim == 1 and rows.shape == columns.shape):
        raise InputError("payoffs must be flat, and rows and columns flat and equally long")
    answers = _solve(payoffs, rows, columns)
    if answers is None:
        raise _ragged_fault(payoffs, rows, columns)
    values, gaps, xs, ys = answers
    return MatrixSolution(values, xs, ys, gaps)


def _solve_masked(
    table: Floats, max_mask: Bools, min_mask: Bools, rows: Ints, columns: Ints
) -> Answers:
    import zerosum.matrix.masks as masks

    a, b = table.shape[-2:]
    flat = np.empty(table.size)
    games = table.reshape(-1, a, b), max_mask.reshape(-1, a), min_mask.reshape(-1, b)
    answers = _solve(flat[: masks.pack(*games, flat, rows, columns)], rows, columns)
    if answers is None:
        for name, mask in ("max_legal", max_mask), ("min_legal", min_mask):
            if len(empty := np.argwhere(~mask.any(-1))):
                raise InputError(f"{entry_name(name, empty[0])} allows no action")
        legal = max_mask[..., :, None] & min_mask[..., None, :]
        raise _not_finite(table, legal & ~np.isfinite(table))
    values, gaps, legal_xs, legal_ys = answers
    xs, ys = np.empty(max_mask.size), np.empty(min_mask.size)
    masks.unpack(legal_xs, max_mask.ravel(), xs)
    masks.unpack(legal_ys, min_mask.ravel(), ys)
    return values, gaps, xs, ys


def _not_finite(table: Floats, wrong: Bools) -> InputError:
    index = tuple(np.argwhere(wrong)[0])
    return InputError(f"{entry_name('payoffs', index)} is {table[index]}, not a finite number")


def _ragged_fault(payoffs: Floats, rows: Ints, columns: Ints) -> InputError:
    if len(empty := np.flatnonzero((rows < 1) | (columns < 1))):
        return InputError(f"game {empty[0]} has {rows[empty[0]]} x {columns[empty[0]]} actions")
    if len(payoffs) != rows @ columns:
        return InputError(f"the games need {rows @ columns} payoffs, not {len(payoffs)}")
    at = np.flatnonzero(~np.isfinite(payoffs))[0]
    game = np.searchsorted((rows * columns).cumsum(), at, "right")
    row, column = divmod(at - rows[:game] @ columns[:game], columns[game])
    return InputError(
        f"the payoff of game {game} at row {row}, column {column} is {payoffs[at]},"
        " not a finite number"
    )


def _solve(payoffs: Floats, rows: Ints, columns: Ints) -> Answers | None:
    """Solve a ragged batch; None if it has an empty game, a wrong length or a payoff not finite."""
    import zerosum.matrix.kernel as kernel

    cells, x_length, y_length, room = kernel.measure(rows, columns)
    if cells != len(payoffs):
        return None
    count = len(rows)
    answers = np.empty(count), np.empty(count), np.zeros(x_length), np.zeros(y_length)

    whole = (payoffs, rows, columns, *answers)
    if cells < 2 * LEAST_PAYOFFS_PER_THREAD:
        parts, statuses = [whole], [kernel.solve_games(*whole, _NEVER_SET, np.empty(room))]
    else:
        shares = threads.split(count, least=max(1, count * LEAST_PAYOFFS_PER_THREAD // cells))
        parts = _parts(shares, *whole)
        solver: Callable[..., int] = kernel.solve_games
        statuses = _run(lambda *part: solver(*part, np.empty(room)), parts, cells)
    if kernel.NOT_FINITE in statuses:
        return None
    if kernel.FAILED in statuses:
        _repair([part for part, s in zip(parts, statuses, strict=True) if s == kernel.FAILED])
    return answers


def _run(solver: Callable[..., Any], parts: list[Part], work: int) -> list[Any]:
    """The solver's result for each part and a stop flag, which Ctrl-C sets if the work is long."""
    stop = np.zeros(1)

    def run() -> list[Any]:
        return threads.run(lambda part: solver(*part, stop), parts)

    return run() if work < LEAST_INTERRUPTIBLE else threads.interruptibly(run, lambda: stop.fill(1))


def _parts(
    shares: list[slice], payoffs: Floats, rows: Ints, columns: Ints, *answers: Floats
) -> list[Part]:
    """Views of a batch's arrays, for shares of games that follow each other from the first."""
    import zerosum.matrix.kernel as kernel

    values, gaps, xs, ys = answers
    parts = []
    for games in shares:
        shapes = rows[games], columns[games]
        cells, m, n, _ = kernel.measure(*shapes)
        parts.append((payoffs[:cells], *shapes, values[games], gaps[games], xs[:m], ys[:n]))
        payoffs, xs, ys = payoffs[cells:], xs[m:], ys[n:]
    return parts


def _repair(parts: list[Part]) -> None:
    """Solve each game whose gap is NaN with twice the digits, and failing that exactly."""
    from zerosum.matrix.precise import repair_games

    work = _REPAIR_COST * sum(len(part[0]) for part in parts)
    for part, failed in zip(parts, _run(repair_games, parts, work), strict=True):
        if failed:
            _repair_exactly(*part)


def _repair_exactly(payoffs: Floats, rows: Ints, columns: Ints, *answers: Floats) -> None:
    from zerosum.matrix.exact import solve_exactly

    values, gaps, xs, ys = answers
    ends, x_ends, y_ends = (rows * columns).cumsum(), rows.cumsum(), columns.cumsum()
    for k in np.flatnonzero(np.isnan(gaps)):
        m, n = rows[k], columns[k]
        x, y = xs[x_ends[k] - m : x_ends[k]], ys[y_ends[k] - n : y_ends[k]]
        game = payoffs[ends[k] - m * n : ends[k]].reshape(m, n)
        values[k], x[:], y[:], gaps[k] = solve_exactly(game)
