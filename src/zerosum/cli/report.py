"""report."""

from pathlib import Path

from zerosum.cli.arguments import NO_OPTIONS, GameOptions, Json, LearnedWith
from zerosum.cli.output import print_written, progress_bar, working


def report(
    folder: Path,
    /,
    *,
    game: str | None = None,
    learned_with: LearnedWith = None,
    json: Json = False,
    options: GameOptions = NO_OPTIONS,
) -> None:
    """Write report.html, one self-contained page, into a folder of results.

    With --json it prints file.

    Parameters
    ----------
    folder
        What solve, learn or sweep wrote with --out; or a policy's .csv file, with --game.
    game
        The folder's GAME, where the folder cannot hold it: a simulator, or a very large table.
    """
    from zerosum.storage.folder import Folder

    with working(), progress_bar("reporting"):
        if not folder.is_file() and Folder(folder).read_manifest().get("kind") == "study":
            from zerosum.studies.study_report import write_study_report

            page = write_study_report(folder)
        else:
            from zerosum.report.result_page import write_report
            from zerosum.results.opening import own_code

            loaded = game and options.load(game)
            page = write_report(folder, loaded, options.encoding, **own_code(learned_with))
    print_written(page, json)
