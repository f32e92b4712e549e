"""Goofspiel with prizes in random order. The higher bid wins the prize's points; a tie wins none.

A state is (max's cards, min's cards, prizes not yet shown, prize shown). With k cards in each hand,
the three sets (the shown prize included) are ranked among the sets of k, and so numbered densely.
"""

from bisect import bisect
from functools import cache
from typing import Any

import numpy as np

from zerosum.arrays import Array, Bools, Ints
from zerosum.games import Game, Rules
from zerosum.games.drawing import Drawing
from zerosum.games.spec import check_count


def goofspiel(cards: int = 5, discount: float | None = None) -> Game:
    """Sealed bids for prizes in random order; the reward is the point difference.

    Cards count from 1, and the sets in a state are sorted tuples.
    """
    rules = _Goofspiel(check_count("cards", cards, most=16))
    game = Game.from_batched_rules(rules, discount=discount)
    game.drawing = _Hands()
    return game


class _Hands(Drawing):
    def caption(self, state: Any) -> str:
        first, second, hidden = (" ".join(map(str, cards)) or "none" for cards in state[:3])
        return f"prize {state[3]}; to come: {hidden}\nmax holds {first}\nmin holds {second}"


class _Goofspiel(Rules):
    """Sets of cards are bit masks. A chance position is three sets before a prize is shown."""

    def __init__(self, cards: int) -> None:
        self.actions = (range(1, cards + 1), range(1, cards + 1))
        total = cards * (cards + 1) / 2
        self.reward_range, self.return_range = (-cards, cards), (-total, total)

        self.bits = (1 << np.arange(cards)[:, None]).astype(np.uint16)
        holds = np.arange(2**cards) & self.bits > 0
        self.size = holds.sum(axis=0)
        self.nth_card = np.argsort(~holds.T, axis=1, kind="stable")
        self.sets = np.argsort(self.size, kind="stable")  # by size, then by rank
        self.count = np.bincount(self.size)  # of the sets of each size
        self.first_set = np.cumsum(self.count) - self.count
        self.rank = np.argsort(self.sets) - self.first_set[self.size]
        self.without = self.rank[np.arange(2**cards)[:, None] ^ self.bits.T]

        triples = self.count**3 * (np.arange(cards + 1) > 0)
        states = triples * np.arange(cards + 1)
        self.states, self.chances = int(states.sum()), int(triples.sum())
        self.first_state = np.cumsum(states) - states
        self.first_chance = self.states + np.cumsum(triples) - triples
        self.first_chance[0] = self.END  # with no cards left, every rank is 0
        self.firsts = np.concatenate([self.first_state[1:], self.first_chance[1:]]).tolist()
        self.start = int(self.first_chance[cards])

    def level(self, states: Ints | int) -> Any:
        """One number if all share it, as they mostly do: NumPy divides by that much faster."""
        ends = (states, states) if isinstance(states, int) else (states.min(), states.max())
        low, high = (bisect(self.firsts, end) for end in ends)
        run = low if low == high else np.searchsorted(self.firsts, states, side="right")
        return (run - 1) % (len(self.count) - 1) + 1

    def _decode(self, states: Any) -> tuple[Any, ...]:
        """Cards in hand, the three sets (max's, min's, prizes), and the shown prize's place."""
        k = self.level(states)
        count, first = self.count[k], self.first_set[k]
        triple, place = _divide(states - self.first_state[k], k)
        hands, prizes = _divide(triple, count)
        mine, theirs, prizes = (
            self.sets.take(first + rank) for rank in (*_divide(hands, count), prizes)
        )
        return k, mine, theirs, prizes, place

    def legal(self, states: Ints) -> tuple[Bools, Bools]:
        _, mine, theirs, _, _ = self._decode(states)
        return mine.astype(np.uint16) & self.bits > 0, theirs.astype(np.uint16) & self.bits > 0

    def move(self, states: Ints, a: Ints, b: Ints) -> tuple[Ints, Array]:
        k, mine, theirs, prizes, place = self._decode(states)
        shown, count = self.nth_card.take(prizes * len(self.bits) + place), self.count[k - 1]
        base = self.first_chance[k - 1] + self._rank_without(prizes, shown)
        by_max = base + self._rank_without(mine, a) * count**2
        winner = np.sign(a.astype(np.int8) - b.astype(np.int8))
        return by_max + self._rank_without(theirs, b) * count, winner * (shown + 1).astype(np.int8)

    def _rank_without(self, sets: Ints, cards: Ints) -> Ints:
        return self.without.take(sets * len(self.bits) + cards)

    def chance(self, positions: Ints) -> list[tuple[Array, Ints, float]]:
        k = self.level(positions)
        first = self.first_state[k] + (positions - self.first_chance[k]) * k
        return [((shown < k) / k, first + shown, 0.0) for shown in range(np.max(k))]

    def label(self, state: int) -> tuple[Any, ...]:
        _, mine, theirs, prizes, place = self._decode(state)
        cards = _cards(prizes)
        return _cards(mine), _cards(theirs), cards[:place] + cards[place + 1 :], cards[place]

    def code(self, label: Any) -> int:
        mine, theirs, hidden, shown = label
        k, triple = len(mine), 0
        for cards in (mine, theirs, (*hidden, shown)):
            triple = triple * self.count[k] + self.rank[sum(1 << card - 1 for card in cards)]
        return int(self.first_state[k] + triple * k + sum(card < shown for card in hidden))


@cache
def _cards(bits: int) -> tuple[int, ...]:
    return tuple(card + 1 for card in range(int(bits).bit_length()) if bits >> card & 1)


def _divide(numbers: Ints, divisor: Any) -> tuple[Ints, Ints]:
    """np.divmod, which lacks the fast path that // has for a single divisor."""
    quotients = numbers // divisor
    return quotients, numbers - quotients * divisor
