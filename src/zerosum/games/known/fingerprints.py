"""Digests of what a game is, not of how its tables are laid out.

Floats count in single precision, so that the last bits of a sum cannot tell two machines apart.
"""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from zerosum.arrays import Array
from zerosum.games.known.expansion import END
from zerosum.games.known.table import Table
from zerosum.games.spec import Spec

# Joint actions. A folder keeps a table up to this size, which must then give the same digest.
MOST_TABULATED = 5_000_000


def digest(spec: Spec, parts: Iterable[Array]) -> str:
    found = hashlib.sha256(repr((spec.horizon, spec.discount)).encode())
    for part in parts:
        found.update(_portable(part).tobytes())
    return found.hexdigest()


def table_parts(table: Table, spec: Spec) -> list[Array]:
    """The labels, the start, and each joint action's reward and whole law of the next state."""
    lotteries = table.lotteries
    paid = lotteries.probabilities * lotteries.rewards
    mean, square = (
        np.bincount(lotteries.owners, x)[table.lottery] for x in (paid, paid * lotteries.rewards)
    )
    second_moment = table.rewards**2 + 2 * table.rewards * mean + square
    # Whole parts tell large rewards apart, which single precision would not. The offset keeps
    # round numbers and halves away from the point at which the rounding flips.
    whole = np.floor(np.fmod(table.mean_rewards, 2.0**40) + 0.123456789).astype(np.int64)
    return [*_outline(table, spec), whole, np.sqrt(abs(second_moment)), _laws(table)[table.lottery]]


def first_table_parts(table: Table, spec: Spec) -> list[Array]:
    """As version 0.1 saved them, with only one average of each law."""
    probe = np.append(1 / (1 + table.codes), 0.0)[None]
    means = table.lotteries.means(np.arange(len(table.lotteries)), probe)
    return [*_outline(table, spec), means[0, table.lottery]]


def numbers_in(attributes: Mapping[str, Any]) -> list[Array]:
    """The attributes that are numbers, or arrays or tuples of them, in the order of their names."""
    found = []
    for _, value in sorted(attributes.items()):
        if isinstance(value, int | float | np.number | np.ndarray | tuple):
            with suppress(ValueError):  # a tuple of unequal parts
                found.append(np.atleast_1d(value))
    return [array for array in found if array.dtype.kind in "biuf"]


def _outline(table: Table, spec: Spec) -> list[Array]:
    return [
        *(labels.to_array() for labels in (spec.states, *spec.actions)),
        *(x for listed in table.legal for x in (listed.offsets, listed.values)),
        table.start,
        table.start_probabilities,
        table.mean_rewards,
    ]


def _laws(table: Table) -> Array:
    """A hash of each lottery, which ignores the order of its entries and how they are split."""
    from scipy import sparse

    lotteries = table.lotteries
    columns = np.where(lotteries.successors == END, len(table), lotteries.successors)
    laws = sparse.csr_array(
        (lotteries.probabilities.copy(), columns, lotteries.offsets.copy()),
        shape=(len(lotteries), len(table) + 1),
    )
    laws.sum_duplicates()
    words = laws.indices.astype(np.uint64) << 32 | laws.data.astype(np.float32).view(np.uint32)
    # The finaliser of SplitMix64 (Steele, Lea and Flood, 2014) spreads each entry over all bits.
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        words = (words ^ words >> shift) * np.uint64(factor)
    return np.add.reduceat(words, laws.indptr[:-1]).view(np.int64)


def _portable(numbers: Array) -> Array:
    if numbers.dtype.kind == "f":
        return np.stack(np.frexp(numbers + 0.0)).astype("<f4")
    return numbers.astype("<i8") if numbers.dtype.kind == "i" else numbers
