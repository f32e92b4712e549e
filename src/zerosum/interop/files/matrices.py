"""A plain payoff matrix, with or without labels."""

import re
from dataclasses import replace

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.interop.files.building import Options, check_constant_sum, matrix_game
from zerosum.interop.files.matrix_layout import (
    Grid,
    MatrixLayout,
    grid_of,
    is_payoff,
    layout_of,
    split_pair,
)
from zerosum.interop.files.names import heading_of, label_of
from zerosum.interop.files.numbers import is_number, read_numbers
from zerosum.interop.files.sheets import Sheet, listed

_SUMMARY = re.compile(r"(?:.*_)?(total|sum|mean|average|min|max)(?:s|im(?:um|a))?(?:_.*)?")
_SUMMARIES = {"total": "sum", "average": "mean"}  # NumPy's names for them


def holds_numbers(sheet: Sheet) -> bool:
    """Whether the sheet is more than a cover page."""
    return any(sum(map(is_payoff, sheet.texts(row))) > 1 for row in sheet.rows[:50].tolist())


def read_matrix(sheet: Sheet, options: Options) -> Game:
    notes: list[str] = []
    grid = grid_of(sheet, notes)
    layout = _without_summaries(grid, layout_of(grid, notes), notes)
    payoffs = _payoffs(grid, layout.rows, layout.columns, notes)
    first, second = (_labels(grid, places) for places in _label_places(layout))
    first, second = (
        own or [str(number + 1) for number in range(count)]
        for own, count in zip((first, second), payoffs.shape, strict=True)
    )
    described = (
        f"The matrix is {len(first):,} by {len(second):,}: max chooses among {listed(first)}, "
        f"and min among {listed(second)}."
    )
    return matrix_game(payoffs, (first, second), options, [described, *notes])


def _label_places(layout: MatrixLayout) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Where each player's labels stand, if there are any."""
    header, column = layout.header, layout.label_column
    return (
        [] if column is None else [(row, column) for row in layout.rows.tolist()],
        [] if header is None else [(header, own) for own in layout.columns.tolist()],
    )


def _labels(grid: Grid, places: list[tuple[int, int]]) -> list[str]:
    seen: dict[str, tuple[int, int]] = {}
    for place in places:
        if not (label := label_of(grid.cells[place])):
            raise InputError(f"{grid.where(*place)}: the action has no label, but others have")
        if label in seen:
            earlier = grid.where(*seen[label])
            raise InputError(f"{grid.where(*place)}: {label!r} is repeated from {earlier}")
        seen[label] = place
    return list(seen)


def _without_summaries(grid: Grid, layout: MatrixLayout, notes: list[str]) -> MatrixLayout:
    """Drops a last row or column such as 'Total' or 'Row min', if its numbers bear that out."""
    lines = [layout.rows, layout.columns]
    lasts = [label_of(grid.cells[own[-1]]) if own[1:] else "" for own in _label_places(layout)]
    kinds = [_SUMMARY.fullmatch(heading_of(label)) for label in lasts]
    inner = [own[:-1] if kind else own for own, kind in zip(lines, kinds, strict=True)]
    for axis, kind in enumerate(kinds):
        if kind is None:
            continue
        if axis == 0:
            numbers = _payoffs(grid, layout.rows, inner[1], [])
        else:
            numbers = _payoffs(grid, inner[0], layout.columns, []).T
        summary = getattr(np, _SUMMARIES.get(kind[1], kind[1]))(numbers[:-1], axis=0)
        rounding = 1e-2 if kind[1] in ("mean", "average") else 1e-9
        if np.allclose(summary, numbers[-1], rtol=0, atol=rounding * abs(numbers).max()):
            notes.append(f"{lasts[axis]!r} sums up the payoffs, and is not an action.")
            lines[axis] = inner[axis]
    return replace(layout, rows=lines[0], columns=lines[1])


def _payoffs(grid: Grid, rows: Ints, columns: Ints, notes: list[str]) -> Floats:
    """Max's payoffs. Cells may hold both players', as in `3, -3`."""
    cells = grid.cells[np.ix_(rows, columns)].ravel()

    def where(at: int) -> str:
        row, column = divmod(at, len(columns))
        return grid.where(rows[row], columns[column])

    paired = all(isinstance(cell, str) and ("," in cell or ";" in cell) for cell in cells)
    if paired and not all(map(is_number, cells)):
        flat = np.array([split_pair(cell) or (cell, "") for cell in cells], dtype=object).ravel()
        both = read_numbers(flat, lambda at: where(at // 2), grid.sheet.separator)
        check_constant_sum(both[::2], both[1::2], where, notes)
        return both[::2].reshape(len(rows), -1)
    return read_numbers(cells, where, grid.sheet.separator).reshape(len(rows), -1)
