"""Refuses a matrix that could be read in another way. Nothing here changes what is read."""

import re

import numpy as np

from zerosum.arrays import Array, Floats
from zerosum.errors import InputError
from zerosum.interop.files.grids import Grid, MatrixLayout
from zerosum.interop.files.matrix_cells import fair_result
from zerosum.interop.files.names import FRAME_CORNER
from zerosum.interop.files.numbers import is_index, plain_numbers
from zerosum.interop.files.options import option

_LINES = "row", "column"


def check_certain(grid: Grid, layout: MatrixLayout, payoffs: Floats) -> None:
    _check_first_lines(grid, layout, payoffs)
    for axis in 0, 1:
        _check_gap(grid, layout, axis)
        _check_last_line(grid, layout, axis, payoffs.T if axis else payoffs)
    _check_percentages(grid, layout)


def _check_percentages(grid: Grid, layout: MatrixLayout) -> None:
    """Among percentages, 40 is more likely a slip or a count than 4000%."""
    cells = grid.cells[np.ix_(layout.rows, layout.columns)]
    marked = np.array([type(cell) is str and "%" in cell for cell in cells.ravel().tolist()])
    for at in np.flatnonzero(~marked).tolist() if marked.mean() > 0.5 else ():
        row, column = divmod(at, len(layout.columns))
        if (abs(plain_numbers(cells[row, column : column + 1])) > 1).any():
            remedy = grid.payoffs_option(layout.rows, layout.columns)
            raise InputError(
                f"{grid.where(layout.rows[row], layout.columns[column])}: this is no percentage, "
                f"as the others are. If that is meant, give {remedy}"
            )


def _check_first_lines(grid: Grid, layout: MatrixLayout, payoffs: Floats) -> None:
    """Where a player has no labels, the first row or column of numbers may be just those."""
    rows, columns = layout.rows, layout.columns
    named_rows, headed = layout.label_column is not None, layout.header is not None
    top, left = grid.cells[rows[0], columns], grid.cells[rows, columns[0]]
    in_row = not headed and _could_be_labels(top, len(rows), named_rows)
    in_column = not named_rows and _could_be_labels(left, len(columns), headed)
    if headed != named_rows:  # a corner such as guard/thief
        name = grid.text(layout.header, columns[0]) or grid.text(rows[0], layout.label_column or 0)
        if re.search(r"[^\W\d]{2} ?/ ?[^\W\d]{2}", name) and min(len(rows), len(columns)) > 1:
            in_row, in_column = named_rows, headed
    if headed != named_rows and not (in_row or in_column):
        unlike = _is_unlike_the_rest(
            top if named_rows else left, payoffs if named_rows else payoffs.T
        )
        in_row, in_column = unlike and named_rows, unlike and headed
    if grid.text(0, 0) == FRAME_CORNER and layout.label_column == 0:
        is_default = is_index(grid.cells[1:, 0], counting=True) and not grid.numeric[0].any()
        in_column = is_default and _could_be_labels(left, len(columns), False)
    if in_row or in_column:
        corner = layout.label_column if in_row and layout.label_column is not None else columns[0]
        lines = " and ".join(_LINES[not in_row : 1 + in_column])
        labelled = grid.payoffs_option(rows[in_row:], columns[in_column:])
        raise InputError(
            f"{grid.where(rows[0], corner)}: the numbers in this {lines} could be labels or "
            f"payoffs. If labels, give {labelled}; if payoffs, {grid.payoffs_option(rows, columns)}"
        )


def _could_be_labels(cells: Array, lines: int, beside_labels: bool) -> bool:
    """Numbers that name actions count, are evenly spaced, or rise. `lines` counts this one too."""
    numbers = plain_numbers(cells)
    if len(numbers) < max(len(cells), 2):
        return False
    steps, many, counting = np.diff(numbers), len(numbers) > 2, is_index(cells, counting=True)
    if lines < 3:  # as labels, they would leave a player one action
        return lines == 2 and beside_labels and many and counting
    even = bool(many and steps[0] != 0 and np.allclose(steps, steps[0]))
    rising = bool(numbers[0] >= 0 and (steps > 0).all())
    if beside_labels:
        return even or rising or bool(numbers[-1] >= 0 and (steps == -1).all())
    if numbers[0] == 0:
        return counting or (rising and many)
    return (counting or even) and lines != len(cells)  # a bare square is a matrix


def _is_unlike_the_rest(cells: Array, lines: Floats) -> bool:
    """Numbers in no order may be names too: whole ones among fractions, or far larger ones."""
    first, rest = lines[0], lines[1:]
    are_codes = len({*plain_numbers(cells)}) == len(cells) > 1 and not (first % 1).any()
    if not are_codes or first.min() < 0 or len(rest) < 2:
        return False
    return bool((rest % 1).any(axis=1).all() or first.min() > abs(rest).max())


def _check_gap(grid: Grid, layout: MatrixLayout, axis: int) -> None:
    """One gap may set off sums on the side, or a second matrix. It may also part groups of rows."""
    rows, columns, lines = layout.rows, layout.columns, layout.lines(axis)
    if axis:
        filled = np.asarray(grid.filled[rows].any(axis=0))
        gaps = [at for at in range(1, len(lines)) if not filled[lines[at] - 1]]
    else:
        gaps = [at for at in range(1, len(lines)) if grid.follows_gap(lines[at])]
    if len(gaps) != 1 or (at := gaps[0]) == 1:
        return
    if axis or at + 1 == len(lines) or layout.label_column is None:
        cell = (rows[0], columns[at]) if axis else (rows[at], columns[0])
        before = (rows, columns[:at]) if axis else (rows[:at], columns)
        raise InputError(
            f"{grid.where(*cell)}: this {_LINES[axis]} stands apart from the payoffs. To leave it "
            f"out, give {grid.payoffs_option(*before)}; if it is an action, close the gap"
        )


def _check_last_line(grid: Grid, layout: MatrixLayout, axis: int, lines: Floats) -> None:
    """Whatever it is called, it must not be a sum, a worst case, a count or a mixed strategy."""
    labels = grid.labels(layout)
    own, other = labels[axis], labels[1 - axis]
    if len(own) < 3 or lines.shape[1] < 2:
        return
    rest, last = lines[:-1], lines[-1]
    computed = rest.sum(axis=0), rest.min(axis=0) if axis else rest.max(axis=0)
    if any(np.allclose(result, last, rtol=1e-9, atol=0) for result in computed):
        by_chance = len(np.unique(lines)) < 3 or (rest == last).all(axis=1).any()
        if not by_chance and not re.search(r"^[A-Za-z]$|\d", own[-1]):
            raise action_or_figure(grid, layout, axis, -1)
    are_rates = (rest >= 0).all() and (rest <= 1).all()
    is_count = are_rates and (rest % 1).any() and (last > 1).all() and not (last % 1).any()
    is_mix = not are_rates and (last >= 0).all() and last.max() < 1 and abs(last.sum() - 1) < 0.011
    if is_count or (is_mix and np.ptp(last)):
        raise action_or_figure(grid, layout, axis, -1)
    # In a chart of the same players against each other, a further line is about those players.
    if other and {*other} < {*own}:
        shared = [own.index(label) for label in other]
        fair = fair_result(lines[shared])
        if fair is not None and (len(other) > 2 or (lines[shared].diagonal() == fair).all()):
            raise action_or_figure(grid, layout, axis, min({*range(len(own))} - {*shared}))


def action_or_figure(grid: Grid, layout: MatrixLayout, axis: int, at: int) -> InputError:
    place = layout.label_places(axis)[at]
    label = grid.text(*place)
    return InputError(
        f"{grid.where(*place)}: {label!r} could be an action, or a figure about the actions. "
        f"To leave it out, give {option('ignore', label)}; "
        f"if it is an action, {grid.payoffs_option(layout.rows, layout.columns)}"
    )
