"""Sheets from text files, workbooks and DataFrames."""

import contextlib
import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import chardet
import python_calamine as calamine
from clevercsv import Detector

from zerosum.errors import InputError, TooLargeError
from zerosum.interop.files.names import heading_of, quoted, text_of
from zerosum.interop.files.sheets import Sheet, check_cells

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_BYTES = 2**30

# What spreadsheets write. Left to choose among all encodings, chardet takes a lone € for Hebrew.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp932", "cp949", "gb18030", "big5", *(f"cp125{digit}" for digit in range(9))),
]
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 20_000


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts the file's name before any complaint."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def read_sheets(path: Path, notes: list[str]) -> list[Sheet]:
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        return _workbook_sheets(_read_bytes(path))
    if suffix in TEXT_SUFFIXES:
        return [text_sheet(read_text(path, notes))]
    raise InputError(f"expected one of {', '.join(TEXT_SUFFIXES + WORKBOOK_SUFFIXES)} or .nfg")


def read_text(path: Path, notes: list[str]) -> str:
    data = _read_bytes(path)
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    encoding = found["encoding"] or "ascii"
    if not encoding.lower().startswith(("ascii", "utf")):
        notes.append(f"The text is taken for {encoding}. If labels look wrong, save it as UTF-8.")
    try:
        return data.decode(encoding).rstrip("\x1a").lstrip("\ufeff")
    except UnicodeError:
        raise InputError("it is not a text file") from None


def _read_bytes(path: Path) -> bytes:
    try:
        _check_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"it holds {size:,} bytes, past the limit of {MAX_BYTES:,}")


def text_sheet(text: str) -> Sheet:
    if declared := re.match(r'"?sep=([,;\t|])"?[,;\t|]*(?=[\r\n])', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text)
    if separator == " ":
        text = text.replace("\t", " ")
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 4))
    # A quotation that is never closed would swallow the rest, and so the empty row added here.
    lines = io.StringIO(text + "\n\n\n", newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    sheet = Sheet.of(rows, separator=separator)
    if sheet.lengths[-1]:
        raise sheet.error(len(sheet.lengths) - 1, sheet.lengths[-1] - 1, "a quote is never closed")
    return sheet


def _separator(text: str) -> str:
    lines = [
        line for line in text[:_SAMPLE_CHARACTERS].replace("\0", "").splitlines() if line.strip()
    ]
    sample = "\n".join(line for line in lines[:_SAMPLE_LINES] if not line.startswith("# "))
    dialect = Detector().detect(sample, delimiters=list(",;\t|")) if sample else None
    return (dialect and dialect.delimiter) or next((s for s in ";\t," if s in sample), " ")


def _workbook_sheets(data: bytes) -> list[Sheet]:
    try:
        zipped = data.startswith(b"PK")
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist() if zipped else []
        _check_bytes(sum(part.file_size for part in parts))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        merges = any(part.filename == "xl/workbook.xml" for part in parts)
        return [
            Sheet.of(
                _workbook_rows(
                    book.get_sheet_by_name(about.name, load_merged_cells=merges), merges
                ),
                name=about.name,
                hidden=about.visible != calamine.SheetVisibleEnum.Visible,
            )
            for about in book.sheets_metadata
            if about.typ == calamine.SheetTypeEnum.WorkSheet
        ]
    except InputError:
        raise
    except (calamine.CalamineError, zipfile.BadZipFile, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"it cannot be read as a workbook: {error}") from None


def _workbook_rows(sheet: Any, merges: bool) -> list[list[Any]]:
    if sheet.end is None:
        return []
    check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1))
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:  # a label merged downwards holds for each row
            row[left : left + 1] = rows[top][left : left + 1]
    return [[c if type(c) is float else _cell(c) for c in row] for row in rows]


def frame_sheet(frame: Any) -> Sheet:
    """The index gives a matrix its row labels, and a table whatever columns were moved there."""
    check_cells(frame.size)
    index = frame.index
    if "state" in map(heading_of, index.names) and "state" not in map(heading_of, frame.columns):
        frame = frame.reset_index()
    header = ["" if str(name).startswith("Unnamed: ") else _cell(name) for name in frame.columns]
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = ([_cell(i), *map(_cell, row)] for i, row in zip(frame.index, cells, strict=True))
    return Sheet.of(
        chain([["max \\ min", *header]], rows),  # this corner makes labels of any numbers
        row_name=lambda row: f"row {index[row - 1]!s}" if row else "the header",
        headings=["index", *map(str, header)],
    )


def _cell(value: Any) -> str | float:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) or (type(value) is int and abs(value) < 2**53):
        return float(value)
    if isinstance(value, dict):
        return ", ".join(f"{quoted(text_of(state))}: {chance}" for state, chance in value.items())
    return value.value if isinstance(value, calamine.CellError) else str(value)
