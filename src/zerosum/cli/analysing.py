"""What `solve` prints for --state, --sensitivities and --vary."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import zerosum as zs
from zerosum.cli.arguments import GameOptions
from zerosum.cli.output import print_json, print_table, print_text, progress_bar, working

if TYPE_CHECKING:
    from zerosum.analysis import Sensitivities, StageGame

_MOST_COLUMNS = 12  # of a printed table; --json has them all


def print_stage(stage: "StageGame") -> None:
    from zerosum.analysis.naming import spelled

    when = "" if stage.step is None else f" at step {stage.step}"
    title = f"In {stage.state!r}{when}, the value is {stage.value:.8g}"
    rows, columns = ([spelled(x.action) for x in own] for own in stage.choices)
    payoffs = [[a, *(f"{x:.6g}" for x in row)] for a, row in zip(rows, stage.payoffs, strict=True)]
    if len(columns) > _MOST_COLUMNS:
        print_text(f"{title}. The payoffs are too many to print: --json has them.")
    else:
        print_table(payoffs, [" \\ ".join(stage.players), *columns], title)
    for player, choices, unique in zip(stage.players, stage.choices, stage.unique, strict=True):
        if len(choices) > 1:
            print()
            header = [player, "probability", "loss", *["as good"] * (not unique)]
            lines = [
                [spelled(action), f"{chance:.4f}", f"{loss:.6g}"]
                + [f"{low:.4f} to {high:.4f}"] * (low < high)
                for action, chance, loss, low, high in choices
            ]
            print_table(lines, header)
            print_text("No other mix is optimal." if unique else "Other mixes are optimal too.")
    if stage.caveat:
        print_text(stage.caveat)


def print_sensitivities(found: "Sensitivities") -> None:
    for heading, slopes in ("payoff", found.payoffs), ("probability", found.probabilities):
        if rows := [(x.name, f"{x.size:.6g}", x.in_words()) for x in slopes]:
            print()
            print_table(rows, (heading, "now", "the value's slope"))
    if not found.smooth:
        print_text("The equilibrium is not unique, so the ranking may miss a number with a kink.")


def vary(
    game: str,
    text: str,
    files: tuple[Path | None, Path | None],
    json: bool,
    options: GameOptions,
    **solving: Any,
) -> None:
    """`files` are the plot and the table."""
    from zerosum.report.exports import CHARTS, TABLES, new_file

    name, settings = _settings(text)
    paths = [new_file(x, kinds) for x, kinds in zip(files, (CHARTS, TABLES), strict=True) if x]
    with working(), progress_bar("solving"):
        variation = zs.vary(game, name, settings, **solving, **options.given())
        for path in paths:
            zs.export(variation, path)
    if json:
        print_json(variation.to_json() | {"files": list(map(str, paths))})
        return
    shown = [f"{x:.8g}" for x in variation.settings]
    values = [f"{x:.8g}" for x in variation.values]
    print_table(zip(shown, values, strict=True), [variation.name, "value"], variation.game)
    for seat, player in enumerate(variation.players):
        if 1 < len(mixes := variation.mixes(seat)) <= _MOST_COLUMNS:
            columns = [[f"{chance:.4f}" for chance in own] for own in mixes.values()]
            print()
            print_table(zip(shown, *columns, strict=True), ["", *mixes], f"How {player} opens")
    for path in paths:
        print(f"Wrote {path}")


def _settings(text: str) -> tuple[str, list[float]]:
    from zerosum.analysis.variation import MOST_SETTINGS

    name, _, numbers = text.rpartition("=")
    try:
        first, last, steps = numbers.split(":")
        low, high, count = float(first), float(last), int(steps)
    except ValueError:
        low = high = count = 0
    if not (name and 2 <= count <= MOST_SETTINGS and math.isfinite(high - low)):
        raise zs.InputError(
            f"--vary takes NAME=LOW:HIGH:COUNT with a COUNT from 2 to {MOST_SETTINGS:,}, such as "
            f"discount=0.5:0.9:5, not {text!r}"
        )
    between = ((low * (count - 1 - k) + high * k) / (count - 1) for k in range(count))
    digits = 14 - math.floor(math.log10(max(abs(low), abs(high)) or 1))  # drops the rounding
    return name, [round(x, digits) + 0.0 for x in between]
