"""How a game is shown in reports and in play. A game declares it, as `game.drawing`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

from zerosum.errors import InputError
from zerosum.games.spec import SEAT_NAMES, SIGNS, check_count

Cell = tuple[int, int]  # (row, column), from the top left

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1), "stand": (0, 0)}
LONGEST_SIDE = 16  # beyond it, a cell is too small for its arrows


class Drawing:
    """Shows states and actions as they are. A subclass puts them in words."""

    def caption(self, state: Any) -> Any:
        """Text, or the state itself if it says enough."""
        return f"state {state}" if isinstance(state, Integral) else state

    def action_name(self, seat: int, action: Any) -> str | None:
        """A word for an action that is only a number."""
        return None


class Placement(NamedTuple):
    """What a state puts on a board."""

    cells: tuple[Cell, Cell]  # max's and min's
    ball: Cell | str | None  # a cell, or the name of the seat that holds it
    rest: tuple[Any, ...]  # whatever else the state holds


@dataclass(frozen=True)
class Board(Drawing):
    """Draws a game on a grid, in reports and in play. Set it as `game.drawing`.

    The game's states must begin with both players' (row, column). Others are shown as text.

    Args:
        rows: The height of the grid, at most 16.
        columns: Its width, at most 16.
        moves: The (rows down, columns right) of each action. By default the actions are "up",
            "down", "left" and "right". Any action that is not listed stands still.
        walls: Whether a move off the grid stands still.
        goal_rows: For a ball game, the rows with a goal at either end; max attacks the right one.
            A state's third part is then the ball: a cell, or "max" or "min" for its holder.

    Example:
        >>> game = zs.load("pursuit:size=3")
        >>> game.drawing = zs.Board(3, 3)
        >>> game.drawing.caption(((0, 0), (2, 1)))
        'max (0, 0), min (2, 1)'
    """

    rows: int
    columns: int
    moves: Mapping[Any, Cell] = field(default_factory=MOVES.copy, hash=False)
    walls: bool = True
    goal_rows: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_count("rows", self.rows, most=LONGEST_SIDE)
        check_count("columns", self.columns, most=LONGEST_SIDE)
        if not (isinstance(self.moves, Mapping) and all(map(_is_pair, self.moves.values()))):
            raise InputError(f"moves must give each action a tuple (down, right): {self.moves!r}")

    def placement(self, state: Any) -> Placement | None:
        """None for a state that is not on the board."""
        parts = 3 if self.goal_rows else 2
        if not (isinstance(state, tuple) and len(state) >= parts):
            return None
        if not all(_is_pair(cell) and self._holds(*cell) for cell in state[:2]):
            return None
        return Placement((state[0], state[1]), state[2] if self.goal_rows else None, state[parts:])

    def shift(self, seat: int, cell: Cell, action: Any) -> Cell:
        """Where the action leads from that cell."""
        down, right = shift = self.moves.get(action, (0, 0))
        shot = cell[0] in self.goal_rows and shift == (0, SIGNS[seat])
        stopped = self.walls and not shot and not self._holds(cell[0] + down, cell[1] + right)
        return (0, 0) if stopped else shift

    def caption(self, state: Any) -> Any:
        if (placed := self.placement(state)) is None:
            return super().caption(state)
        cells = [f"{seat} {cell}" for seat, cell in zip(SEAT_NAMES, placed.cells, strict=True)]
        text = ", ".join([*cells, *map(str, placed.rest)])
        if placed.ball in SEAT_NAMES:
            return f"{text}\n{placed.ball} has the ball"
        return text if placed.ball is None else f"{text}\nball {placed.ball}"

    def action_name(self, seat: int, action: Any) -> str | None:
        directions: dict[Cell | None, str] = {shift: name for name, shift in MOVES.items()}
        return directions.get(self.moves.get(action)) if isinstance(action, Integral) else None

    def _holds(self, row: int, column: int) -> bool:
        return 0 <= row < self.rows and 0 <= column < self.columns


def _is_pair(part: Any) -> bool:
    return isinstance(part, tuple) and len(part) == 2 and all(isinstance(x, Integral) for x in part)
