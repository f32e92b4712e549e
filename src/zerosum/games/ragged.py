"""Rows of unequal length in one flat array, and lookup of rows by state code."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zerosum.arrays import Array, Bools, Floats, Ints
from zerosum.games import kernels
from zerosum.games.labels import UNKNOWN

PAD = -1


def offsets_of(lengths: Ints) -> Ints:
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def owners_of(offsets: Ints) -> Ints:
    """The row of each entry."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def sum_by(groups: Ints, weights: Floats, count: int = 0) -> Floats:
    """The total weight of each group from 0, for at least `count` groups."""
    return np.bincount(groups, weights, count).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Ragged:
    """Row i is values[offsets[i] : offsets[i + 1]]."""

    offsets: Ints
    values: Ints

    @classmethod
    def from_mask(cls, mask: Bools) -> "Ragged":
        """The column numbers of each row's true entries."""
        return cls(offsets_of(mask.sum(axis=1)), np.flatnonzero(mask) % mask.shape[1])

    @classmethod
    def from_padded(cls, rows: Ints) -> "Ragged":
        """Each row without its PAD."""
        kept = rows != PAD
        return cls(offsets_of(kept.sum(axis=1)), rows[kept].astype(np.int64))

    @cached_property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def row(self, index: int) -> Ints:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, rows: Ints) -> "Ragged":
        positions = kernels.positions_of_rows(self.offsets, rows)
        return Ragged(offsets_of(self.lengths[rows]), self.values[positions])

    def padded(self, rows: Ints) -> Ints:
        """[len(rows), longest of them], filled up with PAD."""
        return kernels.pad_rows(self.offsets, self.values, rows)


class Index:
    """Finds the position of a code among distinct codes."""

    def __init__(self, codes: Ints) -> None:
        self.codes = codes

    @cached_property
    def _direct(self) -> Array | None:
        size = int(self.codes.max(initial=0)) + 1
        if size > 8 * len(self.codes) + 1024:
            return None
        positions = np.full(size + 1, UNKNOWN)
        positions[self.codes] = np.arange(len(self.codes))
        return positions

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.codes, kind="stable")
        return order, self.codes[order]

    def find(self, codes: Ints) -> Ints:
        """Positions, and UNKNOWN for codes that are absent or UNKNOWN."""
        if self._direct is not None:
            return self._direct[np.minimum(codes, len(self._direct) - 1)]
        order, ascending = self._sorted
        at = np.minimum(np.searchsorted(ascending, codes), len(order) - 1)
        return np.where(ascending[at] == codes, order[at], UNKNOWN)


class EveryCode(Index):
    """The codes from 0 to a count, each at its own position."""

    def __init__(self, count: int) -> None:
        self._count = count

    @cached_property
    def codes(self) -> Ints:  # type: ignore[override]
        return np.arange(self._count)

    def find(self, codes: Ints) -> Ints:
        return np.where(codes < self._count, codes, UNKNOWN)
