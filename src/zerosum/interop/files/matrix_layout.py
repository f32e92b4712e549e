"""Finds the labels and the payoffs of a matrix among whatever else a sheet holds."""

import re
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.errors import InputError
from zerosum.interop.files.names import label_of
from zerosum.interop.files.numbers import is_number
from zerosum.interop.files.sheets import Sheet, distinct

_PLAIN = re.compile(r" *-?\d+([.,]\d+)?([eE][-+]?\d+)? *")
_PAIR = re.compile(r"\(? *([^ (;][^;]*?) *(?:; *|, +|,(?=[-\u2212]))([^;]+?) *\)?")
_TIGHT_PAIR = re.compile(r"\(? *([^,(]+),([^,)]+)\)?")
_BOTH_PLAYERS = re.compile(r"\\|\bvs\b", re.IGNORECASE)
_LONGEST_PAYOFF = 100


@dataclass
class Grid:
    """The filled rows and columns of a sheet."""

    sheet: Sheet
    rows: Ints
    columns: Ints
    cells: Array
    filled: Bools
    numeric: Bools

    def where(self, row: int, column: int) -> str:
        return self.sheet.where(self.rows[row], self.columns[column])


@dataclass(frozen=True)
class MatrixLayout:
    """Places in a grid."""

    header: int | None
    label_column: int | None
    rows: Ints
    columns: Ints


def split_pair(cell: str) -> tuple[str, ...] | None:
    """Both payoffs of a cell such as `3, -3`."""
    text = cell.strip()
    pair = len(text) < _LONGEST_PAYOFF and (_PAIR.fullmatch(text) or _TIGHT_PAIR.fullmatch(text))
    return pair.groups() if pair else None


def is_payoff(cell: str | float) -> bool:
    if not isinstance(cell, str) or _PLAIN.fullmatch(cell) or is_number(cell):
        return True
    return all(map(is_number, split_pair(cell) or [""]))


def grid_of(sheet: Sheet, notes: list[str]) -> Grid:
    cells = sheet.block(sheet.rows, np.arange(sheet.lengths[sheet.rows].max(initial=0)))
    kinds, places = distinct(cells.ravel().tolist())
    numeric = np.array(list(map(is_payoff, kinds)), dtype=bool)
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
    return Grid(sheet, sheet.rows[:end], columns, *parts)


def layout_of(grid: Grid, notes: list[str]) -> MatrixLayout:
    header, top = _header_and_top(grid)
    if header is not None and _is_short_header(grid, header):
        for part in (grid.cells, grid.filled, grid.numeric):
            part[header] = np.roll(part[header], 1)
    numeric, filled = grid.numeric[top:], grid.filled[top:]
    first = _first_payoff_column(grid, header, top)
    wanted = np.asarray(numeric.any(axis=0))
    if header is not None:  # an action whose payoffs are all missing is no remark
        wanted |= grid.filled[header] & ~filled.any(axis=0)
    if not wanted[first:].any():
        raise InputError(f"{grid.where(top, -1)}: expected a payoff")
    last = int(np.flatnonzero(wanted)[-1])
    labelled = np.flatnonzero(filled[:, :first].any(axis=0))
    label_column = int(labelled[-1]) if len(labelled) else None
    if label_column is None and _ends_in_labels(grid, header, top, last):
        label_column = last + 1
    elif filled[:, last + 1 :].any():
        name = grid.sheet.column_name(grid.columns[last + 1])
        notes.append(f"Everything from {name} on is taken for remarks.")
    columns = first + np.flatnonzero((filled.any(axis=0) | wanted)[first : last + 1])
    return MatrixLayout(header, label_column, np.arange(top, len(grid.rows)), columns)


def _ends_in_labels(grid: Grid, header: int | None, top: int, last: int) -> bool:
    """Whether max's labels stand to the right of the payoffs, under an empty corner."""
    if header is None or last + 2 != len(grid.columns) or grid.filled[header, -1]:
        return False
    return len({*map(label_of, grid.cells[top:, -1])} - {""}) == len(grid.rows) - top


def _header_and_top(grid: Grid) -> tuple[int | None, int]:
    """The row of min's labels, if there is one, and the first row of payoffs."""
    counts, widths = grid.numeric.sum(axis=1), grid.filled.sum(axis=1)
    usual = np.sort(counts[counts > 0])[np.count_nonzero(counts) // 2]
    top = int((counts >= usual).argmax())
    # A row just above with a slip in it is no title, and gets its complaint later.
    while top and counts[top - 1] and grid.rows[top - 1] + 1 == grid.rows[top]:
        if 2 * widths[top - 1] < widths[top]:
            break
        top -= 1
    above = top - 1
    if top and _is_title(grid, above):
        top_is_header = top + 1 < len(counts) and _heads(grid, top)
        return (top, top + 1) if top_is_header else (None, top)
    if top and not counts[above] and widths[above] >= max(usual - 1, min(usual, 2)):
        return above, top
    if top + 1 < len(counts) and _heads(grid, top):
        return top, top + 1
    return (above, top) if top and widths[above] >= max(usual - 1, 3) else (None, top)


def _is_title(grid: Grid, row: int) -> bool:
    """Commas split a title, but it stands apart and is wider than what follows."""
    apart = grid.rows[row] + 1 < grid.rows[row + 1]
    overhangs = (grid.filled[row] & ~grid.filled[row + 1 :].any(axis=0)).any()
    return bool(apart and overhangs and grid.filled[row, 0])


def _heads(grid: Grid, row: int) -> bool:
    """Whether a row with numbers in it is nevertheless the header."""
    corner = int(grid.filled[row + 1].argmax())
    if grid.numeric[row, corner]:
        return False
    text = label_of(grid.cells[row, corner])
    along, down = grid.cells[row, corner + 1 :], grid.cells[row + 1 :, corner]
    named_rows = not grid.numeric[row + 1 :, corner].any()
    if _BOTH_PLAYERS.search(text) or _is_short_header(grid, row) or (named_rows and not text):
        return True
    if not named_rows:  # otherwise the corner is a payoff with a slip in it
        return _ordered(along) and _ordered(down) and not _is_failed_number(text)
    if _counting(along) or ("/" in text and _ordered(along)):
        raise _ambiguous(grid, row, corner, "the numbers in this row")
    return False


def _first_payoff_column(grid: Grid, header: int | None, top: int) -> int:
    numeric, filled = grid.numeric[top:], grid.filled[top:]
    first = int(numeric.any(axis=0).argmax())
    if _is_index(grid, top, first):
        return first + 2
    if header is None:
        return first
    corner = int(grid.filled[header].argmax())
    if corner > first and grid.filled[header, first:].sum() + 1 < filled[0, first:].sum():
        return first + 1  # a label is missing, which gets its complaint later
    if corner != first or filled[:, :first].any() or grid.numeric[header, corner]:
        return max(first, corner)
    # The header reaches over a column with numbers in it, which may yet be max's labels.
    down, text = grid.cells[top:, first], label_of(grid.cells[header, first])
    words = (filled[:, first] & ~numeric[:, first]).sum()
    if grid.numeric[header].any() or _BOTH_PLAYERS.search(text) or 2 * words > len(down):
        return first + 1
    if numeric[:, first + 1 :].any() and (_counting(down) or ("/" in text and _ordered(down))):
        raise _ambiguous(grid, header, first, "the numbers in this column")
    return first


def _is_index(grid: Grid, top: int, column: int) -> bool:
    """pandas and R number the rows, to the left of their labels."""
    if not grid.numeric[top:, column + 2 :].any() or grid.numeric[top:, column + 1].any():
        return False
    numbers = _plain_numbers(grid.cells[top:, column]).tolist()
    count = len(grid.rows) - top
    counted = numbers in (list(range(count)), list(range(1, count + 1)))
    return counted and count > 1 and bool(grid.filled[top:, column + 1].all())


def _ambiguous(grid: Grid, row: int, column: int, what: str) -> InputError:
    return InputError(
        f"{grid.where(row, column)}: {what} could be labels or payoffs. If they are labels, "
        "empty this cell; if payoffs, give both players' actions labels"
    )


def _is_short_header(grid: Grid, row: int) -> bool:
    """R leaves the corner out, so that its header is one cell short."""
    lengths = grid.sheet.lengths[grid.rows[row:]]
    short = (lengths[1:] == lengths[0] + 1).all() and grid.filled[row + 1 :, -1].all()
    return bool(short and grid.filled[row, 0] and not grid.numeric[row].any())


def _is_failed_number(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)#.*|n/?a|nan|null|none|[-+]?inf.*|\W+|.*\d.*", text))


def _plain_numbers(cells: Array) -> Array:
    texts = (label_of(cell).rstrip("%") for cell in cells)
    return np.array([float(text.replace(",", ".")) for text in texts if _PLAIN.fullmatch(text)])


def _ordered(cells: Array) -> bool:
    """As numbers that name actions are: rising, or falling by one."""
    steps = np.diff(_plain_numbers(cells))
    return bool((steps > 0).all() or (steps == -1).all())


def _counting(cells: Array) -> bool:
    """0, 1, 2, ... or 1, 2, 3, ..."""
    numbers = _plain_numbers(cells)
    return len(numbers) > 2 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
