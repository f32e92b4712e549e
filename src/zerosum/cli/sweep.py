"""sweep."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import zerosum as zs
from zerosum.cli.arguments import Json
from zerosum.cli.output import print_json, print_table, progress_bar, working


def sweep(
    study: Path,
    /,
    *,
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    rerun: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    json: Json = False,
) -> None:
    """Run a study: games x learners x settings x seeds. The same command resumes it.

    With --json it prints summary and failures.

    Parameters
    ----------
    study
        A .toml file.
    out
        A folder for the runs, tables and plots.
    workers
        How many local processes; by default one for each core.
    scheduler
        The address of a Dask scheduler, whose workers then do the runs.
    rerun
        The label of a learner whose saved runs are discarded, as when its code has changed.
    """
    with working(), progress_bar("sweeping") as update:
        results = zs.sweep(
            study,
            out,
            workers=workers,
            scheduler=scheduler,
            rerun=rerun,
            progress=lambda done, total: update(
                done / max(total, 1), f"{done:,} of {total:,} runs"
            ),
        )
    if json:
        print_json({"summary": results.summary, "failures": results.failures})
    else:
        for game, (header, *rows) in results.tables().items():
            print_table(rows, header, game)
            print()
        print(f"These are medians over seeds. Tables and plots are in {out}")
    for line in results.failure_lines():
        print(f"failed: {line}", file=sys.stderr)
    if results.failures:
        sys.exit(1)
