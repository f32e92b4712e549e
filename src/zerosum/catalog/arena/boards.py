"""The arena's games on a grid: `field`, `tron` and `gate`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zerosum.arrays import Array, Ints
from zerosum.catalog.arena.listed import DiscreteRules
from zerosum.catalog.arena.simulator import ArenaGame
from zerosum.games.dynamics import Outcome
from zerosum.games.spec import check_count, check_flag, check_number

_MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)])  # up, down, left, right, stand
PIXELS = 84  # along each side of a picture
_SHADES, _BALL = (85, 170), 255  # max's and min's


def field(
    rows: int = 9, columns: int = 13, discount: float = 0.93, picture: bool = False
) -> ArenaGame:
    """Littman's soccer on a large pitch, seen as coordinates or as a picture.

    Whoever walks into the other leaves him the ball. A state is [max's row, column, min's row,
    column, seat with the ball], or 84 by 84 `uint8` pixels.
    """
    kind = _PicturedField if check_flag("picture", picture) else _Pitch
    rows, columns = check_count("rows", rows, 1, 21), check_count("columns", columns, 4, 21)
    return kind(rows, columns, check_number("discount", discount, 0, 1), picture).game()


def tron(rows: int = 5, columns: int = 5) -> ArenaGame:
    """Light cycles: hitting a wall or a trail loses, and crashing together draws.

    A state is three planes of 0s and 1s in one vector: max's head, min's, and the trails.
    """
    rows, columns = check_count("rows", rows, 4), check_count("columns", columns, 4)
    check_count("rows times columns", rows * columns, most=25)
    return _Tron(rows, columns).game()


def gate(width: int = 11, length: int = 14, spare: int = 4, reach: int = 1) -> ArenaGame:
    """A runner must cross a line in time, out of a guard's reach; both have momentum.

    The guard is max, and slips. A state is [max's place, speed, min's place, speed, distance left,
    steps left].
    """
    return _Gate(
        check_count("width", width, 2, 15),
        check_count("length", length, 1, 20),
        check_count("spare", spare, 0, 6),
        check_count("reach", reach, 0),
    ).game()


@dataclass(frozen=True)
class _Pitch(DiscreteRules):
    """A position is max's row and column, min's, and the seat with the ball.

    Chance says who moves first. Whoever walks into the other stays put, and leaves him the ball.
    Carrying it off either end, within a row of the middle, pays 1 on the right and -1 on the left.
    """

    rows: int
    columns: int
    discount: float
    picture: bool

    name, actions, chances = "field", (5, 5), 2

    @property
    def clock(self) -> dict[str, Any]:
        return {"discount": self.discount}

    @property
    def starts(self) -> Ints:
        middle, gap = self.rows // 2, min(3, self.columns // 2 - 1)
        return np.array([(middle, gap, middle, self.columns - 1 - gap, seat) for seat in (0, 1)])

    @property
    def ranges(self) -> list[range]:
        return [range(self.rows), range(self.columns)] * 2 + [range(2)]

    def move(self, positions: Ints, a: Ints, b: Ints, chance: Ints) -> Outcome:
        places, owner = positions[:, :4].reshape(-1, 2, 2).copy(), positions[:, 4]
        each, goals = np.arange(len(a)), np.zeros(len(a))
        for seat in (chance, 1 - chance):
            aim = places[each, seat] + _MOVES[np.where(seat, b, a)]
            outside = (aim < 0) | (aim >= (self.rows, self.columns))
            in_goal = outside[:, 1] & (abs(aim[:, 0] - self.rows // 2) <= 1)
            goals += np.sign(aim[:, 1]) * (in_goal & (seat == owner))
            blocked = (aim == places[each, 1 - seat]).all(axis=1)
            owner = np.where(blocked, 1 - seat, owner)
            free = ~(blocked | outside.any(axis=1))
            places[each[free], seat[free]] = aim[free]
        return np.column_stack([places.reshape(-1, 4), owner]), goals, goals != 0


class _PicturedField(_Pitch):
    """Each player fills his cell with his own shade, and the ball is a white square within it."""

    def shown(self, positions: Ints) -> Array:
        pictures = np.zeros((len(positions), PIXELS, PIXELS), np.uint8)
        each, cell = np.arange(len(positions)), self._cell
        corners = positions[:, :4].reshape(-1, 2, 2) * cell

        def paint(corner: Ints, size: Ints, shade: int) -> None:
            down, across = (corner[:, axis, None] + np.arange(size[axis]) for axis in (0, 1))
            pictures[each[:, None, None], down[:, :, None], across[:, None]] = shade

        for seat, shade in enumerate(_SHADES):
            paint(corners[:, seat], cell, shade)
        paint(corners[each, positions[:, 4]] + cell // 4, cell // 2, _BALL)
        return pictures

    def read(self, states: Array) -> Ints:
        (high, wide), count = self._cell, len(states)
        corners = states[:, ::high, ::wide][:, : self.rows, : self.columns].reshape(count, -1)
        first, second = (np.divmod((corners == x).argmax(axis=1), self.columns) for x in _SHADES)
        held = states[np.arange(count), second[0] * high + high // 4, second[1] * wide + wide // 4]
        return np.column_stack([*first, *second, held == _BALL])

    @property
    def _cell(self) -> Ints:
        return PIXELS // np.array([self.rows, self.columns])


@dataclass(frozen=True)
class _Tron(DiscreteRules):
    """A position is max's cell, min's, and the trails as bits. A state has a plane for each."""

    rows: int
    columns: int

    name, actions = "tron", (4, 4)

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @property
    def clock(self) -> dict[str, Any]:
        return {"horizon": self.cells // 2 + 1}

    @property
    def starts(self) -> Ints:
        width = self.columns
        first = np.array([0, width + 1, 1, width])
        second = self.cells - 1 - np.array([0, width + 1, width + 2, 2 * width + 1])
        return np.column_stack([first, second, 1 << first | 1 << second])

    @property
    def ranges(self) -> list[range]:
        return [range(self.cells), range(self.cells), range(1 << self.cells)]

    def move(self, positions: Ints, a: Ints, b: Ints, chance: Ints) -> Outcome:
        trails, heads, crashed = positions[:, 2], [], []
        for seat, actions in enumerate((a, b)):
            row = positions[:, seat] // self.columns + _MOVES[actions, 0]
            column = positions[:, seat] % self.columns + _MOVES[actions, 1]
            inside = (row >= 0) & (row < self.rows) & (column >= 0) & (column < self.columns)
            heads.append(np.where(inside, row * self.columns + column, positions[:, seat]))
            crashed.append(trails >> heads[seat] & 1)
        over = (crashed[0] | crashed[1] | (heads[0] == heads[1])) == 1
        after = np.column_stack([*heads, trails | 1 << heads[0] | 1 << heads[1]])
        return after, crashed[1] - crashed[0], over

    def shown(self, positions: Ints) -> Array:
        planes = np.column_stack([1 << positions[:, :2], positions[:, 2]])
        return (planes[:, :, None] >> np.arange(self.cells) & 1).reshape(-1, 3 * self.cells)

    def read(self, states: Array) -> Ints:
        planes = super().read(states).reshape(-1, 3, self.cells)
        trails = planes[:, 2] @ (1 << np.arange(self.cells))
        return np.column_stack([planes[:, :2].argmax(axis=2), trails])


@dataclass(frozen=True)
class _Gate(DiscreteRules):
    """A position is the guard's place and speed, the runner's, his distance, and the steps left.

    Max guards, and pushes left, not at all or right; one time in three he slips and does not push.
    Min's six actions are those pushes while he waits, and then while he advances.
    """

    width: int
    length: int
    spare: int
    reach: int

    name, actions, chances = "gate", (3, 6), 3

    @property
    def clock(self) -> dict[str, Any]:
        return {"horizon": self.length + self.spare}

    @property
    def starts(self) -> Ints:
        rest = 0, self.length, self.length + self.spare
        return np.array([(self.width // 2, 0, place, *rest) for place in range(self.width)])

    @property
    def ranges(self) -> list[range]:
        places, steps = range(self.width), range(self.length + self.spare + 1)
        return [places, range(-2, 3), places, range(-1, 2), steps, steps]

    def move(self, positions: Ints, a: Ints, b: Ints, chance: Ints) -> Outcome:
        guard = self._slid(positions[:, :2], np.where(chance == 2, 0, a - 1), fastest=2)
        runner = self._slid(positions[:, 2:4], b % 3 - 1, fastest=1)
        distance, left = positions[:, 4] - b // 3, positions[:, 5] - 1
        through = (distance == 0) & (abs(guard[0] - runner[0]) > self.reach)
        over = (distance == 0) | (left < distance)
        return np.column_stack([*guard, *runner, distance, left]), over - 2.0 * through, over

    def _slid(self, motion: Ints, push: Ints, fastest: int) -> tuple[Ints, Ints]:
        place, speed = motion.T
        moved = (place + (speed + push).clip(-fastest, fastest)).clip(0, self.width - 1)
        return moved, moved - place
