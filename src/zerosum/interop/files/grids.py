"""A sheet as a rectangle of cells, and the places of a payoff matrix in it."""

import re
from dataclasses import dataclass

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.errors import InputError
from zerosum.interop.files.names import label_of
from zerosum.interop.files.numbers import is_number, split_pair
from zerosum.interop.files.options import option
from zerosum.interop.files.sheets import Sheet, distinct, letters_of, place_of


@dataclass(frozen=True)
class MatrixLayout:
    """Places in a grid. Axis 0 is max's rows, and axis 1 is min's columns."""

    header: int | None
    label_column: int | None
    rows: Ints
    columns: Ints

    def lines(self, axis: int) -> Ints:
        return self.columns if axis else self.rows

    def label_places(self, axis: int) -> list[tuple[int, int]]:
        if (across := self.header if axis else self.label_column) is None:
            return []
        return [(across, line) if axis else (line, across) for line in self.lines(axis).tolist()]


@dataclass
class Grid:
    """The rows of a sheet that have content, with all of its columns."""

    sheet: Sheet
    cells: Array
    filled: Bools
    numeric: Bools

    @classmethod
    def of(cls, sheet: Sheet) -> "Grid":
        width = sheet.lengths[sheet.rows].max(initial=0) + 1  # so that each cell has a neighbour
        cells = sheet.block(sheet.rows, np.arange(width))
        kinds, places = distinct(cells.ravel().tolist())
        numeric = np.array(list(map(is_number, kinds)), dtype=bool)
        filled, paired = numeric.copy(), np.zeros_like(numeric)
        texts = [kinds[at] for at in np.flatnonzero(~numeric)]
        filled[~numeric] = [bool(label_of(text)) for text in texts]
        paired[~numeric] = [bool(split_pair(text)) for text in texts]
        if paired[places].sum() > numeric[places].sum() / 2:  # a few such as 2-0 are labels
            numeric |= paired
        return cls(sheet, cells, *(x[places].reshape(cells.shape) for x in (filled, numeric)))

    def where(self, row: int, column: int) -> str:
        return self.sheet.where(self.sheet.rows[row], column)

    def text(self, row: int | None, column: int | np.integer) -> str:
        return "" if row is None else label_of(self.cells[row, column])

    def labels(self, layout: MatrixLayout) -> list[list[str]]:
        """Max's and min's, or none for a player who has none."""
        return [[self.text(*place) for place in layout.label_places(axis)] for axis in (0, 1)]

    def follows_gap(self, row: int) -> bool:
        return bool(self.sheet.rows[row] > self.sheet.rows[row - 1] + 1)

    def are_names(self, rows: slice, column: int) -> bool:
        """Whether each cell holds another text, and none a number."""
        texts = list(map(label_of, self.cells[rows, column]))
        return len({*texts} - {""}) == len(texts) and not self.numeric[rows, column].any()

    def payoffs_option(self, rows: Ints, columns: Ints) -> str:
        first, last = (f"{letters_of(columns[i])}{self.sheet.rows[rows[i]] + 1}" for i in (0, -1))
        return option("payoffs", f"{first}:{last}")

    def layout_around(self, cells: str) -> MatrixLayout:
        """For payoffs in those cells. A full row above them or column beside them holds labels."""
        if not (corners := re.fullmatch(r"([A-Z]{1,3}\d{1,9}):([A-Z]{1,3}\d{1,9})", cells.upper())):
            raise InputError(f"payoffs must be cells such as B2:D4, not {cells!r}")
        (top, left), (bottom, right) = map(place_of, corners.groups())
        rows = np.flatnonzero((top <= self.sheet.rows) & (self.sheet.rows <= bottom))
        within = left <= right < self.cells.shape[1] and bottom <= self.sheet.rows[-1]
        if not (len(rows) and within):
            raise InputError(f"the payoffs {cells} are not within the filled cells")
        columns = np.arange(left, right + 1)
        headed = rows[0] > 0 and self.filled[rows[0] - 1, columns].all()
        labelled = left > 0 and self.filled[rows, left - 1].all()
        return MatrixLayout(
            rows[0] - 1 if headed else None, left - 1 if labelled else None, rows, columns
        )
