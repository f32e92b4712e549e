"""A grid of cells, whatever it was read from, that can say where each cell stands."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.errors import InputError, TooLargeError
from zerosum.games.ragged import offsets_of
from zerosum.interop.files.names import label_of, quoted, text_of
from zerosum.interop.files.words import is_total

MAX_BYTES, MAX_CELLS = 2**30, 50_000_000
_WORDY = re.compile(r"[^\W\d_eE]")  # a letter that no number holds


class Marks(NamedTuple):
    """What tells how a file writes its numbers."""

    separator: str = ","
    decimal: str | None = None  # where the caller has named it


@dataclass(frozen=True)
class Sheet:
    """Rows may differ in length. A cell is text or a float, and "" if it is empty."""

    cells: Array  # row after row, then one empty cell that stands for all the missing ones
    offsets: Ints
    separator: str = ""  # of a text file
    decimal: str | None = None
    name: str = ""  # in a workbook
    fault: InputError | None = None  # why it cannot be read, should it be the game
    hidden: bool = False
    row_name: Callable[[int], str] = field(default=lambda row: f"row {row + 1}")
    headings: Sequence[str] = ()  # what to call the columns; by default A, B, ...

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]], **details: Any) -> "Sheet":
        cells: list[Any] = []
        lengths = []
        for row in rows:
            cells += row
            lengths.append(len(row))
            check_cells(len(cells))
        cells.append("")
        flat = np.fromiter(cells, dtype=object, count=len(cells))
        return cls(flat, offsets_of(np.array(lengths, dtype=np.int64)), **details)

    def __len__(self) -> int:
        """The number of rows with content."""
        return len(self.rows)

    @property
    def marks(self) -> Marks:
        return Marks(self.separator, self.decimal)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def counts(self) -> Ints:
        """The filled cells of each row."""
        return np.diff(offsets_of(self.cells[:-1] != "")[self.offsets])

    @cached_property
    def rows(self) -> Ints:
        """Those that are neither empty nor a comment."""
        rows = np.flatnonzero(self.counts)
        # Looking at every cell would be slow, and an empty row shows by its start or its count.
        suspects = np.isin(self.column(0, rows).astype("U1"), ["#", " ", "\t", "\xa0"])
        suspects |= self.counts[rows] == 1
        blank = [row for row in rows[suspects].tolist() if self._says_nothing(row)]
        return np.setdiff1d(rows, blank, assume_unique=True)

    def _says_nothing(self, row: int) -> bool:
        texts = [text for text in self.texts(row) if text]
        if texts and texts[0].startswith("# "):  # a comment's commas split it, but not into numbers
            return all(map(_WORDY.search, texts[1:]))
        return not texts or (texts[0].startswith(("#", "```")) and len(texts) == 1)

    def texts(self, row: int) -> list[str]:
        return list(map(text_of, self.cells[self.offsets[row] : self.offsets[row + 1]]))

    def column(self, column: int | Ints, rows: Ints) -> Array:
        """The cells at those rows and columns, which broadcast together."""
        return self.cells[np.where(column < self.lengths[rows], self.offsets[rows] + column, -1)]

    def block(self, rows: Ints, columns: Sequence[int] | Ints) -> Array:
        check_cells(len(rows) * len(columns))
        return self.column(np.array(columns, dtype=np.int64), rows[:, None])

    def labels(self, column: int, rows: Ints) -> tuple[list[str], Ints]:
        """The column's distinct labels in order of first appearance, and each row's number."""
        cells, places = distinct(self.column(column, rows).tolist())
        labels, merged = distinct(list(map(label_of, cells)))
        return labels, merged[places]

    def headed(self, header: int) -> "Sheet":
        """The sheet, with columns that go by that row's names."""
        named = replace(self, headings=self.texts(header))
        vars(named).update(rows=self.rows, counts=self.counts)
        return named

    def without_footer(self, rows: Ints, notes: list[str]) -> Ints:
        """Drops a row of totals, and remarks: lines of one or two cells, after an empty row."""
        counts = self.counts[rows]
        if not len(rows) or np.median(counts) < 2:
            return rows
        if counts[-1] < np.median(counts) and self._is_total(rows[-1]):
            notes.append(f"The totals in {self.row_name(rows[-1])} are left out.")
            return self.without_footer(rows[:-1], notes)
        end = int(np.flatnonzero(counts >= min(3, np.median(counts)))[-1]) + 1
        if end == len(rows) or rows[end] == rows[end - 1] + 1:
            return rows
        if not any(map(str.isalpha, "".join(self.texts(rows[end])))):
            return rows
        notes.append(f"Everything from {self.row_name(rows[end])} on is taken for remarks.")
        return rows[:end]

    def _is_total(self, row: int) -> bool:
        first, *rest = filter(None, self.texts(row))
        return is_total(first) and not _WORDY.search("".join(rest))

    def column_name(self, column: int) -> str:
        if column < len(self.headings) and self.headings[column]:
            return f"column {self.headings[column]}"
        return f"column {letters_of(column)}"

    def where(self, row: int, column: int) -> str:
        return f"{self.row_name(int(row))}, {self.column_name(int(column))}"

    def error(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.where(row, column)}: {problem}")


def distinct(items: list[Any]) -> tuple[list[Any], Ints]:
    """The distinct items in order of first appearance, and the place of each item among them."""
    firsts: dict[Any, int] = {}
    first = np.fromiter(map(firsts.setdefault, items, range(len(items))), np.int64, len(items))
    return list(firsts), (np.cumsum(first == np.arange(len(items))) - 1)[first]


def cell_of(value: Any) -> str | float:
    """What a workbook or a DataFrame holds, as a sheet holds it."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) or (type(value) is int and abs(value) < 2**53):
        return float(value)
    if isinstance(value, dict):
        return ", ".join(f"{quoted(text_of(state))}: {chance}" for state, chance in value.items())
    return str(value)


def letters_of(column: int) -> str:
    """A, B, ..., Z, AA, ..."""
    letters = ""
    while column >= 0:
        column, letter = column // 26 - 1, column % 26
        letters = chr(ord("A") + letter) + letters
    return letters


def place_of(name: str) -> tuple[int, int]:
    """The row and the column, from 0, of a cell such as B2."""
    letters, column = name.rstrip("0123456789"), 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(name[len(letters) :]) - 1, column - 1


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"it holds {size:,} bytes, past the limit of {MAX_BYTES:,}")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise TooLargeError(f"it spans more than the limit of {MAX_CELLS:,} cells")


def listed(names: Sequence[Any], most: int = 6) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
