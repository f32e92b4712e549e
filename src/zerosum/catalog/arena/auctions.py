"""The arena's games of sealed bids: `sumo` and `bids`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.catalog.arena.listed import DiscreteRules
from zerosum.catalog.arena.simulator import ArenaGame
from zerosum.games.dynamics import Outcome
from zerosum.games.spec import check_count


def sumo(coins: int = 50, size: int = 3, most: int = 15) -> ArenaGame:
    """Oshi-Zumo with bids of 1 to `most`, and of 0 once the purse is empty.

    The discount is 0.99. A state is [max's coins, min's coins, position].
    """
    return _Sumo(
        check_count("coins", coins, most=80),
        check_count("size", size, 0, 5),
        check_count("most", most, most=15),
    ).game()


def bids(cards: int = 8) -> ArenaGame:
    """Goofspiel with the prizes in falling order, won by the higher total.

    A state is a 0 or 1 for each card of each hand, then max's lead. Scoring takes over 1 GB.
    """
    return _Bids(check_count("cards", cards, most=8)).game()


@dataclass(frozen=True)
class _Sumo(DiscreteRules):
    """A position is both purses and the wrestler's place, which the higher bid pushes.

    The game ends when he is more than `size` from the middle, or both purses are empty. His side
    then says who has won.
    """

    coins: int
    size: int
    most: int

    name, masked = "sumo", True

    @property
    def actions(self) -> tuple[int, int]:
        return self.most + 1, self.most + 1

    @property
    def clock(self) -> dict[str, Any]:
        return {"discount": 0.99}

    @property
    def starts(self) -> Ints:
        return np.array([(self.coins, self.coins, 0)])

    @property
    def ranges(self) -> list[range]:
        return [range(self.coins + 1), range(self.coins + 1), range(-self.size, self.size + 1)]

    def masks(self, positions: Ints) -> tuple[Bools, Bools]:
        offers, purses = np.arange(self.most + 1), positions.T[:2, :, None]
        first, second = (np.minimum(purses, 1) <= offers) & (offers <= purses)
        return first, second

    def move(self, positions: Ints, a: Ints, b: Ints, chance: Ints) -> Outcome:
        after = positions + np.column_stack([-a, -b, np.sign(a - b)])
        over = (abs(after[:, 2]) > self.size) | ~after[:, :2].any(axis=1)
        return after, np.sign(after[:, 2]) * over, over


@dataclass(frozen=True)
class _Bids(DiscreteRules):
    """A position is both hands as bits, and max's lead. A state has a number for each card."""

    cards: int

    name, masked = "bids", True

    @property
    def actions(self) -> tuple[int, int]:
        return self.cards, self.cards

    @property
    def clock(self) -> dict[str, Any]:
        return {"horizon": self.cards}

    @property
    def starts(self) -> Ints:
        hand = (1 << self.cards) - 1
        return np.array([(hand, hand, 0)])

    @property
    def ranges(self) -> list[range]:
        hands, total = range(1 << self.cards), self.cards * (self.cards + 1) // 2
        return [hands, hands, range(-total, total + 1)]

    def masks(self, positions: Ints) -> tuple[Bools, Bools]:
        first, second = positions.T[:2, :, None] >> np.arange(self.cards) & 1 == 1
        return first, second

    def move(self, positions: Ints, a: Ints, b: Ints, chance: Ints) -> Outcome:
        prize = np.bitwise_count(positions[:, 0])
        after = positions + np.column_stack([-(1 << a), -(1 << b), prize * np.sign(a - b)])
        return after, np.sign(after[:, 2]) * (prize == 1), prize == 1

    def shown(self, positions: Ints) -> Array:
        return np.column_stack([*self.masks(positions), positions[:, 2]])

    def read(self, states: Array) -> Ints:
        whole = super().read(states)
        hands = whole[:, :-1].reshape(-1, 2, self.cards) @ (1 << np.arange(self.cards))
        return np.column_stack([hands, whole[:, -1]])
