"""Optimism about joint actions, for a seat whose opponent does not explore on its behalf.

A network guesses the payoffs that it has never seen. A seat that fears such a guess avoids the
action for good, and nothing corrects it unless the opponent plays its half. So each payoff leans
the seat's way by 1 / sqrt(n), with n counted in the tiles of `Novelty`.
"""

import numpy as np

from zerosum.arrays import Array, Floats, Ints
from zerosum.games import SIGNS

OPTIMISM = 8.0  # in the network's units. More corrects a wrong guess sooner, at more regret.
_TILINGS = 24  # more tell more states apart, and take longer to look up
_COUNTERS = 2**20 - 3  # more collide less, and take more memory


class JointCounts:
    """It never changes, so a round's policy stays as it was played."""

    def __init__(self, seat: int, counters: Array | None = None) -> None:
        self.seat = seat
        self.counters = np.zeros(_COUNTERS, np.float32) if counters is None else counters

    def including(self, tiles: Ints, actions: Ints) -> "JointCounts":
        """`actions` [n, 2] were played in the states with these tiles."""
        counters = self.counters.copy()
        np.add.at(counters, _places(tiles, actions[:, :1], actions[:, 1:]).ravel(), np.float32(1))
        return JointCounts(self.seat, counters)

    def bonus(self, tiles: Ints, slots: tuple[Ints, Ints]) -> Floats:
        """[n, A, B], with the sign that favours the seat."""
        counts = self.counters[_places(tiles, *slots)]
        return SIGNS[self.seat] * OPTIMISM * np.sqrt((1 / (1 + counts)).mean(axis=-1))


def _places(tiles: Ints, rows: Ints, columns: Ints) -> Ints:
    """[n, A, B, tilings]"""
    pairs = rows[:, :, None].astype(np.int64) * 1_000_003 + columns[:, None]
    return (tiles[:, None, None, -_TILINGS:] + 7_368_787 * pairs[..., None]) % _COUNTERS
