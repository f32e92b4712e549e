"""Workbooks that we write. Text is stored as text, so it needs no apostrophe to stay so."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from html import escape
from itertools import chain
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from zerosum.errors import TooLargeError
from zerosum.interop.files.layout import VERSION, VERSION_COLUMN, columns_of
from zerosum.interop.files.names import label_of
from zerosum.interop.files.sheets import Sheet, letters_of
from zerosum.storage.text import marked

Rows = Sequence[Sequence[Any]]

_LONGEST_TEXT = 32_767  # that a cell holds
_WIDEST_COLUMN, _MEASURED_ROWS = 60, 200
# The format spells a character as _xHHHH_. These cannot stand as they are.
_SPELLED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def workbook_bytes(tables: Mapping[str, Rows]) -> bytes:
    """One sheet for each table, whose first row is its header. The version gets a hidden one.

    openpyxl writes all but the rows below the headers, for which it would take ten times as long.
    """
    from openpyxl import Workbook  # slow to load
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    texts = (x for rows in tables.values() for row in rows for x in row if isinstance(x, str))
    if len(longest := max(texts, key=len)) > _LONGEST_TEXT:
        raise TooLargeError(f"the label {longest[:40]!r}... is too long for a cell: write a .csv")

    def text_cell(sheet: Any, text: Any, *, bold: bool) -> Any:
        cell = WriteOnlyCell(sheet, _spelled(str(text)))
        cell.data_type, cell.number_format = "s", "@"  # no formula, even once it is edited
        if bold:
            cell.font = Font(bold=True)
        return cell

    book, bodies = Workbook(write_only=True), {}
    stamp: list[list[Any]] = [[VERSION_COLUMN], [VERSION]]
    for name, rows in [*tables.items(), (VERSION_COLUMN, stamp)]:
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == VERSION_COLUMN else "visible"
        sheet.freeze_panes = "A2"
        for number, column in enumerate(zip(*rows[:_MEASURED_ROWS], strict=True), 1):
            width = max(len(x) if isinstance(x, str) else 9 for x in column) + 3
            sheet.column_dimensions[get_column_letter(number)].width = min(width, _WIDEST_COLUMN)
        sheet.append([text_cell(sheet, heading, bold=True) for heading in rows[0]])
        bodies[sheet] = _body(rows, text_cell(sheet, "", bold=False).style_id)
    book.save(headers := io.BytesIO())
    return _with_bodies(headers, {sheet.path[1:]: body for sheet, body in bodies.items()})


def _spelled(text: str) -> str:
    return _SPELLED.sub(lambda x: f"_x{ord(x[0]):04X}_", text)


def _body(rows: Rows, text_style: int) -> Iterator[str]:
    """The XML of each row below the header."""

    @cache
    def as_text(text: str) -> str:
        held = f'<is><t xml:space="preserve">{escape(_spelled(text))}</t></is>' if text else ""
        return f' s="{text_style}" t="inlineStr">{held}'

    def inside(content: Any) -> str:
        is_number = not isinstance(content, str) and math.isfinite(content)
        return f"><v>{content}</v>" if is_number else as_text(str(content))

    columns = list(map(letters_of, range(len(rows[0]))))
    for number, row in enumerate(rows[1:], 2):
        cells = [
            f'<c r="{column}{number}"{inside(content)}</c>'
            for column, content in zip(columns, row, strict=True)
            if content is not None
        ]
        yield f'<row r="{number}">{"".join(cells)}</row>'


def _with_bodies(headers: io.BytesIO, bodies: Mapping[str, Iterator[str]]) -> bytes:
    file = io.BytesIO()
    with ZipFile(headers) as source, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as book:
        for name in source.namelist():
            before, end, after = source.read(name).decode().partition("</sheetData>")
            with io.TextIOWrapper(book.open(name, "w"), "utf-8", newline="") as part:
                part.writelines(chain([before], bodies.get(name, ()), [end, after]))
    return file.getvalue()


def as_if_marked(sheet: Sheet, book: Sequence[Sheet]) -> Sheet:
    """In a workbook of ours a label is exact, so it gets the mark that the readers take off."""
    stamps = [own for own in book if own.name == VERSION_COLUMN and len(own)]
    if not stamps:
        return sheet
    columns_of(stamps[0].headed(0), 0)  # which refuses a later version
    cells = (marked(x) if isinstance(x, str) and label_of(x) != x else x for x in sheet.cells)
    return replace(sheet, cells=np.fromiter(cells, object, len(sheet.cells)))
