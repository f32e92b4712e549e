"""Max's payoffs from a matrix's cells, which may hold both players' or leave a diagonal empty."""

import math
import re

import numpy as np

from zerosum.arrays import Array, Floats
from zerosum.errors import InputError
from zerosum.interop.files.building import check_constant_sum
from zerosum.interop.files.names import label_of
from zerosum.interop.files.numbers import Where, is_number, read_numbers, split_pair
from zerosum.interop.files.options import option
from zerosum.interop.files.sheets import Sheet

# Numbers that could also be two numbers. No payoff is written 05, and 1,250 is thousands.
_COMMA = re.compile(r"\(?(-?\d{1,9}),(?!0\d|\d{3}\b)(\d{1,9})\)?")
_THOUSANDS = re.compile(r"\d{1,3},\d{3}")  # unless all have one sum, as 600,400 and 300,700 do
_SLASH = re.compile(r"\(?(-?\d{1,9}(?:[.,]\d+)?) */ *(\d{1,9}(?:[.,]\d+)?)\)?")
_NO_MATCH = re.compile(r"(?i)[-\u2012-\u2015x\u00d7*./\\]*|n/?a|nan|mirror")
_NOISE = 0.05  # of the largest result: how far a chart's two reports of one match may disagree


def read_payoffs(
    cells: Array, where: Where, sheet: Sheet, pairs: bool | None, notes: list[str]
) -> Floats:
    if not (_hold_pairs(cells, where, sheet) if pairs is None else pairs):
        return read_numbers(cells, where, sheet.marks)
    halves = list(map(split_pair, cells))
    if None in halves:
        at = halves.index(None)
        raise InputError(f"{where(at)}: {label_of(cells[at])!r} is not two payoffs, as in 3, -3")
    both = read_numbers(np.array(halves, object).ravel(), lambda at: where(at // 2), sheet.marks)
    check_constant_sum(both[::2], both[1::2], where, notes)
    return both[::2]


def _hold_pairs(cells: Array, where: Where, sheet: Sheet) -> bool:
    """(6,4) is also -6.4, and 60/40 is also 1.5. Only a constant sum makes pairs of those."""
    joined = "".join(cell for cell in cells if isinstance(cell, str))
    if not (split_pair(cells[0]) or "/" in joined or "(" in joined):  # the usual case, kept quick
        return False
    texts = list(dict.fromkeys(str(cell).strip() for cell in cells))
    if not all(map(is_number, texts)):
        return all(map(split_pair, texts))
    grouped = not sheet.decimal and len(texts) > 1 and all(map(_THOUSANDS.fullmatch, texts))
    if grouped and len({sum(map(int, text.split(","))) for text in texts}) == 1:
        raise _pair_or_number(where(0), texts[0])
    halves = {text: both for text in texts if (both := _halves(text, sheet))}
    everywhere = len(halves) == len(texts) > 1
    totals = {round(sum(both), 9) for both in halves.values()} if everywhere else set()
    bracketed = everywhere and all(text[0] == "(" for text in texts)
    if totals == {100} or (bracketed and len(totals) == 1):
        return True
    decimal_commas = sheet.separator in (";", "\t") or not any(a for a, _ in halves.values())
    for text, (first, second) in halves.items():
        if "/" in text:
            in_doubt = len(totals) == 1 or not _is_usual_fraction(first, second)
        elif decimal_commas:
            in_doubt = bracketed or totals == {10}
        else:
            in_doubt = everywhere or text[0] == "("
        if in_doubt:
            raise _pair_or_number(where([str(cell).strip() for cell in cells].index(text)), text)
    return False


def _pair_or_number(place: str, text: str) -> InputError:
    return InputError(
        f"{place}: {text!r} could be one number or both players' payoffs: "
        f"give {option('pairs', False)} or {option('pairs', True)}"
    )


def _halves(text: str, sheet: Sheet) -> list[float]:
    """The two numbers that one number could be, or none."""
    found = _SLASH.fullmatch(text) or (None if sheet.decimal else _COMMA.fullmatch(text))
    return [float(half.replace(",", ".")) for half in found.groups()] if found else []


def _is_usual_fraction(above: float, below: float) -> bool:
    """Nobody writes a fraction as 60/40, 3/1 or 0.6/0.4."""
    if above % 1 or below % 1:
        return False
    return above < below or (below > 1 and math.gcd(int(above), int(below)) == 1)


def is_no_match(cell: str | float) -> bool:
    """What a chart has where a player would meet itself."""
    return isinstance(cell, str) and bool(_NO_MATCH.fullmatch(label_of(cell)))


def fair_result(chart: Floats) -> float | None:
    """Half of what the two results of every pairing sum to, if they all have one sum."""
    apart = ~np.eye(len(chart), dtype=bool)
    sums, scale = (chart + chart.T)[apart], abs(chart[apart]).max()
    if not np.ptp(chart[apart]) or np.ptp(sums) > 2 * _NOISE * scale:
        return None
    for usual in 0, 1, 10, 100:  # margins, rates, wins in ten and percentages
        if (abs(sums - usual) <= _NOISE * scale).all():
            return usual / 2
    return float(sums[0] / 2) if len(chart) > 2 and np.ptp(sums) <= 1e-9 * scale else None
