"""`export`: games, policies, values and reports as files that other programs open."""

from typing import Any

from zerosum.api.loading import load
from zerosum.report.exports import Source, check_kind, content, new_file
from zerosum.results.folders import PathName
from zerosum.storage.folder import Folder


def export(
    source: Any, file: PathName, what: str | None = None, *, seat: str | None = None
) -> None:
    """Write a game, its policies or its values as a file that other programs open.

    The tables are these, and a `step` column is left out where nothing depends on it:

    - "game": a game table, with its horizon and start. Random rewards are written as their means.
      Where the dynamics depend on the step, states are named like `2 at step 3`.
    - "policy": `player, step, state, action, probability`, for the actions that are played.
    - "values": `step, state, value`, under best play.
    - "alternatives": each action's loss, and the range of its probability.

    A table may have about a million rows, as many as a spreadsheet opens. Probabilities are written
    exactly, and are never read back as rounded. In CSV, a label that a spreadsheet would run or
    convert, such as `=A1`, `007` or `1/2`, gets a leading apostrophe, which `load` drops. A
    workbook stores labels as text, and its version in a hidden sheet.

    Args:
        source: A game or its name, a `Solution`, a `Run` or a `Policy`; or what `vary` or `exploit`
            returned. A game is solved if anything but its own table is asked for.
        file: A new .csv or .xlsx file; or .nfg for a game of one step, .html for a report, .onnx
            for one seat of a neural run, or .png, .svg or .pdf for the plot of `vary` or `exploit`.
        what: "game", "policy", "values" or "alternatives". By default a workbook of a solved game
            has the last three; otherwise a game gives its table, and the others their policies.
        seat: Whose policy an .onnx file holds: "max", the default, or "min".

    Returns:
        None.

    Example:
        >>> zs.export("big-match", "big-match.csv")
        >>> print(round(zs.solve("big-match.csv").value, 6))
        50.0
    """
    path = new_file(file)
    check_kind(path.suffix.lower(), what, seat)
    if not isinstance(source, Source):
        source = load(source)
    data = content(source, path.suffix.lower(), what, seat)
    with Folder(path.parent).writing(path.name) as opened:
        opened.write(data)
