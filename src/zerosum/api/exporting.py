"""`export`: games, policies, values and reports as files that other programs open."""

from pathlib import Path
from typing import Any

from zerosum.api.loading import load
from zerosum.errors import InputError
from zerosum.games import Playable, Policy
from zerosum.interop.files.writing import game_nfg, game_rows, policy_rows, value_rows
from zerosum.options import check_names
from zerosum.planning import Solution, solve
from zerosum.results.folders import PathName
from zerosum.results.run import Run
from zerosum.results.saved_games import AbsentGame
from zerosum.results.saved_policies import AbsentPolicy
from zerosum.storage.folder import Folder
from zerosum.storage.text import csv_bytes

_CONTENTS = ("game", "policy", "values")


def export(source: Any, file: PathName, what: str | None = None) -> None:
    """Write a game, its policies or its values as a file that other programs open.

    Args:
        source: A game or its name, a `Solution`, a `Run` or a `Policy`. A game is solved if its
            policies, values or report are asked for.
        file: A new .csv file; or .nfg for a game of one step, or .html for a report.
        what: "game", "policy" or "values". By default a game gives its table, and the others their
            policies.

    Returns:
        None.

    Example:
        >>> zs.export("big-match", "big-match.csv")
        >>> print(round(zs.solve("big-match.csv").value, 6))
        50.0
    """
    path = Path(file)
    suffix = path.suffix.lower()
    check_names("kind of file to export", [suffix], [".csv", ".nfg", ".html"])
    check_names("content to export", [] if what is None else [what], _CONTENTS)
    if what is not None and suffix != ".csv" and (suffix, what) != (".nfg", "game"):
        raise InputError(f"the {what} can be written as .csv, but not as {suffix}")
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten: name a new file")
    if not isinstance(source, Run | Solution | Policy):
        source = load(source)
    data = _content(source, suffix, what)
    with Folder(path.parent).writing(path.name) as opened:
        opened.write(data)


def _content(source: Any, suffix: str, what: str | None) -> bytes:
    is_result = isinstance(source, Run | Solution)
    if suffix == ".nfg":
        return game_nfg(_known(source)).encode()
    if suffix == ".html":
        from zerosum.report.result_page import report_page

        return report_page(source if is_result else solve(_known(source))).encode()
    if what == "values":
        return csv_bytes(value_rows(source if type(source) is Solution else solve(_known(source))))
    if isinstance(source, Policy) and what != "game":
        return csv_bytes(policy_rows(None, [source]))
    if what == "game" or (what is None and not is_result):
        return csv_bytes(game_rows(_known(source)))
    result = source if is_result else solve(_known(source))
    if isinstance(result.max_policy, AbsentPolicy):
        raise result.max_policy.reason
    return csv_bytes(policy_rows(result.game, [result.max_policy, result.min_policy]))


def _known(source: Any) -> Playable:
    game = source.game if isinstance(source, Run | Solution) else source
    if isinstance(game, AbsentGame):
        game.refuse()
    if not game.known:
        raise InputError(f"this needs a Game, whose rules are known, not {game!r}")
    return game
