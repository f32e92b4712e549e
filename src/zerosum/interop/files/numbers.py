"""Numbers as people and spreadsheets write them: 1/3, 25%, -1,5, (1 200.50), $3."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from zerosum.arrays import Array, Floats
from zerosum.errors import InputError
from zerosum.interop.files.names import label_of
from zerosum.interop.files.sheets import distinct

Where = Callable[[int], str]  # names the cell at a place in a list

_TYPESET = (
    {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}  # full-width
    | dict.fromkeys(map(ord, "\u2212\u2010\u2011\u2012\u2013"), "-")
    | {ord("\u2019"): "'", ord("\u2044"): "/", ord("\u2009"): " "}
    | dict.fromkeys(map(ord, "$€£¥"))
    | {ord(glyph): f" {text}" for glyph, text in zip(
        "½⅓⅔¼¾", ("1/2", "1/3", "2/3", "1/4", "3/4"), strict=True
    )}
)  # fmt: skip
_WRAPPED = re.compile(r"(?P<sign>[-+(]?) *(?P<body>[\d.,].*?) *(?P<percent>%?)(?P<after>[-)]?)")
_MIXED = re.compile(r"(\d+) +(\d+) */ *(\d+)")
_DECIMAL = {
    mark: re.compile(
        rf"(?:[1-9]\d{{0,2}}(?:[{other} ']\d\d\d)+|\d+|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
# A mark is a decimal one unless it stands where a thousands separator could.
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"[{mark}](?:\d\d?(?!\d)|\d\d\d[\deE]|(?<![\d{mark}][{mark}])\d|(?<=\D0.)\d|(?<=\d{{4}}.)\d"
        rf"|(?<=[{other} ']\d\d\d.)\d)"
    )
    for mark, other in (".,", ",.")
}


def is_number(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(_readings(cell))


def read_numbers(cells: Array, where: Where, separator: str = ",") -> Floats:
    """All of a file's numbers at once, as one cell may settle what 1,234 means in another."""
    texts = cells.tolist()
    joined = "\n".join(["", *(cell for cell in texts if type(cell) is str)])
    mark = _decimal_mark(joined, separator)
    numbers = None
    if "_" not in joined and all(m == mark or m not in joined for m in ".,"):
        plain = texts if mark != "," else [_with_point(cell) for cell in texts]
        with suppress(ValueError):
            numbers = np.array(plain, dtype=np.float64)
    if numbers is None:
        kinds, places = distinct(texts)
        numbers = np.array([_number(cell, mark) for cell in kinds], dtype=np.float64)[places]
    if not np.isfinite(numbers).all():
        at = int(np.isfinite(numbers).argmin())
        raise InputError(f"{where(at)}: {_problem(texts[at])}")
    return numbers


def _with_point(cell: Any) -> Any:
    return cell.replace(",", ".") if type(cell) is str else cell


def _decimal_mark(joined: str, separator: str) -> str | None:
    """What the file's cells show, or else what goes with its separator."""
    shown = [m for m in ".," if m in joined and _SURELY_DECIMAL[m].search(joined)]
    if shown:
        return shown[0] if len(shown) == 1 else None
    usual, other = ",." if separator == ";" else ".,"
    return None if other in joined else usual


def _number(cell: Any, mark: str | None) -> float:
    if not isinstance(cell, str):
        return cell
    digits = cell.removesuffix("%")  # the usual cases, which must be quick
    if mark and digits.replace(mark, "", 1).removeprefix("-").isdecimal():
        return float(digits.replace(mark, ".")) / (1 if digits == cell else 100)
    readings = _readings(cell)
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    return readings.get(mark or "", math.nan)


def _readings(cell: str) -> dict[str, float]:
    """The number that the text is, for each decimal mark under which it is one."""
    parts = _WRAPPED.fullmatch(label_of(cell).translate(_TYPESET).strip())
    if parts is None or parts["sign"] + parts["after"] not in ("", "+", "-", "()"):
        return {}
    sign = 1 if parts["sign"] + parts["after"] in ("", "+") else -1
    readings = {}
    for mark in ".,":
        with suppress(ValueError, ZeroDivisionError):
            readings[mark] = (
                sign * _unsigned(parts["body"], mark) / (100 if parts["percent"] else 1)
            )
    return readings


def _unsigned(text: str, mark: str) -> float:
    if mixed := _MIXED.fullmatch(text):
        return float(mixed[1]) + float(mixed[2]) / float(mixed[3])
    above, slash, below = text.partition("/")
    return _decimal(above.strip(), mark) / (_decimal(below.strip(), mark) if slash else 1)


def _decimal(text: str, mark: str) -> float:
    if not _DECIMAL[mark].fullmatch(text):
        raise ValueError(text)
    return float(re.sub(r"[ ',]" if mark == "." else r"[ '.]", "", text).replace(",", "."))


def _problem(cell: Any) -> str:
    text = label_of(cell)
    if not text:
        return "the cell is empty, but needs a number"
    if len(readings := set(filter(math.isfinite, _readings(text).values()))) > 1:
        small, large = sorted(readings, key=abs)
        return f"{text!r} could be {small:g} or {large:g}: write {large:g} or {small:.4f}"
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*|\d\d?[-. ]+[A-Za-z]{3}", text):
        return f"{text!r} is a date; a spreadsheet makes one of 1/3, so type =1/3 there"
    return f"{text[:60]!r} is not a {'finite ' * is_number(text)}number"
