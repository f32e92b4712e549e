"""Pursuit on a square grid. A state is (the pursuer's cell, the evader's), each (row, column).

Max pursues from the top left corner, and min evades from the bottom right. Both move at once, and
a move into a wall stands still. The evader's move fails with chance `slip`. Landing on the same
cell, or swapping cells, is a capture: it pays 1 and ends the game.
"""

from typing import Any

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.games import Game, Rules
from zerosum.games.drawing import LONGEST_SIDE, MOVES, Board
from zerosum.games.spec import check_count, check_number


def pursuit(
    size: int = 4, slip: float = 0.2, horizon: int | None = 10, discount: float | None = None
) -> Game:
    """A pursuer hunts an evader who sometimes slips; a capture pays 1."""
    rules = _Pursuit(check_count("size", size, 2, 1000), check_number("slip", slip, 0, 1))
    game = Game.from_batched_rules(rules, horizon, discount=discount)
    if size <= LONGEST_SIDE:
        game.drawing = Board(size, size)
    return game


class _Pursuit(Rules):
    """A chance position is (the pursuer's new cell, the evader's old cell, its move, swapped)."""

    actions = (tuple(MOVES), tuple(MOVES))
    reward_range = return_range = (0.0, 1.0)

    def __init__(self, size: int, slip: float) -> None:
        self.size, self.slip, self.cells = size, slip, size * size
        self.states, self.start = self.cells**2, self.cells - 1
        self.chances = self.states * len(MOVES) * 2
        rows, columns = np.divmod(np.arange(self.cells)[:, None], size)
        down, right = np.array(list(MOVES.values())).T
        self.moved = (rows + down).clip(0, size - 1) * size + (columns + right).clip(0, size - 1)

    def move(self, states: Ints, a: Ints, b: Ints) -> tuple[Ints, float]:
        pursuer, evader = np.divmod(states, self.cells)
        arrived = self.moved[pursuer, a]
        swapped = (arrived == evader) & (self.moved[evader, b] == pursuer)
        return self.states + ((arrived * self.cells + evader) * len(MOVES) + b) * 2 + swapped, 0.0

    def chance(self, positions: Ints) -> list[tuple[float, Array, Array]]:
        shape = (self.cells, self.cells, len(MOVES), 2)
        pursuer, evader, move, swapped = np.unravel_index(positions - self.states, shape)
        fled = self.moved[evader, move]
        return [
            (chance, np.where(caught, self.END, pursuer * self.cells + cell), caught)
            for chance, cell, caught in [
                (1 - self.slip, fled, (fled == pursuer) | (swapped == 1)),
                (self.slip, evader, evader == pursuer),
            ]
        ]

    def label(self, state: int) -> tuple[tuple[int, int], ...]:
        return tuple(divmod(cell, self.size) for cell in divmod(state, self.cells))

    def code(self, label: Any) -> int:
        return int(np.ravel_multi_index((*label[0], *label[1]), (self.size,) * 4))
