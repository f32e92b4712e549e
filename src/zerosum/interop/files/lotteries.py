"""Cells that say where play goes: a state, `A: 0.4, B: 0.6`, or nothing for the end."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.errors import InputError
from zerosum.games.known.table import PROBABILITY_TOLERANCE
from zerosum.games.ragged import sum_by
from zerosum.interop.files.names import label_of, quoted, text_of, unquoted
from zerosum.interop.files.numbers import Where
from zerosum.interop.files.sheets import distinct, listed
from zerosum.storage.text import unmarked

# Splits "A: 0,4, B: 0,6" at each label, which leaves the probabilities whole.
_LABEL = re.compile(
    r"""(?:^|[,;\n]) *("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\([^:]{0,200}\)|[^:,;\n]*+) *:"""
)


@dataclass(frozen=True)
class Entries:
    """The next states of some lotteries, in order of their lotteries."""

    owners: Ints
    states: Ints
    chances: Array  # cells, not yet read as numbers


def read_entries(cells: Sequence[Any], states: list[str], where: Where) -> Entries:
    """One lottery for each cell."""
    codes = {state: code for code, state in enumerate(states)}
    parts: list[Any] = []  # label, chance, label, chance, ...
    lengths = []
    for at, text in enumerate(map(text_of, cells)):
        if ":" not in text or (bare := unmarked(text)) in codes:
            split = [text, 1.0] if text not in ("", "{}") or text in codes else []
        else:
            inner = bare.removeprefix("{").removesuffix("}").rstrip(",; ")
            before, *split = _LABEL.split(inner)
            if before:
                raise InputError(
                    f"{where(at)}: {text!r} is neither a state nor like A: 0.4, B: 0.6"
                )
        parts += split
        lengths.append(len(split) // 2)
    owners = np.repeat(np.arange(len(cells)), np.array(lengths, dtype=np.int64))
    labels, places = distinct(parts[::2])
    found = np.array([_code(label, codes) for label in labels], dtype=np.int64)[places]
    if (found < 0).any():
        at = int(found.argmin())
        raise InputError(
            f"{where(owners[at])}: {unknown_state(labels[places[at]].strip(), states)}"
        )
    pairs = np.sort(owners * len(states) + found)
    if len(twice := pairs[1:][pairs[1:] == pairs[:-1]]):
        owner, state = divmod(int(twice[0]), len(states))
        raise InputError(f"{where(owner)}: the state {states[state]!r} is listed twice")
    return Entries(owners, found, np.array(parts[1::2], dtype=object))


def _code(label: str, codes: dict[str, int]) -> int:
    label = label.strip()
    spellings = [label, label_of(label)]
    if len(label) > 1 and label[0] == label[-1] and label[0] in "'\"":
        spellings.insert(0, text_of(unquoted(label)))
    return next((codes[spelling] for spelling in spellings if spelling in codes), -1)


def unknown_state(label: str, states: Sequence[str]) -> str:
    close = difflib.get_close_matches(label[:100], states[:2000], n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The states are {listed(states)}."
    return f"unknown state {label!r}. {hint}"


def without_rounding(entries: Entries, chances: Floats, count: int) -> Floats:
    """Rescales the lotteries that miss 1 only by the rounding of their last digits.

    That takes several probabilities, to two decimals or more. Each may be off by half a unit of the
    last decimal that any of them has: 0.33 three times is thirds, but 0.5 and 0.49 leave 1%.
    """
    owners = entries.owners
    totals, sizes = (
        sum_by(owners, chances, count),
        np.bincount(owners[chances > 0], minlength=count),
    )
    misses = abs(totals - 1)
    near = (misses > PROBABILITY_TOLERANCE) & (misses < 0.0051 * sizes) & (sizes > 1)
    if not near.any():
        return chances
    chosen = np.flatnonzero(near[owners] & (chances > 0))
    cells, places = distinct(entries.chances[chosen].tolist())
    decimals, most = np.array(list(map(_decimals, cells)))[places], np.zeros(count)
    np.maximum.at(most, owners[chosen], decimals)
    slack = 0.5 * 0.1**most * np.bincount(owners[chosen][decimals > 0], minlength=count)
    # Halves are rounded up, so a sum can reach the limit above 1 but not the one below.
    rounded = near & (most > 1) & (misses < slack + 1e-12 * np.sign(totals - 1))
    return chances / np.where(rounded, totals, 1.0)[owners]


def _decimals(cell: Any) -> int:
    """To how many decimals a probability is given. A fraction is exact, and has 0."""
    text = np.format_float_positional(cell) if isinstance(cell, float) else text_of(cell)
    if not (parts := re.fullmatch(r"\d*(?:[.,](\d*))?(?:[eE](-\d{1,2}))? *(%?)", text)):
        return 0
    return len(parts[1] or "") - int(parts[2] or 0) + 2 * len(parts[3])


def checked_totals(
    owners: Ints, chances: Floats, count: int, where_entry: Where, where_lottery: Where
) -> Floats:
    """The sum of each lottery, which may fall short of 1."""
    if (chances < 0).any():
        at = int((chances < 0).argmax())
        raise InputError(f"{where_entry(at)}: the probability {chances[at]:g} is negative")
    totals = sum_by(owners, chances, count)
    if (above := totals > 1 + PROBABILITY_TOLERANCE).any():
        at = int(above.argmax())
        raise InputError(f"{where_lottery(at)}: the probabilities sum to {totals[at]:.7g}, above 1")
    return totals


def lottery_text(entries: Iterable[tuple[str, float]]) -> str:
    """The cell for (state's name, probability) pairs."""
    pairs = list(entries)
    if len(pairs) == 1 and pairs[0][1] == 1:
        return pairs[0][0]
    inner = ", ".join(f"{_delimited(name)}: {chance!r}" for name, chance in pairs)
    return inner and f"{{{inner}}}"


def _delimited(name: str) -> str:
    return name if re.fullmatch(r"[\w .-]+", name) else quoted(name)
