"""The sheets of a workbook, under the players' own names."""

from collections.abc import Sequence
from functools import lru_cache

from zerosum.analysis.stage_games import all_stages, with_ranges
from zerosum.games import SEAT_NAMES, SEATS, Playable
from zerosum.interop.files.layout import VERSION_COLUMN
from zerosum.interop.files.names import name_of
from zerosum.interop.files.writing import MAX_ROWS, Row, check_rows, policy_rows, versioned
from zerosum.planning import Solution
from zerosum.results.log_run import LogRun
from zerosum.results.opening import present_policies

_HEADER = ("player", "step", "state", "action", "optimal probability", "loss", "lowest", "highest")


def alternative_rows(solution: Solution) -> list[Row]:
    """One row for each action of a player who has a choice."""
    spec, count = solution.game.spec, 0
    check_rows("table of alternatives", sum(len(x) for _, x in solution.values.values()), MAX_ROWS)
    for _, block in solution.game.schedule().blocks():
        count += 0 if block.chance else sum(len(own.values) for own in block.legal)
        check_rows("table of alternatives", count, MAX_ROWS)
    stages = all_stages(solution)
    states = [name_of(spec.states.key_of(stage.code)) for stage in stages]
    games, named = with_ranges(solution, stages), lru_cache(None, typed=True)(name_of)
    rows = [
        (SEAT_NAMES[seat], game.step, state, named(spec.actions[seat].key_for(action)), *figures)
        for seat in SEATS
        for state, game in zip(states, games, strict=True)
        if len(game.choices[seat]) > 1
        for action, *figures in game.choices[seat]
    ]
    return versioned(_HEADER, rows)


def as_sheet(rows: Sequence[Row], game: Playable | None) -> list[Row]:
    """A table that was made for CSV, less its column for the version."""
    header, *body = (row[:-1] for row in rows) if rows[0][-1] == VERSION_COLUMN else rows
    if header[0] == "player" and game is not None:
        body = [(game.players[SEAT_NAMES.index(player)], *rest) for player, *rest in body]
    return [header, *body]


def log_sheets(run: LogRun) -> dict[str, list[Row]]:
    """The cautious policies, the habits, and the moves that most widen the bounds."""
    pairs = {"policies": present_policies(run), "habits": run.habits}
    sheets = {name: as_sheet(policy_rows(None, pair), run.game) for name, pair in pairs.items()}
    moves = [(*map(name_of, move[:3]), *move[3:]) for move in run.limiting]
    return sheets | {"limiting": [("state", *run.game.players, "plays", "share"), *moves]}
