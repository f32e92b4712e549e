"""Numbers for millions of positions, which are known by a hash of 64 bits and are not kept."""

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.compiling import inner, kernel
from zerosum.games.labels import UNKNOWN, Labels
from zerosum.games.states.view import View


def hashes_of(view: View, labels: Labels) -> Array:
    """Equal for equal states. Those that are not vectors go by their codes in `labels`."""
    if view.spec.vector_size is None:
        return combined(view.codes_in(labels))
    return _hash_rows((view.states + 0.0).view(np.uint64))  # the sum turns -0.0 into 0.0


def combined(*columns: Array) -> Array:
    """One hash for each row of these columns of hashes or whole numbers."""
    return _hash_rows(np.column_stack([column.astype(np.uint64) for column in columns]))


class Numbering:
    """Numbers hashes from 0, in order of first appearance, by open addressing."""

    def __init__(self) -> None:
        self._hashes, self._slots = np.empty(0, np.uint64), np.full(1, UNKNOWN, np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def find(self, hashes: Array) -> Ints:
        """Their numbers, or UNKNOWN."""
        return _probe(self._slots, self._hashes, self._count, hashes, False)[0]

    def add(self, hashes: Array) -> Ints:
        """Their numbers, which are new where the hashes are."""
        if (needed := self._count + len(hashes)) > len(self._hashes):
            old, room = self._hashes[: self._count], 2 ** needed.bit_length()
            self._hashes = np.empty(room, np.uint64)
            self._slots = np.full(2 * room, UNKNOWN, np.int32)
            _probe(self._slots, self._hashes, 0, old, True)
        numbers, self._count = _probe(self._slots, self._hashes, self._count, hashes, True)
        return numbers

    def add_new(self, hashes: Array) -> tuple[Ints, Ints]:
        """Their numbers, and the place at which each new one first comes."""
        known, numbers = self._count, self.add(hashes)
        highest = np.maximum.accumulate(np.append(known - 1, numbers))
        return numbers, np.flatnonzero(np.diff(highest))


@inner
def _mixed(x: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _hash_rows(words: Array) -> Array:
    hashes = np.empty(len(words), np.uint64)
    for row in range(len(words)):
        total = np.uint64(0)
        for column in range(words.shape[1]):
            total += _mixed(words[row, column] + _mixed(np.uint64(column + 1)))
        hashes[row] = total
    return hashes


@kernel
def _probe(slots: Ints, kept: Array, count: int, hashes: Array, add: bool) -> tuple[Ints, int]:
    numbers, last = np.empty(len(hashes), np.int64), len(slots) - 1
    for row in range(len(hashes)):
        slot = np.int64(hashes[row] >> np.uint64(1)) & last
        while slots[slot] != UNKNOWN and kept[slots[slot]] != hashes[row]:
            slot = (slot + 1) & last
        if add and slots[slot] == UNKNOWN:
            slots[slot], kept[count] = count, hashes[row]
            count += 1
        numbers[row] = slots[slot]
    return numbers, count
