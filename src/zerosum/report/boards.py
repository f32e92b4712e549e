"""Pictures of strategies on a board."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrow, Rectangle

from zerosum.analysis.stage_games import values_of
from zerosum.display.pages import COLOURS, INK, LINE
from zerosum.display.situations import Situation
from zerosum.games import SEAT_NAMES, SEATS, SIGNS, Policy
from zerosum.games.drawing import Board, Cell, Placement
from zerosum.planning import Solution
from zerosum.report.key_states import situation_at

_MOST_SCANNED_STATES = 100_000  # a larger game gets no field: each state is looked at in Python

Strategy = Mapping[Any, float]


def position_figure(board: Board, position: Placement, strategies: Sequence[Strategy]) -> Figure:
    figure = Figure(figsize=(2.6, 2.6 * _proportion(board)))
    draw_position(figure.add_axes((0, 0, 1, 1)), board, position, strategies)
    return figure


def draw_position(
    axes: Any, board: Board, position: Placement, strategies: Sequence[Strategy]
) -> None:
    """Both players, with an arrow for each move that they may make."""
    _draw_board(axes, board)
    for seat in SEATS:
        _draw_strategy(axes, board, seat, position.cells[seat], strategies[seat], 0.2, 0.66)
    _draw_pieces(axes, position, SEATS)


def field_figure(
    board: Board, solution: Solution, policy: Policy, situation: Situation
) -> Figure | None:
    figure = Figure(figsize=(4.9, 4.1 * _proportion(board) + 0.15), layout="constrained")
    if (shading := draw_field(figure.subplots(), board, solution, policy, situation)) is None:
        return None
    label = f"value to {SEAT_NAMES[policy.seat]}"
    figure.colorbar(shading, shrink=0.8, pad=0.02, label=label).ax.set_frame_on(False)
    return figure


def draw_field(
    axes: Any, board: Board, solution: Solution, policy: Policy, situation: Situation
) -> Any:
    """What one player would do on each cell with the ball, were all else as in the situation.

    Returns the shading of the cells, or None if there is nothing to show.
    """
    game, seat, here = solution.game, policy.seat, board.placement(situation.state())
    if here is None or len(game.spec.states) > _MOST_SCANNED_STATES:  # before a table is built
        return None
    if len(game.table) > _MOST_SCANNED_STATES:
        return None
    shown = np.full((board.rows, board.columns), np.nan)
    values = values_of(solution, game.table.codes, situation.step)
    if board.goal_rows:
        here = here._replace(ball=SEAT_NAMES[seat])
    fixed = here.cells[1 - seat], here.ball, here.rest
    for node in np.flatnonzero(np.isfinite(values)).tolist():
        there = board.placement(game.spec.states[int(game.table.codes[node])])
        alike = there is not None and (there.cells[1 - seat], there.ball, there.rest) == fixed
        if there is not None and alike and there.cells[0] != there.cells[1]:
            shown[there.cells[seat]] = SIGNS[seat] * values[node]
            strategy = situation_at(game, node, situation.step).strategy(policy)
            _draw_strategy(axes, board, seat, there.cells[seat], strategy, 0.0, 0.46)
    if np.isfinite(shown).sum() < 2:
        return None
    low, high = np.nanmin(shown), np.nanmax(shown)
    high = max(high, low + 1e-6 * max(abs(low), 1e-3))
    edges = np.arange(board.columns + 1) - 0.5, np.arange(board.rows + 1) - 0.5
    mesh = axes.pcolormesh(*edges, shown, cmap=_tints(seat), vmin=low, vmax=high, zorder=0)
    _draw_board(axes, board)
    _draw_pieces(axes, here, [1 - seat])
    return mesh


def _tints(seat: int) -> Any:
    return LinearSegmentedColormap.from_list("tints", ["#fbfcfd", ("#9cc2f5", "#f8bf9c")[seat]])


def _proportion(board: Board) -> float:
    return min((board.rows + 0.4) / (board.columns + 2 * _margin(board)), 1.3)


def _margin(board: Board) -> float:
    return 0.3 if board.goal_rows else 0.2


def _draw_board(axes: Any, board: Board) -> None:
    right, bottom = board.columns - 0.5, board.rows - 0.5
    axes.vlines(np.arange(board.columns + 1) - 0.5, -0.5, bottom, color=LINE, linewidth=0.8)
    axes.hlines(np.arange(board.rows + 1) - 0.5, -0.5, right, color=LINE, linewidth=0.8)
    # Each goal has the colour of the player who defends it.
    for left, colour in zip((-0.66, right), COLOURS, strict=True) if board.goal_rows else ():
        corner = left, board.goal_rows[0] - 0.5
        axes.add_patch(
            Rectangle(corner, 0.16, len(board.goal_rows), color=colour, alpha=0.45, lw=0)
        )
    margin = _margin(board)
    axes.set(xlim=(-0.5 - margin, right + margin), ylim=(bottom + 0.2, -0.7), aspect="equal")
    axes.set_axis_off()


def _draw_pieces(axes: Any, position: Placement, seats: Sequence[int]) -> None:
    ball: Any = position.ball
    for seat in seats:
        row, column = position.cells[seat]
        axes.add_patch(Circle((column, row), 0.22, color=COLOURS[seat], zorder=3))
        if ball == SEAT_NAMES[seat]:
            ball = row + 0.19, column + 0.19
    if isinstance(ball, tuple):
        axes.add_patch(Circle(ball[::-1], 0.11, facecolor="white", edgecolor=INK, zorder=4))


def _draw_strategy(
    axes: Any, board: Board, seat: int, cell: Cell, strategy: Strategy, start: float, reach: float
) -> None:
    """An arrow grows with its probability. A ring is the probability of standing still."""
    shifts: dict[Cell, float] = defaultdict(float)
    for action, chance in strategy.items():
        shifts[board.shift(seat, cell, action)] += chance
    centre, colour = np.array(cell[::-1], dtype=float), COLOURS[seat]
    for shift, chance in shifts.items():
        size = chance**0.5
        if chance < 0.02:
            continue
        if shift == (0, 0):
            radius = start + 0.04 + (0.1 if start else 0.16) * size
            ring = Circle(cell[::-1], radius, fill=False, color=colour, lw=0.5 + 2 * chance)
            axes.add_patch(ring)
            continue
        direction = np.array(shift[::-1]) / np.hypot(*shift)
        arrow = FancyArrow(
            *(centre + start * direction),
            *((reach - start) * (0.3 + 0.7 * size) * direction),
            width=0.09 * size,
            head_width=0.07 + 0.18 * size,
            head_length=0.06 + 0.13 * size,
            length_includes_head=True,
            color=colour,
            linewidth=0,
            zorder=2,
        )
        axes.add_patch(arrow)
