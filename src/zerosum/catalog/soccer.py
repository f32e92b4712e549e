"""Littman's grid soccer, with the rules of OpenSpiel's markov_soccer.

A state is (max's cell, min's cell, ball). A cell is (row, column). The ball is a cell, or "max" or
"min" once a player holds it. Max attacks the right edge, min the left.
"""

from zerosum.games import SEAT_NAMES, SIGNS, Game
from zerosum.games.drawing import MOVES, Board

ROWS, COLUMNS = 4, 5
GOAL_ROWS = (1, 2)

Cell = tuple[int, int]
State = tuple[Cell, Cell, Cell | str]


def soccer(horizon: int | None = 20, discount: float | None = None) -> Game:
    """Grid soccer: both move at once, in random order, and a goal ends the game."""
    start = {((2, 1), (1, 3), ball): 0.5 for ball in ((1, 2), (2, 2))}
    game = Game.from_rules(start, _actions, _outcomes, horizon, discount=discount)
    game.drawing = Board(ROWS, COLUMNS, goal_rows=GOAL_ROWS)
    return game


def _actions(state: State) -> tuple[list[str], list[str]]:
    return list(MOVES), list(MOVES)


def _outcomes(state: State, a: str, b: str) -> list[tuple[float, State | None, float]]:
    max_first, min_first = _in_turn(state, (0, a), (1, b)), _in_turn(state, (1, b), (0, a))
    if max_first == min_first:
        return [(1.0, *max_first)]
    return [(0.5, *max_first), (0.5, *min_first)]


def _in_turn(state: State, *moves: tuple[int, str]) -> tuple[State | None, float]:
    cells, ball = [state[0], state[1]], state[2]
    for seat, move in moves:
        down, right = MOVES[move]
        row, column = target = cells[seat][0] + down, cells[seat][1] + right
        holding = ball == SEAT_NAMES[seat]
        if holding and row in GOAL_ROWS and column == (COLUMNS, -1)[seat]:
            return None, SIGNS[seat]
        if target == cells[1 - seat]:
            ball = SEAT_NAMES[1 - seat] if holding else ball
        elif 0 <= row < ROWS and 0 <= column < COLUMNS:
            cells[seat] = target
            ball = SEAT_NAMES[seat] if target == ball else ball
    return (cells[0], cells[1], ball), 0.0
