"""What `export` writes for each kind of source and file."""

import io
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from zerosum.analysis.exploiting import Exploitation
from zerosum.analysis.variation import Variation
from zerosum.errors import InputError
from zerosum.evaluation.exact import known_game
from zerosum.games import Playable, Policy
from zerosum.games.spec import check_seat
from zerosum.interop.files.writing import (
    MAX_ROWS,
    Row,
    check_rows,
    game_nfg,
    game_rows,
    policy_rows,
    value_rows,
)
from zerosum.interop.files.xlsx import workbook_bytes
from zerosum.options import check_names
from zerosum.planning import Solution, solve
from zerosum.report.tables import alternative_rows, as_sheet, log_sheets
from zerosum.results.folders import PathName
from zerosum.results.log_run import LogRun
from zerosum.results.opening import present_policies
from zerosum.results.run import Run
from zerosum.storage.text import csv_bytes

Source = Run | Solution | Policy | Exploitation | Variation  # besides a game
TABLES, _PLOTS = (".csv", ".xlsx"), (".png", ".svg", ".pdf")
CHARTS = (*_PLOTS, ".html")
_KINDS = (*TABLES, ".nfg", ".html", ".onnx", *_PLOTS)
_SHEETS = {"policy": "policies", "values": "values", "alternatives": "alternatives"}
_HOLDS = {".csv": ("game", *_SHEETS), ".xlsx": (*_SHEETS,), ".nfg": ("game",), ".onnx": ("policy",)}


def new_file(file: PathName, kinds: Collection[str] = _KINDS) -> Path:
    check_names("kind of file to export", [(path := Path(file)).suffix.lower()], kinds)
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten: name a new file")
    return path


def check_kind(suffix: str, what: str | None, seat: Any) -> None:
    """Refuses a kind of file that cannot hold `what`."""
    check_names("content to export", [] if what is None else [what], _HOLDS[".csv"])
    if seat is not None and suffix != ".onnx":
        raise InputError(f"seat is for .onnx alone, not for {suffix}")
    if what is not None and what not in _HOLDS.get(suffix, ()):
        raise InputError(f"the {what} can be written as .csv, but not as {suffix}")


def content(source: Any, suffix: str, what: str | None, seat: Any) -> bytes:
    if isinstance(source, Exploitation | Variation):
        return _answer(source, suffix, what)
    is_result = isinstance(source, Run | Solution)
    if suffix in _PLOTS:
        raise InputError(f"only what vary or exploit returned can be written as {suffix}")
    if suffix == ".onnx":
        policy = _policy_of(source, seat)
        from zerosum.interop.onnx.model import model_of  # an extra

        return model_of(policy)
    if suffix == ".nfg":
        return game_nfg(_known(source)).encode()
    if suffix == ".html":
        from zerosum.report.result_page import report_page  # Matplotlib is slow to load

        return report_page(source if is_result else _solved(source)).encode()
    if suffix == ".xlsx":
        return _workbook(source, what)
    usual = "policy" if is_result or isinstance(source, Policy) else "game"
    return csv_bytes(_table(source, what or usual))


def _table(source: Any, what: str) -> Iterable[Row]:
    if what == "game":
        return game_rows(_known(source))
    if what != "policy":
        return (value_rows if what == "values" else alternative_rows)(_solved_for_rows(source))
    if isinstance(source, Policy):
        return policy_rows(None, [source])
    result = source if isinstance(source, Run) else _solved_for_rows(source)
    return policy_rows(result.game, present_policies(result))


def _workbook(source: Any, what: str | None) -> bytes:
    """Values and alternatives are those of best play, so they go only with a solution."""
    if isinstance(source, LogRun) and what is None:
        return workbook_bytes(log_sheets(source))
    learned = isinstance(source, Policy) or (
        isinstance(source, Run) and source.settings.get("algorithm") != "solve"
    )
    contents = [what or "policy"]
    if not (learned or what):
        source = _solved_for_rows(source)
        contents += ["values"] if source.average else ["values", "alternatives"]
    game = source.game if isinstance(source, Run | Solution) else source
    named = None if isinstance(game, Policy) else game
    return workbook_bytes({_SHEETS[x]: as_sheet(list(_table(source, x)), named) for x in contents})


def _answer(source: Exploitation | Variation, suffix: str, what: str | None) -> bytes:
    """A table, a plot or a page."""
    check_names("kind of file for this result", [suffix], (*TABLES, *CHARTS))
    is_reply = isinstance(source, Exploitation)
    check_names("content of this result", [what] if what else [], ["policy"] * is_reply)
    if suffix in TABLES:
        if isinstance(source, Exploitation):
            rows = policy_rows(source.frontier.game, [source.policy])
            sheets = {"policies": as_sheet(rows, source.frontier.game)}
        else:
            sheets = {"values": (rows := source.rows())}
        return csv_bytes(rows) if suffix == ".csv" else workbook_bytes(sheets)
    from zerosum.display.what_ifs import gain_figure, variation_figure  # slow to load
    from zerosum.report.answers import exploitation_page, variation_page

    if suffix == ".html":
        if isinstance(source, Exploitation):
            return exploitation_page(source).encode()
        return variation_page(source).encode()
    file = io.BytesIO()
    (gain_figure if is_reply else variation_figure)(source).savefig(file, format=suffix[1:])
    return file.getvalue()


def _policy_of(source: Any, seat: Any) -> Policy:
    if isinstance(source, Run | Solution):
        return present_policies(source)[check_seat("max" if seat is None else seat)]
    if not isinstance(source, Policy):
        raise InputError(f"only a run or a policy can be written as .onnx, not {source!r}")
    if seat is not None and check_seat(seat) != source.seat:
        raise InputError(f"seat is {seat!r}, but this is {source!r}")
    return source


def _solved_for_rows(source: Any) -> Solution:
    """Every state of rules with levels gets a row, so too many are refused before the solve."""
    if not isinstance(source, Solution) and (game := _known(source)).schedule().blocks_of:
        check_rows("solution", len(game.spec.states), MAX_ROWS)
    return _solved(source)


def _solved(source: Any) -> Solution:
    if isinstance(source, Solution):
        return source
    average = isinstance(source, Run) and bool(source.settings.get("average"))
    return solve(_known(source), average=average)


def _known(source: Any) -> Playable:
    game = source.game if isinstance(source, Run | Solution) else source
    if isinstance(game, Policy):
        raise InputError(f"this needs a Game, whose rules are known, not {game!r}")
    return known_game(game)
