"""Backups, solving, best responses and evaluation on a known game."""

from zerosum.planning.responses import (
    BestResponse,
    Report,
    best_response,
    expected_return,
    game_value,
    report,
    worst_case,
)
from zerosum.planning.solution import Solution
from zerosum.planning.solving import solve

__all__ = [
    "BestResponse",
    "Report",
    "Solution",
    "best_response",
    "expected_return",
    "game_value",
    "report",
    "solve",
    "worst_case",
]
