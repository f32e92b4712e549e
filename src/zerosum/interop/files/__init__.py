"""Games from spreadsheets, DataFrames and Gambit files.

The readers take what is certain and ask about the rest. Every filled cell is used, or is plainly a
title, a remark, a summary or a note. Anything else is an error that names the cell and the option
that settles it.

- Text is .csv, .tsv or .txt, separated by commas, semicolons, tabs, bars or spaces, or as a first
  line such as `sep=;` says. It is UTF-8, -16 or -32, or else Windows-1252, unless `encoding` names
  another.
- A workbook is .xlsx, .xlsm, .xlsb, .xls or .ods. If several visible sheets could be the game, name
  one, as in `book.xlsx:Sheet2`. A merged cell holds for each of its rows, and a formula needs a
  saved result. A spreadsheet turns 1/3 into a date, so type `=1/3` there.
- A DataFrame's index gives a matrix its row labels, and its `to_state` may hold dicts.
- A number may look like `1/3`, `1 1/2`, `25%`, `-1,5`, `1e-3`, `1,250.25` or `1 250,25`; or in one
  currency, `$3`, `CHF 3`, `(3)` for -3 and `$-` for 0. `1,234` is read by the decimal mark that the
  other numbers show; between commas, it is otherwise 1234.
- Titles, empty rows, `# comments`, a row of totals, remarks after an empty row and stray spaces are
  left out. Headers may have any letter case, but labels are case-sensitive text.
- A file may hold 1 GiB, unpacked, and span 50 million cells.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.interop.files.building import matrix_game, with_players
from zerosum.interop.files.gambit import read_nfg
from zerosum.interop.files.matrices import holds_numbers, read_matrix
from zerosum.interop.files.options import Options
from zerosum.interop.files.settings import check_remarks
from zerosum.interop.files.sheets import Sheet
from zerosum.interop.files.sources import frame_sheet, naming, read_sheets, read_text
from zerosum.interop.files.tables import find_header, read_table
from zerosum.matrix.inputs import entry_name, read_payoffs
from zerosum.options import check_names, choose


def read_game(source: Any, **given: Any) -> Game:
    """The game in a file or a DataFrame. The keywords are those of `Options`."""
    options, is_file = Options.checked(given), isinstance(source, Path)
    name = source.name if is_file else "DataFrame"
    notes: list[str] = []
    with naming(name):
        if is_file and source.suffix.lower() == ".nfg":
            game = read_nfg(read_text(source, options.encoding, notes), options)
        elif is_file:
            game = _from_sheets(read_sheets(source, options.encoding, notes), options, notes)
        else:
            game = _from_sheets([frame_sheet(source)], options, notes)
            with_players(game, [source.index.name, source.columns.name])
    game.name, game.notes = name, [*notes, *game.notes]
    return game


def read_array(payoffs: Any, **given: Any) -> Game:
    """A matrix as nested lists or an array. Its actions are numbered from 0."""
    check_names("option for a matrix", given, ["horizon", "discount"])
    table = read_payoffs(payoffs).copy()
    if table.ndim != 2:
        raise InputError(f"a game's payoffs must have shape [A, B], not {table.shape}")
    for index in np.argwhere(~np.isfinite(table))[:1]:
        raise InputError(f"{entry_name('payoffs', index)} is {table[*index]}, not a finite number")
    game = matrix_game(table, [range(count) for count in table.shape], Options.checked(given), [])
    game.name = "matrix"
    return game


def _from_sheets(sheets: list[Sheet], options: Options, notes: list[str]) -> Game:
    chosen = _chosen(sheets, options.sheet)
    sheet = replace(chosen, decimal=options.decimal) if options.decimal else chosen
    if sheet.fault:
        raise sheet.fault
    header = None if options.payoffs or options.layout else find_header(sheet)
    game = read_matrix(sheet, options) if header is None else read_table(sheet, header, options)
    if len(sheets) > 1:
        notes.append(f"The game is on the sheet {sheet.name!r}.")
    for other in sheets:
        if options.sheet is None and other is not chosen and not other.hidden:
            with naming(f"sheet {other.name!r}"):
                check_remarks(other, [], [], game, options)
    return game


def _chosen(sheets: list[Sheet], wanted: str | None) -> Sheet:
    if wanted is not None:
        return choose("sheet", wanted, {sheet.name: sheet for sheet in sheets if sheet.name})
    visible = [sheet for sheet in sheets if (len(sheet) or sheet.fault) and not sheet.hidden]
    if not visible:
        raise InputError("it is empty")
    games = [sheet for sheet in visible if find_header(sheet) is not None]
    games = games or [sheet for sheet in visible if sheet.fault or holds_numbers(sheet)]
    if len(games) > 1:
        raise InputError(
            f"the sheets {', '.join(repr(sheet.name) for sheet in games)} could each be the game: "
            f"name one, as in FILE.xlsx:{games[0].name}"
        )
    return (games or visible)[0]
