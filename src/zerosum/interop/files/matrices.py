"""A plain payoff matrix, with or without labels, among whatever else a sheet holds."""

import re
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.interop.files.building import Options, check_constant_sum, matrix_game
from zerosum.interop.files.names import heading_of, label_of
from zerosum.interop.files.numbers import is_number, read_numbers
from zerosum.interop.files.sheets import Sheet, distinct, listed

_PLAIN = re.compile(r" *-?\d+([.,]\d+)?([eE][-+]?\d+)? *")
_PAIR = re.compile(r"\(? *([^ (;][^;]*?) *(?:; *|, +|,(?=[-\u2212]))([^;]+?) *\)?")
_TIGHT_PAIR = re.compile(r"\(? *([^,(]+),([^,)]+)\)?")
_BOTH_PLAYERS = re.compile(r"[\\/]|\bvs\b", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:.*_)?(total|sum|mean|average|min|max)(?:s|im(?:um|a))?(?:_.*)?")
_SUMMARIES = {"total": np.sum, "sum": np.sum, "mean": np.mean, "average": np.mean}
_SUMMARIES |= {"min": np.min, "max": np.max}


def holds_numbers(sheet: Sheet) -> bool:
    """Whether the sheet is more than a cover page."""
    return any(sum(map(_is_payoff, sheet.texts(row))) > 1 for row in sheet.rows[:50].tolist())


@dataclass
class _Grid:
    """The filled rows and columns of a sheet."""

    sheet: Sheet
    rows: Ints
    columns: Ints
    cells: Array
    filled: Bools
    numeric: Bools

    def error(self, row: int, column: int, problem: str) -> InputError:
        return self.sheet.error(self.rows[row], self.columns[column], problem)


def read_matrix(sheet: Sheet, options: Options) -> Game:
    notes: list[str] = []
    grid = _grid(sheet, notes)
    header, top = _header_and_top(grid)
    label_column, columns = _columns(grid, header, top, notes)
    rows = np.arange(top, len(grid.rows))
    labels = [
        [""] * len(rows) if label_column is None else grid.cells[rows, label_column].tolist(),
        [""] * len(columns) if header is None else grid.cells[header, columns].tolist(),
    ]
    first, second = ([label_of(label) for label in own] for own in labels)
    rows, columns = _without_summaries(grid, rows, columns, (first, second), notes)
    first, second = first[: len(rows)], second[: len(columns)]
    if label_column is not None:
        _check_labels(
            first, [grid.sheet.where(grid.rows[r], grid.columns[label_column]) for r in rows]
        )
    if header is not None:
        _check_labels(
            second, [grid.sheet.where(grid.rows[header], grid.columns[c]) for c in columns]
        )
    first, second = ([x or str(n) for n, x in enumerate(own, 1)] for own in (first, second))
    payoffs = _payoffs(grid, rows, columns, notes)
    described = (
        f"Max chooses among {len(rows):,} rows ({listed(first)}) "
        f"and min among {len(columns):,} columns ({listed(second)})."
    )
    return matrix_game(payoffs, (first, second), options, [described, *notes])


def _is_payoff(cell: str | float) -> bool:
    if not isinstance(cell, str) or _PLAIN.fullmatch(cell) or is_number(cell):
        return True
    pair = _PAIR.fullmatch(cell.strip()) or _TIGHT_PAIR.fullmatch(cell.strip())
    return pair is not None and all(map(is_number, pair.groups()))


def _grid(sheet: Sheet, notes: list[str]) -> _Grid:
    cells = sheet.block(sheet.rows, np.arange(sheet.lengths[sheet.rows].max(initial=0)))
    kinds, places = distinct(cells.ravel().tolist())
    numeric = np.array(list(map(_is_payoff, kinds)), dtype=bool)
    filled = numeric.copy()
    filled[~numeric] = [bool(label_of(kinds[at])) for at in np.flatnonzero(~numeric)]
    numeric, filled = (x[places].reshape(cells.shape) for x in (numeric, filled))
    if not numeric.any():
        raise InputError(
            "it holds neither a payoff matrix nor a table with the columns state, a_NAME and u_NAME"
        )
    end = int(np.flatnonzero(numeric.any(axis=1))[-1]) + 1
    if end < len(cells) and sheet.rows[end] > sheet.rows[end - 1] + 1:
        notes.append(f"Everything from {sheet.row_name(sheet.rows[end])} on is taken for remarks.")
    else:
        end = len(sheet.without_footer(sheet.rows, notes))
    columns = np.flatnonzero(filled[:end].any(axis=0))
    parts = (part[:end, columns] for part in (cells, filled, numeric))
    return _Grid(sheet, sheet.rows[:end], columns, *parts)


def _header_and_top(grid: _Grid) -> tuple[int | None, int]:
    """The row of min's labels, if there is one, and the first row of payoffs."""
    numeric, filled = grid.numeric, grid.filled
    counts = numeric.sum(axis=1)
    usual = np.sort(counts[counts > 0])[np.count_nonzero(counts) // 2]
    top = int((counts >= usual).argmax())
    # A row just above with a slip in it is one of the payoffs, and gets its complaint later.
    while top and counts[top - 1] and grid.rows[top - 1] + 1 == grid.rows[top]:
        if filled[top - 1].sum() * 2 <= filled[top].sum():
            break
        top -= 1
    if top + 1 < len(counts) and _heads(grid, top):
        return top, top + 1
    if top and filled[top - 1].sum() >= max(usual - 1, min(usual, 2)):
        return top - 1, top
    return None, top


def _heads(grid: _Grid, row: int) -> bool:
    """Whether a row with numbers in it is nevertheless the header."""
    corner = int(grid.filled[row + 1].argmax())
    below = grid.numeric[row + 1 :, corner]
    if not grid.filled[row, corner] or _is_short_header(grid, row):
        return True
    if grid.numeric[row, corner]:
        return False
    return bool(below.all() or _BOTH_PLAYERS.search(grid.cells[row, corner]))


def _is_short_header(grid: _Grid, row: int) -> bool:
    """R leaves the corner out, so that its header is one cell short."""
    lengths = grid.sheet.lengths[grid.rows[row:]]
    short = (lengths[1:] == lengths[0] + 1).all() and grid.filled[row, 0]
    return bool(short and grid.filled[row + 1 :, -1].all() and not grid.numeric[row, 0])


def _columns(
    grid: _Grid, header: int | None, top: int, notes: list[str]
) -> tuple[int | None, Ints]:
    """The column of max's labels, if there is one, and the columns of payoffs."""
    numeric, filled = grid.numeric[top:], grid.filled[top:]
    if header is not None and _is_short_header(grid, header):
        for part in (grid.cells, grid.filled):
            part[header] = np.roll(part[header], 1)
    # Under a header, a column that is half text holds labels. Without one, it may hold a slip.
    texts = (filled & ~numeric).sum(axis=0)
    paying = numeric.any(axis=0) & (2 * texts < len(numeric) if header is not None else True)
    first = int(paying.argmax()) if paying.any() else int(numeric.any(axis=0).argmax())
    if header is not None:
        corner = int(grid.filled[header].argmax())
        text = grid.cells[header, corner]
        rest = grid.numeric[header, corner + 1 :][grid.filled[header, corner + 1 :]]
        named = not grid.numeric[header, corner] and len(rest)
        named = (
            named and (_BOTH_PLAYERS.search(text) or rest.any()) and not filled[:, :corner].any()
        )
        first = max(first, corner + bool(named))
    if header is None and first and (numeric[:, :first].any()):
        first = 0
    wanted = numeric.any(axis=0) | ~filled.any(axis=0) & (
        header is not None and grid.filled[header]
    )
    if not wanted[first:].any():
        raise grid.error(top, -1, "expected a payoff")
    last = int(np.flatnonzero(wanted)[-1])
    if filled[:, last + 1 :].any():
        name = grid.sheet.column_name(grid.columns[last + 1])
        notes.append(f"Everything from {name} on is taken for remarks.")
    used = filled.any(axis=0) | wanted
    labelled = np.flatnonzero(used[:first] & filled[:, :first].any(axis=0))
    columns = first + np.flatnonzero(used[first : last + 1])
    return int(labelled[-1]) if len(labelled) else None, columns


def _without_summaries(
    grid: _Grid, rows: Ints, columns: Ints, labels: tuple[list[str], list[str]], notes: list[str]
) -> tuple[Ints, Ints]:
    """Drops a last row or column such as 'Total' or 'Row min', if its numbers bear that out."""
    lines = [rows, columns]
    kinds = [_SUMMARY.fullmatch(heading_of(own[-1])) if len(own) > 1 else None for own in labels]
    inner = [own[:-1] if kind else own for own, kind in zip(lines, kinds, strict=True)]
    for axis, kind in enumerate(kinds):
        if kind is None:
            continue
        numbers = _payoffs(grid, *([rows, inner[1]] if axis == 0 else [inner[0], columns]), [])
        numbers = numbers if axis == 0 else numbers.T
        summary = _SUMMARIES[kind[1]](numbers[:-1], axis=0)
        if np.allclose(summary, numbers[-1], rtol=0, atol=1e-3 * abs(numbers).max()):
            notes.append(f"{labels[axis][-1]!r} sums up the payoffs, and is not an action.")
            lines[axis] = inner[axis]
    return lines[0], lines[1]


def _check_labels(labels: list[str], places: list[str]) -> None:
    seen: dict[str, str] = {}
    for label, place in zip(labels, places, strict=True):
        if not label:
            raise InputError(f"{place}: the action has no label, but others have")
        if label in seen:
            raise InputError(f"{place}: the action {label!r} is repeated from {seen[label]}")
        seen[label] = place


def _payoffs(grid: _Grid, rows: Ints, columns: Ints, notes: list[str]) -> Floats:
    """Max's payoffs. Cells may hold both players', as in `3, -3`."""
    cells = grid.cells[np.ix_(rows, columns)].ravel()

    def where(at: int) -> str:
        row, column = divmod(at, len(columns))
        return grid.sheet.where(grid.rows[rows[row]], grid.columns[columns[column]])

    paired = all(isinstance(c, str) and ("," in c or ";" in c) for c in cells)
    if paired and not all(map(is_number, cells)):
        pairs = [_PAIR.fullmatch(c.strip()) or _TIGHT_PAIR.fullmatch(c.strip()) for c in cells]
        parts = [
            pair.groups() if pair else (cell, "") for pair, cell in zip(pairs, cells, strict=True)
        ]
        flat = np.array(parts, dtype=object).ravel()
        both = read_numbers(flat, lambda at: where(at // 2), grid.sheet.separator)
        check_constant_sum(both[::2], both[1::2], where, notes)
        return both[::2].reshape(len(rows), -1)
    return read_numbers(cells, where, grid.sheet.separator).reshape(len(rows), -1)
