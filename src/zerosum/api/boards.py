"""Recognises games on a grid: states that begin with both players' (row, column)."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from zerosum.catalog import soccer
from zerosum.catalog.grid import MOVES
from zerosum.games import END, SEAT_NAMES, SEATS, SIGNS, Playable, UniformPolicy, play

Cell = tuple[int, int]

_LONGEST_SIDE = 16
_EPISODES, _SAMPLED_STATES = 300, 3000
_OPENSPIEL_SOCCER = re.compile(r"([.aAbBO]{5}\n){4}")
_MARKS = "XO"
_DIRECTIONS: dict[Cell | None, str] = {shift: name for name, shift in MOVES.items()}


class Position(NamedTuple):
    cells: tuple[Cell, Cell]
    ball: Cell | str | None  # in soccer, a cell or the name of the seat that holds it
    rest: tuple[Any, ...]  # whatever else the state holds


@dataclass(frozen=True)
class Board:
    rows: int
    columns: int
    goal_rows: tuple[int, ...]  # empty unless the game is soccer
    moves: tuple[dict[Any, Cell], ...]  # where each seat's actions lead; the others stand still
    walls: bool  # whether a move off the board stands still

    def shift(self, seat: int, cell: Cell, action: Any) -> Cell:
        """Where the action leads from that cell."""
        shift = self.moves[seat].get(action, (0, 0))
        shot = cell[0] in self.goal_rows and shift == (0, SIGNS[seat])
        return (0, 0) if self.walls and self.leaves(cell, shift) and not shot else shift

    def leaves(self, cell: Cell, shift: Cell) -> bool:
        return not (0 <= cell[0] + shift[0] < self.rows and 0 <= cell[1] + shift[1] < self.columns)

    def position(self, state: Any) -> Position | None:
        return _position(state, bool(self.goal_rows))

    def direction(self, seat: int, action: Any) -> str | None:
        """A word for an action that is only a number."""
        return _DIRECTIONS.get(self.moves[seat].get(action)) if isinstance(action, int) else None

    def text(self, state: Any) -> str | None:
        """For the terminal. Max is X, min is O, and * is the ball."""
        if (position := self.position(state)) is None:
            return None
        marks: dict[Any, str] = defaultdict(str, {position.ball: "*"})
        for seat in SEATS:
            marks[position.cells[seat]] += _MARKS[seat] + "*" * (position.ball == SEAT_NAMES[seat])
        lines = []
        for row in range(self.rows):
            edge = " " if row in self.goal_rows else "|"
            cells = "".join(f" {marks[row, column] or '.':<2}" for column in range(self.columns))
            lines.append(f"{edge}{cells}{edge}".rstrip())
        border = "+" + "---" * self.columns + "+"
        return "\n".join([border, *lines, border, *map(str, position.rest)])

    def legend(self) -> str:
        ball = " * is the ball; X attacks the right goal." * bool(self.goal_rows)
        return f"X is max and O is min.{ball}"


def board_of(game: Playable) -> Board | None:
    """Actions go by where they are seen to lead in random play, whatever they are called."""
    environment, rng = game.environment(), np.random.default_rng(0)
    is_soccer = bool(re.match(r"soccer\b|markov_soccer\b", game.fingerprint))
    spec = environment.spec
    if spec.vector_size or not _position(environment.reset(1, rng).items()[0], is_soccer):
        return None
    played = next(
        play(environment, (UniformPolicy(spec, 0), UniformPolicy(spec, 1)), _EPISODES, rng)
    )
    met = [_position(state, is_soccer) for state in played.view.items()]
    sample = np.linspace(0, len(spec.states) - 1, _SAMPLED_STATES).astype(int).tolist()
    listed = [_position(spec.states[code], is_soccer) for code in set(sample)]
    cells = np.array([position.cells for position in met + listed if position]).reshape(-1, 2)
    if cells.min() < 0 or cells.max() >= _LONGEST_SIDE:
        return None
    moves, tries = [], []
    for seat in SEATS:
        shifts: dict[Any, Counter[Cell]] = defaultdict(Counter)
        for source, target, code in zip(
            played.source, played.target, played.actions[seat].tolist(), strict=True
        ):
            if (before := met[source]) is None:
                continue
            action, cell = spec.actions[seat][code], before.cells[seat]
            after = None if target == END else met[target]
            tries.append((seat, action, cell, after is not None and after.cells[seat] == cell))
            if after is not None:
                shifts[action][after.cells[seat][0] - cell[0], after.cells[seat][1] - cell[1]] += 1
        moves.append({action: _usual_shift(seen) for action, seen in shifts.items()})
    if not any(shift != (0, 0) for own in moves for shift in own.values()):
        return None
    if is_soccer:
        return Board(soccer.ROWS, soccer.COLUMNS, soccer.GOAL_ROWS, tuple(moves), walls=True)
    rows, columns = (cells.max(axis=0) + 1).tolist()
    board = Board(rows, columns, (), tuple(moves), walls=False)
    stopped = [
        stayed
        for seat, action, cell, stayed in tries
        if board.leaves(cell, board.shift(seat, cell, action))
    ]
    return replace(board, walls=sum(stopped) > 0.8 * len(stopped))


def _usual_shift(seen: Counter[Cell]) -> Cell:
    """Walls stop many a move, and wind may shift a player who stands; neither is the action."""
    moved = Counter({shift: count for shift, count in seen.items() if shift != (0, 0)})
    for shift, count in moved.most_common(1):
        if 2 * count > moved.total() and 10 * count > seen.total():
            return shift
    return 0, 0


def _position(state: Any, is_soccer: bool) -> Position | None:
    if is_soccer and isinstance(state, str) and _OPENSPIEL_SOCCER.match(state):
        found = {mark: divmod(at, 6) for at, mark in enumerate(state[:24])}
        first, second = (found.get(mark) or found[mark.lower()] for mark in "AB")
        return Position((first, second), found.get("O") or SEAT_NAMES["B" in found], ())
    if not (isinstance(state, tuple) and len(state) >= 2 and all(map(_is_cell, state[:2]))):
        return None
    cells = state[0], state[1]
    return Position(cells, state[2], ()) if is_soccer else Position(cells, None, state[2:])


def _is_cell(part: Any) -> bool:
    return isinstance(part, tuple) and len(part) == 2 and all(isinstance(x, Integral) for x in part)
