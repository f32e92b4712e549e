"""Games from spreadsheets, DataFrames and Gambit files."""

from pathlib import Path
from typing import Any

from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.games.spec import check_clock
from zerosum.interop.files.building import Options
from zerosum.interop.files.gambit import read_nfg
from zerosum.interop.files.matrices import holds_numbers, read_matrix
from zerosum.interop.files.sheets import Sheet
from zerosum.interop.files.sources import frame_sheet, naming, read_sheets, read_text
from zerosum.interop.files.tables import find_header, read_table
from zerosum.options import check_names, choose


def read_game(source: Any, **options: Any) -> Game:
    """The game in a file or a DataFrame. Options: `horizon`, `discount`, `start` and `sheet`."""
    check_names("option for a game from a file", options, ["horizon", "discount", "start", "sheet"])
    horizon, discount = check_clock(options.get("horizon"), options.get("discount"))
    given = Options(
        horizon, None if options.get("discount") is None else discount, options.get("start")
    )
    name = source.name if isinstance(source, Path) else "DataFrame"
    notes: list[str] = []
    with naming(name):
        if isinstance(source, Path) and source.suffix.lower() == ".nfg":
            game = read_nfg(read_text(source, notes), given)
        else:
            is_file = isinstance(source, Path)
            sheets = read_sheets(source, notes) if is_file else [frame_sheet(source)]
            sheet = _chosen(sheets, options.get("sheet"))
            header = find_header(sheet)
            game = read_matrix(sheet, given) if header is None else read_table(sheet, header, given)
            if len(sheets) > 1:
                notes.append(f"The game is on the sheet {sheet.name!r}.")
    game.name, game.notes = name, [*notes, *game.notes]
    return game


def _chosen(sheets: list[Sheet], wanted: str | None) -> Sheet:
    if wanted is not None:
        return choose("sheet", wanted, {sheet.name: sheet for sheet in sheets if sheet.name})
    visible = [sheet for sheet in sheets if len(sheet) and not sheet.hidden]
    if not visible:
        raise InputError("it is empty")
    games = [sheet for sheet in visible if find_header(sheet) is not None]
    games = games or [sheet for sheet in visible if holds_numbers(sheet)] or visible[:1]
    if len(games) > 1:
        raise InputError(
            f"the sheets {', '.join(repr(sheet.name) for sheet in games)} could each be the game: "
            f"name one, as in FILE.xlsx:{games[0].name}"
        )
    return games[0]
