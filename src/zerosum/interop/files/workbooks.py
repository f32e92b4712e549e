"""Sheets from workbooks.

Calamine reads the values. Three things that it does not tell in time are read from the XML: how far
a sheet spans, which formulas have no saved result, and which cells of an .ods file are merged.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from zerosum.errors import InputError
from zerosum.interop.files.sheets import (
    MAX_CELLS,
    Sheet,
    cell_of,
    check_bytes,
    check_cells,
    letters_of,
    place_of,
)

Place = tuple[int, int]  # row and column, from 0

_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]+\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+\d+)"[^>]*(?<!/)>\s*<(?!/)')
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_TABLE, _OFFICE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{n}:1.0}}" for n in ("table", "office")
)
_UNREADABLE = (
    *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    *(EOFError, KeyError, OSError, RuntimeError, ValueError),
)


@dataclass
class _Survey:
    """What the XML says of one sheet."""

    span: int = 0  # the cells up to the last filled row and column, if there may be too many
    unsaved: Place | None = None  # the first formula that has no result
    merges: list[tuple[Place, Place]] = field(default_factory=list)


def workbook_sheets(data: bytes) -> list[Sheet]:
    try:
        surveys, is_ods = _surveys(data) if data.startswith(b"PK") else ({}, False)
        for survey in surveys.values():
            check_cells(survey.span)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = []
        for about in book.sheets_metadata:
            if about.typ == calamine.SheetTypeEnum.WorkSheet:
                survey = surveys.get(about.name, _Survey())
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                rows = _rows(sheet, survey.merges if is_ods else sheet.merged_cell_ranges)
                hidden = about.visible != calamine.SheetVisibleEnum.Visible
                fault = survey.unsaved and _no_result(*survey.unsaved)
                sheets.append(Sheet.of(rows, name=about.name, hidden=hidden, fault=fault))
        return sheets
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"it cannot be read as a workbook: {error}") from None


def _no_result(row: int, column: int) -> InputError:
    return InputError(
        f"row {row + 1}, column {letters_of(column)}: the formula has no saved result. "
        "Open the file in a spreadsheet, recalculate it and save it; or write the value itself"
    )


def _rows(sheet: Any, merges: list[tuple[Place, Place]]) -> list[list[Any]]:
    if sheet.end is None:
        return []
    check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1))
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in merges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        cell, is_title = rows[top][left], rows[top].count("") + 1 == len(rows[top])
        # A merged cell holds for each of its rows, and a number for each of its columns too.
        width = len(rows[top][left : right + 1]) if type(cell) is float and not is_title else 1
        for row in rows[top : bottom + 1]:
            row[left : left + width] = [cell] * width
    return [
        [c if type(c) is float else _cell(c) for c in row] if row.count("") < len(row) else []
        for row in rows
    ]


def _cell(value: Any) -> str | float:
    return value.value if isinstance(value, calamine.CellError) else cell_of(value)


def _surveys(data: bytes) -> tuple[dict[str, _Survey], bool]:
    """By the sheets' names, and whether the workbook is an .ods file."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_bytes(sum(part.file_size for part in archive.infolist()))
    if "content.xml" in archive.namelist():
        return dict(_ods_surveys(archive)), True
    return dict(_xlsx_surveys(archive)) if "xl/workbook.xml" in archive.namelist() else {}, False


def _xlsx_surveys(archive: zipfile.ZipFile) -> Iterator[tuple[str, _Survey]]:
    book, links = (
        ElementTree.fromstring(archive.read(name))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    # XlsxWriter saves 0 for each formula, and asks whoever opens the file to calculate them.
    uncalculated = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if target := targets.get(link):
            xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
            yield sheet.attrib["name"], _Survey(_span(xml), _first_unsaved(xml, uncalculated))


def _span(xml: bytes) -> int:
    """The declared size counts cells that are only formatted, so a large one is checked."""
    declared = _DIMENSION.search(xml, 0, 5000)
    if declared and _area([place_of(declared[1].decode())]) <= MAX_CELLS:
        return 0
    return _area([place_of(name.decode()) for name in _FILLED_CELL.findall(xml)])


def _area(places: list[Place]) -> int:
    rows, columns = zip(*places, (0, 0), strict=True)
    return (max(rows) + 1) * (max(columns) + 1)


def _first_unsaved(xml: bytes, uncalculated: bool) -> Place | None:
    for cell in _FORMULA_CELL.finditer(xml) if b"</f>" in xml or b":f>" in xml else ():
        attributes, result = cell.groups()
        is_empty_text = b't="str"' in attributes and not uncalculated
        if (not result and not is_empty_text) or (uncalculated and result == b"0"):
            name = re.search(rb'\br="([A-Z]+\d+)"', attributes)
            return place_of(name[1].decode()) if name else (0, 0)
    return None


def _ods_surveys(archive: zipfile.ZipFile) -> Iterator[tuple[str, _Survey]]:
    survey, top, corner = _Survey(), 0, (0, 0)
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table":
            survey.span = _area([corner])
            yield element.get(f"{_TABLE}name", ""), survey
            survey, top, corner = _Survey(), 0, (0, 0)
        elif element.tag == f"{_TABLE}table-row":
            below, left = top + _count(element, "rows-repeated"), 0
            for cell in element:
                beyond = left + _count(cell, "columns-repeated")
                if f"{_OFFICE}value-type" in cell.attrib:
                    corner = below - 1, max(corner[1], beyond - 1)
                    rows, columns = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                    if rows * columns > 1:
                        survey.merges.append(((top, left), (top + rows - 1, left + columns - 1)))
                elif f"{_TABLE}formula" in cell.attrib and not len(cell):
                    survey.unsaved = survey.unsaved or (top, left)
                left = beyond
            top = below
            element.clear()


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)  # pandas spans 0 columns
