"""A typed discount, horizon or start is used or asked about, and never dropped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.arrays import Ints
from zerosum.errors import InputError
from zerosum.games import Game
from zerosum.interop.files.layout import Layout
from zerosum.interop.files.names import DISCOUNT_ROW, NOTHING, label_of, text_of
from zerosum.interop.files.numbers import is_number
from zerosum.interop.files.options import Options, option
from zerosum.interop.files.sheets import Sheet
from zerosum.interop.files.words import SETTINGS, setting_of

_VALUES = {
    "discount": r"(?:(?<=[:=] )|(?<=[:=])|(?=0?[.,]\d))(0?[.,]\d+|\d{1,2}(?:\.\d+)? ?%)",
    "horizon": r"(?!(?:19|20)\d\d\b)(\d+)",  # but not a year
    "start": r"(.+?)(?:: |$)",
}
_IN_REMARK = {
    name: re.compile(
        rf"(?i)\b(?:{SETTINGS[name].pattern})(?: rate| \(.*?\))?[ :=]*(?:is |of |in )?{value}"
    )
    for name, value in _VALUES.items()
}
_MOST_REMARKS = 1000  # rows; beyond them, a sheet is data of its own


@dataclass(frozen=True)
class Typed:
    """One cell that gives a setting."""

    cell: Any
    where: str


def settings_of(sheet: Sheet, layout: Layout, rows: Ints) -> tuple[dict[str, list[Typed]], Ints]:
    """A table's settings, from their own columns and their own rows, and the rows that remain."""
    found: dict[str, list[Typed]] = {name: [] for name in SETTINGS}

    def take(name: str, row: int, columns: Sequence[int]) -> None:
        for column, cell in zip(columns, sheet.block(np.array([row]), columns)[0], strict=True):
            if text_of(cell) not in NOTHING and not (
                column in layout.next_states and cell in (0, "0")
            ):
                found[name].append(Typed(cell, sheet.where(row, column)))

    for column, name in layout.settings.items():
        for at in np.unique(sheet.labels(column, rows)[1], return_index=True)[1]:
            take(name, rows[at], [column])
    own_rows = _setting_rows(sheet, layout, rows)
    for row, name in own_rows.items():
        take(name, row, layout.move_columns)
    return found, rows[~np.isin(rows, list(own_rows))]


def _setting_rows(sheet: Sheet, layout: Layout, rows: Ints) -> dict[int, str]:
    """A state may be called Delta or Start, but then it has actions, or a way in or out."""
    states, places = sheet.labels(layout.state, rows)
    own_rows, alone = {}, np.bincount(places) == 1
    for at in (at for at, state in enumerate(states) if setting_of(state)):
        for row in rows[places == at].tolist():
            actions, moves = (
                [text for text in map(text_of, cells) if text not in NOTHING]
                for cells in (
                    sheet.block(np.array([row]), c)[0]
                    for c in (layout.actions, layout.move_columns)
                )
            )
            name = setting_of(states[at])
            if states[at].lower() == DISCOUNT_ROW and not actions:
                own_rows[row] = name
            elif (
                alone[at]
                and not layout.is_exported
                and not _is_entered(sheet, layout, rows, states[at])
            ):
                single = len(moves) == 1 or (name != "start" and len({*moves}) == 1 > len(actions))
                if single and (name == "start" or is_number(moves[0])):
                    own_rows[row] = name
    return own_rows


def _is_entered(sheet: Sheet, layout: Layout, rows: Ints, state: str) -> bool:
    if layout.to_state is None:
        return state.casefold() in map(str.casefold, layout.next_states.values())
    named = re.compile(rf"(?<!\w){re.escape(state)}(?!\w)")
    return any(map(named.search, sheet.labels(layout.to_state, rows)[0]))


def check_remarks(sheet: Sheet, used: Ints | list[int], game: Game, options: Options) -> None:
    """Refuses a title, comment or remark that gives a setting which the game does not have."""
    unused = np.setdiff1d(np.flatnonzero(sheet.counts), used, assume_unique=True)
    for row in unused[:_MOST_REMARKS].tolist():
        line = ": ".join(filter(None, sheet.texts(row)))[:1000]
        for name, pattern in _IN_REMARK.items():
            match = getattr(options, name) is None and pattern.search(line)
            if match and (value := _differing(name, match[match.re.groups], game)) is not None:
                raise InputError(
                    f"{sheet.row_name(row)}: {match[0].strip(': ')!r} is outside the game's cells. "
                    f"If it is the game's {name}, give {option(name, value)}; if not, reword it"
                )


def _differing(name: str, text: str, game: Game) -> Any:
    """The setting that the text gives, unless the game has it."""
    if name == "start":
        state = label_of(text.rstrip("."))
        return state if game.spec.states.find(state) >= 0 and state not in game.start else None
    number = float(text.rstrip("% ").replace(",", ".")) / (100 if "%" in text else 1)
    value = int(number) if name == "horizon" else round(number, 12)
    return None if value == getattr(game, name) else value
