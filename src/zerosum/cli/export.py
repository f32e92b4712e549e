"""export."""

from pathlib import Path
from typing import Literal

import zerosum as zs
from zerosum.cli.arguments import NO_OPTIONS, GameOptions, Json, LearnedWith
from zerosum.cli.output import print_written, working


def export(
    source: str,
    file: Path,
    /,
    *,
    what: Literal["game", "policy", "values", "alternatives"] | None = None,
    seat: Literal["max", "min"] | None = None,
    game: str | None = None,
    learned_with: LearnedWith = None,
    json: Json = False,
    options: GameOptions = NO_OPTIONS,
) -> None:
    """Write a game, its policies or its values as a file that other programs open.

    With --json it prints file.

    Parameters
    ----------
    source
        A GAME, or a folder written with --out.
    file
        A new .csv or .xlsx file; or .nfg for a game of one step, .html for a report, or .onnx for
        one seat of a neural run.
    what
        By default a .csv file gets a GAME's table or a folder's policies, and a workbook of a
        solved game gets the other three.
    seat
        Whose policy an .onnx file holds; by default max's.
    game
        The folder's GAME, where the folder cannot hold it.
    """
    from zerosum.results.opening import open_run, own_code
    from zerosum.storage.folder import MANIFEST

    with working():
        if Path(source, MANIFEST).is_file():
            found = open_run(source, options.load(game) if game else None, **own_code(learned_with))
        else:
            found = options.load(source)
        zs.export(found, file, what, seat=seat)
    print_written(file, json)
