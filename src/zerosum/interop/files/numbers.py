"""Numbers as people and spreadsheets write them: 1/3, 25%, -1,5, (1 200.50), $3."""

import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import InputError
from zerosum.interop.files.names import label_of
from zerosum.interop.files.options import option
from zerosum.interop.files.sheets import Marks, distinct

Where = Callable[[int], str]  # names the cell at a place in a list

_TYPESET = (
    {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}  # full-width
    | dict.fromkeys(map(ord, "\u2212\u2010\u2011\u2012\u2013\u2014"), "-")
    | {ord("\u2019"): "'", ord("\u2044"): "/", ord("\u2009"): " "}
    | {ord(glyph): f" {text}" for glyph, text in zip(
        "½⅓⅔¼¾", ("1/2", "1/3", "2/3", "1/4", "3/4"), strict=True
    )}
)  # fmt: skip
_SIGNS = "".join(c for c in map(chr, range(0x24, 0x20D0)) if unicodedata.category(c) == "Sc")
_CURRENCY = re.compile(
    rf"(?:R|US|CA?|AU?|NZ|HK)?[{_SIGNS}]|(?<![A-Za-z])"
    r"(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|Fr\.|Rs\.?|zł|Kč)(?![A-Za-z])"
)
_PLAIN = re.compile(r" *-?\d+([.,]\d+)?([eE][-+]?\d+)? *")
_USUAL_MARKS = Marks()
_LONGEST_PAIR = 100  # characters; longer text is not searched for two numbers
_WRAPPED = re.compile(r"(?P<sign>[-+(]?) *(?P<body>[\d.,].*?) *(?P<percent>%?)(?P<after>[-)]?)")
_MIXED = re.compile(r"(\d+) +(\d+) */ *(\d+)")
_DECIMAL = {
    mark: re.compile(
        rf"(?:[1-9]\d{{0,2}}(?:[{other} ']\d\d\d)+"
        rf"|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d\d\d"  # lakhs
        rf"|\d+|(?=[{mark}]\d))"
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
    return not isinstance(cell, str) or bool(_PLAIN.fullmatch(cell) or _readings(cell))


def split_pair(cell: Any) -> tuple[str, str] | None:
    """Both numbers of a cell such as `3, -3`, `(6,4)`, `60/40` or `6-4`."""
    if not isinstance(cell, str) or len(text := label_of(cell)) > _LONGEST_PAIR:
        return None
    if text[:1] + text[-1:] in ("()", "[]") and text[0] not in text[1:]:
        text = text[1:-1]
    for mark in (";", ", ", "|", ",", "/", ":", "-", "\u2013") if re.search(r"\d", text) else ():
        for at in (found.start() for found in re.finditer(re.escape(mark), text)):
            first, second = text[:at].strip(), text[at + 1 :].strip()
            if is_number(first) and is_number(second):
                return first, second
    return None


def plain_numbers(cells: Array) -> Floats:
    """Those cells that are numbers as labels are: 3, 0.5, 10% or $5."""
    texts = (_CURRENCY.sub("", label_of(cell)).rstrip("% ") for cell in cells)
    return np.array([float(text.replace(",", ".")) for text in texts if _PLAIN.fullmatch(text)])


def is_index(cells: Array, counting: bool = False) -> bool:
    """Whether the cells number their rows: whole and rising, or else counting from 0 or 1."""
    numbers = plain_numbers(cells)
    if len(numbers) < max(len(cells), 2) or numbers[0] < 0 or (numbers % 1).any():
        return False
    steps = np.diff(numbers)
    return bool(numbers[0] < 2 and (steps == 1).all() if counting else (steps > 0).all())


def read_numbers(cells: Array, where: Where, marks: Marks = _USUAL_MARKS) -> Floats:
    """All of a file's numbers at once, as one cell may settle what 1,234 means in another."""
    texts = cells.tolist()
    joined = "\n".join(["", *(cell for cell in texts if type(cell) is str)])
    mark = marks.decimal or _decimal_mark(joined, marks.separator)
    numbers = None
    if "_" not in joined and all(m == mark or m not in joined for m in ".,"):
        plain = texts if mark != "," else [_with_point(cell) for cell in texts]
        with suppress(ValueError):
            numbers = np.array(plain, dtype=np.float64)
    if numbers is None:
        kinds, places = distinct(texts)
        if _is_money(kinds, places, where) or re.search(r"\n\(|\n-   ", joined):
            kinds = [
                0.0 if label_of(c).translate(_TYPESET) == "-" else c for c in kinds
            ]  # accounts
        numbers = np.array([_number(cell, mark) for cell in kinds], dtype=np.float64)[places]
    if not np.isfinite(numbers).all():
        at = int(np.isfinite(numbers).argmin())
        raise InputError(f"{where(at)}: {_problem(texts[at])}")
    return numbers


def _is_money(kinds: list[Any], places: Ints, where: Where) -> bool:
    """It also refuses two currencies, which have no common scale."""
    first = None
    for at, cell in enumerate(kinds):
        if (
            type(cell) is str
            and not cell[:-1].replace(".", "").isdecimal()
            and (sign := _CURRENCY.search(cell))
        ):
            first = first or sign[0]
            if sign[0] != first:
                place = where(int((places == at).argmax()))
                raise InputError(
                    f"{place}: {cell.strip()!r} is not in {first}, as earlier cells are"
                )
    return first is not None


def _with_point(cell: Any) -> Any:
    return cell.replace(",", ".") if type(cell) is str else cell


def _decimal_mark(joined: str, separator: str) -> str | None:
    """What the file's cells show, or else what goes with its separator."""
    shown = [m for m in ".," if m in joined and _SURELY_DECIMAL[m].search(joined)]
    if shown:
        return shown[0] if len(shown) == 1 else None
    usual, other = ",." if separator == ";" else ".,"
    if separator == "," or not re.search("[.,]", joined):
        return usual
    # No format writes 3.000 beside 500, nor money to three decimals.
    padded = re.search(r"[.,]\d\d0", joined) and re.search(r"(?m)^[^.,\n]+$", joined)
    is_grouped = bool(padded or _CURRENCY.search(joined))
    return usual if is_grouped == (other in joined) else None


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
    text, signs = _CURRENCY.subn("", label_of(cell).translate(_TYPESET))
    parts = _WRAPPED.fullmatch("0" if signs and text.strip() == "-" else text.strip())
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
        marks = ".," if "," in text else ",."
        remedy = " or ".join(option("decimal", mark) for mark in marks)
        return f"{text!r} could be {small:g} or {large:g}: name the decimal mark, as {remedy}"
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*|\d\d?[-. ]+[A-Za-z]{3}", text):
        return f"{text!r} is a date; a spreadsheet makes one of 1/3, so type =1/3 there"
    if text == "-":
        return "'-' is not a number: if it stands for 0, write that"
    return f"{text[:60]!r} is not a {'finite ' * is_number(text)}number"
