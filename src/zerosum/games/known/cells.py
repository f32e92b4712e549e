"""Cells as Python rules give them, gathered into arrays in which equal lotteries are one."""

from collections.abc import Sequence
from struct import pack

import numpy as np
from numpy import uint64

from zerosum.arrays import Array, Floats, Ints
from zerosum.compiling import kernel
from zerosum.games.known.expansion import Lotteries
from zerosum.games.known.table import PROBABILITY_TOLERANCE

_GROWTH = 1.1  # of an array that is full. More would grow less often, and leave more unused.


def packed(kind: str, numbers: Sequence[float]) -> bytes:
    """Several times as fast as NumPy reads a list. Raises `struct.error` on what is no number."""
    return pack(f"{len(numbers)}{kind}", *numbers)


class Pending:
    """The outcomes of some cells as packed numbers, not yet checked."""

    def __init__(self) -> None:
        self.lengths: list[int] = []
        self.successors, self.probabilities, self.rewards = bytearray(), bytearray(), bytearray()

    def clear(self) -> None:
        for part in self.lengths, self.successors, self.probabilities, self.rewards:
            part.clear()


class Cells:
    """A reward that all of a cell's outcomes pay is kept apart, so that more share a lottery."""

    def __init__(self) -> None:
        self.count = self.lotteries = self.entries = 0
        self._by_cell = np.zeros(0), np.zeros(0, np.int64)  # sure rewards, and lotteries
        self._by_lottery = np.zeros(1, np.int64), np.zeros(1, uint64)  # offsets, and hashes
        self._by_entry = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
        self._slots = np.zeros(0, np.int32)  # a hash table of lotteries, counted from 1

    def add(self, pending: Pending) -> bool:
        """False if some cell's numbers are at fault, and then these cells are of no more use."""
        lengths = np.frombuffer(packed("q", pending.lengths), np.int64)
        successors = np.frombuffer(pending.successors, np.int64)
        most = self.lotteries + len(lengths)
        _grow(self._by_cell, self.count + len(lengths))
        _grow(self._by_lottery, most + 1)
        _grow(self._by_entry, self.entries + len(successors))
        if renewed := len(self._slots) <= 2 * most:
            self._slots = np.zeros(2 ** (2 * most + 1).bit_length(), np.int32)
        chances, rewards = np.frombuffer(pending.probabilities), np.frombuffer(pending.rewards)
        lotteries = _add(
            lengths, successors, chances, rewards,
            self._by_cell[0][self.count :], self._by_cell[1][self.count :],
            self._by_lottery[0], self._by_lottery[1], *self._by_entry,
            self._slots, self.lotteries, renewed,
        )  # fmt: skip
        if lotteries >= 0:
            self.count, self.lotteries = self.count + len(lengths), lotteries
            self.entries = int(self._by_lottery[0][lotteries])
        return lotteries >= 0

    def finish(self) -> tuple[Floats, Ints, Lotteries]:
        """The cells' rewards, their lotteries' numbers, and the lotteries."""
        sizes = self.count, self.lotteries + 1, self.entries
        for arrays, size in zip(
            (self._by_cell, self._by_lottery, self._by_entry), sizes, strict=True
        ):
            _resize(arrays, size)
        offsets = self._by_lottery[0]
        del self._slots, self._by_lottery  # the game's own checks need the room
        return *self._by_cell, Lotteries(offsets, *self._by_entry)


def _grow(arrays: tuple[Array, ...], size: int) -> None:
    if size > len(arrays[0]):
        _resize(arrays, int(_GROWTH * size))


def _resize(arrays: tuple[Array, ...], size: int) -> None:
    """In place, as a copy would double the memory. No views of them are kept."""
    for array in arrays:
        array.resize(size, refcheck=False)


@kernel
def _add(
    lengths: Ints,
    new_successors: Ints,
    new_chances: Floats,
    new_rewards: Floats,
    sure_rewards: Floats,
    numbers: Ints,
    offsets: Ints,
    hashes: Array,
    successors: Ints,
    chances: Floats,
    rewards: Floats,
    slots: Array,
    count: int,
    renewed: bool,
) -> int:
    """Returns the new count of lotteries, or -1 for a fault."""
    mask, stop = len(slots) - 1, 0
    chance_bits, reward_bits = chances.view(uint64), rewards.view(uint64)
    for lottery in range(count if renewed else 0):
        slot = np.int64(hashes[lottery] >> uint64(32)) & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = lottery + 1
    for cell, length in enumerate(lengths):
        # The cell's lottery is written after the last one, and stays only if it is new.
        first = end = offsets[count]
        start, stop, total, alike = stop, stop + length, 0.0, True
        for outcome in range(start, stop):
            chance, reward = new_chances[outcome], new_rewards[outcome]
            if not (chance >= 0 and np.isfinite(reward)):
                return -1
            if chance > 0:
                successors[end] = new_successors[outcome]
                chances[end], rewards[end] = chance, reward
                total, alike, end = total + chance, alike and reward == rewards[first], end + 1
        if not abs(total - 1) <= PROBABILITY_TOLERANCE:
            return -1
        sure_rewards[cell], key = rewards[first] if alike else 0.0, uint64(0)
        for entry in range(first, end):
            chances[entry] /= total
            rewards[entry] = 0.0 if alike else rewards[entry] + 0.0
            for word in uint64(successors[entry]), chance_bits[entry], reward_bits[entry]:
                key = (key ^ key >> uint64(32) ^ word) * uint64(0x9E3779B97F4A7C15)
        slot = np.int64(key >> uint64(32)) & mask
        while slots[slot]:
            other = slots[slot] - 1
            if hashes[other] == key and offsets[other + 1] - offsets[other] == end - first:
                shift, same = offsets[other] - first, True
                for entry in range(first, end):
                    same &= successors[entry + shift] == successors[entry]
                    same &= chances[entry + shift] == chances[entry]
                    same &= rewards[entry + shift] == rewards[entry]
                if same:
                    break
            slot = (slot + 1) & mask
        if not slots[slot]:
            hashes[count], offsets[count + 1], slots[slot] = key, end, count + 1
            count += 1
        numbers[cell] = slots[slot] - 1
    return count
