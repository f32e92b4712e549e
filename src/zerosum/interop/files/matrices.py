"""A plain payoff matrix, with or without labels, or as a list of pairings.

Labels are otherwise 1, 2 and so on. The game is one move from the state "start", which a horizon or
a discount repeats. A matrix may have:

- Both payoffs in each cell, with a constant sum: `3, -3`, `(6,4)`, `60/40` or `6-4`.
- Numbers as labels: rising or evenly spaced ones under an empty corner, and any under a corner that
  names both players, with a backslash between them.
- Summaries such as `Total`, `Row min`, `Average` or pandas' `All`, which are left out if their
  numbers bear out their label. Any other labelled row or column is an action.
- An empty or dashed diagonal, as in a chart of win rates, if the two results of every pairing have
  one sum. The diagonal gets half of that sum.
- One row for each pairing, with max's action, min's action, and one payoff or both.
"""

from dataclasses import replace

import numpy as np

from zerosum.arrays import Floats, Ints
from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.interop.files.building import check_constant_sum, matrix_game, with_players
from zerosum.interop.files.doubts import check_certain
from zerosum.interop.files.grids import Grid, MatrixLayout
from zerosum.interop.files.matrix_cells import fair_result, is_no_match, read_payoffs
from zerosum.interop.files.matrix_layout import layout_of
from zerosum.interop.files.names import FRAME_CORNER
from zerosum.interop.files.numbers import is_number, split_pair
from zerosum.interop.files.options import Options, option
from zerosum.interop.files.pairings import list_columns, listed_rows
from zerosum.interop.files.settings import check_remarks
from zerosum.interop.files.sheets import Sheet, listed
from zerosum.interop.files.summaries import without_summaries
from zerosum.interop.files.words import is_total
from zerosum.options import check_names

Labels = list[list[str]]  # max's and min's

_REMEDY = f"If this is no part of the matrix, name its payoffs, as in {option('payoffs', 'B2:D4')}"


def holds_numbers(sheet: Sheet) -> bool:
    """Whether the sheet is more than a cover page."""
    rows = [sheet.texts(row) for row in sheet.rows[:50].tolist()]
    counts = [sum(bool(is_number(text) or split_pair(text)) for text in row) for row in rows]
    listing = sum(
        count == 1 and len(row) - row.count("") > 2 for count, row in zip(counts, rows, strict=True)
    )
    return max(counts, default=0) > 1 or listing > 3


def read_matrix(sheet: Sheet, options: Options) -> Game:
    reader = _MatrixParser(Grid.of(sheet), options)
    payoffs, (first, second) = reader.matrix()
    described = (
        f"The matrix is {len(first):,} by {len(second):,}: max chooses among {listed(first)}, "
        f"and min among {listed(second)}."
    )
    game = matrix_game(payoffs, (first, second), options, [described, *dict.fromkeys(reader.notes)])
    if not options.payoffs:
        header, rows = reader.layout.header, reader.found_rows
        used = rows if header is None else np.append(header, rows)
        check_remarks(sheet, sheet.rows[used], reader.note_columns, game, options)
    return with_players(game, reader.players)


class _MatrixParser:
    def __init__(self, grid: Grid, options: Options) -> None:
        if not grid.numeric.any():
            raise InputError(
                "it holds neither a payoff matrix nor a table with the columns state, a_NAME and "
                "u_NAME"
            )
        self.grid, self.options = grid, options
        self.notes: list[str] = []
        self.note_columns: list[int] = []
        layout = grid.layout_around(options.payoffs) if options.payoffs else layout_of(grid)
        self.layout, self.found_rows = self._without_ignored(layout), layout.rows
        header, column = layout.header, layout.label_column
        corner = "" if header is None or column is None else grid.text(header, column)
        self.players = [] if corner == FRAME_CORNER else corner.split("\\")

    def matrix(self) -> tuple[Floats, Labels]:
        grid, layout = self.grid, self.layout
        if (after := self.found_rows[-1] + 1) < len(grid.cells):
            row = grid.sheet.row_name(grid.sheet.rows[after])
            self.notes.append(f"Everything from {row} on is left out.")
        has_total = len(layout.rows) > 1 and is_total(grid.text(layout.rows[-1], 0))
        listing = replace(layout, rows=layout.rows[:-1]) if has_total else layout
        if (columns := list_columns(grid, listing, self.options)) is not None:
            return self._from_list(listing, columns)
        for column in np.flatnonzero(grid.filled[layout.rows].any(axis=0)).tolist():
            if column > layout.columns[0] and column not in (*layout.columns, layout.label_column):
                self.note_columns.append(column)
                self.notes.append(f"The cells of {grid.sheet.column_name(column)} are left out.")
        if self.options.payoffs:
            return self._payoffs(layout), self._labels(layout)
        layout, payoffs = without_summaries(grid, layout, self._found_payoffs, self.notes)
        labels = self._labels(layout)
        if not self.options.layout:
            check_certain(grid, layout, payoffs)
        return payoffs, labels

    def _without_ignored(self, layout: MatrixLayout) -> MatrixLayout:
        ignore, lines = self.options.ignore, [layout.rows, layout.columns]
        labels = self.grid.labels(layout)
        check_names("label to ignore", ignore, dict.fromkeys(labels[0] + labels[1]))
        for axis, own in enumerate(labels):
            lines[axis] = np.delete(lines[axis], [at for at, x in enumerate(own) if x in ignore])
            if not len(lines[axis]):
                raise InputError("all of a player's actions are ignored")
        return replace(layout, rows=lines[0], columns=lines[1])

    def _labels(self, layout: MatrixLayout) -> Labels:
        """By default 1, 2, and so on."""
        grid, both = self.grid, []
        for axis in 0, 1:
            seen: dict[str, tuple[int, int]] = {}
            for place in layout.label_places(axis):
                if not (label := grid.text(*place)):
                    problem = "the action has no label, but others have"
                    raise InputError(f"{grid.where(*place)}: {problem}. {_REMEDY}")
                if label in seen:
                    problem = f"{label!r} is repeated from {grid.where(*seen[label])}"
                    raise InputError(f"{grid.where(*place)}: {problem}. {_REMEDY}")
                seen[label] = place
            both.append(list(seen) or [str(at + 1) for at in range(len(layout.lines(axis)))])
        return both

    def _found_payoffs(self, layout: MatrixLayout) -> Floats:
        """A cell that is no payoff may mean that the matrix was looked for in the wrong place."""
        try:
            return self._payoffs(layout)
        except InputError as error:
            raise InputError(str(error) if " --" in str(error) else f"{error}. {_REMEDY}") from None

    def _payoffs(self, layout: MatrixLayout) -> Floats:
        labels = self.grid.labels(layout)
        rows, columns = np.broadcast_arrays(layout.rows[:, None], layout.columns)
        return self._read(rows, columns, labels)

    def _from_list(self, layout: MatrixLayout, actions: Ints) -> tuple[Floats, Labels]:
        grid = self.grid
        labels, rows = listed_rows(grid, layout, actions)
        self.players = (
            [] if layout.header is None else [grid.text(layout.header, c) for c in actions]
        )
        paid = [
            c for c in layout.columns if c not in actions and grid.numeric[layout.rows, c].any()
        ]
        if not paid:
            raise InputError(f"{grid.where(layout.rows[0], actions[1] + 1)}: expected a payoff")
        # The last column is empty, and so stands in for a pairing that the list leaves out.
        both = [self._read(rows, np.where(rows < 0, -1, column), labels) for column in paid[:2]]
        if len(paid) > 1:
            which = grid.payoffs_option(layout.rows, np.array(paid[:1]))
            remedy = f"Name max's payoffs alone, as in {which} with {option('layout', 'list')}"
            if len(paid) > 2:
                raise InputError(f"{grid.where(layout.rows[0], paid[2])}: a third number. {remedy}")
            try:
                check_constant_sum(
                    both[0].ravel(),
                    both[1].ravel(),
                    lambda at: grid.where(rows.ravel()[at], paid[1]),
                    self.notes,
                )
            except InputError as error:
                raise InputError(f"{error}. {remedy}") from None
        return both[0], labels

    def _read(self, rows: Ints, columns: Ints, labels: Labels) -> Floats:
        """The payoffs at those places. A chart's empty diagonal gets the result of a fair match."""
        cells, (first, second) = self.grid.cells[rows, columns], labels
        if len(first) == len(second) > 1:
            own = {label: column for column, label in enumerate(second)}
            order = [own[x] for x in first] if {*first} == {*own} else list(range(len(first)))
            diagonal = np.arange(len(first)), order
            if all(map(is_no_match, cells[diagonal])):
                played = np.ones(cells.shape, dtype=bool)
                played[diagonal] = False
                chart = np.zeros(cells.shape)
                chart[played] = self._numbers(rows[played], columns[played])
                if (fair := fair_result(chart[:, order])) is not None:
                    self.notes.append(
                        f"An action against itself gets {fair:g}, as in a fair match."
                    )
                    return np.where(played, chart, fair)
                if (rows < 0).any():
                    raise InputError(f"the list is missing a row for {first[0]!r} against itself")
        return self._numbers(rows.ravel(), columns.ravel()).reshape(cells.shape)

    def _numbers(self, rows: Ints, columns: Ints) -> Floats:
        grid = self.grid

        def where(at: int) -> str:
            return grid.where(rows[at], columns[at])

        cells = grid.cells[rows, columns]
        return read_payoffs(cells, where, grid.sheet, self.options.pairs, self.notes)
