"""Finds the labels and the payoffs of a matrix among whatever else a sheet holds."""

import numpy as np

from zerosum.arrays import Array
from zerosum.errors import InputError
from zerosum.interop.files.grids import Grid, MatrixLayout
from zerosum.interop.files.numbers import is_index, plain_numbers
from zerosum.interop.files.words import CORNER, MISSING, NOTES, REMARK


def layout_of(grid: Grid) -> MatrixLayout:
    counts = grid.numeric.sum(axis=1)
    usual = int(np.median(np.repeat(counts, counts)))  # the numbers in a row of payoffs
    top, end = _extent(grid, usual)
    if (header := _header(grid, top, usual)) is not None:
        top = header + 1
        _restore_corner(grid, header, end)
    label, heads_itself = _label_column(grid, header, top, end)
    if heads_itself:
        header, top = top, top + 1
    body, first = slice(top, end), 0 if label is None else label + 1
    columns = [c for c in range(first, grid.cells.shape[1]) if _pays(grid, header, body, c)]
    if not columns:
        raise InputError(f"{grid.where(top, first)}: expected a payoff")
    if label is None and header is not None and not grid.filled[header, columns[-1] + 1]:
        label = columns[-1] + 1 if grid.are_names(body, columns[-1] + 1) else None
    return MatrixLayout(header, label, np.arange(top, end), np.array(columns))


def _extent(grid: Grid, usual: int) -> tuple[int, int]:
    """The rows of numbers. A row with a slip in it is among them, and gets its complaint later."""
    counts, widths = grid.numeric.sum(axis=1), grid.filled.sum(axis=1)
    top = int((counts >= usual).argmax())
    while top and 2 * widths[top - 1] >= widths[top]:  # a title is narrower
        if counts[top - 1] < (2 if grid.follows_gap(top) else 1):
            break
        top -= 1
    end = int(np.flatnonzero(counts >= min(usual, 2))[-1]) + 1
    while end < len(counts):
        label, *rest = (grid.text(end, column) for column in np.flatnonzero(grid.filled[end]))
        is_remark = grid.follows_gap(end) or REMARK.fullmatch(label)
        if is_remark and not any(map(MISSING.fullmatch, rest)):
            break
        end += 1
    return top, end


def _header(grid: Grid, top: int, usual: int) -> int | None:
    """The nearest row of words that spans the payoffs."""
    paying, found = grid.numeric[top:].any(axis=0), None
    for row in reversed(range(top)):
        overhangs = grid.filled[row, 0] and (grid.filled[row] > grid.filled[top:].any(axis=0)).any()
        if grid.follows_gap(row + 1) and (overhangs or row + 1 < top):
            break  # a title, which commas may have split
        words = [grid.text(row, column) for column in np.flatnonzero(grid.filled[row] & paying)]
        if words and grid.filled[row].sum() >= max(usual - 1, min(usual, 2)):
            found = row
            if not all(map(MISSING.fullmatch, words)):
                break
    return found


def _restore_corner(grid: Grid, header: int, end: int) -> None:
    """R leaves the corner out, so that its header is one cell short."""
    own, *below = grid.sheet.lengths[grid.sheet.rows[header:end]].tolist()
    if (
        {*below} == {own + 1}
        and grid.filled[header, 0]
        and grid.numeric[header + 1 : end, own].any()
    ):
        for part in (grid.cells, grid.filled, grid.numeric):
            part[header] = np.roll(part[header], 1)


def _label_column(grid: Grid, header: int | None, top: int, end: int) -> tuple[int | None, bool]:
    """The column of max's labels, and whether the first row of numbers is min's labels."""
    body, is_headless = slice(top, end), header is None and end > top + 1
    first = int(grid.numeric[body].any(axis=0).argmax())
    numbered = is_index(grid.cells[body, first]) and grid.numeric[body, first + 2 :].any()
    if numbered and grid.are_names(body, first + 1):  # as pandas and R number their rows
        return first + 1, False
    words = np.flatnonzero(grid.filled[body, :first].any(axis=0)).tolist()
    for column in words:
        if grid.are_names(slice(top + is_headless, end), column):
            return column, is_headless and _is_corner(grid.text(top, column))
    if not grid.numeric[body, first + 1 :].any():  # its one column of numbers must be payoffs
        return (words[-1] if words else None), False
    corner = grid.text(top if header is None else header, first)
    if header is not None and (_is_corner(corner) or grid.numeric[body, first].mean() < 0.5):
        return first, False
    if is_headless and not grid.numeric[top, first]:
        along, down = grid.cells[top, first + 1 : -1], grid.cells[top + 1 : end, first]
        is_slip = MISSING.fullmatch(corner) or any(map(str.isdigit, corner))
        if CORNER.fullmatch(corner) or (not is_slip and _in_order(along) and _in_order(down)):
            return first, True
    return (words[-1] if words else None), False


def _in_order(cells: Array) -> bool:
    """As numbers that name actions are: rising from 0 or more, or evenly spaced."""
    numbers = plain_numbers(cells)
    steps = np.diff(numbers)
    even = len({*steps.round(9)} - {0}) == 1 and (len(steps) > 1 or abs(steps[0]) == 1)
    return len(cells) > 1 and bool(even or ((steps > 0).all() and (numbers >= 0).all()))


def _is_corner(text: str) -> bool:
    return not text or bool(CORNER.fullmatch(text))


def _pays(grid: Grid, header: int | None, body: slice, column: int) -> bool:
    """Whether the column is an action's, and neither empty nor plainly notes."""
    heading = grid.text(header, column)
    if NOTES.fullmatch(heading):  # but an action may be called Source
        return bool(grid.numeric[body, column].all())
    if grid.numeric[body, column].any():
        return True
    texts = [grid.text(row, column) for row in range(body.start, body.stop)]
    if not any(texts):
        return bool(heading)
    failed = [MISSING.fullmatch(text) or text.lstrip("-")[:1].isdigit() for text in texts if text]
    return all(failed) or bool(heading and all(len(text.split()) == 1 for text in texts))
